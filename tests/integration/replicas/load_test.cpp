// Readers against writers, while Redis stalls and replicas lag, stop, die and are promoted.
// ROWSTASH_REPLICA_READS makes it longer.
#include <fmt/format.h>

#include <atomic>
#include <future>
#include <random>

#include "cluster.hpp"
#include "support/files.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {
namespace {

/// Each row only counts up, and has one writer.
class Traffic {
 public:
  explicit Traffic(const Cluster& cluster) : cluster_(cluster) {
    for (unsigned i = 0; i < 6; ++i)
      clients_.push_back(std::async(std::launch::async, [this, i] { return work(i); }));
  }
  ~Traffic() { is_ending_ = true; }

  void await_reads(std::size_t more) {
    const auto has_ended = [](const auto& one) {
      return one.wait_for(std::chrono::milliseconds(2)) == std::future_status::ready;
    };
    for (const std::size_t wanted = reads_ + more;
         reads_ < wanted && std::ranges::none_of(clients_, has_ended);) {
    }
  }
  /// The writers rest for as long as the result is held.
  std::unique_lock<std::mutex> pause_writes() { return std::unique_lock(writing_); }
  /// Gives what went wrong.
  std::string end() {
    is_ending_ = true;
    std::string faults;
    for (auto& client : clients_) faults += client.get();
    return faults;
  }

  /// A statement that is under way on the old primary gets an error as the proxy moves.
  std::atomic<bool> is_moving = false;

 private:
  static constexpr std::size_t rows = 50;

  std::string work(unsigned number) {
    Client client = cluster_.connect();
    std::minstd_rand random(number + 1);
    std::array<int, rows> seen{};
    while (!is_ending_) {
      try {
        if (number < 2)
          write(client, 2 * (random() % (rows / 2)) + number);
        else if (std::string fault = read(client, random() % rows, seen); !fault.empty())
          return fault;
      } catch (const SqlError& error) {
        if (!is_moving) return error.what();
      }
    }
    return "";
  }

  void write(Client& client, std::size_t row) {
    std::this_thread::sleep_for(std::chrono::milliseconds(row < 10 ? 2 : 20));
    const std::lock_guard lock(writing_);
    const int value = acknowledged_.at(row) + 1;
    // Most rows are seldom written, so that a delayed replica has them.
    if (row >= 10 && ++skipped_ % 8 != 0) return;
    client.query(fmt::format("UPDATE t SET v = {} WHERE id = {}", value, row + 1));
    acknowledged_.at(row) = value;
  }

  std::string read(Client& client, std::size_t row, std::array<int, rows>& seen) {
    const int least = acknowledged_.at(row);
    const std::string sql = fmt::format("SELECT v FROM t WHERE id = {} AND v > -{}", row + 1, ++reads_);
    const int value = std::stoi(client.value(sql));
    if (value < least) return fmt::format("{} gave {}, after {} was acknowledged\n", sql, value, least);
    const int earlier = std::exchange(seen.at(row), value);
    return value < earlier ? fmt::format("{} gave {}, after this client had read {}\n", sql, value, earlier)
                           : "";
  }

  const Cluster& cluster_;
  std::array<std::atomic<int>, rows> acknowledged_{};
  std::atomic<std::size_t> reads_ = 0;
  std::atomic<bool> is_ending_ = false;
  std::mutex writing_;
  unsigned skipped_ = 0;
  std::vector<std::future<std::string>> clients_;
};

}  // namespace

BOOST_DATA_TEST_CASE(no_read_misses_a_write_or_goes_back_in_time, each_flavor(), flavor) {
  const std::size_t stretch = std::stoul(environment("ROWSTASH_REPLICA_READS", "10000")) / 5;
  Cluster cluster(flavor, 2, true);
  cluster.on(2, "STOP SLAVE; CHANGE MASTER TO MASTER_DELAY = 1; START SLAVE");
  const RedisServer redis;
  cluster.start_proxy(Cluster::reading_replicas, Cluster::pooled, redis.url());
  for (const std::size_t host : {1, 2})
    BOOST_TEST_REQUIRE(cluster.comes_to_say(host, "answers_reads", "yes"));
  Traffic traffic(cluster);
  const auto reads_from = [&](std::size_t host) {
    const std::string before = cluster.report(host, "reads");
    traffic.await_reads(stretch);
    return eventually([&] { return cluster.report(host, "reads") != before; });
  };
  BOOST_TEST(reads_from(2));
  cluster.on(1, "STOP SLAVE");
  redis.freeze();
  BOOST_TEST(reads_from(1));
  redis.thaw();
  cluster.on(1, "START SLAVE");
  cluster.hosts[2].kill();
  BOOST_TEST(reads_from(1));
  cluster.hosts[2].start();
  cluster.on(2, "STOP SLAVE; SET GLOBAL read_only = 1; START SLAVE");
  BOOST_TEST(reads_from(2));
  {
    const auto paused = traffic.pause_writes();
    traffic.is_moving = true;
    cluster.on(0, "SET GLOBAL read_only = 1");
    for (const std::size_t host : {1, 2}) {
      cluster.await_applied(host);
      cluster.on(host, "STOP SLAVE; RESET SLAVE ALL");
    }
    cluster.on(1, "SET GLOBAL read_only = 0");
    for (const std::size_t host : {0, 2}) cluster.replicate(host, 1);
    BOOST_TEST(cluster.proxy->logs("moving to"));
    BOOST_TEST(cluster.comes_to_say(0, "answers_reads", "yes"));
    traffic.is_moving = false;
  }
  BOOST_TEST(reads_from(0));
  BOOST_TEST(traffic.end() == "");
  BOOST_TEST_MESSAGE("replicas answered " << cluster.replica_reads() << " reads");
}

}  // namespace rowstash::test
