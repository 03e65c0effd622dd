// Plays one random script on two copies of a schema, one direct and one through the proxy.
#include <random>
#include <sstream>

#include "site.hpp"

using namespace rowstash::test;

namespace {

constexpr const char* script_schema = R"(
  CREATE TABLE team (id INT PRIMARY KEY, name VARCHAR(20), KEY (name));
  CREATE TABLE player (id INT PRIMARY KEY, team INT, gold INT, seen TIMESTAMP NULL,
                       FOREIGN KEY (team) REFERENCES team (id) ON DELETE CASCADE);
  CREATE TABLE audit (n INT);
  CREATE TABLE note (id INT PRIMARY KEY, v INT);
  CREATE VIEW rich AS SELECT p.id, t.name, p.gold FROM player p JOIN team t ON t.id = p.team;
  CREATE TRIGGER paid AFTER UPDATE ON player FOR EACH ROW UPDATE audit SET n = n + 1;
  INSERT INTO audit VALUES (0);
  INSERT INTO note VALUES (1, 1), (2, 2);
  INSERT INTO team VALUES (1, 'n1'), (2, 'n2'), (3, 'né');
  INSERT INTO player VALUES (1, 1, 5, '2020-01-01'), (2, 1, 7, '2020-06-01'), (3, 2, 9, NULL))";

// Each ? becomes 1, 2 or 3, as a literal or a parameter.
using Choices = std::vector<std::string>;
const Choices script_reads = {
    "SELECT gold, seen FROM player WHERE id = ?",
    "SELECT id, gold / 3 FROM player WHERE team = ? ORDER BY id",
    "SELECT * FROM rich WHERE id IN (?, 2) ORDER BY id",
    "SELECT * FROM team WHERE name = 'N1 ' OR id = ? ORDER BY id",
    "SELECT id FROM team WHERE name = 'N2' ORDER BY id",
    "SELECT t.name FROM team t LEFT JOIN player p ON p.team = t.id WHERE t.id = ? ORDER BY 1",
    "SELECT n, \"n\", n || 1 FROM audit",
    "SELECT SQL_CALC_FOUND_ROWS id FROM player ORDER BY id LIMIT 1",
    "SELECT name + 1 FROM team WHERE id = ?",
    "SELECT v FROM note WHERE id = ?"};
const Choices script_questions = {"SELECT FOUND_ROWS()", "SELECT ROW_COUNT()", "SHOW WARNINGS"};
const Choices script_writes = {"UPDATE player SET gold = gold + 1 WHERE id = ?",
                               "UPDATE player SET team = ? WHERE id = ?",
                               "INSERT INTO player VALUES (?, ?, 1, '2021-01-01')",
                               "DELETE FROM team WHERE id = ?",
                               "INSERT IGNORE INTO team VALUES (1, 'n1'), (2, 'n2'), (3, 'né')",
                               "UPDATE team SET name = CONCAT('n', ?) WHERE id = ?",
                               "REPLACE INTO note VALUES (?, ?)",
                               "SELECT gold FROM player WHERE id = ? FOR UPDATE"};
const Choices script_settings = {"SET time_zone = '+0?:00'",
                                 "SET div_precision_increment = ?",
                                 "SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT'",
                                 "SET sql_mode = DEFAULT",
                                 "SET NAMES latin1",
                                 "SET NAMES utf8mb4",
                                 "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
                                 "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                                 "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED",
                                 "SET autocommit = 0",
                                 "SET autocommit = 1",
                                 "CREATE TEMPORARY TABLE note (id INT PRIMARY KEY, v INT)",
                                 "DROP TEMPORARY TABLE IF EXISTS note"};
const Choices script_bounds = {"BEGIN", "COMMIT", "COMMIT", "ROLLBACK", "COMMIT AND CHAIN"};

class Script {
 public:
  Script(const Database& database, const Proxy& proxy, unsigned seed) : random_(seed) {
    for (int i = 0; i < 3; ++i)
      pairs_.push_back({database.connect({.schema = "direct"}), proxy.connect({.schema = "cached"})});
  }

  void step() {
    const std::size_t who = below(pairs_.size());
    const std::size_t roll = below(100);
    if (roll < 78) {
      play(who, pick(script_reads), below(3) == 0);
      if (below(6) == 0) play(who, pick(script_questions), false);
    } else if (roll < 84) {
      // One writer at a time, so that nobody waits for a lock.
      if (writer_ != who) play(std::exchange(writer_, who), "COMMIT", false);
      play(who, pick(script_writes), below(3) == 0);
    } else if (roll < 91) {
      play(who, pick(script_bounds), false);
    } else if (roll < 97) {
      play(who, pick(script_settings), false);
    } else {
      history_.push_back(std::to_string(who) + ": reset");
      for (Client& client : pairs_[who]) client.reset();
    }
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  const std::string& pick(const Choices& choices) { return choices[below(choices.size())]; }

  static std::string observe(Client& client, const std::string& sql,
                             const std::vector<Parameter>* parameters) {
    constexpr unsigned transaction_flags = 0x3;
    std::ostringstream seen;
    const unsigned error = error_in([&] {
      const Result result = parameters != nullptr ? client.execute(sql, *parameters) : client.query(sql);
      seen << result << " status " << (client.status() & transaction_flags);
    });
    return error == 0 ? seen.str() : "error " + std::to_string(error);
  }

  void play(std::size_t who, const std::string& pattern, bool prepared) {
    std::string sql = pattern;
    std::vector<Parameter> parameters;
    for (char& character : sql) {
      if (character != '?') continue;
      const auto value = static_cast<std::int64_t>(1 + below(3));
      character = static_cast<char>('0' + value);
      parameters.emplace_back(value);
    }
    history_.push_back(std::to_string(who) + (prepared ? " prepared: " : ": ") + sql);
    const std::string& sent = prepared ? pattern : sql;
    const std::string direct = observe(pairs_[who][0], sent, prepared ? &parameters : nullptr);
    const std::string cached = observe(pairs_[who][1], sent, prepared ? &parameters : nullptr);
    if (direct == cached) return;
    for (std::size_t i = history_.size() - std::min<std::size_t>(history_.size(), 40); i < history_.size();
         ++i)
      BOOST_TEST_INFO(history_[i]);
    BOOST_TEST_REQUIRE(cached == direct);
  }

  std::mt19937 random_;
  std::vector<std::array<Client, 2>> pairs_;
  std::size_t writer_ = 0;
  std::vector<std::string> history_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(random_sessions_get_what_the_server_gives) {
  const int steps = std::stoi(environment("ROWSTASH_STEPS", "1200"));
  auto seed = static_cast<unsigned>(std::stoul(environment("ROWSTASH_SEED", "1")));
  const RedisServer redis;
  for (const Flavor flavor : flavors()) {
    for (const bool binlog : {true, false}) {
      BOOST_TEST_INFO_SCOPE(flavor << ", binary log " << binlog << ", seed " << seed);
      const Database& database = shared_database(flavor, binlog);
      for (const char* schema : {"direct", "cached"}) database.fresh_schema(schema).query(script_schema);
      const bool redis_only = binlog == (flavor == Flavor::mysql);
      const Proxy proxy(database,
                        {.redis = redis.url(), .config = redis_only ? "[cache]\nmemory = '0'" : ""});
      Script script(database, proxy, seed++);
      for (int i = 0; i < steps; ++i) script.step();
      BOOST_TEST(proxy.metric("rowstash_hits_total") > 0);
    }
  }
}
