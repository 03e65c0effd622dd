// Under concurrent writers, no read gives less than what was acknowledged before it began.
// ROWSTASH_FRESHNESS_READS sets the number of reads in each mode.
#include <array>
#include <atomic>
#include <boost/test/unit_test.hpp>
#include <future>
#include <random>
#include <thread>

#include "stage.hpp"
#include "support/needs.hpp"

namespace rowstash::test {
namespace {

/// Each row's value only grows. Rows n and n + 1, for an even n, are a group, which one writer owns.
class CountingLoad {
 public:
  CountingLoad(const Database& database, const Proxy& proxy)
      : proxy_(proxy), admin_(make_two_rows(database)) {
    admin_.query(
        "CREATE TABLE counts (id INT PRIMARY KEY, pair INT, name VARCHAR(9), v INT, KEY (pair), KEY (name))");
    for (int id = 0; id < row_count; ++id)
      admin_.execute("INSERT INTO counts VALUES (?, ?, ?, 0)", {id, id / 2, "n" + std::to_string(id)});
    BOOST_REQUIRE(is_cached_as(proxy, "SELECT v FROM counts WHERE id = 0", "0"));
  }

  void run(const std::string& mode) {
    const auto hits_before = proxy_.metric("rowstash_hits_total");
    std::vector<std::future<void>> threads;
    threads.reserve(writer_count + 4);
    for (int i = 0; i < writer_count; ++i)
      threads.push_back(std::async(std::launch::async, [this, i] { write(i); }));
    for (int i = 0; i < 4; ++i) threads.push_back(std::async(std::launch::async, [this, i] { read(i); }));
    for (auto& thread : threads) thread.get();
    const auto hits = proxy_.metric("rowstash_hits_total") - hits_before;
    BOOST_TEST_MESSAGE(mode << ": " << reads_ << " reads, " << hits << " hits, " << writes_ << " writes, "
                            << stale_ << " stale");
    BOOST_TEST(stale_ == 0, mode << ": " << stale_ << " stale reads");
    BOOST_TEST(hits > 0, mode);
    BOOST_TEST(writes_ > 0, mode);
  }

 private:
  static constexpr int row_count = 64;
  static constexpr int writer_count = 2;
  static constexpr long reads_a_write = 20;

  bool going() const { return reads_ < wanted_ && failed_ == 0; }

  /// Stops the other threads if this one ends by an exception.
  struct Guard {
    std::atomic<int>& failed;
    ~Guard() { failed += std::uncaught_exceptions(); }
  };

  void write(int writer) {
    const Guard guard{failed_};
    std::mt19937 random(writer);
    auto app = connect_app(proxy_);
    while (going()) {
      if (writes_ * reads_a_write > reads_) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        continue;
      }
      const int id =
          static_cast<int>(random() % row_count) / 4 * 4 + writer * 2 + static_cast<int>(random() % 2);
      const auto update = "UPDATE counts SET v = v + 1 WHERE id = " + std::to_string(id);
      last_written_ = id;
      const bool bracketed = random() % 2 == 0;
      if (bracketed) app.query("BEGIN");
      app.query(update);
      if (bracketed) app.query("COMMIT");
      ++acknowledged_[id];
      ++writes_;
    }
  }

  void read(int reader) {
    const Guard guard{failed_};
    std::mt19937 random(100 + reader);
    auto app = connect_app(proxy_);
    auto by_name = app.prepare("SELECT v FROM counts WHERE name = ?");
    for (; going(); ++reads_) {
      // The race is between a fill and a write of the same row.
      const int id = random() % 2 == 0 ? last_written_.load() : static_cast<int>(random() % row_count);
      const auto by_id = "SELECT v FROM counts WHERE id = " + std::to_string(id);
      long least = acknowledged_[id];
      std::string got;
      if (const auto form = random() % 16; form < 8) {
        got = app.value(by_id);
      } else if (form < 12) {
        got = by_name.execute({"N" + std::to_string(id)}).value();
      } else if (form < 15) {
        least += acknowledged_[id ^ 1];
        got = app.value("SELECT SUM(v) FROM counts WHERE pair = " + std::to_string(id / 2));
      } else {
        got = read_in_snapshot(app, by_id);
      }
      if (std::stol(got) < least) ++stale_;
    }
  }

  /// A read after the snapshot was pinned may hit, and must then be what the snapshot holds.
  std::string read_in_snapshot(Client& app, const std::string& sql) {
    app.query("BEGIN");
    const auto held = app.value(sql + " /* rowstash: skip */");
    auto got = app.value(sql);
    app.query("COMMIT");
    if (got != held) ++stale_;
    return got;
  }

  const Proxy& proxy_;
  Client admin_;
  const long wanted_ = std::stol(environment("ROWSTASH_FRESHNESS_READS", "4000"));
  std::array<std::atomic<long>, row_count> acknowledged_{};
  std::atomic<long> reads_ = 0, writes_ = 0, stale_ = 0;
  std::atomic<int> last_written_ = 0, failed_ = 0;
};

void run_counting_load(const std::string& mode, const Database& database, const RedisServer* redis,
                       const std::string& log) {
  const Proxy proxy(database, lasting_cache(redis));
  BOOST_TEST(proxy.logs(log));
  CountingLoad(database, proxy).run(mode);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(load)

BOOST_AUTO_TEST_CASE(mariadb) {
  const RedisServer redis;
  run_counting_load("MariaDB", shared_database(), &redis, "following the binary log");
}

BOOST_AUTO_TEST_CASE(mysql, *needs_mysql()) {
  const RedisServer redis;
  const auto& database = shared_database(Flavor::mysql);
  run_counting_load("MySQL", database, &redis, "following the binary log");
  const WithGtids gtids(database);
  run_counting_load("MySQL with GTIDs", database, &redis, "following the binary log");
}

BOOST_AUTO_TEST_CASE(without_a_binary_log) {
  const RedisServer redis;
  const auto& database = shared_database(Flavor::mariadb, false);
  run_counting_load("stream", database, &redis, "following a Redis stream");
  run_counting_load("in process", database, nullptr, "following a log in this process");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
