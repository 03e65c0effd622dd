// The tags that reads depend on and writes touch.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cache/stamp.hpp"
#include "sql/analysis.hpp"

namespace rowstash::cache {

/// Touched by every change to the table. A read that is not pinned to values depends on it.
Tag table_tag(const sql::TableName& table);
/// Touched by a change to the table whose rows are not known. Every pinned read depends on it.
Tag bulk_tag(const sql::TableName& table);
/// Touched by a value that has no tag of its own. Every read pinned by this column depends on it.
Tag column_tag(const sql::Table& table, const sql::Column& column);
/// For a column whose key is `integer`.
Tag value_tag(const sql::Table& table, const sql::Column& column, wire::Integer value);
/// For a column whose key is `text`. Nothing if the text cannot be folded safely.
std::optional<Tag> value_tag(const sql::Table& table, const sql::Column& column, std::string_view text);

/// What a cacheable read depends on, besides everything: sorted, each once, and at most max_tags
/// unless it has more tables than that. `analysis` is of this scan's shape. Given no `parameters`, it pins
/// by literals only.
std::vector<Tag> read_tags(const sql::Analysis& analysis, const sql::Scan& scan,
                           std::span<const wire::Parameter> parameters);
inline constexpr std::size_t max_tags = 256;

/// The same in words, for people: "shop.orders" for a whole table, "shop.orders.id = 7" for a value.
std::vector<std::string> describe_tags(const sql::Analysis& analysis, const sql::Scan& scan,
                                       std::span<const wire::Parameter> parameters);

}  // namespace rowstash::cache
