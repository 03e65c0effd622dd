// One whole result set, in a form that can be sent to clients of differing capabilities.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "wire/frame.hpp"
#include "wire/protocol.hpp"
#include "wire/value.hpp"

namespace rowstash::wire {

/// A column definition. It borrows the packet's bytes.
struct ResultColumn {
  std::string_view schema, table, original_table, name, original_name;
  std::uint16_t collation = 0;
  std::uint32_t length = 0;
  Type type = Type::null;
  std::uint16_t flags = 0;
  std::uint8_t decimals = 0;

  bool is_unsigned() const { return (flags & 0x20) != 0; }
};

/// A value as its row carries it, less any length prefix; nothing for NULL.
using Cell = std::optional<std::string_view>;

struct ResultSet {
  static constexpr std::uint16_t not_counted = 0xFFFF;

  bool binary = false;  ///< Whether the rows are in the protocol of prepared statements.
  std::string head;     ///< Frames: the column count, then each definition, numbered from 1.
  std::string rows;     ///< Frames, one for each row and none full, numbered consecutively.
  std::uint32_t column_count = 0;
  std::uint32_t row_count = 0;
  /// Those counted by the time the definitions were sent. Only the old form of a reply tells, and shows,
  /// that.
  std::uint16_t head_warnings = 0;
  std::uint16_t warnings = 0;
  std::uint16_t status = 0;

  bool suits(Capabilities capabilities) const {
    return head_warnings != not_counted || (capabilities & capability::deprecate_eof) != 0;
  }
  void add_row(std::string_view payload);
  ResultSet without_rows() const {
    return {binary, head, {}, column_count, 0, head_warnings, warnings, status};
  }
  /// Empty if a definition is malformed.
  std::vector<ResultColumn> columns() const;
  std::size_t size() const { return head.size() + rows.size(); }
  bool operator==(const ResultSet&) const = default;
};

/// Whether two results have the same rows, in any order.
bool same_rows(const ResultSet& one, const ResultSet& other);

/// Splits a row's payload into one cell a column. False if it is malformed.
bool decode_row(std::string_view payload, std::span<const ResultColumn> columns, bool binary,
                std::vector<Cell>& cells);
/// The inverse of decode_row.
std::string encode_row(std::span<const Cell> cells, std::span<const ResultColumn> columns, bool binary);

}  // namespace rowstash::wire
