// What a result tells of the values in the tables that it came from.
#pragma once

#include "sql/footprint.hpp"
#include "sql/operations.hpp"
#include "wire/result_set.hpp"

namespace rowstash::cache {

/// Reads the cells of a result, which it borrows, as values of the columns that they show.
class ShownRow {
 public:
  explicit ShownRow(const wire::ResultSet& result) : binary_(result.binary), columns_(result.columns()) {}

  std::size_t width() const { return columns_.size(); }
  /// False if the row is malformed.
  bool read(std::string_view payload) { return wire::decode_row(payload, columns_, binary_, cells_); }
  /// What a column of this type holds, if the cell at this position shows it. Unknown unless it does so
  /// exactly.
  sql::Value held(std::size_t position, const sql::ColumnType& type) const;
  /// The same for a cell of CAST(column AS BINARY).
  sql::Value cast(std::size_t position, const sql::ColumnType& type) const {
    return position < cells_.size() ? sql::Value::of_cell(cells_[position], type, false) : sql::Value{};
  }
  /// Of the answer to FootprintText::constant_probe(): a value that can stand in for the constant, or an
  /// unknown one. `type` is its probed_type().
  sql::Value constant(sql::Types type) const;

 private:
  bool binary_;
  std::vector<wire::ResultColumn> columns_;
  std::vector<wire::Cell> cells_;
};

/// The values that a result shows of some columns of a table.
class ShownKeys {
 public:
  enum class Cells : std::uint8_t { as_held, cast_to_binary };
  ShownKeys(const wire::ResultSet& result, const sql::Table& table, std::span<const sql::ShownColumn> columns,
            Cells cells = Cells::as_held);

  /// Whether no row shows a key that equals this one, which has a value for each column. Never if one is
  /// NULL.
  bool lacks(std::span<const sql::Value> key) const;

 private:
  std::optional<std::uint64_t> hash_of(std::span<const sql::Value> key) const;

  std::vector<const sql::ColumnType*> types_;
  std::vector<std::uint64_t> hashes_;  ///< Sorted.
  bool known_ = true;                  ///< Or else some row may show any key.
};

/// The payload of the last row. The result has one.
std::string_view last_row(const wire::ResultSet& result);

}  // namespace rowstash::cache
