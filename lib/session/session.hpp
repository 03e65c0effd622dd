// Follows one client's commands: what each is, what it needs first, and what its reply has changed.
#pragma once

#include "policy/config.hpp"
#include "session/lesson.hpp"
#include "session/state.hpp"
#include "wire/own_reply.hpp"

namespace rowstash::session {

/// For each command: open(); then on_hit(), or understand(), any question() and on_answer(), and then
/// on_hit(), on_recalled(), or take_owed(), before_send() and after_reply().
class Session {
 public:
  struct Start {
    wire::Capabilities capabilities = 0;
    sql::ServerVersion server;
    sql::ServerFactsPtr facts;
    std::optional<std::string> schema;  ///< Nothing if it is not known.
    std::uint16_t status = 0;
    std::string
        login;  ///< The user and a zero byte, then all else of the login that its settings follow from.
    cache::Moment began;       ///< Before the login.
    std::uint32_t own_id = 0;  ///< As in ClientState.
    std::string origin;        ///< As Probe::parse() takes it.
  };
  Session(Start start, Privileges privileges, cache::Time now);

  /// A payload of a full frame is the start of a longer command, which is not understood.
  void open(std::string_view payload, Arrival arrival);
  void understand(Shapes& shapes);
  const Request& request() const { return request_; }
  const ClientState& client() const { return client_; }
  const ServerState& server() const { return server_; }
  std::uint32_t own_id() const { return client_.own_id; }
  wire::Capabilities capabilities() const { return start_.capabilities; }

  /// A command to run on the connection before the request can be judged. Understand it again after the
  /// answer.
  std::optional<std::string> question() const;
  /// `answer` is null if the server gave an error.
  void on_answer(const wire::ResultSet* answer, const wire::Outcome& outcome, cache::Time now);
  /// Null unless they are known. A probe is due when a request needs them.
  const Settings* settings() const { return client_.settings_known ? &client_.settings : nullptr; }
  /// Whether the connection leads to another server than the followed one, or fails the probe made for that.
  bool may_be_elsewhere() const { return probe_pause_ != 0 || is_elsewhere(); }
  /// Counts a probe or a check as due, for a statement of the proxy's own that needs its answer.
  void want_settings() { wants_settings_ = true; }
  /// A query of the proxy's own, marked as a probe.
  std::string own_query(std::string_view sql) const { return session::own_query(sql, start_.capabilities); }

  /// The key of a result, for this connection and the request's protocol. False if there is none.
  bool key(std::string_view text, std::span<const wire::Parameter> parameters, std::string& out) const;
  CacheAccess access(const Shape& shape, const policy::Policy& policy) const;
  /// Whether the request is a transaction of its own, outside any lock, on the real tables.
  bool stands_alone(const Shape& shape) const;
  /// Gives the status flags for the reply.
  std::uint16_t on_hit(const Shape& shape, const wire::ResultSet& result,
                       const cache::Diagnostics& diagnostics);
  /// Queries of the proxy's own have replaced what the request's read had left on the server.
  void owe_diagnostics(const Shape& shape, const wire::ResultSet& result,
                       const cache::Diagnostics& diagnostics) {
    client_.diagnostics.on_hit(shape.analysis, result, diagnostics);
  }
  /// The proxy has answered a write that the server never got. `owed_sql`, unless it is empty, replaces any
  /// that is still owed.
  void on_accepted(std::uint64_t affected_rows, std::string owed_sql);
  /// The reply to the request, if that is SHOW WARNINGS after a hit that had some.
  std::optional<wire::ResultSet> show_warnings() { return client_.diagnostics.show_warnings(request_); }
  /// Whether the server is sure to hold no transaction and no table locks for the connection.
  bool holds_nothing() const { return client_.transaction.is_over() && !server_.locks.tables(); }
  bool in_transaction() const { return (status() & wire::status::in_transaction) != 0; }
  /// For a reply that the proxy makes.
  std::uint16_t status() const { return client_.transaction.status(); }
  /// The server must not close as idle a connection that is busy with hits.
  bool ping_is_due() const {
    return client_.settings_known &&
           (request_.arrival.time - server_.used) * 16 > client_.settings.idle_timeout &&
           (!client_.sharing || client_.sharing->held);
  }

  /// The kind of the request, if its outcome follows from the connection's state.
  Local local() const;
  bool may_be_local() const { return kind_of_request() != Local::none; }
  /// Whether the reply to a change of schema carries the count of the last statement's warnings.
  bool repeats_warning_count() const {
    return request_.command == wire::Command::init_db && start_.server.flavor == sql::Flavor::mysql;
  }
  /// That state and the request.
  void lesson_key(Local kind, std::string& out) const;
  /// Whether the server can be told of the request later, or never.
  bool can_owe(Local kind);
  /// The client gets the lesson's reply.
  void on_recalled(Local kind, const Lesson& lesson, cache::Time now);
  /// The server has run the request, and its settings are now those of the lesson.
  void take_effect(Local kind, const Lesson& lesson);
  void on_start_recalled(const Lesson& lesson, cache::Time probe_by);
  /// Whether its settings are those that any such login leads to.
  bool shows_start() const;
  cache::Moment began() const { return start_.began; }
  /// A probe has followed the request, and replaced what that had left.
  void owe_ok() { client_.diagnostics.on_ok(true); }

  enum class Payment : std::uint8_t {
    as_told,
    otherwise,  ///< What was learnt must be forgotten.
    refused,    ///< The same, and the connection must end.
  };
  /// A batch of commands that the server must run first. Tell on_owed() of each reply, and call it again.
  std::vector<Owed> take_owed(Need need);
  Payment on_owed(const Owed& owed, const wire::OwnReply& reply, cache::Moment sent, cache::Time now);
  /// Grows when a key that was made before the debts were paid may not be that of the server's answer.
  std::uint32_t surprises() const { return surprises_; }
  /// What the client gets in place of a reply, if the server would not prepare the request's statement.
  std::optional<wire::Error> take_failure();
  /// After a command of the proxy's own, which followed the debts unless it was a ping.
  void after_own_command(const wire::Outcome& outcome, cache::Moment sent);
  void after_ping(cache::Time sent) { server_.used = sent; }
  /// The request's payload as the server must get it.
  std::string_view outgoing();

  /// Call it before the command's bytes move, which they do if the client sends more of it, or a file.
  void release_payload();

  /// Whether the request may start a transaction that reads.
  bool may_open_snapshot() const;
  /// Gives whether the request may commit written(). `distrust_catalog`: DDL may be under way.
  bool before_send(cache::Moment now, bool distrust_catalog);
  /// Gives whether written() is now committed or undone. If so, publish it and call forget_written().
  bool after_reply(const wire::Outcome& outcome, cache::Time now, bool distrust_catalog);
  const sql::Writes& written() { return client_.transaction.written(); }
  void forget_written();

  /// Makes it a pool's client, before its first command. What follows is only for those.
  void share(cache::Time now);
  /// The connection that would suit it best.
  struct Wish {
    SettingsPath path;
    std::string schema;  ///< For a new session to start in.
    std::string_view statement;
    bool is_urgent = false;
  };
  Wish wish();
  /// Whether it can get from there to its own settings. If not, the connection needs a new session.
  bool can_take(const LeftState& left, const SettingsPath& path, cache::Clock::duration max_lag,
                cache::Time now);
  /// It has borrowed the connection. If it then owes a probe, pay its debts and see Sharing::arrival.
  void take(LeftState left, const SettingsPath& path, cache::Time now);
  /// That connection logged in between the first two times.
  void take_privileges(cache::Time asked, cache::Time answered, bool are_outdated, cache::Time now);
  /// Between commands, while it has a connection.
  Tie tie();
  /// The queries that end Tie::diagnostics. Each answer gives whether it was one.
  std::vector<std::string> parting_queries() const;
  bool on_parting_answer(std::string_view query, wire::OwnReply reply, cache::Moment sent);
  /// Gives a probe, if one must be answered before leave(). So must owes_settings() be paid.
  std::optional<std::string> begin_leaving();
  bool owes_settings() const {
    return client_.owes_reset || !server_.arrears.empty() || server_.step < client_.steps.latest();
  }
  void on_probe(const wire::ResultSet* answer) { on_settings(answer); }
  LeftState leave();
  void lose_server();
  void lose_transaction();

  /// The connection of a client without a pool is gone for good, and the client stays for hits.
  void outlive_server() { server_.statements.clear(); }
  /// After a reset, or a change of user that failed.
  void reset(std::optional<std::string> schema, std::uint16_t status, cache::Time now);
  /// Frees what a large request left.
  void trim();

  /// Whether the request is a read that some policy could have cached.
  bool may_be_cached() const;
  /// The server has answered a command that may have committed these.
  void note_own_writes(const sql::Writes& writes, cache::Time now) { client_.own_writes.note(writes, now); }

 private:
  static constexpr std::size_t max_named_statements = 64;
  static constexpr std::size_t max_named_size = 64 << 10;
  static constexpr std::size_t max_unknown_variables = 32;
  static constexpr std::size_t max_local_size = 16 << 10;
  static constexpr unsigned commands_between_failed_probes = 100;

  enum class Question : std::uint8_t { none, settings, temporary_table, cluster };

  void open_execute();
  void analyze(Shapes& shapes, std::string_view text, const sql::Dialect& dialect, std::string_view schema);
  void analyze(Shapes& shapes, const std::optional<PreparedText>& source);
  Question open_question() const;
  bool is_elsewhere() const { return server_.id && *server_.id != request_.arrival.followed_server; }
  bool needs_settings() const;
  bool can_probe() const;
  bool can_name(const sql::TableName& table) const;
  bool has_waited_for_cluster() const;
  Probe probe() const { return {*start_.facts, start_.server, client_.unknown_variables}; }
  void note_variables(const sql::Analysis& statement);
  void on_settings(const wire::ResultSet* answer);
  const Shape& acting() const;
  std::optional<PreparedText> source_of(std::string_view text) const;
  void adopt(Settings settings);
  Local kind_of_request() const;
  SettingStepPtr step_of_request() const;
  Payment on_owed_probe(const wire::ResultSet* answer);
  void note_step(bool succeeded, bool settings_were_known);
  std::string_view with_server_id();
  void after_prepare(const wire::Outcome& outcome, bool is_held);
  void after_statement(const Shape& shape, const wire::Outcome& outcome, cache::Time now);
  void note_privileges_read(bool succeeded, cache::Time now);
  void after_named_prepare(bool succeeded);
  SettingsPath settings_path() const;
  bool has_earlier_statements();
  Payment on_arrival_probe(const wire::OwnReply& reply);
  void share_after_reset(std::optional<Sharing> before, cache::Time now);
  void note_probed();
  void note_for_sharing(const sql::Analysis& statement, const wire::Outcome& outcome);
  bool doubts_settings(const sql::Analysis& statement, bool were_known);

  Start start_;
  Request request_;
  std::string rewritten_;
  bool wants_settings_ = false;
  bool asked_cluster_ = false;
  unsigned probe_pause_ = 0;
  std::uint32_t surprises_ = 0;
  ClientState client_;
  ServerState server_;
};

}  // namespace rowstash::session
