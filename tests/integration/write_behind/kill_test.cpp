// Concurrent writes on two proxies, while each process in turn is killed: once and on MariaDB, or as many
// times in all as ROWSTASH_KILLS says and on both servers.
#include <atomic>
#include <cstdlib>
#include <list>
#include <map>
#include <random>
#include <thread>

#include "game.hpp"

using namespace rowstash::test;

namespace {

constexpr int writer_count = 4, wallet_count = 2;

struct Progress {
  std::atomic<bool> over = false;
  std::atomic<long> acknowledged = 0, in_doubt = 0;
};

/// Keeps exact books. After a failure it raises its epoch in the row, which guards each of its writes, so
/// that the write in doubt can no longer happen; then it reads whether it did.
class Writer {
 public:
  Writer(int number, std::uint16_t port, Progress& progress)
      : me_(std::to_string(number)), port_(port), progress_(progress), random_(number), thread_([this] {
          run();
        }) {}

  ~Writer() { join(); }

  /// Ends all writers' work, and waits for this one.
  void join() {
    progress_.over = true;
    if (thread_.joinable()) thread_.join();
  }

  void check(Client& server) {
    BOOST_TEST(faults_ == "");
    for (int id = 0; id < wallet_count; ++id) BOOST_TEST(server.text(read_books(id)) == wallets_[id].text());
    std::map<std::string, std::string> ids;
    for (const Row& row : server.query("SELECT n, id FROM events WHERE kind = '" + me_ + "'").rows)
      BOOST_TEST_REQUIRE(ids.emplace(row[0], row[1]).second, "inserted twice: " << row[0]);
    for (const auto& insert : inserted_) BOOST_TEST_REQUIRE(ids[insert.first] == insert.second);
  }

 private:
  struct Books {
    long earned = 0, spent = 0, epoch = 0;
    std::string text() const { return std::to_string(earned) + "," + std::to_string(spent); }
  };

  std::string read_books(int id) const {
    return "SELECT earned" + me_ + ", spent" + me_ + " FROM wallets WHERE id = " + std::to_string(id);
  }

  std::optional<Result> attempt(const std::string& sql) {
    try {
      if (!client_) client_.emplace(port_, Login{.schema = "game"});
      return client_->query(sql);
    } catch (const SqlError&) {
      client_.reset();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      return std::nullopt;
    }
  }

  Result insist(const std::string& sql) {
    std::optional<Result> result;
    if (!eventually([&] { return (result = attempt(sql)).has_value(); }, 3 * patience))
      faults_ += "gave up; ";
    return result.value_or(Result{});
  }

  void pay(int id, bool spends) {
    Books& books = wallets_[id];
    const std::string column = (spends ? "spent" : "earned") + me_, row = " WHERE id = " + std::to_string(id);
    const auto result = attempt("UPDATE wallets SET gold = gold " + std::string(spends ? "- 3, " : "+ 1, ") +
                                column + " = " + column + " + 1" + row + " AND epoch" + me_ + " = " +
                                std::to_string(books.epoch) + (spends ? " AND gold >= 3" : ""));
    long& count = spends ? books.spent : books.earned;
    if (result) {
      count += static_cast<long>(result->affected);
      if (!spends && result->affected != 1) faults_ += "an increment matched no row; ";
      ++progress_.acknowledged;
      return;
    }
    ++progress_.in_doubt;
    const std::string epoch = std::to_string(++books.epoch);
    insist("UPDATE wallets SET epoch" + me_ + " = " + epoch + row + " AND epoch" + me_ + " < " + epoch);
    const std::string seen = insist(read_books(id)).text();
    if (seen != books.text()) ++count;
    if (seen != books.text()) faults_ += "read " + seen + " for " + books.text() + " or one less; ";
  }

  void run() {
    for (long n = 0; !progress_.over && faults_.empty(); ++n) {
      const int id = static_cast<int>(random_() % wallet_count);
      const auto choice = random_() % 8;
      if (choice < 6) {
        pay(id, choice >= 4);
      } else if (choice == 6) {
        const auto result =
            attempt("INSERT INTO events (kind, n) VALUES ('" + me_ + "', " + std::to_string(n) + ")");
        if (result) inserted_[std::to_string(n)] = std::to_string(result->insert_id);
        ++(result ? progress_.acknowledged : progress_.in_doubt);
      } else if (const auto seen = attempt(read_books(id)); seen && seen->text() != wallets_[id].text()) {
        faults_ += "read " + seen->text() + " for " + wallets_[id].text() + "; ";
      }
    }
  }

  const std::string me_;
  const std::uint16_t port_;
  Progress& progress_;
  std::mt19937 random_;
  std::optional<Client> client_;
  std::map<int, Books> wallets_;
  std::map<std::string, std::string> inserted_;  ///< The id of each that was acknowledged.
  std::string faults_;
  std::thread thread_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(every_acknowledged_write_lands_once_whatever_is_killed) {
  on_each_server([](Flavor flavor) {
    const char* wanted = std::getenv("ROWSTASH_KILLS");
    if (wanted == nullptr && flavor != Flavor::mariadb) return;
    std::string columns, balance = "0";
    for (int i = 0; i < writer_count; ++i) {
      for (const char* name : {"earned", "spent", "epoch"})
        columns += ", " + (name + std::to_string(i)) + " INT DEFAULT 0";
      balance += " + earned" + std::to_string(i) + " - 3 * spent" + std::to_string(i);
    }
    Game game({.flavor = flavor,
               .sql = teams_and_events +
                      ("; CREATE TABLE wallets (id INT PRIMARY KEY, gold INT DEFAULT 0" + columns) +
                      "); INSERT INTO wallets (id) VALUES (0), (1)",
               .tables = {"wallets", "events"},
               .settings = "interval = '5ms'",
               .redis_flags = {"--appendfsync", "always"}});
    const std::vector<Proxy*> proxies = {&game.first(), &game.second()};
    const std::string broken = "SELECT COUNT(*) FROM wallets WHERE gold < 0 OR gold <> " + balance;
    Progress progress;
    std::list<Writer> writers;
    for (int i = 0; i < writer_count; ++i) writers.emplace_back(i, proxies[i % 2]->port(), progress);

    const auto queued = [&] {
      return proxies[0]->metric("rowstash_queue_accepted_total") +
             proxies[1]->metric("rowstash_queue_accepted_total");
    };
    const auto make_progress = [&] {
      const double goal = queued() + 200;
      BOOST_TEST(eventually([&] {
        BOOST_TEST(game.server.value(broken) == "0");
        return queued() >= goal;
      }));
    };
    const auto restart = [](auto& process) {
      process.kill();
      process.start();
    };
    const int kills = wanted != nullptr ? std::stoi(wanted) : 4;
    for (int i = 0; i < kills; ++i) {
      make_progress();
      if (i % 4 == 1) {
        restart(game.redis);
      } else if (i % 4 == 3) {
        restart(game.database);
        game.server = game.database.admin("game");
      } else {
        restart(*proxies[i % 4 / 2]);
      }
    }
    make_progress();
    for (Writer& writer : writers) writer.join();

    BOOST_TEST(game.queue("FLUSH").rows[0][0] == "0");
    BOOST_TEST(game.server.value("SELECT COUNT(*) FROM rowstash_dead_letters") == "0");
    BOOST_TEST(game.server.value(broken) == "0");
    for (Writer& writer : writers) writer.check(game.server);
    BOOST_TEST_MESSAGE(flavor << ": " << kills << " kills, " << progress.acknowledged
                              << " writes acknowledged, " << progress.in_doubt << " in doubt");
  });
}
