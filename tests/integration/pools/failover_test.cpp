// Pooled clients under load, while the primary and its replica change places.
#include <array>
#include <atomic>
#include <future>

#include "pooled.hpp"

namespace rowstash::test {
namespace {

using Stopwatch = std::chrono::steady_clock;

void replicate(Client& replica, const Database& primary) {
  replica.query("SET GLOBAL read_only = 1; SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos");
  replica.query(
      "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_USER = 'admin', MASTER_PASSWORD = 'secret', "
      "MASTER_USE_GTID = slave_pos, MASTER_PORT = " +
      std::to_string(primary.port()) + "; START SLAVE");
}

/// Writes numbers, each once whatever the outcome, and reads it back after each that succeeds.
class Writer {
 public:
  Writer(const Proxy& proxy, int number)
      : client_(proxy.connect({.user = "shop", .schema = "pooled"})), number_(number) {}
  ~Writer() { stop(); }

  /// Gives what went wrong, if anything.
  std::string stop() {
    stopping_ = true;
    return work_.valid() ? work_.get() : "";
  }
  int written() const { return written_; }

  /// Replication is asynchronous, so the primary's last writes may die with it.
  std::atomic<bool> may_lose_writes = false;

 private:
  std::string work() {
    const std::string mine = " FROM t WHERE writer = " + std::to_string(number_);
    for (int value = 1; !stopping_; ++value) {
      try {
        client_.query("INSERT INTO t (writer, v) VALUES (" + std::to_string(number_) + ", " +
                      std::to_string(value) + ')');
        ++written_;
        const std::string seen = client_.value("SELECT MAX(v)" + mine);
        if (seen != std::to_string(value) && !may_lose_writes)
          return "read " + seen + " after " + std::to_string(value);
      } catch (const SqlError& error) {
        if (error.code >= 2000) return error.what();
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return "";
  }

  Client client_;
  int number_;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> written_ = 0;
  std::future<std::string> work_ = std::async(std::launch::async, [this] { return work(); });
};

}  // namespace

BOOST_AUTO_TEST_CASE(clients_outlast_a_swap_and_then_the_primarys_death) {
  std::array hosts{Database({.flags = {"--server-id=11", "--log-slave-updates"}}),
                   Database({.flags = {"--server-id=12", "--log-slave-updates"}})};
  std::array admins{hosts[0].admin(), hosts[1].admin()};
  for (Client& admin : admins) admin.query("RESET MASTER");
  replicate(admins[1], hosts[0]);
  admins[0].query(
      "CREATE DATABASE pooled; CREATE TABLE pooled.t (id INT PRIMARY KEY AUTO_INCREMENT, writer INT, v INT, "
      "KEY (writer));"
      "CREATE USER shop IDENTIFIED BY 'secret'; GRANT ALL ON pooled.* TO shop");
  const Proxy proxy(hosts[0].url() + ',' + loopback(hosts[1].port()),
                    {.config = pool_config(3, "[cache]\nttl = '1h'", "shop")});
  Client idle = proxy.connect({.user = "shop", .schema = "pooled"});
  idle.query("SET time_zone = '+03:00'");
  const std::string own_rows = "SELECT COUNT(*), HOUR(FROM_UNIXTIME(?)) FROM t WHERE writer = 0";
  Statement count = idle.prepare(own_rows);
  Writer first(proxy, 1), second(proxy, 2), third(proxy, 3), fourth(proxy, 4);
  const std::array writers{&first, &second, &third, &fourth};
  const auto all_write = [&] {
    return std::ranges::all_of(writers, [](const Writer* writer) {
      return eventually([&, before = writer->written()] { return writer->written() > before + 10; });
    });
  };
  const auto check_count = [&](const std::string& expected) {
    for (int i = 0; i < 3; ++i) BOOST_TEST(count.execute({std::int64_t{0}}).text() == expected);
  };
  const auto promote = [&](std::size_t host, const std::string& expected) {
    admins[host].query(
        "STOP SLAVE; RESET SLAVE ALL; INSERT INTO pooled.t (writer) VALUES (0); SET GLOBAL read_only = 0");
    const Stopwatch::time_point promoted = Stopwatch::now();
    const auto write = [&] {
      proxy.connect({.user = "shop", .schema = "pooled"}).query("DELETE FROM t WHERE id = 0");
    };
    BOOST_TEST_REQUIRE(eventually([&] { return failure_of(write) == "none"; }));
    BOOST_TEST_MESSAGE("writes worked " << std::chrono::duration<double>(Stopwatch::now() - promoted).count()
                                        << " s after the promotion");
    check_count(expected);
    BOOST_TEST(all_write());
  };
  BOOST_TEST(all_write());
  check_count("0,3");

  admins[0].query("SET GLOBAL read_only = 1");
  admins[1].query("DO MASTER_GTID_WAIT('" + admins[0].value("SELECT @@gtid_binlog_pos") + "')");
  promote(1, "1,3");
  replicate(admins[0], hosts[1]);
  BOOST_TEST(
      eventually([&] { return admins[0].value("SELECT COUNT(*) FROM pooled.t WHERE writer = 0") == "1"; }));
  check_count("1,3");

  for (Writer* writer : writers) writer->may_lose_writes = true;
  hosts[1].kill();
  promote(0, "2,3");
  for (Writer* writer : writers) BOOST_TEST(writer->stop() == "");
  BOOST_TEST(admins[0].text(
                 "SELECT writer, v FROM pooled.t WHERE writer > 0 GROUP BY writer, v HAVING COUNT(*) > 1") ==
             "");
  for (int writer = 1; writer <= 4; ++writer) {
    const std::string sql = "SELECT COUNT(*) FROM pooled.t WHERE writer = " + std::to_string(writer);
    BOOST_TEST(idle.value(sql) == admins[0].value(sql));
  }
  const double hits = proxy.metric("rowstash_hits_total");
  BOOST_TEST(eventually([&] { return check_count("2,3"), proxy.metric("rowstash_hits_total") > hits; }));
}

}  // namespace rowstash::test
