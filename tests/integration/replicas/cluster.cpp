#include "cluster.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

namespace rowstash::test {
namespace {

Row log_end(const Database& host) {
  return host.admin()
      .query(host.flavor() == Flavor::mysql ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS")
      .rows.at(0);
}

}  // namespace

Cluster::Cluster(Flavor of, std::size_t replicas, bool with_gtids) : flavor(of), has_gtids(with_gtids) {
  CommandLine flags = flavor == Flavor::mariadb
                          ? CommandLine{"--log-slave-updates", "--slave-parallel-threads=4"}
                          : CommandLine{"--replica-checkpoint-period=20"};
  if (flavor == Flavor::mysql && has_gtids)
    flags = flags + CommandLine{"--gtid-mode=ON", "--enforce-gtid-consistency"};
  for (std::size_t i = 0; i <= replicas; ++i)
    hosts.emplace_back(DatabaseOptions{.flavor = flavor, .flags = flags});
  for (std::size_t i = 1; i <= replicas; ++i) replicate(i, 0);
  std::string rows = "(1, 0)";
  for (int id = 2; id <= 50; ++id) rows += fmt::format(", ({}, 0)", id);
  hosts[0].fresh_schema("shop").query(
      "CREATE TABLE t (id INT PRIMARY KEY, v INT); CREATE TABLE other LIKE t; INSERT INTO t VALUES " + rows +
      "; INSERT INTO other SELECT * FROM t");
  for (std::size_t i = 1; i <= replicas; ++i) await_applied(i);
}

void Cluster::on(std::size_t host, std::string sql) {
  if (flavor == Flavor::mysql) {
    for (const auto& [old, now] : {std::pair{"CHANGE MASTER", "CHANGE REPLICATION SOURCE"},
                                   {"MASTER_", "SOURCE_"},
                                   {"SLAVE", "REPLICA"}})
      boost::replace_all(sql, old, now);
  }
  hosts.at(host).admin().query(sql);
}

void Cluster::replicate(std::size_t replica, std::size_t source) {
  const Row end = log_end(hosts[source]);
  const std::string by_gtid =
      flavor == Flavor::mysql ? "MASTER_AUTO_POSITION = 1" : "MASTER_USE_GTID = slave_pos";
  if (has_gtids && flavor == Flavor::mariadb)
    on(replica, fmt::format("SET GLOBAL gtid_slave_pos = '{}'",
                            hosts[source].admin().value("SELECT @@gtid_binlog_pos")));
  on(replica,
     fmt::format(
         "SET GLOBAL read_only = 1; CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {}, "
         "MASTER_USER = 'admin', MASTER_PASSWORD = 'secret', MASTER_CONNECT_RETRY = 1, {}{}; START SLAVE",
         hosts[source].port(), flavor == Flavor::mysql ? "MASTER_SSL = 1, " : "",
         has_gtids ? by_gtid : fmt::format("MASTER_LOG_FILE = '{}', MASTER_LOG_POS = {}", end[0], end[1])));
}

void Cluster::await_applied(std::size_t replica, std::size_t source) {
  const Row end = log_end(hosts[source]);
  const std::string sql = fmt::format("SELECT {}_POS_WAIT('{}', {}, 60) >= 0",
                                      flavor == Flavor::mysql ? "SOURCE" : "MASTER", end[0], end[1]);
  BOOST_TEST_REQUIRE(hosts[replica].admin().value(sql) == "1");
}

std::string Cluster::url() const {
  std::string text = hosts[0].url();
  for (std::size_t i = 1; i < hosts.size(); ++i) text += ',' + loopback(hosts[i].port());
  return text;
}

void Cluster::start_proxy(const std::string& cache, const std::string& more, const std::string& redis) {
  proxy.emplace(url(),
                ProxyOptions{.redis = redis,
                             .config = "admins = 'admin'\n[cache]\nmax_lag = '5s'\n" + cache + '\n' + more});
}

std::string Cluster::report(std::size_t host, const std::string& column) const {
  const Result all = proxy->connect({.user = "admin"}).query("ROWSTASH HOSTS");
  return all.rows.at(host).at(
      static_cast<std::size_t>(std::ranges::find(all.columns, column) - all.columns.begin()));
}

bool Cluster::comes_to_say(std::size_t host, const std::string& column, const std::string& words) const {
  const bool says = eventually([&] { return report(host, column).find(words) != std::string::npos; });
  if (!says) BOOST_ERROR(column << " is " << report(host, column));
  return says;
}

std::string Cluster::new_read(const std::string& table) {
  return fmt::format("SELECT SUM(v) FROM {} WHERE id <> -{}", table, ++unused);
}

bool Cluster::leaves_primary(Client& client, const std::string& table) {
  const double before = replica_reads();
  client.query(new_read(table));
  return replica_reads() > before;
}

bool Cluster::comes_to_leave_primary(Client& client, const std::string& table) {
  return eventually([&] { return leaves_primary(client, table); });
}

}  // namespace rowstash::test
