// A connection's prepared statements. The server's max_prepared_stmt_count bounds them.
#pragma once

#include <unordered_map>

#include "session/shapes.hpp"
#include "wire/commands.hpp"

namespace rowstash::session {

/// A statement's text, and what the server took it to mean when it was prepared.
struct PreparedText {
  std::string text;
  std::string schema;
  sql::Dialect dialect;
};

struct Prepared {
  std::uint32_t id = 0;
  std::size_t parameter_count = 0;
  std::optional<PreparedText> source;  ///< Nothing if it could not be understood.
  std::string settings;                ///< Their digest when it was prepared, if they were known.

  std::string types;          ///< As the client last sent them.
  bool types_unsent = false;  ///< A hit swallowed the execute that carried them.
  /// MySQL derives a result's column types from all the parameter types that it has been given.
  std::string type_history;
  bool has_long_data = false;
  bool has_cursor = false;  ///< Only an execute on the server closes it.

  /// If so, MySQL may go on comparing a parameter as its old type, so its value says nothing of the rows.
  bool types_changed() const { return type_history.size() > parameter_count; }
};

class PreparedStatements {
 public:
  /// MariaDB's id for the statement that was prepared last.
  static constexpr std::uint32_t last_id = 0xFFFFFFFF;

  void add(Prepared statement);
  /// After a prepare that failed, last_id names nothing.
  void forget_last() { last_ = 0; }
  /// Null if the client has no such statement.
  Prepared* find(std::uint32_t id);

  /// Notes the types that an execute carries, and decodes its values. False if that cannot be done.
  static bool bind(Prepared& statement, const wire::Execute& execute, wire::Capabilities capabilities,
                   std::vector<wire::Parameter>& parameters);
  /// The execute as the server must get it, if that differs from what the client sent.
  std::optional<std::string> for_server(std::string_view execute, wire::Capabilities capabilities);

  void close(const Prepared& statement) { statements_.erase(statement.id); }

 private:
  std::unordered_map<std::uint32_t, Prepared> statements_;
  std::uint32_t last_ = 0;
};

}  // namespace rowstash::session
