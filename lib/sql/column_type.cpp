#include "sql/column_type.hpp"

#include <charconv>

#include "sql/lexer.hpp"
#include "sql/text.hpp"
#include "wire/result_set.hpp"

namespace rowstash::sql {
namespace {

struct NamedType {
  std::string_view names;
  wire::Type sent_as;
  ColumnType::Kind kind;
  std::uint8_t width = 0;
  std::uint32_t length = 0;
};

constexpr auto text_kind = ColumnType::Kind::text;
constexpr NamedType named_types[] = {
    {"tinyint", wire::Type::tiny, ColumnType::Kind::integer, 8},
    {"smallint", wire::Type::small, ColumnType::Kind::integer, 16},
    {"mediumint", wire::Type::medium, ColumnType::Kind::integer, 24},
    {"int", wire::Type::integer, ColumnType::Kind::integer, 32},
    {"bigint", wire::Type::big, ColumnType::Kind::integer, 64},
    {"decimal", wire::Type::new_decimal, ColumnType::Kind::decimal},
    {"float", wire::Type::single, ColumnType::Kind::single},
    {"double", wire::Type::real, ColumnType::Kind::real},
    {"bit", wire::Type::bit, ColumnType::Kind::bits},
    {"year", wire::Type::year, ColumnType::Kind::year},
    {"date", wire::Type::date, ColumnType::Kind::date},
    {"datetime", wire::Type::datetime, ColumnType::Kind::datetime},
    {"timestamp", wire::Type::timestamp, ColumnType::Kind::timestamp},
    {"time", wire::Type::time, ColumnType::Kind::time},
    {"enum", wire::Type::enumeration, ColumnType::Kind::choice},
    {"set", wire::Type::set, ColumnType::Kind::set},
    {"char binary", wire::Type::string, text_kind},
    {"varchar varbinary", wire::Type::var_string, text_kind},
    {"tinytext tinyblob", wire::Type::tiny_blob, text_kind, 0, 0xFF},
    {"text blob", wire::Type::blob, text_kind, 0, 0xFFFF},
    {"mediumtext mediumblob", wire::Type::medium_blob, text_kind, 0, 0xFF'FFFF},
    {"longtext longblob", wire::Type::long_blob, text_kind, 0, 0xFFFF'FFFF}};

NamedType type_sent_as(wire::Type sent_as) {
  for (const NamedType& known : named_types)
    if (known.sent_as == sent_as) return known;
  return {{}, sent_as, ColumnType::Kind::other};
}

/// From "('a','it''s')", in which a backslash escapes itself, a zero byte and the ends of lines.
std::vector<std::string> parse_members(std::string_view list) {
  std::vector<std::string> members;
  Scan listed;
  scan(list, {}, listed);
  for (std::size_t at = 1; at < listed.tokens.size() && listed.tokens[at].kind == Token::Kind::string;
       at += 2)
    members.push_back(string_value(listed.tokens[at], {}));
  return members;
}

/// Takes "(12" or ",12" from the front of `text`.
std::uint32_t take_size(std::string_view& text, char before, std::uint32_t otherwise) {
  if (!text.starts_with(before)) return otherwise;
  const char* const end = std::from_chars(text.data() + 1, text.data() + text.size(), otherwise).ptr;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return otherwise;
}

}  // namespace

ColumnType::ColumnType(std::string_view declared, std::string_view collated)
    : name(lower(declared.substr(0, declared.find_first_of("( ")))), collation_name(collated) {
  const auto* const known = std::find_if(std::begin(named_types), std::end(named_types),
                                         [&](const NamedType& type) { return among(name, type.names); });
  if (known == std::end(named_types)) return;
  kind = known->kind;
  width = known->width;
  std::string_view rest = declared.substr(name.size());
  if (kind == Kind::text || kind == Kind::choice || kind == Kind::set)
    collation = Collation::named(collated.empty() ? "binary" : collated);
  if (kind == Kind::choice || kind == Kind::set) {
    members = parse_members(rest);
    return;
  }

  const std::uint32_t size = take_size(rest, '(', kind == Kind::year ? 4 : known->length);
  const bool is_float = kind == Kind::single || kind == Kind::real;
  scale = static_cast<std::uint8_t>(take_size(rest, ',', is_float ? floating : 0));
  if (kind == Kind::text) length = size;
  if (kind == Kind::bits) width = static_cast<std::uint8_t>(size);
  if (kind == Kind::decimal || kind == Kind::year) precision = static_cast<std::uint8_t>(size);
  if (kind == Kind::datetime || kind == Kind::timestamp || kind == Kind::time)
    scale = static_cast<std::uint8_t>(size);
  is_unsigned = among("unsigned", rest);
  zerofill = among("zerofill", rest);
  fixed_length = known->sent_as == wire::Type::string;
  compressed = rest.find("COMPRESSED") != std::string_view::npos;
}

ColumnType::Kind ColumnType::kind_of(wire::Type type) {
  return type_sent_as(type).kind;
}

ColumnType ColumnType::of(const wire::ResultColumn& column) {
  constexpr std::uint16_t zerofill_flag = 0x40;
  ColumnType type;
  type.kind = kind_of(column.type);
  type.width = type_sent_as(column.type).width;
  if (type.kind == Kind::choice || type.kind == Kind::set) type.kind = Kind::text;
  type.is_unsigned = column.is_unsigned();
  type.zerofill = (column.flags & zerofill_flag) != 0;
  type.length = column.length;
  if (type.kind == Kind::text)
    type.collation = Collation::of_cells(column.collation);
  else if (type.kind == Kind::single || type.kind == Kind::real)
    type.scale = std::min(column.decimals, floating);
  else if (type.kind == Kind::decimal)
    type.scale = column.decimals;
  else if (type.kind == Kind::datetime || type.kind == Kind::timestamp || type.kind == Kind::time)
    type.scale = std::min<std::uint8_t>(column.decimals, 6);
  else if (type.kind == Kind::year)
    type.precision = static_cast<std::uint8_t>(column.length);
  return type;
}

}  // namespace rowstash::sql
