// The settings that shape a connection's results, as the probe reads them.
#pragma once

#include <chrono>

#include "sql/dialect.hpp"
#include "wire/protocol.hpp"
#include "wire/result_set.hpp"

namespace rowstash::session {

/// Starts every statement that the proxy adds to a client's connection.
inline constexpr std::string_view probe_mark = "/* rowstash probe */ ";

enum class Isolation : std::uint8_t { read_committed, repeatable_read, other };

struct Settings {
  std::string account;  ///< user@host, as CURRENT_USER() gives it.
  std::string schema;
  std::string sql_mode;
  std::string character_set_client, character_set_results, collation_connection;
  std::string time_zone;  ///< With the system's name for it in place of SYSTEM.
  sql::Dialect dialect;
  Isolation isolation = Isolation::other;
  bool logs_writes = true;           ///< sql_log_bin
  bool ordinary_writes = false;      ///< It is not read-only, and AUTO_INCREMENT counts in ones.
  bool limits_selects = false;       ///< sql_select_limit is set.
  bool auto_is_null = false;         ///< IS NULL finds the row that the connection last inserted.
  bool server_may_cache = false;     ///< The server's own query cache may answer, and so pin no snapshot.
  bool reports_transaction = false;  ///< Replies carry the transaction's state, which a hit cannot.
  std::chrono::seconds idle_timeout{0};
  std::uint64_t found_rows = 0;  ///< What FOUND_ROWS() was before the probe overwrote it.
  /// Of the server's identity, the account, its roles, the capabilities and every setting but the schema.
  std::string digest;

  std::string_view user() const { return std::string_view(account).substr(0, account.rfind('@')); }
};

std::string probe_sql(sql::ServerVersion server);
std::optional<Settings> parse_probe(const wire::ResultSet& answer, sql::ServerVersion server,
                                    std::string_view server_identity, wire::Capabilities capabilities);

}  // namespace rowstash::session
