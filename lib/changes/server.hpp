// What the change logs ask the server about itself. Each function throws mysql::QueryError.
#pragma once

#include "changes/position.hpp"
#include "mysql/connection.hpp"
#include "sql/dialect.hpp"

namespace rowstash::changes {

/// For connections whose every answer is quick, so that a dead server is soon noticed.
inline constexpr mysql::Timeouts quick_timeouts{std::chrono::seconds(5), std::chrono::seconds(10),
                                                std::chrono::seconds(10)};

struct ServerRun {
  cache::ServerId server = 0;
  std::string started;  ///< Differs after a restart.
  bool operator==(const ServerRun&) const = default;
};
ServerRun read_server_run(mysql::Connection& connection);
/// Why the server answers no reads, as a node of a cluster without a quorum; or empty.
std::string read_refusal(mysql::Connection& connection);

struct LogState {
  /// Why the binary log would miss writes, and what to change. Empty if it is complete.
  std::string fault;
  /// Positions compare only under one id. A restart, a reset and another server each change it, as does a
  /// start of replication that the log may know nothing of.
  std::string log_id;
  cache::ServerId server = 0;
  std::string format;  ///< binlog_format.
  // What is_unchanged() goes by.
  std::uint64_t breaks = 0;
  bool has_applied_changes = false, is_of_galera = false;
};
LogState read_log_state(mysql::Connection& connection);
/// Whether one statement shows that a state which was read on this connection, and had no fault, still holds.
bool is_unchanged(mysql::Connection& connection, const LogState& state);

/// Why a log whose current file has this name cannot be followed, and what to change; or empty.
std::string log_name_fault(std::string_view file);

struct FilePosition {
  std::string file;
  cache::Position position = 0;
};
/// Every commit so far is before it, though the last of them may not be visible yet.
FilePosition read_log_end(mysql::Connection& connection);
/// The end of each file that the server still has, oldest first.
std::vector<FilePosition> read_log_files(mysql::Connection& connection);

/// MariaDB: the end of the last transaction that is visible.
cache::Position read_snapshot_position(mysql::Connection& connection);
/// MariaDB: whether semi-synchronous replication is holding a commit back.
bool awaits_replica(mysql::Connection& connection);
/// MySQL: how many of the last transactions in the log may not be visible yet, counting those with a
/// GTID, those without, or both. Nothing if there are some and they need not be the last.
std::optional<std::uint64_t> count_committing(mysql::Connection& connection, bool named, bool anonymous);

}  // namespace rowstash::changes
