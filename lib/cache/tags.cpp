#include "cache/tags.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <bit>
#include <cmath>
#include <variant>

#include "sql/text.hpp"

namespace rowstash::cache {
namespace {

using KeyValue = std::variant<wire::Integer, std::string>;  ///< Text is folded.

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

Tag tag_of_column(const sql::TableName& table, std::string_view column) {
  return hash_tag('c', table, column);
}

Tag tag_of_value(const sql::TableName& table, std::string_view column, const KeyValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return hash_tag('s', table, column, *text);
  // The low 64 bits tell apart all the values of any one column.
  std::string bytes;
  wire::put_fixed(bytes, static_cast<std::uint64_t>(std::get<wire::Integer>(value)), 8);
  return hash_tag('i', table, column, bytes);
}

// Control characters are left out because Unicode collations ignore them.
std::optional<KeyValue> folded_text(std::string_view text) {
  if (!std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; }))
    return std::nullopt;
  return sql::lower(text.substr(0, text.find_last_not_of(' ') + 1));
}

std::optional<wire::Integer> decimal_integer(std::string_view text) {
  constexpr std::size_t most_digits = 20;
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.empty() || text.size() > most_digits || !std::all_of(text.begin(), text.end(), sql::is_digit))
    return std::nullopt;
  wire::Integer value = 0;
  for (const char digit : text) value = value * 10 + (digit - '0');
  return negative ? -value : value;
}

/// Reads the values of pins from one statement.
class PinValues {
 public:
  PinValues(const sql::Scan& scan, std::span<const wire::Parameter> parameters)
      : scan_(scan), parameters_(parameters) {
    if (parameters.empty()) return;
    for (std::size_t at = 0; at < scan.tokens.size(); ++at)
      if (scan.tokens[at].kind == Kind::parameter) places_.push_back(at);
    if (places_.size() != parameters.size()) places_.clear();
  }

  /// False if the pin has more than `most` values, or one that rows with another tag could equal.
  bool read(const sql::Pin& pin, std::size_t most, std::vector<KeyValue>& out) const {
    out.clear();
    bool as_doubles = false, large = false;
    for (std::size_t at = pin.first; at < pin.end; at += 2) {
      const bool negated = scan_.tokens[at].kind == Kind::symbol;
      if (negated) ++at;
      if (out.size() == most || (negated && pin.key == sql::Column::Key::text)) return false;
      if (pin.key == sql::Column::Key::text) {
        std::optional<KeyValue> value = text(at);
        if (!value) return false;
        out.push_back(std::move(*value));
        continue;
      }
      const std::optional<wire::Integer> value = integer(at, as_doubles);
      if (!value) return false;
      large = large || *value >= exact_in_double || *value <= -exact_in_double;
      out.emplace_back(negated ? -*value : *value);
    }
    return !(as_doubles && large);
  }

 private:
  using Kind = sql::Token::Kind;
  static constexpr std::int64_t exact_in_double = std::int64_t{1} << 53;

  const wire::Parameter* parameter(std::size_t at) const {
    const auto place = std::lower_bound(places_.begin(), places_.end(), at);
    if (place == places_.end() || *place != at) return nullptr;
    const wire::Parameter& found = parameters_[place - places_.begin()];
    return found.is_null ? nullptr : &found;
  }

  // A number equals every text that starts with it, so it cannot pin a text column.
  std::optional<KeyValue> text(std::size_t at) const {
    const sql::Token& token = scan_.tokens[at];
    if (token.kind == Kind::string) return folded_text(sql::string_value(token, scan_.dialect));
    const wire::Parameter* argument = parameter(at);
    return argument != nullptr && wire::is_string(argument->type) ? folded_text(argument->bytes)
                                                                  : std::nullopt;
  }

  /// Sets `as_doubles` for a value that may make the server compare the whole list in floating point.
  std::optional<wire::Integer> integer(std::size_t at, bool& as_doubles) const {
    const sql::Token& token = scan_.tokens[at];
    if (token.kind == Kind::number) return decimal_integer(token.text);
    const wire::Parameter* argument = parameter(at);
    if (argument != nullptr && wire::is_integer(argument->type)) return argument->integer();
    as_doubles = true;
    if (token.kind == Kind::string) return decimal_integer(token.text.substr(1, token.text.size() - 2));
    if (argument == nullptr) return std::nullopt;
    if (wire::is_string(argument->type) || argument->type == wire::Type::new_decimal)
      return decimal_integer(argument->bytes);
    if (argument->type != wire::Type::real || argument->bytes.size() != sizeof(double)) return std::nullopt;
    const auto number =
        std::bit_cast<double>(static_cast<std::uint64_t>(wire::binary_integer(argument->bytes, true)));
    if (std::trunc(number) != number || std::abs(number) >= static_cast<double>(exact_in_double))
      return std::nullopt;
    return static_cast<std::int64_t>(number);
  }

  const sql::Scan& scan_;
  std::span<const wire::Parameter> parameters_;
  std::vector<std::size_t> places_;  ///< The position of each parameter's token.
};

/// Calls `visit(table, pin, values)` for each dependency, with a null pin where every row matters.
template <typename Visit>
void choose_pins(const sql::Analysis& analysis, const sql::Scan& scan,
                 std::span<const wire::Parameter> parameters, Visit visit) {
  const PinValues reader(scan, parameters);
  std::vector<KeyValue> values;
  // One tag is set aside for each table. A pin takes one for each value, one for its column and one for bulk
  // writes.
  std::size_t spare = max_tags - std::min(max_tags, analysis.tables.size());
  for (const sql::Dependency& dependency : analysis.dependencies) {
    const auto pin = std::find_if(
        dependency.pins.begin(), dependency.pins.end(),
        [&](const sql::Pin& candidate) { return spare > 2 && reader.read(candidate, spare - 2, values); });
    const bool pinned = pin != dependency.pins.end();
    if (pinned) spare -= values.size() + 2;
    visit(dependency.table, pinned ? &*pin : nullptr, values);
  }
}

template <typename Item>
void sort_and_dedupe(std::vector<Item>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

Tag table_tag(const sql::TableName& table) {
  return hash_tag('t', table);
}

Tag bulk_tag(const sql::TableName& table) {
  return hash_tag('b', table);
}

Tag column_tag(const sql::Table& table, const sql::Column& column) {
  return tag_of_column(table.name, column.name);
}

Tag value_tag(const sql::Table& table, const sql::Column& column, wire::Integer value) {
  return tag_of_value(table.name, column.name, value);
}

std::optional<Tag> value_tag(const sql::Table& table, const sql::Column& column, std::string_view text) {
  const std::optional<KeyValue> value = folded_text(text);
  return value ? std::optional(tag_of_value(table.name, column.name, *value)) : std::nullopt;
}

std::vector<Tag> read_tags(const sql::Analysis& analysis, const sql::Scan& scan,
                           std::span<const wire::Parameter> parameters) {
  std::vector<Tag> tags;
  choose_pins(analysis, scan, parameters,
              [&](const sql::TableName& table, const sql::Pin* pin, const std::vector<KeyValue>& values) {
                if (pin == nullptr) return tags.push_back(table_tag(table));
                tags.insert(tags.end(), {bulk_tag(table), tag_of_column(table, pin->column)});
                for (const KeyValue& value : values) tags.push_back(tag_of_value(table, pin->column, value));
              });
  sort_and_dedupe(tags);
  return tags;
}

std::vector<std::string> describe_tags(const sql::Analysis& analysis, const sql::Scan& scan,
                                       std::span<const wire::Parameter> parameters) {
  std::vector<std::string> words;
  choose_pins(analysis, scan, parameters,
              [&](const sql::TableName& table, const sql::Pin* pin, const std::vector<KeyValue>& values) {
                const std::string name = table.schema + '.' + table.name;
                if (pin == nullptr) return words.push_back(name);
                for (const KeyValue& value : values) {
                  const auto* text = std::get_if<std::string>(&value);
                  words.push_back(text != nullptr ? fmt::format("{}.{} = '{}'", name, pin->column, *text)
                                                  : fmt::format("{}.{} = {}", name, pin->column,
                                                                std::get<wire::Integer>(value)));
                }
              });
  sort_and_dedupe(words);
  return words;
}

}  // namespace rowstash::cache
