// Transactions that have written hit and fill on their other tables, and show nobody what they have not
// committed.
#include <fmt/format.h>

#include <deque>
#include <future>
#include <random>
#include <thread>

#include "store.hpp"
#include "support/forwarder.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {
namespace {

constexpr const char* shop_tables =
    "CREATE TABLE orders (id INT PRIMARY KEY AUTO_INCREMENT, n INT); CREATE TABLE taxes (id INT PRIMARY KEY, "
    "rate INT);"
    "CREATE TABLE lines_of (id INT PRIMARY KEY, order_id INT, FOREIGN KEY (order_id) REFERENCES orders (id) "
    "ON DELETE CASCADE ON UPDATE CASCADE);"
    "INSERT INTO orders VALUES (1, 1); INSERT INTO lines_of VALUES (1, 1); INSERT INTO taxes VALUES (1, 20)";
const std::string rate = "SELECT rate FROM taxes WHERE id = 1", line_count = "SELECT COUNT(*) FROM lines_of";

/// Money moves between two tables, whose total is always zero. A transfer that is rolled back moves an odd
/// amount.
class Teller {
 public:
  Teller(const Proxy& proxy, unsigned seed) : client_(proxy.connect({.schema = "store"})), random_(seed) {}

  /// Gives the first fault, or nothing.
  std::string work(const std::atomic<bool>& stop) {
    while (!stop && fault_.empty()) {
      try {
        random_() % 6 == 0 ? transfer() : audit();
      } catch (const SqlError& error) {
        constexpr unsigned interrupted = 1317, deadlock = 1213, redefined = 1412;
        if (error.code != interrupted && error.code != deadlock && error.code != redefined)
          return error.what();
        while (client_.error_of("ROLLBACK") == interrupted) {
        }
      }
    }
    return fault_;
  }
  unsigned long id() const { return id_; }

 private:
  long sum_of(const char* table) {
    return std::stol(client_.value(fmt::format("SELECT SUM(amount) FROM {}", table)));
  }

  void transfer() {
    const bool commits = random_() % 2 == 0;
    const int amount = commits ? 2 : 1;
    client_.query("BEGIN");
    client_.query("SELECT amount FROM debits FOR UPDATE");
    const long before = sum_of("debits");
    client_.query(fmt::format("UPDATE debits SET amount = amount - {}", amount));
    if (const long credits = sum_of("credits"); credits != -before)
      fault_ = fmt::format("a transfer saw {} and {}", before, credits);
    client_.query(fmt::format("INSERT INTO journal VALUES ({})", amount));
    if (const long credits = sum_of("credits"); credits != amount - before)
      fault_ = fmt::format("a transfer of {} saw {} and then {}", amount, before, credits);
    client_.query(commits ? "COMMIT" : "ROLLBACK");
  }

  void audit() {
    client_.query("BEGIN");
    client_.query("INSERT INTO audits VALUES (1)");
    const long debits = sum_of("debits");
    std::this_thread::sleep_for(std::chrono::microseconds(random_() % 4000));
    const long credits = sum_of("credits");
    if (debits + credits != 0 || credits % 2 != 0)
      fault_ = fmt::format("an audit saw {} and {}", debits, credits);
    client_.query(random_() % 2 == 0 ? "COMMIT" : "ROLLBACK");
    if (const long alone = sum_of("credits"); alone % 2 != 0)
      fault_ = fmt::format("a lone read saw {}", alone);
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }

  Client client_;
  const unsigned long id_ = client_.id();
  std::mt19937 random_;
  std::string fault_;
};

}  // namespace

BOOST_DATA_TEST_CASE(a_transaction_hits_on_the_tables_that_it_has_not_reached, with_and_without_pool(),
                     flavor, pool) {
  Store store(shared_database(flavor), shop_tables, pool);
  Twin twin = store.twin();
  Client other = store.connect();
  for (const std::string& read : {rate, line_count}) Store::cache(twin, read);
  Client& client = twin.proxied;
  const auto is_hit = [&](const std::string& sql, const std::string& value) {
    const double before = store.proxy.metric(hits);
    BOOST_TEST(client.value(sql) == value, sql);
    return store.proxy.metric(hits) > before;
  };

  client.query("BEGIN; INSERT INTO orders (n) VALUES (5)");
  BOOST_TEST(!is_hit(rate, "20"));
  for (const char* write : {"ROLLBACK", "BEGIN", "INSERT INTO orders (n) VALUES (5)"}) client.query(write);
  const std::string id = client.value("SELECT LAST_INSERT_ID()");
  BOOST_TEST(is_hit(rate, "20"));
  BOOST_TEST(client.value("SELECT LAST_INSERT_ID()") == id);
  other.query("UPDATE taxes SET rate = 21");
  BOOST_TEST(!is_hit(rate, "20"), "the hit did not pin the snapshot");
  client.query("UPDATE orders SET n = 2 WHERE id = 1");
  BOOST_TEST(is_hit(line_count, "1"));
  client.query("DELETE FROM orders WHERE id = 1");
  for (int i = 0; i < 3; ++i) BOOST_TEST(!is_hit(line_count, "0"));
  BOOST_TEST(other.value(line_count) == "1");
  client.query("ROLLBACK");

  client.query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
  client.query("BEGIN");
  client.query("SELECT n FROM orders FOR UPDATE");
  BOOST_TEST(eventually([&] { return is_hit("SELECT MAX(rate) FROM taxes", "21"); }), "it did not fill");
  store.admin.query("UPDATE taxes SET rate = 22");
  client.query("SELECT n FROM orders FOR UPDATE");
  BOOST_TEST(!is_hit("SELECT MAX(rate) FROM taxes", "22"));
}

BOOST_DATA_TEST_CASE(a_trigger_that_the_catalog_has_not_heard_of_leaks_no_uncommitted_row, each_server(),
                     flavor) {
  const Database& database = shared_database(flavor);
  Client admin = database.fresh_schema("store");
  admin.query(shop_tables);
  Forwarder way({database.port()});
  const Proxy proxy(way.url(), {.config = "[cache]\nmax_lag = '30s'\n[tls]\nserver = 'off'"});
  Twin twin(database, proxy, {.schema = "store"});
  Store::cache(twin, rate);
  Client writer = proxy.connect({.schema = "store"});
  writer.query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");

  way.delay_log(std::chrono::milliseconds(500));
  admin.query("CREATE TRIGGER raise AFTER INSERT ON orders FOR EACH ROW UPDATE taxes SET rate = 99");
  writer.query("BEGIN");
  writer.query("INSERT INTO orders (n) VALUES (5)");
  for (const std::string& read : {rate, std::string("SELECT MAX(rate) FROM taxes")})
    BOOST_TEST(writer.value(read) == "99");
  // The catalog then hears of it, while the transaction is still open.
  way.delay_log({});
  admin.query("CREATE TABLE later (id INT PRIMARY KEY)");
  for (const std::string& read : {std::string("SELECT id FROM later"), rate}) Store::cache(twin, read);
  BOOST_TEST(writer.value(rate) == "99");
  writer.query("ROLLBACK");
  Store::cache(twin, "SELECT MAX(rate) FROM taxes");
}

BOOST_DATA_TEST_CASE(a_bank_shows_no_uncommitted_row_and_none_of_another_snapshot, with_and_without_pool(),
                     flavor, pool) {
  const Database& database = shared_database(flavor);
  Client admin = database.fresh_schema("store");
  admin.query(
      "CREATE TABLE debits (amount INT); CREATE TABLE credits (amount INT); CREATE TABLE journal (amount "
      "INT); CREATE TABLE audits (n INT);"
      "INSERT INTO debits VALUES (0); INSERT INTO credits VALUES (0);"
      "CREATE TRIGGER booked AFTER INSERT ON journal FOR EACH ROW UPDATE credits SET amount = amount + "
      "NEW.amount");
  const RedisServer redis;
  const Proxy proxy(
      database,
      {.redis = redis.url(),
       .config = pool == 0
                     ? ""
                     : fmt::format("[[pool]]\nuser = 'app'\npassword = 'secret'\nmax_wait = '60s'\nsize = {}",
                                   pool)});
  Client killer = proxy.connect({.user = "admin"});
  std::atomic<bool> stop = false;
  std::deque<Teller> tellers;
  std::vector<std::future<std::string>> faults;
  for (unsigned seed = 1; seed <= 4; ++seed)
    faults.push_back(std::async(std::launch::async, [&stop, &teller = tellers.emplace_back(proxy, seed)] {
      return teller.work(stop);
    }));

  const auto writing_hits = [&] { return proxy.metric("rowstash_writing_transaction_hits_total"); };
  for (int round = 0; round < 4; ++round) {
    const double goal = writing_hits() + 40;
    BOOST_TEST(eventually([&] { return writing_hits() >= goal; }));
    killer.error_of(fmt::format("KILL QUERY {}", tellers.at(round).id()));
    if (round == 1) admin.query("ALTER TABLE credits ADD spare INT");
    if (round != 2) continue;
    redis.freeze();
    std::this_thread::sleep_for(std::chrono::milliseconds(400));
    redis.thaw();
  }
  stop = true;
  for (auto& fault : faults) BOOST_TEST(fault.get() == "");
}

}  // namespace rowstash::test
