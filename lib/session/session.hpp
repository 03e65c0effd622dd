// All that the proxy knows of one connection. It decides what each command needs and observes the reply;
// the connection only carries that out.
#pragma once

#include <map>

#include "policy/config.hpp"
#include "session/diagnostics.hpp"
#include "session/locks.hpp"
#include "session/prepared.hpp"
#include "session/privileges.hpp"
#include "session/temporary_tables.hpp"
#include "session/transaction.hpp"

namespace rowstash::session {

/// The command in hand. It borrows the command's bytes.
struct Request {
  wire::Command command = wire::Command::sleep;
  std::string_view payload;
  std::string_view text;  ///< Of a query, a prepare, or the statement that is executed.
  Prepared* prepared = nullptr;
  std::vector<wire::Parameter> parameters;
  bool has_key = false;  ///< Whether the text and the parameters are all that its result depends on.

  // After understand():
  sql::Scan scan;
  std::string_view schema;  ///< That its names resolve in.
  ShapePtr shape;
  bool blind = false;  ///< The settings that it was analysed under may be wrong, and cannot be probed.

  bool binary() const { return command == wire::Command::execute; }
  /// Whether it runs `shape`, rather than just prepares it.
  bool runs() const { return command != wire::Command::prepare; }
};

/// For each command: open(); then on_hit(), or understand(), any question() and on_answer(), and then
/// on_hit() or catch_up(), before_send() and after_reply().
class Session {
 public:
  struct Start {
    wire::Capabilities capabilities = 0;
    sql::ServerVersion server;
    std::string_view server_identity;   ///< Outlives the session.
    std::optional<std::string> schema;  ///< Nothing if it is not known.
    std::uint16_t status = 0;
  };
  Session(Start start, Privileges privileges);

  /// A payload of a full frame is the start of a longer command, which is not understood.
  void open(std::string_view payload);
  void understand(Shapes& shapes);
  const Request& request() const { return request_; }

  /// SQL to run on the connection before the request can be judged. Understand it again after the answer.
  std::optional<std::string> question() const;
  /// `answer` is null if the server gave an error.
  void on_answer(const wire::ResultSet* answer);
  /// Null unless they are known. A probe is due when a request needs them.
  const Settings* settings() const { return settings_known_ ? &settings_ : nullptr; }
  /// Counts a probe or a check as due, for a statement of the proxy's own that needs its answer.
  void want_settings() { wants_settings_ = true; }

  /// The key of a result, for this connection and the request's protocol. False if there is none.
  bool key(std::string_view text, std::span<const wire::Parameter> parameters, std::string& out) const;
  Terms terms(const Shape& shape, const policy::Policy& policy) const;
  /// Whether the request is a transaction of its own, outside any lock, on the real tables.
  bool stands_alone(const Shape& shape) const;
  /// Gives the status flags for the reply.
  std::uint16_t on_hit(const Shape& shape, const wire::ResultSet& result);
  /// The proxy has answered a write that the server never got.
  void on_accepted(std::uint64_t affected_rows) { diagnostics_.on_accepted(affected_rows); }
  /// Whether the server is sure to hold no transaction and no table locks for the connection.
  bool settled() const { return transaction_.is_over() && !locks_.tables(); }
  bool in_transaction() const { return (status() & wire::status::in_transaction) != 0; }
  std::uint16_t status() const { return transaction_.status(); }

  /// Commands that the server must run first. Tell after_own_read() of each reply.
  std::vector<std::string> catch_up();
  void after_own_read(const wire::Outcome& outcome, Moment sent);
  /// Closes of prepared statements that were put off. They have no reply.
  std::vector<std::uint32_t> take_closed();
  /// The request's payload as the server must get it. It is empty if the server gets nothing now.
  std::string_view outgoing();

  /// Call it before the command's bytes move, which they do if the client sends more of it, or a file.
  void release_payload();

  /// Whether the request may start a transaction that reads.
  bool may_open_snapshot() const;
  /// Gives whether the request may commit written(). `distrust_catalog`: DDL may be under way.
  bool before_send(Moment now, bool distrust_catalog);
  /// Gives whether written() is settled. If so, publish it and call forget_written().
  bool after_reply(const wire::Outcome& outcome, cache::Time now, bool distrust_catalog);
  const sql::Writes& written() { return transaction_.written(); }
  void forget_written();
  /// Whether sql_log_bin may have been off for what is written.
  bool unlogged() const { return unlogged_; }

  /// After a reset, or a change of user that failed.
  void reset(std::optional<std::string> schema, std::uint16_t status, cache::Time now);
  /// Frees what a large request left.
  void trim();

 private:
  static constexpr std::size_t max_named_statements = 64;
  static constexpr std::size_t max_named_size = 64 << 10;
  static constexpr unsigned commands_between_failed_probes = 100;

  void open_execute();
  void analyze(Shapes& shapes, std::string_view text, const sql::Dialect& dialect, std::string_view schema);
  void analyze(Shapes& shapes, const std::optional<Source>& source);
  bool needs_settings() const;
  bool can_probe() const;
  const Shape& acting() const;
  std::optional<Source> source_of(std::string_view text) const;
  void after_prepare(const wire::Outcome& outcome);
  void after_statement(const Shape& shape, const wire::Outcome& outcome, cache::Time now);
  void after_named_prepare(bool succeeded);

  Start start_;
  Request request_;
  std::string rewritten_;

  Settings settings_;  ///< The last that were known. The schema and dialect are also kept up between probes.
  bool settings_known_ = false;
  bool schema_known_;
  bool wants_settings_ = false;
  bool log_bin_in_doubt_ = false;
  bool unlogged_ = false;
  unsigned probe_pause_ = 0;

  Privileges privileges_;
  Transaction transaction_;
  Diagnostics diagnostics_;
  TemporaryTables temporary_;
  Locks locks_;
  PreparedStatements prepared_;
  std::map<std::string, std::optional<Source>> named_;  ///< Those of SQL's PREPARE.
};

}  // namespace rowstash::session
