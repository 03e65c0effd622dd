#include "changes/server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cache/entry.hpp"

namespace rowstash::changes {
namespace {

constexpr unsigned lacks_privilege = 1227;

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

std::uint64_t number_in(const std::string& text) {
  std::uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{})
    throw std::runtime_error(fmt::format("the server gave '{}' in place of a number", text));
  return number;
}

FilePosition file_position_in(const std::string& file, const std::string& offset) {
  const auto position = position_of(file, number_in(offset));
  if (!position) throw std::runtime_error(fmt::format("{}:{} is no place in a binary log", file, offset));
  return {file, *position};
}

FilePosition file_position_in(const mysql::Row& row) {
  return file_position_in(row.at(0).value_or(""), row.at(1).value_or(""));
}

std::vector<mysql::Row> show_log_status(mysql::Connection& connection, sql::ServerVersion version) {
  const bool renamed = version.flavor == sql::Flavor::mysql && version.number >= 80200;
  return connection.query(renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS").rows;
}

bool applies_changes(mysql::Connection& connection, sql::ServerVersion version) {
  if (version.flavor == sql::Flavor::mysql)
    return !connection.query(version.number >= 80022 ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS")
                .rows.empty();
  // SHOW SLAVE STATUS would need one more grant here.
  return read_status(connection, "Slaves_running") != "0" || read_status(connection, "wsrep_ready") == "ON";
}

std::string find_fault(mysql::Connection& connection) {
  const auto version = sql::ServerVersion::parse(connection.server_version());
  const auto settings = connection.query("SELECT @@log_bin, @@log_slave_updates").rows.at(0);
  if (settings.at(0) != "1")
    return "the server has no binary log: start it with log_bin and binlog_format = ROW";
  if (version.flavor == sql::Flavor::mysql && version.number < 50706)
    return "the server does not say which logged changes are visible: use MySQL 5.7 or later";
  const auto status = show_log_status(connection, version).at(0);
  if (!status.at(2).value_or("").empty() || !status.at(3).value_or("").empty())
    return "the server's binary log is filtered: remove binlog_do_db and binlog_ignore_db";
  if (settings.at(1) != "1" && applies_changes(connection, version))
    return "the server is a replica that does not log what it applies: start it with log_slave_updates";
  return "";
}

}  // namespace

ServerRun read_server_run(mysql::Connection& connection) {
  // UUID() ends in the machine's hardware address, and UUID_SHORT() starts with the time of start-up.
  const bool has_uuid = sql::ServerVersion::parse(connection.server_version()).flavor == sql::Flavor::mysql;
  const auto sql = fmt::format(
      "SELECT CONCAT_WS(0x00, @@hostname, @@port, @@datadir, @@server_id, {}), UUID_SHORT() >> 24",
      has_uuid ? "@@server_uuid" : "RIGHT(UUID(), 12)");
  const auto row = connection.query(sql).rows.at(0);
  return {cache::result_id(row.at(0).value_or(""), policy::Hash::sha256).substr(0, 16),
          row.at(1).value_or("")};
}

LogState read_log_state(mysql::Connection& connection) {
  const auto run = read_server_run(connection);
  const auto resets = read_status(connection, "Com_reset");
  LogState state{"", fmt::format("{}-{}-{}", run.identity, run.started, resets), run.identity,
                 connection.value("SELECT @@global.binlog_format").value_or("")};
  try {
    state.fault = find_fault(connection);
  } catch (const mysql::Error& error) {
    if (error.code != lacks_privilege) throw;
    state.fault = "the service account may not see the binary log: grant it REPLICATION CLIENT ON *.*";
  }
  return state;
}

FilePosition read_log_end(mysql::Connection& connection, sql::ServerVersion version) {
  const auto rows = show_log_status(connection, version);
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
  if (anonymous) count += number_in(read_status(connection, "Ongoing_anonymous_transaction_count"));
  if (count > 0 && connection.value("SELECT @@global.binlog_order_commits") != "1") return std::nullopt;
  return count;
}

}  // namespace rowstash::changes
