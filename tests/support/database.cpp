#include "support/database.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>

#include "support/certificates.hpp"
#include "support/eventually.hpp"
#include "support/net.hpp"

namespace rowstash::test {
namespace {

std::string server_program(Flavor flavor) {
  if (flavor == Flavor::mariadb) return environment("ROWSTASH_MARIADBD", "/usr/sbin/mariadbd");
  if (!available(flavor)) throw std::logic_error("ROWSTASH_MYSQLD is not set: ask available() first");
  return std::filesystem::absolute(environment("ROWSTASH_MYSQLD"));
}

/// What both making a data folder and serving it need. Small files make the folder quick to copy.
CommandLine storage_flags(Flavor flavor, const TempFolder& folder, bool durable) {
  CommandLine flags{"--no-defaults", "--datadir=" + folder / "data", "--tmpdir=" + folder.path(),
                    "--innodb-buffer-pool-size=64M"};
  // The first takes the place of the second, in the versions of MySQL that have it.
  flags = flags + CommandLine{"--loose-innodb-redo-log-capacity=16M", "--loose-innodb-log-file-size=16M"};
  if (durable) return flags + CommandLine{"--sync-binlog=1"};
  return flags +
         CommandLine{"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2", "--innodb-flush-method=nosync",
                     "--innodb-doublewrite=0"} +
         (flavor == Flavor::mariadb ? CommandLine{"--debug-no-sync"} : CommandLine{});
}

std::string accounts_sql() {
  std::string sql;
  for (const char* user : {"admin", "app", "other", service_account}) {
    sql.append("CREATE USER ")
        .append(user)
        .append(" IDENTIFIED BY '")
        .append(account_password)
        .append("';\n");
  }
  return sql + "GRANT ALL ON *.* TO admin, app WITH GRANT OPTION;\n" +
         "GRANT SELECT, SHOW VIEW, TRIGGER, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " +
         service_account + ";\n";
}

void initialise(Flavor flavor, const TempFolder& folder) {
  const CommandLine flags = storage_flags(flavor, folder, false);
  if (flavor == Flavor::mariadb) {
    // The installer runs without grant tables until they are flushed.
    const std::string accounts = folder.write("accounts.sql", "FLUSH PRIVILEGES;\n" + accounts_sql());
    output_of(CommandLine{"mariadb-install-db"} + flags +
              CommandLine{"--skip-test-db", "--skip-name-resolve", "--extra-file=" + accounts});
    return;
  }
  output_of(CommandLine{server_program(flavor)} + flags +
            CommandLine{"--initialize-insecure", "--skip-log-bin",
                        "--init-file=" + folder.write("accounts.sql", accounts_sql())});
  std::filesystem::remove(folder / "data/auto.cnf");  // Each copy must make its own server_uuid.
}

/// A data folder with the accounts, made once for each build of a server and kept between runs.
std::string pristine_data(Flavor flavor) {
  namespace fs = std::filesystem;
  const std::string program = server_program(flavor);
  const std::string recipe = program + std::to_string(fs::file_size(program)) + accounts_sql();
  std::string kept = cache_path("data-" + std::to_string(std::hash<std::string>{}(recipe)));
  if (fs::exists(kept)) return kept;

  const TempFolder folder;
  initialise(flavor, folder);
  const std::string draft = kept + "." + std::to_string(getpid());
  fs::copy(folder / "data", draft, fs::copy_options::recursive);
  std::error_code another_program_was_first;
  fs::rename(draft, kept, another_program_was_first);
  fs::remove_all(draft);
  return kept;
}

CommandLine feature_flags(const DatabaseOptions& options) {
  const bool mysql = options.flavor == Flavor::mysql;
  CommandLine flags =
      options.binlog ? CommandLine{"--log-bin=binlog", "--binlog-format=ROW"} : CommandLine{"--skip-log-bin"};
  if (mysql) flags.emplace_back("--loose-mysqlx=OFF");
  // Not among the storage flags: given a user, MariaDB's installer changes the owner of a system folder.
  if (geteuid() == 0) flags.emplace_back("--user=root");
  if (!options.tls.value_or(mysql)) return flags + CommandLine{mysql ? "--tls-version=" : "--skip-ssl"};
  const Certificates& files = server_certificates();
  return flags +
         CommandLine{"--ssl-ca=" + files.ca, "--ssl-cert=" + files.certificate, "--ssl-key=" + files.key};
}

}  // namespace

std::ostream& operator<<(std::ostream& out, Flavor flavor) {
  return out << (flavor == Flavor::mysql ? "MySQL" : "MariaDB");
}

const std::vector<Flavor>& flavors() {
  static const std::vector<Flavor> found = []() -> std::vector<Flavor> {
    if (!environment("ROWSTASH_MYSQLD").empty()) return {Flavor::mariadb, Flavor::mysql};
    std::cerr << "notice: skipping the cases on MySQL; set ROWSTASH_MYSQLD to a mysqld 8.4 to run them\n";
    return {Flavor::mariadb};
  }();
  return found;
}

bool available(Flavor flavor) {
  return flavor == Flavor::mariadb || flavors().back() == flavor;
}

std::string galera_provider() {
  return environment("ROWSTASH_GALERA");
}

CommandLine galera_flags(std::uint16_t port, std::uint16_t peer) {
  // Nodes start from copies of one data folder, so a joiner needs no transfer of state.
  return {"--wsrep-on=ON",
          "--wsrep-provider=" + galera_provider(),
          "--wsrep-cluster-address=gcomm://" + (peer != 0 ? loopback(peer) : ""),
          "--wsrep-node-address=" + loopback(port),
          "--wsrep-sst-method=skip",
          "--wsrep-provider-options=gcache.size=16M;evs.suspect_timeout=PT3S;gmcast.listen_addr=tcp://" +
              loopback(port) + ";ist.recv_addr=" + loopback(free_port()),
          "--innodb-autoinc-lock-mode=2",
          "--log-slave-updates"};
}

Database::Database(DatabaseOptions options) : options_(std::move(options)), port_(free_port()) {
  std::filesystem::copy(pristine_data(flavor()), process_.folder() / "data",
                        std::filesystem::copy_options::recursive);
  start();
}

void Database::start() {
  const TempFolder& folder = process_.folder();
  const CommandLine serving{"--bind-address=127.0.0.1",
                            "--port=" + std::to_string(port_),
                            "--server-id=" + std::to_string(port_),
                            "--socket=" + folder / "db.sock",
                            "--general-log-file=" + folder / "general.log",
                            "--character-set-server=utf8mb4",
                            "--skip-name-resolve",
                            "--log-bin-trust-function-creators=1",
                            "--innodb-buffer-pool-load-at-startup=0",
                            "--max-allowed-packet=64M",
                            "--max-connections=1000",
                            "--max-connect-errors=1000000"};
  process_.start(CommandLine{server_program(flavor())} + storage_flags(flavor(), folder, options_.durable) +
                 serving + feature_flags(options_) + options_.flags);
  process_.await_port(port_);
  // The port opens before the server is ready. The greeting comes when it is.
  Socket(port_).receive(1);
  const auto is_ready = [this] { return admin().text("SHOW STATUS LIKE 'wsrep_ready'") == "wsrep_ready,ON"; };
  if (std::ranges::count(options_.flags, "--wsrep-on=ON") != 0 && !eventually(is_ready))
    throw std::runtime_error("the Galera node did not become ready:\n" + process_.log());
}

void Database::restart() {
  stop();
  start();
}

Client Database::fresh_schema(const std::string& name) const {
  Client client = admin();
  client.query("DROP DATABASE IF EXISTS `" + name + "`; CREATE DATABASE `" + name + "`");
  client.use(name);
  return client;
}

std::string Database::url(const std::string& user) const {
  return "mysql://" + user + ":" + account_password + "@" + loopback(port_);
}

Database& shared_database(Flavor flavor, bool binlog) {
  static std::map<std::pair<Flavor, bool>, Database> servers;
  DatabaseOptions options{.flavor = flavor, .binlog = binlog};
  if (flavor == Flavor::mariadb && binlog && !galera_provider().empty() &&
      !servers.contains({flavor, binlog}))
    options.flags = galera_flags(free_port());
  return servers.try_emplace({flavor, binlog}, options).first->second;
}

}  // namespace rowstash::test
