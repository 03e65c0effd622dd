#include "ranking/ranked_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cache/tags.hpp"

namespace rowstash::ranking {
namespace {

/// A part is 20 digits; or a minus sign and the 19 digits of its sum with this.
constexpr wire::Integer negative_bias = 10'000'000'000'000'000'000ULL;
constexpr std::size_t part_size = 20;

bool holds_integers(const sql::Column& column) {
  return column.type.kind == sql::ColumnType::Kind::integer;
}

bool holds_text(const sql::Column& column) {
  return !column.generated && column.type.collation.rule != sql::Collation::Rule::unknown &&
         (column.type.name == "char" || column.type.name == "varchar");
}

std::optional<Group> text_group(const sql::Table& table, const sql::Column& column, std::string_view text) {
  const auto folded = cache::value_hash(table, column, sql::Value::of_text(std::string(text), {}));
  if (!folded) return std::nullopt;
  return Group{fmt::format("t{:016x}", *folded), "=" + std::string(text)};
}

bool holds_scores(const sql::Column& column) {
  using enum sql::ColumnType::Kind;
  return std::ranges::count(std::array{integer, decimal, single, real, date, datetime, timestamp, time},
                            column.type.kind) != 0;
}

/// Why the binary log would not keep a ranking by these columns exact, or nothing.
std::string column_fault(const RankedTable& ranked) {
  for (const std::size_t index : ranked.columns_used()) {
    const sql::Column& column = ranked.table->columns[index];
    if (column.is_virtual || column.type.compressed)
      return fmt::format("{} is a virtual or compressed column", column.name);
    if (is_floating(column.type) && column.type.scale != sql::ColumnType::floating)
      return fmt::format("{} is a float with a fixed scale, which the server compares inexactly",
                         column.name);
  }
  return {};
}

std::string find_fault(RankedTable& ranked, const policy::Ranking& ranking) {
  const sql::Table& table = *ranked.table;
  if (table.engine != "InnoDB") return "the table is not InnoDB";
  if (table.system_versioned) return "the table is system-versioned";

  const auto& key = table.primary_key;
  if (key.empty()) return "the table has no primary key";
  ranked.text_key = key.size() == 1 && holds_text(table.columns[key[0]]);
  const auto is_integer = [&](std::size_t column) { return holds_integers(table.columns[column]); };
  if (!ranked.text_key && !std::all_of(key.begin(), key.end(), is_integer))
    return "the primary key must be integers, or one CHAR or VARCHAR column of a common collation";

  const auto score = table.position_of(ranking.score);
  if (!score) return fmt::format("the table has no column {}", ranking.score);
  if (!holds_scores(table.columns[*score]))
    return fmt::format("the score {} must be a number, a date or a time", ranking.score);
  ranked.score = *score;

  if (ranking.group.empty()) return column_fault(ranked);
  ranked.group = table.position_of(ranking.group);
  if (!ranked.group) return fmt::format("the table has no column {}", ranking.group);
  if (!is_integer(*ranked.group) && !holds_text(table.columns[*ranked.group]))
    return fmt::format("the group {} must be an integer, or CHAR or VARCHAR of a common collation",
                       ranking.group);
  return column_fault(ranked);
}

}  // namespace

RankedTable RankedTable::of(const policy::Ranking& ranking, const sql::Catalog& catalog) {
  RankedTable ranked{.table = catalog.table(ranking.table.schema, ranking.table.name)};
  ranked.fault = ranked.table != nullptr ? find_fault(ranked, ranking) : "there is no such table";
  return ranked;
}

std::vector<std::size_t> RankedTable::columns_used() const {
  std::vector<std::size_t> columns = table->primary_key;
  columns.push_back(score);
  if (group) columns.push_back(*group);
  return columns;
}

std::string RankedTable::signature() const {
  std::string text = table->columns[score].type.name;
  if (group) text += "/" + table->columns[*group].type.name;
  for (const std::size_t column : table->primary_key)
    text += fmt::format(",{}{}", column, table->columns[column].type.name);
  return text;
}

MemberChange RankedTable::change_for(std::span<const sql::Value> row) const {
  MemberChange change{.group = {whole_group}, .score = score_of(row[score])};
  for (const std::size_t column : table->primary_key) {
    if (text_key)
      change.member = row[column].text;
    else
      put_key_part(change.member, row[column].integer);
  }
  if (!group) return change;
  const sql::Value& value = row[*group];
  if (value.kind == sql::Value::Kind::null)
    change.group.name = "null";
  else if (value.kind == sql::Value::Kind::integer)
    change.group.name = fmt::to_string(value.integer);
  else
    change.group =
        text_group(*table, table->columns[*group], value.text).value_or(Group{std::string(unclear_group)});
  return change;
}

std::optional<Group> RankedTable::group_for(const sql::Value& constant) const {
  if (!group) return std::nullopt;
  const sql::Column& column = table->columns[*group];
  if (holds_text(column))
    return constant.kind == sql::Value::Kind::text && is_plain_text(constant.text)
               ? text_group(*table, column, constant.text)
               : std::nullopt;
  const auto value = exact_integer(constant);
  return value ? std::optional(Group{fmt::to_string(*value)}) : std::nullopt;
}

bool is_plain_text(std::string_view text) {
  // EMPTY_STRING_IS_NULL rules out the empty one.
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return c >= ' ' && c <= '~' && c != '\'' && c != '"' && c != '\\';
  });
}

void put_key_part(std::string& member, wire::Integer value) {
  if (!member.empty()) member.push_back(':');
  member += value < 0 ? fmt::format("-{:019}", static_cast<std::uint64_t>(value + negative_bias))
                      : fmt::format("{:020}", static_cast<std::uint64_t>(value));
}

wire::Integer key_part(std::string_view member, std::size_t index) {
  const std::string_view part = member.substr(std::min(index * (part_size + 1), member.size()), part_size);
  wire::Integer value = 0;
  for (const char digit : part)
    if (digit != '-') value = value * 10 + (digit - '0');
  return part.starts_with('-') ? value - negative_bias : value;
}

}  // namespace rowstash::ranking
