#include "stage.hpp"

#include <algorithm>

#include "schema.hpp"

namespace rowstash::test {
namespace {

using namespace std::chrono_literals;

/// Asks far more often than eventually() does, as most of these waits take under a millisecond.
template <typename Condition>
bool soon(Condition holds, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (auto nap = 100us; !holds(); nap = std::min(nap * 2, 20'000us)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(nap);
  }
  return true;
}

std::unique_ptr<Database> start_server(Flavor flavor, bool autocommit) {
  auto server = std::make_unique<Database>(DatabaseOptions{
      .flavor = flavor,
      .flags = {autocommit ? "--autocommit=1" : "--autocommit=0", "--loose-mysql-native-password=ON",
                "--performance-schema=ON", "--performance-schema-instrument=%=OFF",
                "--performance-schema-instrument=wait/lock/metadata/sql/mdl=ON", "--lock-wait-timeout=20",
                "--thread-cache-size=0", "--innodb-lock-wait-timeout=20"}});
  server->admin().query_all("SET autocommit = 1;" + creation_sql(flavor));
  return server;
}

std::unique_ptr<Proxy> start_proxy(const Setup& setup, const Gate& gate, const RedisServer* redis) {
  if (!setup.proxied) return nullptr;
  std::string config = setup.holds_rows() ? "[cache]\nhold_rows = true\n" : "";
  if (setup.pool_size > 0)
    config += "[[pool]]\nuser = 'app'\npassword = 'secret'\nmax_wait = '" +
              environment("SESSIONS_MAX_WAIT", "3s") + "'\nsize = " + std::to_string(setup.pool_size) + '\n';
  return std::make_unique<Proxy>(
      std::string("mysql://") + service_account + ':' + account_password + '@' + loopback(gate.port()),
      ProxyOptions{.redis = redis != nullptr ? redis->url() : "", .config = config});
}

/// Named locks are among the metadata locks. A row is locked if it is missing from the second list.
// MySQL locks a procedure only when it first loads it into a session's cache, so those locks are left out.
// The proxy's own reading of a definition may wait behind a client's LOCK TABLES, which holds nothing.
Rows locks_of(Client& observer) {
  Rows locks;
  for (const Result& result : observer.query_all(
           "SELECT object_type, object_schema, object_name, lock_type FROM performance_schema.metadata_locks "
           "WHERE lock_status = 'GRANTED' AND (object_type = 'USER LEVEL LOCK' OR object_schema IN ('one', "
           "'two') AND object_name <> 'unsure' AND object_type <> 'PROCEDURE');"
           "SELECT 'free in one', id FROM one.t WHERE id % 10 IN (1, 2) FOR UPDATE SKIP LOCKED;"
           "SELECT 'free in two', id FROM two.t WHERE id % 10 IN (1, 2) FOR UPDATE SKIP LOCKED"))
    locks.insert(locks.end(), result.rows.begin(), result.rows.end());
  // SHOW COLUMNS takes this lock only if the transaction lacks the stronger one, which a hit does not take.
  for (Row& lock : locks)
    if (lock.back() == "SHARED_HIGH_PRIO") lock.back() = "SHARED_READ";
  std::ranges::sort(locks);
  locks.erase(std::unique(locks.begin(), locks.end()), locks.end());
  return locks;
}

Rows without(const Rows& all, const Rows& some) {
  Rows rest;
  std::ranges::set_difference(all, some, std::back_inserter(rest));
  return rest;
}

Row app_connections(Client& observer) {
  Row ids;
  for (const Row& row : observer.query("SHOW PROCESSLIST").rows)
    if (row[1] == "app") ids.push_back(row[0]);
  return ids;
}

}  // namespace

std::string Setup::name() const {
  return std::string(flavor == Flavor::mysql ? "mysql" : "mariadb") + (autocommit ? "-on-" : "-off-") +
         (proxied ? "pool" + std::to_string(pool_size) : "direct");
}

Servers start_servers(Flavor flavor, bool autocommit) {
  return {start_server(flavor, autocommit), start_server(flavor, autocommit)};
}

Side::Side(const Database& server, std::uint16_t clients_port)
    : port(clients_port), keeper(clients_port, {.user = "admin"}), observer(server.admin()) {
  keeper.query("SET autocommit = 1");
  observer.query_all("SET autocommit = 1; SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
}

Stage::Stage(const Setup& setup, const Servers& servers)
    : setup_(setup),
      gate_(servers[1]->port()),
      redis_(setup.has_redis() ? std::make_unique<RedisServer>() : nullptr),
      proxy_(start_proxy(setup, gate_, redis_.get())),
      sides_{Side(*servers[0], servers[0]->port()),
             Side(*servers[1], proxy_ ? proxy_->port() : gate_.port())} {
  recover();
}

void Stage::keep(const std::string& sql) {
  for (Side& side : sides_) side.keeper.query_all(sql);
}

void Stage::restore_rows() {
  keep(rows_sql());
}

void Stage::restore_globals() {
  keep(globals_sql(setup_.autocommit));
}

void Stage::restore_definitions() {
  keep(definitions_sql());
}

void Stage::recover() {
  gate_.open();
  for (Side& side : sides_) {
    for (const std::string& id : app_connections(side.observer)) {
      side.observer.error_of("KILL " + id);
      soon([&] { return std::ranges::count(app_connections(side.observer), id) == 0; }, 20s);
    }
    for (const Row& prepared : side.observer.query("XA RECOVER").rows)
      side.observer.error_of("XA ROLLBACK '" + prepared.back() + "'");
  }
  restore_globals();
  restore_definitions();
  keep(counters_sql(setup_.flavor));
}

void Stage::await_end(std::uint32_t id) {
  // A thread leaves this table only when it has given up its locks.
  const std::string sql =
      "SELECT 1 FROM performance_schema.threads WHERE processlist_id = " + std::to_string(id);
  if (!soon([&] { return sides_[0].observer.query(sql).rows.empty(); }, 20s))
    throw std::runtime_error("the direct server keeps a connection that was closed");
}

std::optional<Mismatch> Stage::compare_locks() {
  Rows missing, extra;
  const auto agree = [&] {
    const Rows direct = locks_of(sides_[0].observer), proxied = locks_of(sides_[1].observer);
    missing = without(direct, proxied);
    extra = without(proxied, direct);
    // A hit takes no metadata lock on what it reads, as the manual says.
    std::erase_if(missing,
                  [](const Row& lock) { return lock.back() == "SHARED_READ" || lock.back() == "SHARED"; });
    return missing.empty() && extra.empty();
  };
  if (soon(agree, 2s)) return std::nullopt;
  return Mismatch{"locks", Result{.rows = missing}.text(), Result{.rows = extra}.text()};
}

std::optional<Mismatch> Stage::compare_data() {
  const auto direct = sides_[0].observer.query_all(contents_sql());
  const auto proxied = sides_[1].observer.query_all(contents_sql());
  const auto [left, right] = std::ranges::mismatch(direct, proxied);
  if (left == direct.end()) return std::nullopt;
  return Mismatch{"data in " + left->columns[0], left->text(), right->text()};
}

}  // namespace rowstash::test
