#include <future>

#include "site.hpp"
#include "support/twin.hpp"

using namespace rowstash::test;

namespace {

/// Starts the same read on each client, and gives its value or its error's code.
std::vector<std::future<std::string>> start_reads(std::vector<Client>& clients, const std::string& sql) {
  std::vector<std::future<std::string>> answers;
  answers.reserve(clients.size());
  for (Client& client : clients) {
    answers.push_back(std::async(std::launch::async, [&client, sql] {
      std::string value;
      const unsigned error = error_in([&] { value = client.value(sql); });
      return error == 0 ? value : "error " + std::to_string(error);
    }));
  }
  return answers;
}

/// Clients whose settings the proxy knows, so that their next read goes straight to the cache.
std::vector<Client> warm_clients(const Site& site, std::size_t count) {
  std::vector<Client> clients;
  for (std::size_t i = 0; i < count; ++i) clients.emplace_back(site.connect()).query("SELECT MAX(v) FROM t");
  return clients;
}

/// Empties the catalog, which cannot be loaded again until the connection that this gives unlocks its tables.
Client hold_catalog_back(const Site& site) {
  Client routines = site.database.admin();
  routines.query("LOCK TABLES mysql.proc WRITE");
  site.proxy.connect({.user = "admin"}).query("ROWSTASH PURGE");
  BOOST_REQUIRE(eventually([&] { return site.proxy.metric("rowstash_catalog_tables") == 0; }));
  return routines;
}

/// Gives the answer. A kill that comes before the statement does nothing, as on the server, so it is
/// repeated.
std::string kill_until_answered(Client& killer, const std::string& kind, const Client& client,
                                std::future<std::string>& answer) {
  const std::string sql = kind + std::to_string(client.id());
  BOOST_REQUIRE(eventually([&] {
    killer.error_of(sql);
    return answer.wait_for(std::chrono::milliseconds(200)) == std::future_status::ready;
  }));
  return answer.get();
}

}  // namespace

BOOST_AUTO_TEST_CASE(two_hundred_clients_share_one_cold_read) {
  const RedisServer redis;
  for (const char* memory : {"64MB", "0"}) {
    BOOST_TEST_INFO_SCOPE(memory);
    Site site(Flavor::mariadb,
              {.redis = redis.url(),
               .config = "redis_timeout = '20s'\n[cache]\nmax_wait = '50s'\nmax_lag = '20s'\nmemory = '" +
                         std::string(memory) + "'"});
    auto clients = warm_clients(site, 200);
    site.admin.query("LOCK TABLES t WRITE");
    ReadLog reads(site.database);
    auto answers = start_reads(clients, "SELECT SUM(v) FROM t");
    BOOST_REQUIRE(site.runs("SUM(v)"));
    site.admin.query("UNLOCK TABLES");
    for (auto& answer : answers) BOOST_TEST(answer.get() == "60");
    const auto seen = reads.take();
    BOOST_TEST(std::count(seen.begin(), seen.end(), "SELECT SUM(v) FROM t") == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_read_that_is_running_is_not_sent_again_while_the_catalog_loads) {
  Site site(Flavor::mariadb, {.config = "admins = ['admin']\n[cache]\nmax_wait = '50s'\nmax_lag = '20s'"});
  Client routines = hold_catalog_back(site), watcher = site.database.admin();
  auto clients = warm_clients(site, 20);
  site.admin.query("LOCK TABLES t WRITE");
  ReadLog reads(site.database);
  auto answers = start_reads(clients, "SELECT SUM(v) FROM t");
  BOOST_REQUIRE(site.runs("SUM(v)"));
  routines.query("UNLOCK TABLES");
  BOOST_REQUIRE(eventually([&] {
    return watcher.value(
               "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE info LIKE 'SELECT SUM%'") != "1";
  }));
  site.admin.query("UNLOCK TABLES");
  for (auto& answer : answers) BOOST_TEST(answer.get() == "60");
  const auto seen = reads.take();
  BOOST_TEST(std::count(seen.begin(), seen.end(), "SELECT SUM(v) FROM t") == 2);
}

BOOST_AUTO_TEST_CASE(pooled_reads_that_wait_for_the_catalog_hold_no_connection_and_can_be_killed) {
  const RedisServer redis;
  Site site(Flavor::mariadb,
            {.redis = redis.url(),
             .config = "admins = ['admin']\n[cache]\nmax_wait = '50s'\nmax_lag = '20s'\n"
                       "[[pool]]\nuser = 'app'\npassword = 'secret'\nsize = 3\nmax_wait = '50s'"});
  auto leader = warm_clients(site, 1), waiters = warm_clients(site, 4);
  Client other = site.connect(), routines = hold_catalog_back(site);
  redis.freeze();
  site.admin.query("LOCK TABLES t WRITE");
  ReadLog reads(site.database);
  auto led = start_reads(leader, "SELECT SUM(v) FROM t");
  BOOST_REQUIRE(site.runs("SUM(v)"));
  auto waited = start_reads(waiters, "SELECT SUM(v) FROM t");
  BOOST_TEST(kill_until_answered(other, "KILL QUERY ", waiters[0], waited[0]) == "error 1317");
  BOOST_TEST(kill_until_answered(other, "KILL ", waiters[1], waited[1]).starts_with("error"));
  BOOST_TEST(other.value("SELECT RAND() < 2") == "1");
  const auto seen = reads.take();
  BOOST_TEST(std::count(seen.begin(), seen.end(), "SELECT SUM(v) FROM t") == 1, "the waiters did not wait");

  site.admin.query("ALTER TABLE t MODIFY v BIGINT; UPDATE t SET v = v + 1");
  routines.query("UNLOCK TABLES");
  site.admin.query("UNLOCK TABLES");
  for (auto* answer : {led.data(), &waited[2], &waited[3]}) BOOST_TEST(answer->get() == "63");
  redis.thaw();
}

BOOST_AUTO_TEST_CASE(kill_frees_one_waiter_and_a_killed_leader_shares_no_error) {
  Site site(Flavor::mariadb, {.config = "[cache]\nmax_wait = '50s'\nmax_lag = '20s'"});
  auto leader = warm_clients(site, 1);
  auto waiters = warm_clients(site, 3);
  Client killer = site.connect();
  const auto kill = [&](const char* kind, const Client& client, std::future<std::string>& answer) {
    return kill_until_answered(killer, kind, client, answer);
  };
  site.admin.query("LOCK TABLES t WRITE");
  ReadLog reads(site.database);
  auto led = start_reads(leader, "SELECT SUM(v) FROM t");
  BOOST_REQUIRE(site.runs("SUM(v)"));
  auto waited = start_reads(waiters, "SELECT SUM(v) FROM t");
  BOOST_TEST(kill("KILL QUERY ", waiters[0], waited[0]) == "error 1317");
  BOOST_TEST(kill("KILL ", waiters[1], waited[1]).starts_with("error"));
  const auto seen = reads.take();
  BOOST_TEST(std::count(seen.begin(), seen.end(), "SELECT SUM(v) FROM t") == 1, "the waiters did not wait");
  BOOST_TEST(kill("KILL QUERY ", leader[0], led[0]) == "error 1317");
  site.admin.query("UNLOCK TABLES");
  BOOST_TEST(waited[2].get() == "60");
  BOOST_TEST(waiters[0].value("SELECT SUM(id) FROM t") == "6");
}

BOOST_AUTO_TEST_CASE(a_result_over_max_result_streams_through_and_is_not_kept) {
  Site site(Flavor::mariadb, {.config = "[cache]\nmax_result = '200KB'"});
  ReadLog reads(site.database);
  Client client = site.connect();
  for (const std::size_t size : {50'000U, 500'000U}) {
    const std::string sql = "SELECT CONCAT(id, REPEAT('x', " + std::to_string(size) + ")) FROM t";
    const Result direct = site.admin.query(sql);
    const auto read = [&] { BOOST_TEST((client.query(sql) == direct)); };
    if (size < 200'000) BOOST_TEST(reads.becomes_hit(read));
    for (int i = 0; i < 3; ++i) BOOST_TEST(reads.reached(read) == (size > 200'000));
  }
}

BOOST_AUTO_TEST_CASE(a_count_of_found_rows_hits_after_its_read) {
  const RedisServer redis;
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Site site(flavor,
                    {.redis = redis.url(), .config = flavor == Flavor::mysql ? "" : "[cache]\nmemory = '0'"});
    ReadLog reads(site.database);
    Client client = site.connect();
    for (const bool prepared : {false, true}) {
      const auto ask = [&](const char* sql) {
        return (prepared ? client.execute(sql) : client.query(sql)).value();
      };
      for (int round = 0; round < 2; ++round) {
        const std::string count = client.value("SELECT SQL_NO_CACHE COUNT(*) FROM t");
        BOOST_TEST(reads.becomes_hit([&] {
          BOOST_TEST(ask("SELECT SQL_CALC_FOUND_ROWS v FROM t ORDER BY id LIMIT 1") == "10");
          BOOST_TEST(ask("SELECT FOUND_ROWS()") == count);
        }));
        client.query("INSERT INTO t VALUES (" + count + " + 1, 0)");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(nothing_is_served_past_its_ttl) {
  Site site(Flavor::mariadb, {}, false);
  Client client = site.connect();
  const std::string sql = "/* rowstash: ttl=400ms */ SELECT v FROM t WHERE id = 1";
  // Without a binary log the proxy cannot know of these writes, so only a hit lacks the last.
  int value = 10;
  BOOST_REQUIRE(eventually([&] {
    client.query(sql);
    site.admin.query("UPDATE t SET v = " + std::to_string(++value));
    return client.value(sql) != std::to_string(value);
  }));
  std::this_thread::sleep_for(std::chrono::milliseconds(400));
  BOOST_TEST(client.value(sql) == std::to_string(value));
}

BOOST_AUTO_TEST_CASE(a_time_that_takes_the_current_day_is_not_kept_past_any_midnight) {
  const RedisServer redis;
  const Site site(Flavor::mariadb, {.redis = redis.url(), .config = "[cache]\nttl = '10h'"}, false);
  Client client = site.connect();
  std::vector<std::string> keys;
  BOOST_TEST_REQUIRE(eventually([&] {
    client.query("SELECT DATE(SEC_TO_TIME(v)) FROM t");
    keys = redis.keys("rowstash:v1:meta:*");
    return !keys.empty();
  }));
  BOOST_TEST(redis.command({"TTL", keys.front()}).integer <= 15 * 60);
}

BOOST_AUTO_TEST_CASE(one_reader_refreshes_a_hot_entry_while_the_others_hit) {
  Site site(Flavor::mariadb, {.config = "[cache]\nttl = '4s'\nmax_lag = '20s'"});
  auto clients = warm_clients(site, 2);
  const std::string sql = "SELECT SUM(v) FROM t";
  clients[0].query(sql);
  site.admin.query("LOCK TABLES t WRITE");
  // Whichever reader comes first in the entry's last tenth is held by the lock. The other is held only once
  // the entry has expired, so it has many hits more.
  std::atomic<bool> stop = false;
  std::array<std::atomic<int>, 2> hits{};
  const auto read_on = [&](std::size_t i) {
    for (; !stop && clients[i].value(sql) == "60"; ++hits[i])
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
  };
  auto first = std::async(std::launch::async, read_on, 0);
  auto second = std::async(std::launch::async, read_on, 1);
  BOOST_TEST(site.runs("SUM(v)"));
  stop = true;
  site.admin.query("UNLOCK TABLES");
  first.get();
  second.get();
  BOOST_TEST(site.proxy.metric("rowstash_misses_total", "refreshed") == 1);
  BOOST_TEST(site.proxy.metric("rowstash_misses_total", "absent") == 2);
}

BOOST_AUTO_TEST_CASE(a_shape_that_never_repeats_stops_being_filled_until_it_does) {
  const Site site(Flavor::mariadb, {.threads = 1}, false);
  Client client = site.connect();
  for (int i = 0; i < 3000; ++i) client.query("SELECT v FROM t WHERE id = " + std::to_string(i));
  BOOST_TEST(site.proxy.metric("rowstash_misses_total", "not_reused") > 500);
  ReadLog reads(site.database);
  BOOST_TEST(reads.becomes_hit([&] { client.query("SELECT v FROM t WHERE id = 5000"); }));
}

BOOST_AUTO_TEST_CASE(comments_that_vary_share_a_result_unless_they_mean_something) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Site site(flavor, {.threads = 1});
    Twin twin(site.database, site.proxy, {.schema = "site"});
    const std::string read = "SELECT v + 1 FROM t WHERE id > 1", bare = "SELECT (SELECT MAX(v) FROM t) + 1";
    for (const std::string& sql : {read, bare})
      BOOST_REQUIRE(eventually([&] { return twin.raises("rowstash_hits_total", sql); }));
    for (const std::string& sql : {"/* a */" + read, read + " /*b='1'*/ ", "/* c */ /* d */ " + bare})
      BOOST_TEST(twin.raises("rowstash_hits_total", sql), sql);
    for (const std::string& sql : {read + " /*! AND id > 2 */", read + " /* rowstash: skip */",
                                   "/* rowstash: skip */ " + read, bare + " /* e */"})
      BOOST_TEST(!twin.raises("rowstash_hits_total", sql), sql);
  }
}

BOOST_AUTO_TEST_CASE(a_cheap_result_reaches_redis_once_it_has_been_hit) {
  const RedisServer redis;
  Site site(
      Flavor::mariadb,
      {.redis = redis.url(), .config = "redis_timeout = '5s'\n[cache]\nrow_memory = '0'", .threads = 1});
  site.admin.query("INSERT INTO t SELECT seq, seq FROM seq_4_to_2000");
  const Proxy other(site.database, {.redis = redis.url(), .config = "redis_timeout = '5s'"});
  Client client = site.connect();
  const auto range = [](int first) {
    return "SELECT v FROM t WHERE id > " + std::to_string(first) + " LIMIT 200";
  };
  for (int first = 0; first < 300; ++first) client.query(range(first));
  BOOST_TEST(site.proxy.metric("rowstash_fills_total") >= 290);
  BOOST_TEST(site.proxy.metric("rowstash_redis_fills_total") < 200);
  for (int first = 295; first < 300; ++first) client.query(range(first));
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  Twin twin(site.database, other, {.schema = "site"});
  for (int first = 299; first >= 295; --first) twin.same(range(first));
  BOOST_TEST(other.metric("rowstash_hits_total", "redis") >= 4);
}

BOOST_AUTO_TEST_CASE(a_parameter_of_two_types_is_left_to_mysql) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    Site site(flavor);
    Client client = site.connect();
    client.query("CREATE TABLE names (name VARCHAR(9) PRIMARY KEY); INSERT INTO names VALUES ('a')");
    const char* sql = "SELECT COUNT(*) FROM names WHERE name = ?";
    Statement cached = client.prepare(sql);
    Statement direct = site.admin.prepare(sql);
    ReadLog reads(site.database);
    BOOST_TEST(reads.becomes_hit([&] { cached.execute({1}); }));
    BOOST_TEST(cached.execute({1}).value() == direct.execute({1}).value());
    for (int i = 0; i < 3; ++i) cached.execute({"a"});
    BOOST_TEST(reads.reached([&] { cached.execute({"a"}); }) == (flavor == Flavor::mysql));
    client.query("INSERT INTO names VALUES ('b')");
    BOOST_TEST(cached.execute({"a"}).value() == direct.execute({"a"}).value());
  }
}
