// The layouts of binary log events, other than their rows. No function here reads past its input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/catalog.hpp"
#include "sql/dialect.hpp"
#include "wire/value.hpp"

namespace rowstash::changes {

// clang-format off
enum class EventType : std::uint8_t {
  query = 2, stop = 3, rotate = 4, intvar = 5, append_block = 9, delete_file = 11, rand = 13, user_var = 14,
  format = 15, xid = 16, begin_load = 17, execute_load = 18, table_map = 19,
  write_rows_v1 = 23, update_rows_v1 = 24, delete_rows_v1 = 25, incident = 26, heartbeat = 27, ignorable = 28,
  rows_query = 29, write_rows = 30, update_rows = 31, delete_rows = 32, gtid = 33, anonymous_gtid = 34,
  previous_gtids = 35, transaction_context = 36, view_change = 37, xa_prepare = 38, partial_update_rows = 39,
  payload = 40, heartbeat_v2 = 41, tagged_gtid = 42,
  // MariaDB's own
  annotate_rows = 160, checkpoint = 161, mariadb_gtid = 162, gtid_list = 163, start_encryption = 164,
  zipped_query = 165, zipped_write_rows_v1 = 166, zipped_update_rows_v1 = 167, zipped_delete_rows_v1 = 168,
  zipped_write_rows = 169, zipped_update_rows = 170, zipped_delete_rows = 171,
};
// clang-format on

/// The most that a server lets an event grow to.
inline constexpr std::size_t max_event_size = std::size_t{1} << 30;
inline constexpr std::size_t event_header_size = 19;

struct LogEvent {
  EventType type{};
  std::uint32_t size = 0;
  std::uint32_t end = 0;  ///< The low half of the next event's offset, or zero.
  std::uint16_t flags = 0;
  std::string_view body;  ///< What there is of it, with the checksum if it has one.

  bool uses_temporary_table() const { return (flags & 0x04) != 0; }
  /// Made up for this connection, and so not in the file.
  bool artificial() const { return (flags & 0x20) != 0; }
  /// The server says that a reader may skip it.
  bool ignorable() const { return (flags & 0x80) != 0; }
};
std::optional<LogEvent> parse_event(std::string_view bytes);

struct LoggedStatement {
  std::string_view schema;
  std::string_view text;  ///< Still compressed, in a zipped_query.
  std::uint64_t sql_mode = 0;
  std::uint16_t collation = 0;  ///< The client's.

  sql::Dialect dialect(sql::ServerVersion server) const;
};
/// For query, zipped_query and execute_load.
std::optional<LoggedStatement> parse_statement(const LogEvent& event);

/// How one column is stored in a row's image.
struct ColumnFormat {
  /// CHAR, ENUM and SET are told apart, and a compressed column has the type that it compresses.
  wire::Type type = wire::Type::null;
  std::uint8_t size = 0;  ///< Of the value; or, if `prefixed`, of the length before it.
  bool prefixed = false;
  bool opaque = false;
  std::uint8_t digits = 0;    ///< Of a DECIMAL.
  std::uint8_t decimals = 0;  ///< Of a DECIMAL, or of a time's seconds.
};

struct TableMap {
  std::uint64_t id = 0;
  sql::TableName name;
  std::vector<ColumnFormat> columns;  ///< Empty if the size of any is unknown.
};
std::optional<TableMap> parse_table_map(std::string_view body);

}  // namespace rowstash::changes
