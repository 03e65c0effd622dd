// The tags that reads depend on and writes touch.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cache/history.hpp"
#include "sql/catalog.hpp"

namespace rowstash::sql {
struct TableUse;
}

namespace rowstash::cache {

class BoundRead;

/// Touched by every change to the table. A read of all its rows and columns depends on it alone.
Tag table_tag(const sql::TableName& table);
/// Touched by a change to the table whose rows are not known. Every other read depends on it.
Tag bulk_tag(const sql::TableName& table);
/// Touched by an insert or a delete. A read that is not pinned depends on it, and on a tag for each of its
/// columns, which an update of that column touches. Columns 64 apart share one.
Tag rows_tag(const sql::TableName& table);
/// Touched by a change to a row that has this value in an indexed column, before or after. Nothing if rows
/// with another tag could equal it.
std::optional<Tag> value_tag(const sql::Table& table, const sql::Column& column, const sql::Value& held);
/// What that tag is made from. Rankings name their sets in Redis by it, so it must not change.
std::optional<std::uint64_t> value_hash(const sql::Table& table, const sql::Column& column,
                                        const sql::Value& held);
/// Touched in place of value_tag() by a value that has no tag. Every read pinned by this column depends on
/// it.
Tag untagged_value_tag(const sql::Table& table, const sql::Column& column);

/// Adds what a change to one row touches, besides table_tag(). One image is empty, or both have a cell for
/// every column.
void add_row_tags(const sql::Table& table, std::span<const ImageCell> before,
                  std::span<const ImageCell> after, std::vector<Tag>& tags);

/// What a cacheable read depends on, besides everything: sorted, each once, and at most max_tags unless it
/// has more tables than that.
std::vector<Tag> read_tags(const BoundRead& read);
inline constexpr std::size_t max_tags = 256;

/// What one of its uses of a table depends on. No change that touches none of them can matter to that use.
struct UseTags {
  std::vector<Tag> tags;
  bool pinned = false;  ///< All but the first, which is bulk_tag(), are tags of values.
};
UseTags use_tags(const BoundRead& read, const sql::TableUse& use);

ColumnMask mask_of_read(const sql::TableUse& use);

/// read_tags() in words, for people: "shop.orders" for all rows, "shop.orders.id = 7" for a value.
std::vector<std::string> describe_tags(const BoundRead& read);

}  // namespace rowstash::cache
