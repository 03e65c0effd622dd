#include "changes/binlog/events.hpp"

#include <mysql.h>

namespace rowstash::changes {
namespace {

using wire::Type;

/// Takes what decides how the statement is read from the status variables. Those come first, and the size
/// of any other is not known.
void read_status(wire::Reader in, LoggedStatement& statement) {
  enum : std::uint8_t { flags = 0, sql_mode = 1, auto_increment = 3, character_set = 4, catalog = 6 };
  while (!in.empty()) {
    const auto code = in.u8();
    if (code == flags || code == auto_increment) {
      in.u32();
    } else if (code == sql_mode) {
      statement.sql_mode = in.u64();
    } else if (code == catalog) {
      in.bytes(in.u8());
    } else {
      if (code == character_set) statement.collation = in.u16();
      return;
    }
  }
}

std::optional<ColumnFormat> fixed_format(Type type, std::size_t size) {
  return ColumnFormat{type, static_cast<std::uint8_t>(size)};
}

std::optional<ColumnFormat> prefixed_format(Type type, std::size_t size, bool opaque) {
  if (size < 1 || size > 4) return std::nullopt;
  return ColumnFormat{type, static_cast<std::uint8_t>(size), true, opaque};
}

std::optional<ColumnFormat> time_format(Type type, std::size_t whole_size, std::uint8_t decimals) {
  if (decimals > 6) return std::nullopt;
  return ColumnFormat{type,    static_cast<std::uint8_t>(whole_size + (decimals + 1) / 2), false, false, 0,
                      decimals};
}

std::optional<ColumnFormat> decimal_format(wire::Reader& metadata) {
  const auto digits = metadata.u8();
  const auto decimals = metadata.u8();
  if (digits == 0 || decimals > digits) return std::nullopt;
  const auto size =
      static_cast<std::uint8_t>(sql::decimal_size(digits - decimals) + sql::decimal_size(decimals));
  return ColumnFormat{Type::new_decimal, size, false, false, digits, decimals};
}

/// The real type, then the length. Bits 4 and 5 of the type are cleared to carry a length past 255.
std::optional<ColumnFormat> string_format(wire::Reader& metadata) {
  const auto first = metadata.u8();
  const auto length = metadata.u8();
  const auto type = static_cast<Type>(first | 0x30);
  if (type == Type::string) return prefixed_format(type, (first & 0x30) == 0x30 ? 1 : 2, false);
  if ((type == Type::enumeration || type == Type::set) && length <= 8) return fixed_format(type, length);
  return std::nullopt;
}

std::optional<ColumnFormat> column_format(std::uint8_t code, wire::Reader& metadata) {
  constexpr std::uint8_t compressed_blob = 140;
  constexpr std::uint8_t compressed_varchar = 141;
  if (code == compressed_blob) return prefixed_format(Type::blob, metadata.u8(), true);
  if (code == compressed_varchar) return prefixed_format(Type::varchar, metadata.u16() > 255 ? 2 : 1, true);
  switch (const auto type = static_cast<Type>(code)) {
    case Type::tiny:
    case Type::year:
      return fixed_format(type, 1);
    case Type::small:
      return fixed_format(type, 2);
    case Type::medium:
    case Type::date:
      return fixed_format(type, 3);
    case Type::integer:
      return fixed_format(type, 4);
    case Type::big:
      return fixed_format(type, 8);
    case Type::single:
    case Type::real:
      metadata.u8();
      return fixed_format(type, type == Type::real ? 8 : 4);
    case Type::bit: {
      const std::size_t odd_bits = metadata.u8();
      const std::size_t size = metadata.u8() + (odd_bits > 0 ? 1 : 0);
      return size <= 8 ? fixed_format(type, size) : std::nullopt;
    }
    case Type::time2:
      return time_format(type, 3, metadata.u8());
    case Type::timestamp2:
      return time_format(type, 4, metadata.u8());
    case Type::datetime2:
      return time_format(type, 5, metadata.u8());
    case Type::new_decimal:
      return decimal_format(metadata);
    case Type::varchar:
      return prefixed_format(type, metadata.u16() > 255 ? 2 : 1, false);
    case Type::string:
      return string_format(metadata);
    case Type::blob:
    case Type::json:
    case Type::geometry:
    case Type::vector:
      return prefixed_format(type, metadata.u8(), type != Type::blob);
    default:
      // Among these are the old time types, to which MariaDB gives a fraction of a size that it does not log.
      return std::nullopt;
  }
}

}  // namespace

// Time (4), type (1), server id (4), size (4), end (4), flags (2).
std::optional<LogEvent> parse_event(std::string_view bytes) {
  wire::Reader in(bytes);
  LogEvent event;
  in.u32();
  event.type = static_cast<EventType>(in.u8());
  in.u32();
  event.size = in.u32();
  event.end = in.u32();
  event.flags = in.u16();
  event.body = in.rest();
  if (!in.ok() || event.size < event_header_size) return std::nullopt;
  return event;
}

sql::Dialect LoggedStatement::dialect(sql::ServerVersion server) const {
  constexpr std::pair<int, std::string_view> modes[] = {{1, "PIPES_AS_CONCAT"}, {2, "ANSI_QUOTES"},
                                                        {3, "IGNORE_SPACE"},    {9, "ORACLE"},
                                                        {10, "MSSQL"},          {20, "NO_BACKSLASH_ESCAPES"}};
  std::string names;
  for (const auto& [bit, name] : modes)
    if ((sql_mode >> bit & 1) != 0) names.append(names.empty() ? "" : ",").append(name);
  // The collations that are newer than the client library are all of UTF-8.
  const auto* const character_set = mariadb_get_charset_by_nr(collation);
  return sql::Dialect::of(server, names, character_set ? character_set->csname : "utf8mb4");
}

// Thread (4), duration (4), length of the schema (1), error (2), length of the status (2); for a LOAD, 13
// bytes on its file; then the status, the schema, a zero and the text.
std::optional<LoggedStatement> parse_statement(const LogEvent& event) {
  wire::Reader in(event.body);
  LoggedStatement statement;
  in.u64();
  const auto schema_size = in.u8();
  in.u16();
  const auto status_size = in.u16();
  if (event.type == EventType::execute_load) in.bytes(13);
  read_status(wire::Reader(in.bytes(status_size)), statement);
  statement.schema = in.bytes(schema_size);
  in.u8();
  statement.text = in.rest();
  return in.ok() ? std::optional(statement) : std::nullopt;
}

// Id (6), flags (2), the schema and the name with a length before and a zero after each, the columns'
// types, and their metadata.
std::optional<TableMap> parse_table_map(std::string_view body) {
  wire::Reader in(body);
  TableMap map;
  map.id = in.fixed(6);
  in.u16();
  for (auto* const name : {&map.name.schema, &map.name.name}) {
    *name = in.lenenc_string();
    in.u8();
  }
  const auto types = in.lenenc_string();
  wire::Reader metadata(in.lenenc_string());
  if (!in.ok()) return std::nullopt;
  map.columns.reserve(types.size());
  for (const char type : types) {
    const auto format = column_format(static_cast<std::uint8_t>(type), metadata);
    if (!format) break;
    map.columns.push_back(*format);
  }
  if (map.columns.size() != types.size() || !metadata.ok() || !metadata.empty()) map.columns.clear();
  return map;
}

}  // namespace rowstash::changes
