// The protocol's numbers.
#pragma once

#include <cstdint>

namespace rowstash::wire {

/// MySQL's 32 bits, then MariaDB's.
using Capabilities = std::uint64_t;

namespace capability {
inline constexpr Capabilities not_mariadb = 1;
inline constexpr Capabilities found_rows = 1 << 1;
inline constexpr Capabilities long_flag = 1 << 2;
inline constexpr Capabilities with_schema = 1 << 3;
inline constexpr Capabilities no_schema = 1 << 4;
inline constexpr Capabilities compress = 1 << 5;
inline constexpr Capabilities ignore_space = 1 << 8;
inline constexpr Capabilities protocol_41 = 1 << 9;
inline constexpr Capabilities interactive = 1 << 10;
inline constexpr Capabilities tls = 1 << 11;
inline constexpr Capabilities secure_connection = 1 << 15;
inline constexpr Capabilities multi_statements = 1 << 16;
inline constexpr Capabilities plugin_auth = 1 << 19;
inline constexpr Capabilities connect_attributes = 1 << 20;
inline constexpr Capabilities lenenc_auth = 1 << 21;
inline constexpr Capabilities expired_passwords = 1 << 22;
inline constexpr Capabilities session_track = 1 << 23;
inline constexpr Capabilities deprecate_eof = 1 << 24;
inline constexpr Capabilities zstd = 1 << 26;
inline constexpr Capabilities query_attributes = 1 << 27;
inline constexpr Capabilities progress = 1ULL << 32;
inline constexpr Capabilities bulk = 1ULL << 34;
inline constexpr Capabilities extended_metadata = 1ULL << 35;

/// Those that the proxy can relay. It leaves out compression, optional and cached metadata, logins of
/// several factors, and whatever is added to the protocol later.
inline constexpr Capabilities handled =
    (((1ULL << 25) - 1) & ~compress) | query_attributes | 3ULL << 30 | progress | bulk | extended_metadata;
/// Those that change a result in a way that ReplyWriter cannot make up for.
inline constexpr Capabilities shaping = no_schema | extended_metadata;
/// Those that mean nothing once the login is over.
inline constexpr Capabilities of_login = not_mariadb | with_schema | tls | secure_connection | plugin_auth |
                                         connect_attributes | lenenc_auth | expired_passwords | 3ULL << 30;
}  // namespace capability

namespace status {
inline constexpr std::uint16_t in_transaction = 0x1;
inline constexpr std::uint16_t autocommit = 0x2;
inline constexpr std::uint16_t more_results = 0x8;
inline constexpr std::uint16_t cursor_exists = 0x40;
inline constexpr std::uint16_t out_parameters = 0x1000;
inline constexpr std::uint16_t in_read_only_transaction = 0x2000;
inline constexpr std::uint16_t session_changed = 0x4000;
/// How the indexes served: these belong to a result.
inline constexpr std::uint16_t of_result = 0x30;
/// The above two, NO_BACKSLASH_ESCAPES, a read-only transaction and ANSI_QUOTES: these belong to a
/// connection.
inline constexpr std::uint16_t of_connection = 0x1 | 0x2 | 0x200 | 0x2000 | 0x8000;
}  // namespace status

enum class Command : std::uint8_t {
  sleep = 0x00,
  quit = 0x01,
  init_db = 0x02,
  query = 0x03,
  field_list = 0x04,
  create_db = 0x05,
  drop_db = 0x06,
  refresh = 0x07,
  statistics = 0x09,
  process_kill = 0x0C,
  ping = 0x0E,
  change_user = 0x11,
  binlog_dump = 0x12,
  prepare = 0x16,
  execute = 0x17,
  long_data = 0x18,
  close = 0x19,
  reset_statement = 0x1A,
  set_option = 0x1B,
  fetch = 0x1C,
  binlog_dump_gtid = 0x1E,
  reset_connection = 0x1F,
  bulk_execute = 0xFA,
};

/// The first byte of a reply's packet.
namespace marker {
inline constexpr char ok = '\x00';
inline constexpr char more_auth = '\x01';
inline constexpr char local_file = '\xFB';
inline constexpr char eof = '\xFE';  ///< Also a switch of authentication plugin.
inline constexpr char error = '\xFF';
}  // namespace marker

}  // namespace rowstash::wire
