// A client's prepared statements, under ids of the proxy's own.
#pragma once

#include <map>

#include "session/settings.hpp"
#include "session/shapes.hpp"
#include "wire/commands.hpp"
#include "wire/packets.hpp"

namespace rowstash::session {

/// A statement's text, and what the server took it to mean when it was prepared.
struct PreparedText {
  std::string text;
  std::string schema;
  sql::Dialect dialect;
};

struct TypedExecute {
  static constexpr std::size_t most = 8, max_size = 16 << 10;

  std::string type_history;  ///< After it.
  std::string payload;
};

struct Prepared {
  std::uint32_t id = 0;
  std::size_t parameter_count = 0;
  std::optional<PreparedText> source;  ///< Nothing if it could not be understood.
  SettingsPtr settings;  ///< Those that it was prepared under, if they are known and can be had again.

  std::uint64_t executes = 0;  ///< By the client, whether or not the server got them.
  std::string types;           ///< As the client last sent them.
  /// The settings at that time, if they were known. The server reads text parameters in their character set
  /// until it is sent types again.
  SettingsPtr typed_under;
  /// MySQL derives a result's column types from all the parameter types that it has been given.
  std::string type_history;
  /// The executes that made that grow, with their types in them, as a hit keeps them from the server.
  std::vector<TypedExecute> typed_executes;
  /// One of those was too many or too large to keep. Once the types change, no shortcut may take an execute.
  bool types_untold = false;
  bool has_long_data = false;
  bool has_cursor = false;  ///< Only an execute on the server closes it.
  /// The next execute gets this, as the server refused to prepare it or never got some of its long data.
  std::optional<wire::Error> failure;

  /// Whether it can be prepared alike on another connection.
  bool can_move() const { return can_be_renewed() && !has_cursor; }
  /// The same before an execute, which closes the cursor in any case.
  bool can_be_renewed() const { return source && settings && !has_long_data; }
  /// Whether it would be prepared alike under these.
  bool is_current(const Settings& now) const {
    return source && settings && settings->digest == now.digest && source->schema == now.schema;
  }
  /// If so, MySQL may go on comparing a parameter as its old type, until some value makes it prepare again.
  bool types_changed() const { return type_history.size() > parameter_count; }
};

/// What a server connection holds of a Prepared.
struct HeldStatement {
  std::uint32_t id = 0;
  std::string types;            ///< As the server last got them.
  SettingsPtr typed_under;      ///< That of the Prepared, then.
  std::string type_history;     ///< That of the Prepared, at its last execute here.
  std::string rewritten;        ///< The text that the server got, if that is not the source.
  bool had_cursor = false;      ///< MySQL then never answers an execute without one, even after a reset.
  bool may_lose_index = false;  ///< As in its Shape, once it has run.

  /// Whether an execute without types would be read as on a connection of the statement's own.
  bool has_types_of(const Prepared& statement) const {
    return types == statement.types && read_text_alike(typed_under.get(), statement.typed_under.get());
  }
  /// Whether the statement's next execute would get the plan that it gets on a connection of its own.
  bool plans_as(const Prepared& statement) const { return !may_lose_index || statement.executes > 1; }
};

class PreparedStatements {
 public:
  /// MariaDB's id for the statement that was prepared last.
  static constexpr std::uint32_t last_id = 0xFFFFFFFF;
  /// Past this many, a prepare goes to the server, whose max_prepared_stmt_count is then the bound.
  static constexpr std::size_t max_owed = 256;

  /// The id that add() gives next.
  std::uint32_t next_id() const;
  Prepared& add(Prepared statement);
  /// After a prepare that failed, last_id names nothing.
  void forget_last() { last_ = 0; }
  /// Null if the client has no such statement.
  Prepared* find(std::uint32_t id);
  void close(std::uint32_t id) { statements_.erase(id); }
  /// Later statements still get new ids.
  void close_all() { statements_.clear(); }
  /// The settings have got another digest by no command of the client's.
  void follow_settings(const Settings& before, const SettingsPtr& after);
  /// By id, which is the order in which they were prepared.
  const std::map<std::uint32_t, Prepared>& all() const { return statements_; }

  /// Notes the types that an execute carries, and decodes its values. False if that cannot be done.
  static bool bind(Prepared& statement, const wire::Execute& execute, wire::Capabilities capabilities,
                   std::vector<wire::Parameter>& parameters);

 private:
  std::map<std::uint32_t, Prepared> statements_;
  std::uint32_t last_ = 0, newest_ = 0;
};

}  // namespace rowstash::session
