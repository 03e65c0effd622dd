#include "proxy/admin/check.hpp"

#include <fmt/format.h>

#include <iostream>

#include "changes/server.hpp"
#include "hosts/fitness.hpp"
#include "mysql/catalog_loader.hpp"
#include "mysql/grants.hpp"
#include "policy/rules.hpp"
#include "proxy/login.hpp"
#include "write_behind/write_behind.hpp"

namespace rowstash::proxy::admin {
namespace {

std::string_view advice_on_login(const mysql::QueryError& error) {
  switch (error.code) {
    case 1045:  // ER_ACCESS_DENIED_ERROR
    case 1698:  // ER_ACCESS_DENIED_NO_PASSWORD_ERROR
      return "; correct the URL's user and password, or create the account for this host with CREATE USER";
    case 1130:  // ER_HOST_NOT_PRIVILEGED
      return "; create the account for this host with CREATE USER";
    case 1044:  // ER_DBACCESS_DENIED_ERROR
    case 1049:  // ER_BAD_DB_ERROR
      return "; create the schema that the URL ends in, and grant the account access to it";
    case 2026:  // CR_SSL_CONNECTION_ERROR
      return "; correct server, server_ca or server_check_host under [tls], or the server's own TLS";
    default:
      return error.lost() ? "; correct the URL's host and port, and see that the server listens there on TCP"
                          : "";
  }
}

std::string_view advice_on_redis(const redis::Reply& reply) {
  const auto says = [&reply](std::string_view word) { return reply.text.find(word) != std::string::npos; };
  if (says("NOAUTH") || says("WRONGPASS") || says("AUTH")) return "correct the URL's user and password";
  if (says("NOPERM")) return "allow the ACL user the keys rowstash:* and the commands in docs/redis.md";
  if (says("OOM")) return "raise maxmemory, or set maxmemory-policy to volatile-lru";
  if (says("READONLY")) return "name the master, or its sentinels, and not a replica";
  if (says("DB index")) return "correct the database's number in the URL";
  return "correct the URL's host, port and scheme, and redis_ca for rediss://, and see that Redis is running";
}

std::string version_text(mysql::Connection& connection) {
  const sql::ServerFacts& facts = *connection.facts();
  if (facts.version == facts.announced) return connection.server_version();
  const std::uint32_t number = facts.version.number;
  return fmt::format("{} {}.{}.{}, which announces itself as {},",
                     facts.version.flavor == sql::Flavor::mysql ? "MySQL" : "MariaDB", number / 10000,
                     number / 100 % 100, number % 100, connection.server_version());
}

class Checker {
 public:
  explicit Checker(const policy::Config& config) : config_(config) {}

  bool run() {
    ok("configuration",
       fmt::format("read, with {} rule{}", config_.rules.size(), config_.rules.size() == 1 ? "" : "s"));
    attempt("certificates", &Checker::check_certificates);
    attempt("server", &Checker::check_server);
    if (catalog_) {
      attempt("binary log", &Checker::check_binary_log);
      check_rules();
      check_rankings();
    }
    if (server_) check_standbys();
    attempt("pools", &Checker::check_pools);
    attempt("redis", &Checker::check_redis);
    attempt("write-behind", &Checker::check_write_behind);
    return passed_;
  }

 private:
  void say(std::string_view verdict, std::string_view subject, std::string_view text) {
    std::cout << fmt::format("{:<8} {}: {}", verdict, subject, text) << std::endl;
  }
  void ok(std::string_view subject, std::string_view text) { say("ok", subject, text); }
  void warn(std::string_view subject, std::string_view text) { say("warning", subject, text); }
  void fail(std::string_view subject, std::string_view text) {
    say("FAULT", subject, text);
    passed_ = false;
  }

  void attempt(std::string_view subject, void (Checker::*step)()) {
    try {
      (this->*step)();
    } catch (const mysql::QueryError& error) {
      fail(subject, fmt::format("{}{}", error.what(), advice_on_login(error)));
    } catch (const std::exception& error) {
      fail(subject, error.what());
    }
  }

  void check_certificates() {
    const Setup setup(config_);
    if (!config_.tls.certificate.empty()) ok("certificates", config_.tls.certificate + " and its key match");
  }

  void check_server() {
    server_ = std::make_unique<mysql::FollowedServer>(config_.mysql, config_.tls);
    if (const mysql::HostWatch* hosts = server_->hosts()) {
      const auto [is_clear, text] = hosts->summary();
      say(is_clear ? "ok" : "warning", "hosts", text);
    }
    const auto opened = server_->connect();
    mysql::Connection& connection = *opened;
    ok("server", fmt::format("{} at {}, {} TLS", version_text(connection), server_->address().text(),
                             connection.is_tls() ? "with" : "without"));
    if (const std::string fault = caching_fault(connection); !fault.empty()) warn("caching", fault);
    const mysql::GrantFaults faults = mysql::check_grants(connection);
    if (!faults.catalog.empty()) fail("grants", faults.catalog);
    if (!faults.binary_log.empty()) warn("grants", faults.binary_log);
    if (!faults.catalog.empty()) return;
    if (faults.binary_log.empty()) ok("grants", "the account has all that it needs");
    catalog_ = mysql::load_catalog(connection);
    const sql::Definitions& found = catalog_->definitions();
    ok("catalog", fmt::format("{} tables, {} views, {} triggers, {} foreign keys, {} routines",
                              found.tables.size(), found.views.size(), found.triggers.size(),
                              found.foreign_keys.size(), found.routines.size()));
  }

  void check_binary_log() {
    const std::string fault = changes::binary_log_fault(*server_->connect());
    has_log_ = fault.empty();
    if (fault.empty()) return ok("binary log", "it can be followed, so every write is seen");
    warn("binary log", "writes that bypass Rowstash will show only after the TTL: " + fault);
    if (!config_.rankings.empty()) fail("ranking", "rankings need the binary log");
  }

  // One that is down can be mended before it is needed, and is no fault of the configuration.
  void check_standbys() {
    for (const policy::Address& address : config_.mysql.addresses()) {
      const std::string subject = "standby " + address.text();
      try {
        if (address != server_->address()) check_standby(subject, address);
      } catch (const mysql::QueryError& error) {
        const std::string text = fmt::format("{}{}", error.what(), advice_on_login(error));
        error.lost() ? warn(subject, text) : fail(subject, text);
      }
    }
  }

  void check_standby(const std::string& subject, const policy::Address& address) {
    const auto connection = server_->connect(address, changes::quick_timeouts);
    standbys_.push_back(address);
    if (const std::string fault = hosts::takeover_fault(*connection, has_log_); !fault.empty())
      return fail(subject, fault);
    ok(subject, "it could take over");
    if (!config_.has_replicas || !catalog_) return;
    std::string fault =
        hosts::ReplicationReader(*connection).read(server_->facts()->identity, cache::Clock::now()).fault;
    if (fault.empty()) fault = hosts::difference(*server_->connect(), *catalog_, *connection);
    if (!fault.empty()) warn(subject, "it would answer no reads, as " + fault);
  }

  // A misspelt name in a rule that forbids caching would otherwise go unnoticed.
  void check_rules() {
    const sql::Definitions& found = catalog_->definitions();
    for (const policy::Rule& rule : config_.rules) {
      for (const sql::TableName& pattern : rule.tables) {
        const auto matches = [&pattern](const auto& object) {
          return policy::matches_table(pattern, object.name);
        };
        if (std::none_of(found.tables.begin(), found.tables.end(), matches) &&
            std::none_of(found.views.begin(), found.views.end(), matches))
          warn(fmt::format("rule {}", rule.policy.rule),
               fmt::format("{}.{} matches no table or view; correct its spelling", pattern.schema,
                           pattern.name));
      }
    }
  }

  void check_rankings() {
    if (!config_.rankings.empty() && !config_.redis)
      fail("ranking", "rankings need Redis; name it with --redis");
    for (const policy::Ranking& ranking : config_.rankings) {
      const std::string name = ranking.table.schema + '.' + ranking.table.name;
      const sql::Table* table = catalog_->table(ranking.table.schema, ranking.table.name);
      if (table == nullptr)
        fail("ranking", fmt::format("there is no table {}; create it, or correct its name", name));
      for (const std::string& column : {ranking.score, ranking.group})
        if (table != nullptr && !column.empty() && table->column(column) == nullptr)
          fail("ranking", fmt::format("{} has no column {}; correct its name", name, column));
    }
  }

  void check_pools() {
    if (config_.has_replicas && (config_.pools.empty() || config_.mysql.other_addresses.empty()))
      warn("replicas", "no read will go to one without a [[pool]] and several hosts in mysql");
    if (config_.pools.empty()) return;
    const Setup setup(config_);
    std::vector<policy::Address> addresses{server_ ? server_->address() : config_.mysql.address};
    addresses.insert(addresses.end(), standbys_.begin(), standbys_.end());
    for (const policy::PoolSettings& pool : config_.pools) {
      for (const policy::Address& address : addresses) {
        const std::string subject = fmt::format("pool {:?}{}", pool.user,
                                                address == addresses.front() ? "" : " on " + address.text());
        const backend::Destination destination{address, setup.server_tls, config_.login_timeout,
                                               config_.proxy_protocol};
        wire::AccountLogin login = backend::plain_login(pool, login_options(config_.tls).server_tls);
        const backend::LoginEnd end = io::Loop().block_on(backend::try_login(login, destination));
        if (end.accepted())
          ok(subject, "the server accepts its login");
        else
          fail(subject,
               wire::parse_error(end.reply).message + "; until that is mended, its clients are refused");
      }
    }
  }

  void check_redis() {
    if (!config_.redis) return ok("redis", "none is named, so results are kept in memory only");
    redis::Client client(*config_.redis, config_.tls, std::chrono::seconds(5));
    // A script that writes needs all that a fill does: a master, room, and the rights to both.
    const redis::Script write("return redis.call('SET', KEYS[1], 1, 'PX', 1000)");
    const redis::Reply reply =
        io::Loop().block_on(client.call(redis::RedisCommand(write, "rowstash:v1:check")));
    const std::string address = config_.redis->addresses.front().text();
    if (reply.failed())
      return fail("redis", fmt::format("{}: {}; {}", address, reply.text, advice_on_redis(reply)));
    ok("redis", address + " takes scripts and writes");
  }

  void check_write_behind() {
    if (!config_.write_behind) return;
    for (const std::string& warning : write_behind::check(config_)) warn("write-behind", warning);
    ok("write-behind", "its account and Redis are fit for the queue");
  }

  const policy::Config& config_;
  std::unique_ptr<mysql::FollowedServer> server_;
  sql::CatalogPtr catalog_;
  std::vector<policy::Address> standbys_;  ///< Those that answer.
  bool passed_ = true, has_log_ = false;
};

}  // namespace

std::string caching_fault(mysql::Connection& connection) {
  const sql::ServerFacts& facts = *connection.facts();
  if (const std::string refusal = changes::read_refusal(connection); !refusal.empty())
    return "no hits while " + refusal;
  try {
    connection.query(session::Probe(facts, facts.version, {}).sql());
  } catch (const mysql::QueryError& error) {
    if (error.lost()) throw;
    return fmt::format(
        "nothing can be cached, as the server refuses the query for a connection's settings: {}",
        error.what());
  }
  const char* const name =
      facts.has_variable("transaction_isolation") ? "transaction_isolation" : "tx_isolation";
  const std::string level = connection.value(fmt::format("SELECT @@global.{}", name)).value_or("");
  if (level == "READ-COMMITTED" || level == "REPEATABLE-READ") return "";
  return fmt::format(
      "the server's {} is {}, so only connections that set READ COMMITTED or REPEATABLE READ get hits", name,
      level);
}

bool check(const policy::Config& config) {
  return Checker(config).run();
}

}  // namespace rowstash::proxy::admin
