#include "changes/server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cache/definition_tags.hpp"

#include "sql/text.hpp"

namespace rowstash::changes {
namespace {

constexpr unsigned lacks_privilege = 1227;
constexpr unsigned node_not_ready = 1047;

using Variables = std::map<std::string, std::string>;

Variables read_variables(mysql::Connection& connection, std::string_view show) {
  Variables variables;
  for (const auto& row : connection.query(show).rows)
    variables[row.at(0).value_or("")] = row.at(1).value_or("");
  return variables;
}

/// Empty if the server has no such variable.
std::string read_status(mysql::Connection& connection, const std::string& name) {
  return read_variables(connection, "SHOW GLOBAL STATUS LIKE '" + name + "'")[name];
}

/// For one that MySQL is asked for after every write. Its SHOW STATUS copies hundreds of rows to find one.
std::string look_up_status(mysql::Connection& connection, const std::string& name) {
  try {
    const auto value = connection.value(
        "SELECT VARIABLE_VALUE FROM performance_schema.global_status WHERE VARIABLE_NAME = '" + name + "'");
    if (value) return *value;
  } catch (const mysql::QueryError& error) {
    if (error.lost()) throw;
  }
  // A hosting service may withhold the table, and MySQL 5.7 may leave it empty.
  return read_status(connection, name);
}

std::uint64_t number_of(const std::string& text) {
  if (const auto number = sql::number_in<std::uint64_t>(text)) return *number;
  throw std::runtime_error(fmt::format("the server gave '{}' in place of a number", text));
}

FilePosition file_position_in(const std::string& file, const std::string& offset) {
  const auto position = position_of(file, number_of(offset));
  if (!position) throw std::runtime_error(fmt::format("{}:{} is no place in a binary log", file, offset));
  return {file, *position};
}

FilePosition file_position_in(const mysql::Row& row) {
  return file_position_in(row.at(0).value_or(""), row.at(1).value_or(""));
}

std::vector<mysql::Row> show_log_status(mysql::Connection& connection) {
  const sql::ServerVersion version = connection.facts()->version;
  const bool renamed = version.flavor == sql::Flavor::mysql && version.number >= 80200;
  return connection.query(renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS").rows;
}

bool is_galera_node(mysql::Connection& connection) {
  return connection.facts()->has_variable("wsrep_on") && connection.value("SELECT @@global.wsrep_on") == "1";
}

bool applies_changes(mysql::Connection& connection) {
  const sql::ServerFacts& facts = *connection.facts();
  if (is_galera_node(connection)) return true;
  // SHOW SLAVE STATUS would need one more grant on MariaDB.
  if (facts.version.flavor == sql::Flavor::mariadb) return read_status(connection, "Slaves_running") != "0";
  const bool renamed = facts.has_variable("log_replica_updates");
  return !connection.query(renamed ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS").rows.empty();
}

struct LogSettings {
  bool is_on = false, has_applied_changes = false;
  std::string format;
};

LogSettings read_log_settings(mysql::Connection& connection) {
  const bool renamed = connection.facts()->has_variable("log_replica_updates");
  const auto row = connection
                       .query(fmt::format("SELECT @@log_bin, @@log_{}_updates, @@global.binlog_format",
                                          renamed ? "replica" : "slave"))
                       .rows.at(0);
  return {row.at(0) == "1", row.at(1) == "1", row.at(2).value_or("")};
}

std::string find_fault(mysql::Connection& connection, const LogSettings& settings) {
  const sql::ServerFacts& facts = *connection.facts();
  if (!settings.is_on) return "the server has no binary log: start it with log_bin and binlog_format = ROW";
  if (facts.version.flavor == sql::Flavor::mysql && !facts.has_variable("gtid_executed_compression_period"))
    return "the server does not say which logged changes are visible: use MySQL 5.7 or later";
  const auto status = show_log_status(connection).at(0);
  if (std::string fault = log_name_fault(status.at(0).value_or("")); !fault.empty()) return fault;
  if (!status.at(2).value_or("").empty() || !status.at(3).value_or("").empty())
    return "the server's binary log is filtered: remove binlog_do_db and binlog_ignore_db";
  if (!settings.has_applied_changes && applies_changes(connection))
    return "the server is a replica that does not log what it applies: start it with log_slave_updates";
  return "";
}

/// How often the log was reset, and how often the server began to apply changes that it does not log.
std::uint64_t count_breaks(mysql::Connection& connection, bool has_applied_changes) {
  if (has_applied_changes) return number_of(read_status(connection, "Com_reset"));
  const auto counts = read_variables(
      connection,
      "SHOW GLOBAL STATUS WHERE Variable_name IN ('Com_reset', 'Com_start_slave', 'Com_start_all_slaves', "
      "'Com_slave_start', 'Com_replica_start')");
  std::uint64_t breaks = 0;
  for (const auto& count : counts) breaks += number_of(count.second);
  return breaks;
}

}  // namespace

std::string log_name_fault(std::string_view file) {
  if (position_of(file, 0)) return "";
  if (file.ends_with(".ibb"))
    return "the server keeps its binary log inside InnoDB, which cannot be followed by position: start it "
           "without binlog_storage_engine";
  return fmt::format("the name of the server's binary log, {}, does not end in a number", file);
}

ServerRun read_server_run(mysql::Connection& connection) {
  // UUID_SHORT() starts with the time of start-up.
  return {cache::server_id(connection.facts()->identity),
          connection.value("SELECT UUID_SHORT() >> 24").value_or("")};
}

std::string read_refusal(mysql::Connection& connection) try {
  if (!is_galera_node(connection)) return "";
  if (read_status(connection, "wsrep_ready") != "ON") return "the Galera node has no quorum, or is joining";
  if (connection.value("SELECT @@global.wsrep_reject_queries") == "NONE") return "";
  return "the Galera node rejects queries";
} catch (const mysql::QueryError& error) {
  if (error.code != node_not_ready) throw;
  return "the Galera node has no quorum, or rejects queries";
}

LogState read_log_state(mysql::Connection& connection) {
  const auto run = read_server_run(connection);
  const auto settings = read_log_settings(connection);
  const std::uint64_t breaks = count_breaks(connection, settings.has_applied_changes);
  LogState state{"",
                 fmt::format("{:016x}-{}-{}", run.server, run.started, breaks),
                 run.server,
                 settings.format,
                 breaks,
                 settings.has_applied_changes,
                 is_galera_node(connection)};
  try {
    state.fault = find_fault(connection, settings);
  } catch (const mysql::QueryError& error) {
    if (error.code != lacks_privilege) throw;
    state.fault = "the service account may not see the binary log: grant it REPLICATION CLIENT ON *.*";
  }
  return state;
}

// The other settings that make a log complete cannot change while the server runs.
bool is_unchanged(mysql::Connection& connection, const LogState& state) {
  return !state.is_of_galera && count_breaks(connection, state.has_applied_changes) == state.breaks;
}

FilePosition read_log_end(mysql::Connection& connection) {
  const auto rows = show_log_status(connection);
  if (rows.empty()) throw std::runtime_error("the server has no binary log");
  return file_position_in(rows[0]);
}

std::vector<FilePosition> read_log_files(mysql::Connection& connection) {
  std::vector<FilePosition> files;
  for (const auto& row : connection.query("SHOW BINARY LOGS").rows) files.push_back(file_position_in(row));
  return files;
}

cache::Position read_snapshot_position(mysql::Connection& connection) {
  auto status = read_variables(connection, "SHOW STATUS LIKE 'Binlog_snapshot_%'");
  return file_position_in(status["Binlog_snapshot_file"], status["Binlog_snapshot_position"]).position;
}

bool awaits_replica(mysql::Connection& connection) {
  const auto sessions = read_status(connection, "Rpl_semi_sync_master_wait_sessions");
  return !sessions.empty() && sessions != "0";
}

std::optional<std::uint64_t> count_committing(mysql::Connection& connection, bool named, bool anonymous) {
  // A transaction owns its GTID, or is counted as anonymous, from before it is logged until it is visible.
  std::uint64_t count = 0;
  if (named) {
    const auto owned = connection.value("SELECT @@global.gtid_owned").value_or("");
    count += static_cast<std::uint64_t>(std::count(owned.begin(), owned.end(), '#'));
  }
  if (anonymous) count += number_of(look_up_status(connection, "Ongoing_anonymous_transaction_count"));
  if (count > 0 && connection.value("SELECT @@global.binlog_order_commits") != "1") return std::nullopt;
  return count;
}

}  // namespace rowstash::changes
