// The settings that shape a connection's results, as the probe reads them.
#pragma once

#include <chrono>

#include "cache/bound_read.hpp"
#include "sql/server_facts.hpp"
#include "wire/protocol.hpp"
#include "wire/result_set.hpp"

namespace rowstash::session {

/// Starts every statement that the proxy adds to a client's connection.
inline constexpr std::string_view probe_mark = "/* rowstash probe */ ";

enum class Isolation : std::uint8_t { read_committed, repeatable_read, other };

struct Settings {
  std::string server;   ///< The value of sql::identity_sql().
  std::string account;  ///< user@host, as CURRENT_USER() gives it.
  std::string roles;    ///< As CURRENT_ROLE() gives them.
  std::string schema;
  std::string sql_mode;
  std::string character_set_client, character_set_results, collation_connection;
  std::string time_zone;  ///< With the system's name for it in place of SYSTEM.
  std::string binlog_format;
  sql::Dialect dialect;
  cache::Conventions conventions;
  Isolation isolation = Isolation::other;
  bool logs_writes = true;           ///< sql_log_bin
  bool ordinary_writes = false;      ///< It is not read-only, and AUTO_INCREMENT counts in ones.
  bool limits_selects = false;       ///< sql_select_limit is set.
  bool auto_is_null = false;         ///< IS NULL finds the row that the connection last inserted.
  bool server_may_cache = false;     ///< The server's own query cache may answer, and so pin no snapshot.
  bool reports_transaction = false;  ///< Replies carry the transaction's state or GTIDs, which a hit cannot.
  bool waits_for_cluster = false;    ///< Each read waits until this node has what the others have committed.
  bool has_init_connect = false;     ///< The server runs SQL of its own at each login.
  bool commits_plainly = false;      ///< COMMIT neither chains nor releases.
  std::chrono::seconds wait_timeout{0};
  std::chrono::seconds idle_timeout{0};  ///< The least of that and the limits on idle transactions.
  /// The least time after which the server would end a read that waits for a lock.
  std::chrono::microseconds read_timeout = std::chrono::microseconds::max();
  std::uint64_t found_rows = 0;  ///< What FOUND_ROWS() was before the probe overwrote it.
  /// Of the server's identity, the account, its roles, the capabilities and every setting but the schema.
  std::string digest;
  std::string state;  ///< A digest of all that the probe reads, but for FOUND_ROWS().

  std::string_view user() const { return std::string_view(account).substr(0, account.rfind('@')); }
};

/// The query that reads a connection's settings.
class Probe {
 public:
  /// `unknown` are variables that the connection has set, and that may shape its results.
  Probe(const sql::ServerFacts& facts, sql::ServerVersion server, const std::set<std::string>& unknown);

  std::string sql() const;
  /// The expressions whose values come in its first column, with the byte 1 between each two.
  const std::vector<std::string>& items() const { return items_; }
  /// `origin` is the client's address, if the server was told of it. It goes into both digests, since the
  /// server matches grants on schemas and tables against the address, and not against the account's host.
  std::optional<Settings> parse(const wire::ResultSet& answer, wire::Capabilities capabilities,
                                std::string_view origin = {}) const;

 private:
  sql::ServerVersion server_;
  bool has_statement_id_;  ///< A variable that changes with every statement, and so is in every OK if it is
                           ///< tracked.
  std::vector<std::string> items_;
};

/// The number in a result of one value.
std::uint64_t only_number(const wire::ResultSet& answer);

}  // namespace rowstash::session
