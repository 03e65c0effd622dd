// A held row: some columns of one row of a table, in one block of memory.
#pragma once

#include <limits>

#include "rows/counted.hpp"
#include "sql/catalog.hpp"
#include "sql/value.hpp"

namespace rowstash::rows {

/// Of a longer value, a row has only that it is not NULL.
inline constexpr std::size_t longest_value = 64 << 10;

/// Whether values of the type are held. Of any other, too, a row has only whether they are NULL.
bool is_holdable(const sql::ColumnType& type);

/// Which of a table's columns some reads use, and which of those they find rows by.
struct Columns {
  explicit Columns(std::shared_ptr<const sql::Table> of_table);

  bool has_all_read(const Columns& other) const;
  bool has_all_indexed(const Columns& other) const;
  /// `other` has the same definition.
  void add(const Columns& other);

  std::shared_ptr<const sql::Table> table;
  std::size_t definition = 0;  ///< A hash of the table's columns and indexes.
  std::vector<bool> read, indexed;
};

/// Where each column is in a table's rows.
struct Layout {
  static constexpr std::size_t nowhere = SIZE_MAX;

  /// It adds the columns of the table's key.
  explicit Layout(Columns wanted);

  const sql::Table& table() const { return *columns.table; }
  const sql::ColumnType& type_at(std::size_t place) const { return table().columns[by_place[place]].type; }

  Columns columns;
  /// The unique key that tells rows apart, whose columns come first. Without one, no row can be held.
  const sql::Index* key = nullptr;
  std::size_t key_width = 0;
  std::vector<std::size_t> by_place;  ///< The table's number for each column of a row.
  std::vector<std::size_t> places;    ///< The inverse.
  std::vector<std::size_t> indexed;   ///< The places that have an index. The first is 0, if there is a key.
};

/// Where a value comes in an index. Equal values have one key, and but for text, a greater value never has a
/// lesser key.
double key_of(const sql::Value& value, const sql::ColumnType& type);
inline constexpr double null_key = -std::numeric_limits<double>::infinity();
/// For a value that may equal one of any other key.
inline constexpr double no_key = std::numeric_limits<double>::infinity();

/// Immutable.
class Row : public Counted<Row> {
 public:
  class Builder;

  /// The cells of its key.
  std::string_view id() const;
  /// A date that is no day of the calendar is unknown here, as the server may warn of it.
  sql::Value value(std::size_t place, const sql::ColumnType& type) const;
  double key(std::size_t place, const sql::ColumnType& type) const;
  /// Whether that value is unknown.
  bool is_odd(std::size_t place) const;
  /// Whether a partial image has left it out.
  bool lacks(std::size_t place) const;
  /// What it takes of the heap.
  std::size_t bytes() const { return (sizeof(Row) + size_ + 8 + 15) / 16 * 16; }

  static void* operator new(std::size_t size) { return ::operator new(size); }
  static void operator delete(void* block) { ::operator delete(block); }

 private:
  struct Cell;

  explicit Row(std::size_t size) : size_(static_cast<std::uint32_t>(size)) {}
  const char* data() const { return reinterpret_cast<const char*>(this + 1); }
  Cell cell(std::size_t place) const;

  std::uint32_t size_;
};

using RowRef = Ref<const Row>;

/// Takes the cells in the order of their places.
class Row::Builder {
 public:
  explicit Builder(const Layout& layout) : layout_(layout) {}

  void add(const sql::Value& value);
  void add_lacking();
  /// The cell that the row has in the next place.
  void add_from(const Row& row);
  /// Null unless the whole key is known. The builder is then empty again.
  RowRef finish();

 private:
  void put(std::size_t code, std::string_view bytes = {});

  const Layout& layout_;
  std::string bytes_;
  std::size_t count_ = 0, id_size_ = 0;
  bool has_key_ = true;
};

}  // namespace rowstash::rows
