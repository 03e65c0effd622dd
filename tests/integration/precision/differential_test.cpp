// Generated reads stay the server's own through generated writes, and each rule of the second look keeps some
// of them hits.
//
// ROWSTASH_PRECISION_READS says how many reads each case compares on each server, and ROWSTASH_PRECISION_SEED
// numbers the first schema. A schema's number fixes all its reads and writes.
#include <fmt/format.h>

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>
#include <deque>
#include <future>
#include <thread>

#include "referee.hpp"
#include "support/eventually.hpp"
#include "support/redis_server.hpp"
#include "writes.hpp"

namespace rowstash::test {
namespace {

constexpr std::size_t shapes_per_schema = 24, variants_per_shape = 2, writes_per_schema = 40;
constexpr std::size_t least_hits_by_each_rule = 4, most_wrong_shown = 5;

/// Two proxies share a Redis. The first holds no rows, so its hits after a write are the second look's. The
/// second does, and has no memory tier and little history.
struct Deployment {
  explicit Deployment(Flavor flavor) : database(shared_database(flavor)) { add_summer_time_zone(database); }

  ProxyOptions options(const std::string& cache) const {
    return {.redis = redis.url(),
            .config = "redis_timeout = '20s'\n[cache]\nttl = '1h'\nmax_lag = '30s'\n" + cache +
                      "\n[[rule]]\ntables = ['paged.a', 'paged.b', 'paged.c']\npaging = true\n"};
  }

  const Database& database;
  RedisServer redis;
  Proxy first{database, options("row_memory = '0'")},
      second{database, options("memory = '0'\nhistory = '64KB'\nhold_rows = true")};
  Score score;
  std::vector<std::size_t> rule_hits = std::vector<std::size_t>(rule_names.size());
};

/// Writes through either proxy, or past both.
class Writer {
 public:
  Writer(const Deployment& site, const Login& login, WriteLog& log)
      : log_(log),
        first_(site.first.connect(login)),
        second_(site.second.connect(login)),
        direct_(site.database.connect(login)) {
    for (Client* client : {&first_, &second_, &direct_})
      client->query("SET sql_mode = '', time_zone = '+00:00'");
  }

  void write(std::uint64_t seed, const Schema& schema) {
    Dice dice(seed);
    Client& client = dice.percent(60) ? first_ : dice.percent(50) ? second_ : direct_;
    write(client, random_write(dice, schema));
  }
  bool write(Client& client, const std::string& sql) { return log_.write(client, sql, {&first_, &second_}); }

 private:
  WriteLog& log_;
  Client first_, second_, direct_;
};

/// All that is done with one generated schema.
class Round {
 public:
  Round(Deployment& site, std::uint64_t seed)
      : site_(site),
        dice_(seed),
        schema_(dice_, site.database.flavor()),
        login_{.schema = seed % 4 == 3 ? "paged" : "plain"} {
    for (const SampleTable& table : schema_.tables)
      schema_.setup.push_back(ReadMaker(schema_, dice_.seed(), dice_.seed()).view_of(table));
    Client admin = site.database.fresh_schema(login_.schema);
    admin.query(
        "SET sql_mode = '', time_zone = '+00:00'; CREATE TABLE beats (n INT); CREATE TABLE scrap (n INT); "
        "INSERT INTO beats VALUES (0)");
    for (const std::string& sql : schema_.setup)
      if (admin.error_of(sql) != 0) BOOST_TEST_REQUIRE(sql.starts_with("CREATE VIEW"), sql);

    writers_.emplace_back(site, login_, log_);
    writers_[0].write(admin, "DO 0");
    // The first, the third and the fourth have the same settings, and so share their entries.
    const std::string settings = random_settings(dice_, schema_.flavor);
    for (const Proxy* proxy : {&site.first, &site.first, &site.second, &site.first})
      referees_.emplace_back(site.database, *proxy, login_,
                             referees_.size() == 1 ? random_settings(dice_, schema_.flavor) : settings, log_,
                             site.score);
    for (std::size_t i = 0; i < shapes_per_schema; ++i) shapes_.push_back(dice_.seed());
    for (const std::uint64_t shape : shapes_)
      for (std::size_t i = 0; i < variants_per_shape; ++i)
        reads_.push_back(ReadMaker(schema_, shape, dice_.seed()).read());
    for (const Proxy* proxy : {&site.first, &site.second}) {
      Referee idle(site.database, *proxy, login_, "DO 0", log_, site.score);
      BOOST_TEST_REQUIRE(eventually([&] { return idle.hits({"SELECT n FROM beats"}); }));
    }
  }

  /// Counts the hits that follow a write which only one rule excuses.
  void try_each_rule() {
    Referee& referee = referees_[0];
    for (std::size_t rule = 0; rule < rule_names.size(); ++rule) {
      const Trial trial = trial_of(rule, dice_, schema_);
      for (std::size_t step = 0; step < 4; ++step) {
        if (!eventually([&] { return referee.hits(trial.read(step)); }, std::chrono::milliseconds(300)))
          break;
        const bool changed = writers_[0].write(referee.proxied(), trial.write);
        if (referee.hits(trial.read(step + 1)) && changed) ++site_.rule_hits[rule];
      }
    }
  }

  /// With more than one writer, they write at the same time, and reads race them.
  void read_and_write(std::size_t writers) {
    while (writers_.size() < writers) writers_.emplace_back(site_, login_, log_);
    for (std::size_t step = 0; step < writes_per_schema; ++step) {
      if (step % 5 == 0) referees_[3].take_snapshot(step % 2 != 0);
      // A fill is of use only once its stamp has passed the last write.
      if (step % 4 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(8));
      for (const SampleRead& read : reads_)
        if (const std::size_t turn = dice_.below(10); turn < 8)
          referees_[turn < 5 ? 0 : turn - 4].compare(read);
      referees_[0].compare(ReadMaker(schema_, dice_.among(shapes_), dice_.seed()).read());
      if (writers == 1)
        writers_[0].write(dice_.seed(), schema_);
      else
        write_among_reads();
    }
  }

  /// The statements that made it, less its rows.
  std::string definitions() const {
    std::string text;
    for (const std::string& sql : schema_.setup)
      if (sql.starts_with("CREATE")) text += "\n  " + sql;
    return text;
  }

 private:
  void write_among_reads() {
    std::vector<std::future<void>> writes;
    for (Writer& writer : writers_)
      writes.push_back(std::async(std::launch::async,
                                  [&writer, this, seed = dice_.seed()] { writer.write(seed, schema_); }));
    Dice racing(dice_.seed());
    for (std::future<void>& write : writes) {
      while (write.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
        referees_[racing.below(referees_.size())].race(racing.among(reads_));
      write.get();
    }
  }

  Deployment& site_;
  Dice dice_;
  Schema schema_;
  Login login_;
  WriteLog log_;
  std::deque<Writer> writers_;
  std::deque<Referee> referees_;
  std::vector<std::uint64_t> shapes_;
  std::vector<SampleRead> reads_;
};

void play_rounds(Deployment& site, const char* usual_reads, const std::function<void(Round&)>& play) {
  const std::size_t reads = std::stoul(environment("ROWSTASH_PRECISION_READS", usual_reads));
  for (std::uint64_t seed = std::stoul(environment("ROWSTASH_PRECISION_SEED", "1")); site.score.reads < reads;
       ++seed) {
    Round round(site, seed);
    play(round);
    auto wrong = std::exchange(site.score.wrong, {});
    const std::size_t count = wrong.size();
    wrong.resize(std::min(count, most_wrong_shown));
    BOOST_TEST(count == 0U, fmt::format("{} wrong answers with seed {}:{}\n\n{}\n", count, seed,
                                        round.definitions(), fmt::join(wrong, "\n\n")));
  }
  const double hits = site.first.metric("rowstash_hits_total"),
               shared = site.second.metric("rowstash_hits_total");
  const auto kept = [](const Proxy& proxy) {
    return proxy.metric("rowstash_second_looks_total", "harmless");
  };
  BOOST_TEST_MESSAGE(
      fmt::format("{} reads, {} refused by the server and {} answered by it in two ways; {} hits, {} after a "
                  "second look; {} from Redis, {} after one",
                  site.score.reads, site.score.refused, site.score.contradicted, hits, kept(site.first),
                  shared, kept(site.second)));
  BOOST_TEST(site.score.contradicted < 10 + site.score.reads / 1000);
  BOOST_TEST(site.score.refused < site.score.reads / 5);
  BOOST_TEST(kept(site.first) > static_cast<double>(site.score.reads) / 100);
  BOOST_TEST(kept(site.second) > 0);
  BOOST_TEST(site.second.metric("rowstash_mismatches_total") == 0, site.second.log());
  BOOST_TEST(site.first.metric("rowstash_writing_transaction_hits_total") > 0);
}

}  // namespace

BOOST_DATA_TEST_CASE(no_read_is_wrong_and_each_rule_keeps_some, boost::unit_test::data::make(flavors()),
                     flavor) {
  Deployment site(flavor);
  play_rounds(site, "8000", [](Round& round) {
    round.try_each_rule();
    round.read_and_write(1);
  });
  for (std::size_t rule = 0; rule < rule_names.size(); ++rule) {
    BOOST_TEST_MESSAGE(rule_names[rule] << ": " << site.rule_hits[rule] << " hits after a write");
    BOOST_TEST(site.rule_hits[rule] >= least_hits_by_each_rule, "too few hits by " << rule_names[rule]);
  }
}

BOOST_DATA_TEST_CASE(no_read_is_wrong_among_concurrent_writers, boost::unit_test::data::make(flavors()),
                     flavor) {
  Deployment site(flavor);
  play_rounds(site, "3000", [](Round& round) { round.read_and_write(3); });
}

}  // namespace rowstash::test
