// A blocking connection of the service account. It never runs on an I/O thread.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "policy/config.hpp"
#include "sql/server_facts.hpp"

struct st_mysql;

namespace rowstash::mysql {

/// Its message is the server's or the client library's, and holds no password.
struct QueryError : std::runtime_error {
  QueryError(unsigned code, std::string state, const std::string& message);

  /// Whether the connection is gone, or was never made. A statement under way may or may not have run.
  bool lost() const;

  unsigned code;
  std::string state;  ///< The SQLSTATE.
};

/// The client library counts these in whole seconds. Zero waits for ever.
struct Timeouts {
  std::chrono::seconds connect{10};
  std::chrono::seconds read{60};  ///< For each read, not for a whole result.
  std::chrono::seconds write{60};
};

/// Values as the text protocol spells them; nothing for NULL.
using Row = std::vector<std::optional<std::string>>;
/// The same, valid only during the call that it is passed to.
using RowView = std::span<const std::optional<std::string_view>>;

struct Result {
  std::vector<Row> rows;
  std::vector<std::string> columns;
  std::uint64_t affected_rows = 0;  ///< Those that a write changed, not those matched.
};

/// One thread at a time uses it, but for interrupt(). Every failure throws QueryError, and it never
/// reconnects. It starts in utf8mb4 and autocommit, with no limit on a result's rows and the server's
/// sql_mode, and takes one statement a query.
class Connection {
 public:
  /// Over TCP, whatever the host's name. With ServerTls::follow it uses TLS if the server offers it.
  Connection(const policy::MysqlUrl& url, const policy::Tls& tls, const Timeouts& timeouts = {});
  Connection(const Connection&) = delete;
  ~Connection();

  Result query(std::string_view sql);
  /// The first column of the first row; nothing if it is NULL or there is no row.
  std::optional<std::string> value(std::string_view sql);
  /// Nothing if the account may not read what it names, or the server lacks that.
  std::optional<std::vector<Row>> rows_if_allowed(std::string_view sql);
  /// Hands over each row as it arrives, in constant memory. `on_row` must not use this connection. If it
  /// throws, the connection is lost, which spares reading the remaining rows.
  void stream(std::string_view sql, const std::function<void(RowView)>& on_row);

  void ping();

  /// How many the last statement raised.
  unsigned warnings() const;

  /// A string literal, quotes included, that is right under the connection's present sql_mode.
  std::string quote(std::string_view text);
  /// As in the server's greeting, less MariaDB's "5.5.5-".
  std::string server_version() const;
  /// Asks the server the first time.
  const sql::ServerFactsPtr& facts();
  bool is_tls() const;

  /// The MYSQL*, for the binary log. The connection keeps owning it.
  st_mysql* handle() { return handle_.get(); }
  /// What the last call on handle() failed with.
  QueryError last_error() const;

  /// Thread-safe. The call under way, if any, and all later ones fail as on a lost connection.
  void interrupt() const;

 private:
  void run(std::string_view sql, std::vector<std::string>* columns,
           const std::function<void(RowView)>& on_row);

  std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
  /// A duplicate, since the library closes its own on an error and the number could then be reused.
  int socket_ = -1;
  sql::ServerFactsPtr facts_;
};

}  // namespace rowstash::mysql
