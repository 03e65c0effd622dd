#include "cache/tags.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <bit>
#include <boost/algorithm/hex.hpp>
#include <boost/container/small_vector.hpp>
#include <cmath>

#include "cache/bound_read.hpp"
#include "cache/warning_risk.hpp"
#include "sql/functions.hpp"
#include "sql/text.hpp"

namespace rowstash::cache {
namespace {

/// A key has a tag for each run of its first columns, up to this many.
constexpr std::size_t most_key_columns = 4;

/// Hashes the kind of a tag and then its parts. Case is folded, as some servers ignore it in names.
Tag hash_tag(char kind, const sql::TableName& table, std::string_view column = {},
             std::string_view value = {}) {
  fmt::memory_buffer bytes;
  bytes.push_back(kind);
  for (const std::string_view part : {std::string_view(table.schema), std::string_view(table.name), column}) {
    for (const char c : part) bytes.push_back(sql::lower(c));
    bytes.push_back('\0');
  }
  bytes.append(value);
  return XXH3_64bits(bytes.data(), bytes.size());
}

Tag wide_tag(char kind, const sql::TableName& table, std::string_view column = {}) {
  return hash_tag(kind, table, column) & ~row_bit;
}

/// `sibling` is any tag of the same table's rows.
Tag row_tag(Tag sibling, std::uint64_t hash) {
  return (hash & ~table_bits) | (sibling & table_bits) | row_bit;
}

/// It is a tag of rows if the first is.
Tag joined_tag(Tag first, std::uint64_t second) {
  const std::uint64_t hash = XXH3_64bits_withSeed(&second, sizeof second, first);
  return (first & row_bit) != 0 ? row_tag(first, hash) : hash & ~row_bit;
}

void add_column_tags(const sql::TableName& table, ColumnMask columns, std::vector<Tag>& tags) {
  const Tag rows = rows_tag(table);
  for (; columns != 0; columns &= columns - 1) tags.push_back(joined_tag(rows, std::countr_zero(columns)));
}

/// Row events need not carry the value of a generated column, and that of a TEXT may be long.
bool has_value_tags(const sql::Column& column) {
  return column.indexed && !column.generated && sql::has_equality_keys(column.type) &&
         column.type.length < 0xFFFF;
}

/// A minimal image of an update leaves out what was not assigned, which in the primary key is as in `before`.
void add_image_tags(const sql::Table& table, std::span<const ImageCell> image,
                    std::span<const ImageCell> before, std::vector<Tag>& tags) {
  boost::container::small_vector<std::optional<Tag>, 32> values(table.columns.size());
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const sql::Column& column = table.columns[i];
    if (!has_value_tags(column)) continue;
    const bool kept = !before.empty() && image[i].state == ImageCell::State::absent &&
                      std::ranges::count(table.primary_key, i) > 0;
    const ImageCell& cell = kept ? before[i] : image[i];
    // No read is pinned to NULL, which equals nothing.
    if (cell.state == ImageCell::State::null) continue;
    values[i] = value_tag(table, column, cell.value(column.type));
    tags.push_back(values[i] ? *values[i] : untagged_value_tag(table, column));
  }
  for (const sql::Index& index : table.indexes) {
    Tag key = 0;
    for (std::size_t part = 0; part < std::min(index.columns.size(), most_key_columns); ++part) {
      const std::optional<Tag>& value = values[index.columns[part]];
      if (!value) break;
      key = part == 0 ? *value : joined_tag(key, *value);
      if (part > 0) tags.push_back(key);
    }
  }
}

/// The values that a read pins one column to.
struct PinnedColumn {
  std::size_t column = 0;
  std::vector<sql::Value> values;
  std::vector<Tag> tags;  ///< One for each value.
};

/// Nothing if the pin has a value that rows with another tag could equal.
std::optional<PinnedColumn> pinned_column(const BoundRead& read, const sql::Table& table,
                                          const sql::ColumnPin& pin) {
  const sql::Column& column = table.columns[pin.column];
  if (!has_value_tags(column) || pin.values.size() > max_tags) return std::nullopt;
  PinnedColumn pinned{pin.column};
  bool has_integer = false, has_other = false, has_large = false;
  for (const sql::Expression* source : pin.values) {
    const sql::Value constant = read.constant(*source);
    if (constant.is_null()) continue;
    auto held = sql::as_held(constant, column.type);
    const auto tag = held ? value_tag(table, column, *held) : std::nullopt;
    if (!held || !tag) return std::nullopt;
    (constant.kind == sql::Value::Kind::integer ? has_integer : has_other) = true;
    has_large = has_large || std::abs(constant.to_double()) >= 0x1p53;
    pinned.values.push_back(std::move(*held));
    pinned.tags.push_back(*tag);
  }
  // The server may compare a list of mixed types as doubles.
  const bool as_doubles =
      has_integer && has_other && (has_large || column.type.kind != sql::ColumnType::Kind::integer);
  return as_doubles || pinned.tags.empty() ? std::nullopt : std::optional(std::move(pinned));
}

bool reads_all(const sql::TableUse& use) {
  return std::ranges::count(use.read, false) == 0;
}

bool has_few_values(const sql::ColumnType& type) {
  return type.kind == sql::ColumnType::Kind::choice ||
         (type.kind == sql::ColumnType::Kind::integer && type.width == 8);
}

/// The columns whose values make a use's tags, of which it may have `room`. None if it is not pinned.
std::vector<PinnedColumn> choose_key(const BoundRead& read, const sql::TableUse& use, std::size_t room) {
  const sql::Table& table = *use.table;
  std::vector<PinnedColumn> pins;
  for (const sql::ColumnPin& pin : use.pins) {
    auto pinned = table.system_versioned ? std::nullopt : pinned_column(read, table, pin);
    if (pinned && pinned->tags.size() + 2 <= room) pins.push_back(std::move(*pinned));
  }
  if (pins.empty()) return pins;

  // A whole unique key is best, then the longest run of a key's first columns, then the most telling column.
  std::vector<PinnedColumn*> best{&pins.front()};
  bool is_unique = false;
  for (const sql::Index& index : table.indexes) {
    std::vector<PinnedColumn*> run;
    std::size_t count = 1;
    for (const std::size_t column : index.columns) {
      const auto pin = std::ranges::find(pins, column, &PinnedColumn::column);
      if (pin == pins.end() || run.size() == most_key_columns || std::ranges::count(run, &*pin) > 0) break;
      count *= pin->tags.size();
      if (count + run.size() + 2 > room) break;
      run.push_back(&*pin);
    }
    const bool whole = index.unique && !run.empty() && run.size() == index.columns.size();
    if (is_unique || (!whole && run.size() <= best.size())) continue;
    best = std::move(run);
    is_unique = whole;
  }
  // Most writes would touch the tag of a flag, and fewer touch those of the columns.
  const auto is_flag = [&](const PinnedColumn* pin) {
    return has_few_values(table.columns[pin->column].type);
  };
  if (!is_unique && !reads_all(use) && std::ranges::all_of(best, is_flag)) return {};
  // Only for one value of a unique key is it sure that the server looks at no other row.
  const auto has_one_value = [](const PinnedColumn* pin) { return pin->values.size() == 1; };
  const bool is_one_row = is_unique && std::ranges::all_of(best, has_one_value);
  if (is_one_row ? may_be_misread_by_index(read) : read.risks_warnings()) return {};
  std::vector<PinnedColumn> key;
  key.reserve(best.size());
  for (PinnedColumn* pin : best) key.push_back(std::move(*pin));
  return key;
}

void add_use_tags(const sql::TableUse& use, std::span<const PinnedColumn> key, std::size_t room,
                  std::vector<Tag>& tags) {
  const sql::Table& table = *use.table;
  const ColumnMask columns = key.empty() ? mask_of_read(use) : 0;
  if (key.empty() && (reads_all(use) || std::popcount(columns) + std::size_t{2} > room))
    return tags.push_back(table_tag(table.name));
  tags.push_back(bulk_tag(table.name));
  if (key.empty()) {
    tags.push_back(rows_tag(table.name));
    return add_column_tags(table.name, columns, tags);
  }
  for (const PinnedColumn& part : key) tags.push_back(untagged_value_tag(table, table.columns[part.column]));
  const std::size_t first = tags.size();
  tags.insert(tags.end(), key[0].tags.begin(), key[0].tags.end());
  for (const PinnedColumn& part : key.subspan(1)) {
    const std::vector<Tag> runs(tags.begin() + static_cast<std::ptrdiff_t>(first), tags.end());
    tags.resize(first);
    for (const Tag run : runs)
      for (const Tag value : part.tags) tags.push_back(joined_tag(run, value));
  }
}

/// Calls `visit(use, key)` for each use, once its tags have been added.
template <typename Visit>
void add_read_tags(const BoundRead& read, std::vector<Tag>& tags, Visit visit) {
  const auto& uses = read.footprint().uses;
  for (std::size_t i = 0; i < uses.size(); ++i) {
    // One tag is set aside for each of the uses that follow.
    const std::size_t room = max_tags - std::min(max_tags, tags.size() + uses.size() - i - 1);
    const std::vector<PinnedColumn> key = choose_key(read, uses[i], room);
    add_use_tags(uses[i], key, room, tags);
    visit(uses[i], key);
  }
}

std::string value_in_words(const sql::Value& value, const sql::ColumnType& type) {
  if (value.kind == sql::Value::Kind::integer) return value.to_text();
  if (value.kind != sql::Value::Kind::text) return "'" + value.to_text() + "'";
  if (!type.is_binary_string()) return "'" + sql::equality_key(value, type).value_or("") + "'";
  const bool is_plain = std::ranges::all_of(value.text, sql::is_printable);
  return is_plain ? "'" + value.text + "'" : "0x" + boost::algorithm::hex(value.text);
}

template <typename Item>
void sort_and_dedupe(std::vector<Item>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

ColumnMask mask_of_read(const sql::TableUse& use) {
  ColumnMask columns = 0;
  for (std::size_t i = 0; i < use.read.size(); ++i) columns |= use.read[i] ? column_bit(i) : 0;
  return columns;
}

Tag table_tag(const sql::TableName& table) {
  return wide_tag('t', table);
}

Tag bulk_tag(const sql::TableName& table) {
  return wide_tag('b', table);
}

Tag rows_tag(const sql::TableName& table) {
  return wide_tag('r', table);
}

std::optional<std::uint64_t> value_hash(const sql::Table& table, const sql::Column& column,
                                        const sql::Value& held) {
  const auto key = sql::equality_key(held, column.type);
  if (!key) return std::nullopt;
  return hash_tag(column.type.kind == sql::ColumnType::Kind::text ? 's' : 'i', table.name, column.name, *key);
}

std::optional<Tag> value_tag(const sql::Table& table, const sql::Column& column, const sql::Value& held) {
  const auto hash = value_hash(table, column, held);
  return hash ? std::optional(row_tag(hash_tag('v', table.name), *hash)) : std::nullopt;
}

Tag untagged_value_tag(const sql::Table& table, const sql::Column& column) {
  return wide_tag('c', table.name, column.name);
}

void add_row_tags(const sql::Table& table, std::span<const ImageCell> before,
                  std::span<const ImageCell> after, std::vector<Tag>& tags) {
  add_image_tags(table, before.empty() ? after : before, {}, tags);
  if (before.empty() || after.empty()) return tags.push_back(rows_tag(table.name));
  ColumnMask changed = 0;
  bool key_changed = false;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (!may_differ(before[i], after[i])) continue;
    changed |= column_bit(i);
    key_changed = key_changed || table.columns[i].indexed;
  }
  if (key_changed) add_image_tags(table, after, before, tags);
  add_column_tags(table.name, changed, tags);
}

std::vector<Tag> read_tags(const BoundRead& read) {
  std::vector<Tag> tags;
  add_read_tags(read, tags, [](const sql::TableUse& /*use*/, std::span<const PinnedColumn> /*key*/) {});
  sort_and_dedupe(tags);
  return tags;
}

UseTags use_tags(const BoundRead& read, const sql::TableUse& use) {
  const std::vector<PinnedColumn> key = choose_key(read, use, max_tags);
  UseTags made{.pinned = !key.empty()};
  add_use_tags(use, key, max_tags, made.tags);
  return made;
}

std::vector<std::string> describe_tags(const BoundRead& read) {
  std::vector<std::string> words;
  std::vector<Tag> tags;
  add_read_tags(read, tags, [&](const sql::TableUse& use, std::span<const PinnedColumn> key) {
    std::vector<std::string> phrases{use.table->name.schema + '.' + use.table->name.name};
    for (const PinnedColumn& part : key) {
      const sql::Column& column = use.table->columns[part.column];
      for (const std::string& start : std::exchange(phrases, {}))
        for (const sql::Value& value : part.values)
          phrases.push_back(fmt::format("{}{}{} = {}", start, &part == key.data() ? "." : " and ",
                                        column.name, value_in_words(value, column.type)));
    }
    words.insert(words.end(), phrases.begin(), phrases.end());
  });
  sort_and_dedupe(words);
  return words;
}

}  // namespace rowstash::cache
