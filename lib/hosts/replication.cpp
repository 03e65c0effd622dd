#include "hosts/replication.hpp"

#include <fmt/format.h>
#include <mysqld_error.h>

#include <boost/algorithm/string.hpp>

#include "changes/position.hpp"
#include "sql/text.hpp"

namespace rowstash::hosts {
namespace {

constexpr std::string_view write_counters =
    "Com_insert Com_insert_select Com_replace Com_replace_select Com_update Com_update_multi Com_delete "
    "Com_delete_multi Com_load Com_truncate";
constexpr std::string_view definition_counters =
    "Com_alter_table Com_create_table Com_drop_table Com_rename_table Com_drop_db Com_create_index "
    "Com_drop_index "
    "Com_create_view Com_drop_view Com_create_function Com_drop_function Com_grant Com_grant_role "
    "Com_grant_roles";
constexpr std::string_view filter_names =
    "replicate_do_db replicate_ignore_db replicate_do_table replicate_ignore_table replicate_wild_do_table "
    "replicate_wild_ignore_table replicate_rewrite_db replicate_ignore_server_ids replicate_do_domain_ids "
    "replicate_ignore_domain_ids";
constexpr const char* needs_monitor =
    "; to have it used, run: GRANT SLAVE MONITOR ON *.* to the service account";

bool is_mariadb(mysql::Connection& connection) {
  return connection.facts()->version.flavor == sql::Flavor::mariadb;
}

/// Whether the identity is that of the server which a channel names, as sql::identity_sql() makes it.
bool is_source(std::string_view identity, std::string_view id, std::string_view uuid) {
  std::vector<std::string> parts;
  boost::split(parts, identity, [](char c) { return c == '\0'; });
  return parts.size() == 5 && parts[3] == id && (uuid.empty() || parts[4] == uuid);
}

}  // namespace

std::string_view name_of(Replication::State state) {
  return state == Replication::State::none      ? "none"
         : state == Replication::State::running ? "running"
                                                : "stopped";
}

// Column names are given in lower case and in their newer form.
std::optional<std::vector<ReplicationReader::Channel>> ReplicationReader::read_channels() try {
  if (!may_see_channels_) return std::nullopt;
  mysql::Result shown =
      connection_.query(is_mariadb(connection_)                                    ? "SHOW ALL SLAVES STATUS"
                        : connection_.facts()->has_variable("log_replica_updates") ? "SHOW REPLICA STATUS"
                                                                                   : "SHOW SLAVE STATUS");
  for (std::string& name : shown.columns)
    name = boost::replace_all_copy(boost::replace_all_copy(sql::lower(name), "master", "source"), "slave",
                                   "replica");
  std::vector<Channel> channels;
  for (const mysql::Row& row : shown.rows) {
    Channel& channel = channels.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) channel[shown.columns.at(i)] = row[i].value_or("");
  }
  return channels;
} catch (const mysql::QueryError& error) {
  if (error.code != ER_SPECIFIC_ACCESS_DENIED_ERROR) throw;
  may_see_channels_ = false;
  return std::nullopt;
}

bool ReplicationReader::has_source() {
  if (is_mariadb(connection_)) return connection_.value("SELECT @@global.gtid_slave_pos") != "";
  const auto channels = read_channels();
  return channels && !channels->empty();
}

void ReplicationReader::read_counters() {
  const std::string names =
      fmt::format("{} {} Slave_running Slaves_running", write_counters, definition_counters);
  const std::string sql = fmt::format("SHOW GLOBAL STATUS WHERE Variable_name IN ('{}')",
                                      boost::replace_all_copy(names, " ", "', '"));
  for (const mysql::Row& row : connection_.query(sql).rows)
    status_[row.at(0).value_or("")] = row.at(1).value_or("");
}

void ReplicationReader::take_channel(const Channel& channel, std::string_view source,
                                     Replication& found) const {
  const auto field = [&channel](std::string_view name) {
    const auto place = channel.find(name);
    return place != channel.end() ? std::string_view(place->second) : std::string_view();
  };
  if (field("replica_io_running") != "Yes" || field("replica_sql_running") != "Yes")
    found.state = Replication::State::stopped;
  found.seconds_behind =
      std::max(found.seconds_behind, sql::number_in<std::uint64_t>(field("seconds_behind_source")));
  // With several workers, MySQL gives the place before which there is no gap.
  if (const auto offset = sql::number_in<std::uint64_t>(field("exec_source_log_pos"));
      offset && !is_mariadb(connection_))
    found.applied.position = changes::position_of(field("relay_source_log_file"), *offset).value_or(0);
  for (const auto& [name, value] : channel)
    if (!value.empty() && sql::among(name, filter_names))
      found.fault = "it filters what it applies, by " + name;
  if (!is_source(source, field("source_server_id"), field("source_uuid")))
    found.fault = "it does not replicate from the followed server";
}

// MariaDB shows its channels only with one more grant. The variables are those of the channel without a name.
// A replica that was promoted keeps its last GTID.
void ReplicationReader::read_unaided(Replication& found) {
  const bool runs_plainly = status_["Slave_running"] == "ON";
  const bool runs_others = status_["Slaves_running"] != (runs_plainly ? "1" : "0");
  found.state = found.is_read_only && !found.applied.gtids.empty() ? Replication::State::stopped
                                                                   : Replication::State::none;
  if (runs_plainly) found.state = Replication::State::running;
  if (runs_others)
    found.fault = std::string("it is connecting, or has a channel with a name") + needs_monitor;
  if (found.applied.gtids.size() > 1)
    found.fault = std::string("it may filter some of its GTID domains") + needs_monitor;
}

Replication ReplicationReader::read(std::string_view source, cache::Time now) {
  constexpr std::chrono::milliseconds between_counts(90);
  const sql::ServerFacts& facts = *connection_.facts();
  std::string filters = "''";
  for (const std::string& name : facts.variables)
    if (sql::among(name, filter_names)) filters += ", @@global." + name;
  const mysql::Row row =
      connection_
          .query(fmt::format("SELECT @@global.read_only, {}, CONCAT_WS('', {}), @@global.{}_skip_errors",
                             is_mariadb(connection_) ? "@@global.gtid_slave_pos" : "''", filters,
                             facts.has_variable("replica_skip_errors") ? "replica" : "slave"))
          .rows.at(0);
  Replication found{.is_read_only = row.at(0) != "0" && row.at(0) != "OFF"};
  found.applied.gtids = engine::parse_gtids(row.at(1).value_or("")).value_or(std::vector<engine::Gtid>());
  if (now >= counted_ + between_counts) {
    counted_ = now;
    read_counters();
  }
  for (const auto& [name, value] : status_) {
    const std::uint64_t count = sql::number_in<std::uint64_t>(value).value_or(0);
    found.writes += sql::among(name, write_counters) ? count : 0;
    found.redefinitions += sql::among(name, definition_counters) ? count : 0;
  }

  if (const auto channels = read_channels()) {
    found.state = channels->empty() ? Replication::State::none : Replication::State::running;
    for (const Channel& channel : *channels) take_channel(channel, source, found);
    if (channels->size() > 1) found.fault = "it has several sources";
  } else if (is_mariadb(connection_)) {
    read_unaided(found);
  }
  if (row.at(2) != "") found.fault = "it filters what it applies, by a replicate_ variable";
  if (const std::string skipped = row.at(3).value_or(""); !skipped.empty() && skipped != "OFF")
    found.fault = "it skips the errors of replication";
  if (found.state == Replication::State::none) found.fault = "it does not replicate";
  return found;
}

}  // namespace rowstash::hosts
