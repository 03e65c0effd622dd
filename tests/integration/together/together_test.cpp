// A pool, paging, rankings, write-behind, held rows and max_stale in one proxy, while clients are killed,
// tables are altered and Redis stalls.
#include <fmt/format.h>

#include <array>
#include <atomic>
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>
#include <deque>
#include <random>
#include <set>
#include <thread>

#include "counters.hpp"
#include "support/eventually.hpp"
#include "support/proxy.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {
namespace {

using namespace std::chrono_literals;
using Clock = Counters::Clock;

constexpr int player_count = 4, row_count = 12, page_size = 3;
constexpr std::chrono::milliseconds max_lag = 2s, max_stale = 1s, redis_timeout = 500ms;

struct Table {
  std::string name;
  bool is_ranked = false, is_queued = false, may_be_old = false;
};

const std::array<Table, 4> tables{{{.name = "articles"},
                                   {.name = "scores", .is_ranked = true},
                                   {.name = "wallets", .is_ranked = true, .is_queued = true},
                                   {.name = "totals", .may_be_old = true}}};

Client make_tables(const Database& database) {
  Client admin = database.fresh_schema("together");
  for (const Table& table : tables) {
    admin.query("CREATE TABLE " + table.name + " (id INT PRIMARY KEY, n INT NOT NULL)");
    for (int id = 0; id < row_count; ++id)
      admin.query(fmt::format("INSERT INTO {} VALUES ({}, 0)", table.name, id));
  }
  return admin;
}

std::string config_for(const Database& database) {
  std::string config = fmt::format(
      "redis_timeout = '{}ms'\n[cache]\nttl = '10m'\nmax_lag = '{}ms'\npaging = true\nhold_rows = true\n"
      "[[pool]]\nuser = 'app'\npassword = 'secret'\nsize = 2\nmax_wait = '60s'\n",
      redis_timeout.count(), max_lag.count());
  for (const Table& table : tables) {
    const std::string name = "'together." + table.name + "'";
    if (table.is_ranked) config += "[[ranking]]\ntable = " + name + "\nscore = 'n'\n";
    if (table.may_be_old)
      config += fmt::format("[[rule]]\ntables = [{}]\nmax_stale = '{}ms'\n", name, max_stale.count());
    if (table.is_queued)
      config += fmt::format("[write_behind]\nmysql = '{}/together'\ntables = [{}]\nmax_wait = '60s'\n",
                            database.url("admin"), name);
  }
  return config;
}

/// What the players have in common.
struct Match {
  Counters counters;
  std::atomic<bool> redis_is_frozen = false;
  std::atomic<long> answers = 0, answers_without_redis = 0, interruptions = 0, disconnections = 0;
};

/// A client on a thread of its own. It writes its own rows, reads all, and stops at the first fault.
class Player {
 public:
  Player(int number, const Proxy& proxy, Match& match)
      : number_(number), proxy_(proxy), match_(match), random_(number) {}

  void interrupt(Client& killer) {
    killer.error_of("KILL QUERY " + std::to_string(interrupted_ = id_.load()));
  }
  void disconnect(Client& killer) { killer.error_of("KILL " + std::to_string(disconnected_ = id_.load())); }
  bool has_failed() const { return has_failed_; }

  /// Gives the fault, or nothing.
  std::string stop() {
    thread_.request_stop();
    thread_.join();
    return fault_;
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }

  void play(const std::stop_token& stop) {
    try {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) step(tables.at(below(tables.size())));
    } catch (const std::exception& error) {
      fault_ = fmt::format("player {}: {}: {}", number_, sql_, error.what());
      has_failed_ = true;
    }
  }

  void step(const Table& table) {
    if (!client_) {
      client_.emplace(proxy_.connect({.schema = "together"}));
      id_ = client_->id();
      own_writes_.clear();
    }
    try {
      // The first player keeps off the queue, so that it goes on while Redis is frozen.
      if (number_ == 0 && table.is_queued) return;
      below(8) == 0 ? write(table) : read(table);
    } catch (const SqlError& error) {
      if (!expects(error.code, table)) throw;
    }
  }

  bool expects(unsigned code, const Table& table) {
    constexpr unsigned interrupted = 1317;
    // A client that is being killed may first hear that its server connection has gone.
    const std::set<unsigned> of_a_closed_connection{1105, 1927, 2006, 2013},
        of_a_stalled_queue{1105, 1180, 1205};
    if (of_a_closed_connection.contains(code) && disconnected_ == id_) {
      ++match_.disconnections;
      client_.reset();
      return true;
    }
    if (code != interrupted) return table.is_queued && of_a_stalled_queue.contains(code);
    ++match_.interruptions;
    return interrupted_ == id_ || disconnected_ == id_;
  }

  /// Half of the players prepare and close each statement, as Go's driver does.
  Result run() { return number_ % 2 == 0 ? client_->query(sql_) : client_->prepare(sql_).execute({}); }

  // The guard keeps a write whose connection was killed from undoing a later one.
  void write(const Table& table) {
    const Counters::Key row{table.name, number_ + player_count * below(row_count / player_count)};
    const long value = match_.counters.next(row);
    sql_ = fmt::format("UPDATE {0} SET n = {1} WHERE id = {2} AND n < {1}", table.name, value, row.second);
    if (run().affected != 1) throw std::runtime_error("it changed no row");
    match_.counters.acknowledge(row, value);
    own_writes_[row] = value;
  }

  void read(const Table& table) {
    const int form = below(3), first = below(row_count - page_size + 1);
    const bool is_top = form == 0, is_page = form == 1;
    sql_ = "SELECT id, n FROM " + table.name +
           (is_top    ? fmt::format(" ORDER BY n DESC, id LIMIT {}", row_count)
            : is_page ? fmt::format(" ORDER BY id LIMIT {}, {}", first, page_size)
                      : fmt::format(" WHERE id = {}", first));
    const auto may_miss = table.may_be_old ? max_stale : table.is_ranked && is_top ? max_lag : 0ms;
    const bool was_frozen = match_.redis_is_frozen;
    const Clock::time_point asked = Clock::now();
    const Result result = run();

    std::vector<std::pair<int, long>> got, due;
    for (const Row& row : result.rows) got.emplace_back(std::stoi(row.at(0)), std::stol(row.at(1)));
    const std::map<int, long> values(got.begin(), got.end());
    const int from = is_top ? 0 : first, to = is_top ? row_count : first + (is_page ? page_size : 1);
    for (int id = from; id < to; ++id) {
      const Counters::Key row{table.name, id};
      const auto [least, most] = match_.counters.range(row, asked - may_miss);
      const long value = values.contains(id) ? values.at(id) : -1;
      if (value < std::max(least, own_writes_[row]) || value > most) {
        throw std::runtime_error(fmt::format("row {} must be from {} to {}, and is {}", id,
                                             std::max(least, own_writes_[row]), most, value));
      }
      due.emplace_back(id, value);
    }
    if (is_top) std::ranges::stable_sort(due, std::greater(), &std::pair<int, long>::second);
    if (got != due) throw std::runtime_error("it gave other rows, or another order: " + result.text());
    ++match_.answers;
    if (was_frozen && match_.redis_is_frozen) ++match_.answers_without_redis;
  }

  const int number_;
  const Proxy& proxy_;
  Match& match_;
  std::mt19937 random_;
  std::optional<Client> client_;
  std::map<Counters::Key, long> own_writes_;  ///< Those of this connection.
  std::string sql_, fault_;
  std::atomic<bool> has_failed_ = false;
  /// The connection's id, and the last at which each kind of KILL was aimed.
  std::atomic<unsigned long> id_ = 0, interrupted_ = 0, disconnected_ = 0;
  std::jthread thread_{[this](const std::stop_token& stop) { play(stop); }};
};

/// The names of what has not happened yet.
std::string unused_features(const Proxy& proxy, const Match& match) {
  std::string unused;
  for (const char* name : {"hits", "pool_borrows", "pool_waits", "paging_pages", "ranking_answers",
                           "ranking_changes", "queue_accepted", "queue_applied", "old_hits"})
    if (proxy.metric(fmt::format("rowstash_{}_total", name)) == 0) unused += fmt::format("{} ", name);
  if (proxy.metric("rowstash_hits_total", "rows") == 0) unused += "rows ";
  if (match.interruptions == 0) unused += "interruptions ";
  if (match.disconnections == 0) unused += "disconnections ";
  if (match.answers_without_redis == 0) unused += "answers_without_redis ";
  return unused;
}

}  // namespace

BOOST_DATA_TEST_CASE(no_answer_is_wrong_with_every_feature_at_once, boost::unit_test::data::make(flavors()),
                     flavor) {
  const Database& database = shared_database(flavor);
  Client admin = make_tables(database);
  const RedisServer redis({.flags = {"--appendonly", "yes"}});
  const Proxy proxy(database, {.redis = redis.url(), .config = config_for(database)});
  BOOST_TEST_REQUIRE(eventually(
      [&] { return proxy.metric("rowstash_rankings_current") == proxy.metric("rowstash_rankings"); }));
  Client killer = proxy.connect({.user = "admin"});
  Match match;
  std::deque<Player> players;
  for (int number = 0; number < player_count; ++number) players.emplace_back(number, proxy, match);

  const auto has_failed = [&] { return std::ranges::any_of(players, &Player::has_failed); };
  const auto play_on = [&] {
    const long goal = match.answers + 400;
    BOOST_TEST_REQUIRE(eventually([&] { return match.answers >= goal || has_failed(); }), proxy.log());
  };
  // All rounds count, and a fault in any fails the test. A slow machine may need more to use every feature.
  constexpr int least_rounds = 6, most_rounds = 40;
  for (int round = 0; round < most_rounds && !has_failed(); ++round) {
    if (round >= least_rounds && unused_features(proxy, match).empty()) break;
    play_on();
    for (Player& player : players) player.interrupt(killer);
    players.at(round % player_count).disconnect(killer);
    const Table& altered = tables.at(round % tables.size());
    (round % 3 == 0 ? admin : killer)
        .query(fmt::format("ALTER TABLE together.{} ADD spare{} INT", altered.name, round));
    play_on();

    redis.freeze();
    match.redis_is_frozen = true;
    std::this_thread::sleep_for(redis_timeout / 5);
    players.at((round + 1) % player_count).interrupt(killer);
    players.at((round + 2) % player_count).disconnect(killer);
    if (round % 2 != 0) std::this_thread::sleep_for(redis_timeout);
    match.redis_is_frozen = false;
    redis.thaw();
  }
  play_on();
  for (Player& player : players) BOOST_TEST(player.stop() == "");
  BOOST_TEST(unused_features(proxy, match) == "");
  BOOST_TEST_MESSAGE(match.answers << " answers, " << match.interruptions << " interruptions");

  // Every acknowledged write reaches the server, the queued ones too.
  for (const Table& table : tables) {
    for (int id = 0; id < row_count; ++id) {
      const auto range = match.counters.range({table.name, id}, Clock::now());
      const std::string sql = fmt::format("SELECT n BETWEEN {} AND {} FROM {} WHERE id = {}", range.first,
                                          range.second, table.name, id);
      BOOST_TEST_REQUIRE(eventually([&] { return admin.value(sql) == "1"; }), sql);
    }
  }
  BOOST_TEST(proxy.metric("rowstash_queue_dead_letters") == 0);
  BOOST_TEST(proxy.metric("rowstash_mismatches_total") == 0);
}

}  // namespace rowstash::test
