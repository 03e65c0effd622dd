// Plays one random script on two copies of a schema, one direct and one through the proxy.
#include <mysql.h>

#include <boost/algorithm/string/replace.hpp>
#include <map>
#include <random>
#include <set>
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
  CREATE TABLE shaped (id INT PRIMARY KEY, v VARCHAR(9));
  INSERT INTO shaped VALUES (1, 'a');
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
    "SELECT v FROM note WHERE id = ?",
    "SELECT * FROM shaped WHERE id = ?",
    "SELECT v FROM note WHERE id = 7",
    "SELECT id FROM team ORDER BY id LIMIT 1, 1"};
const Choices script_tableless = {"SELECT 1",
                                  "SELECT /* a note */ @@SESSION.sql_mode, @@time_zone, @@autocommit",
                                  "SELECT @@div_precision_increment, @@character_set_client, 1 / 3",
                                  "SELECT DATABASE(), @@version_comment LIMIT 1",
                                  "SELECT @@net_read_timeout",
                                  "SHOW FULL COLUMNS FROM shaped",
                                  "DESCRIBE note",
                                  "SELECT missing FROM note",
                                  "SELECT IF(GET_LOCK(CONCAT('#', CONNECTION_ID()), 0), 1, NULL) a",
                                  "DO RELEASE_ALL_LOCKS()"};
const Choices script_ddl = {"ALTER TABLE shaped ADD extra INT DEFAULT ?",
                            "ALTER TABLE shaped DROP extra",
                            "ALTER TABLE shaped MODIFY v VARCHAR(1?) COMMENT 'c?'",
                            "RENAME TABLE shaped TO aside",
                            "RENAME TABLE aside TO shaped",
                            "RENAME TABLE aside TO shaped"};
const Choices script_questions = {"SELECT FOUND_ROWS()", "SELECT ROW_COUNT()", "SHOW WARNINGS",
                                  "SELECT ROW_COUNT(), FOUND_ROWS()", "SELECT @@warning_count"};
const Choices script_writes = {"UPDATE player SET gold = gold + 1 WHERE id = ?",
                               "UPDATE player SET team = ? WHERE id = ?",
                               "INSERT INTO player VALUES (?, ?, 1, '2021-01-01')",
                               "DELETE FROM team WHERE id = ?",
                               "INSERT IGNORE INTO team VALUES (1, 'n1'), (2, 'n2'), (3, 'né')",
                               "UPDATE team SET name = CONCAT('n', ?) WHERE id = ?",
                               "REPLACE INTO note VALUES (?, ?)",
                               "SELECT gold FROM player WHERE id = ? FOR UPDATE"};
const Choices script_settings = {
    "SET time_zone = '+0?:00'",
    "SET div_precision_increment = ?",
    "SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT'",
    "SET sql_mode = DEFAULT",
    "SET /* app ? */ sql_mode = CONCAT(@@sql_mode, ',NO_ZERO_DATE'), net_read_timeout = 4?",
    "SET sql_mode = ''",
    "SET session_track_system_variables = 'time_zone,sql_mode,autocommit', session_track_state_change = 1",
    "SET time_zone = 'Nowhere/Land'",
    "SET group_concat_max_len = 1",
    "SET SESSION TRANSACTION READ ONLY",
    "SET SESSION TRANSACTION READ WRITE",
    "SET SESSION TRANSACTION READ WRITE",
    "USE $",
    "USE $_2",
    "SET NAMES latin1",
    "SET NAMES utf8mb4",
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED",
    "SET autocommit = 0",
    "SET autocommit = 1",
    "CREATE TEMPORARY TABLE note (id INT PRIMARY KEY, v INT)",
    "DROP TEMPORARY TABLE IF EXISTS note"};
const Choices script_bounds = {"BEGIN",        "BEGIN /* ? */",    "START TRANSACTION READ ONLY",
                               "COMMIT",       "COMMIT /* ? */",   "COMMIT",
                               "ROLLBACK",     "COMMIT AND CHAIN", "SAVEPOINT s",
                               "ROLLBACK TO s"};

/// One of the two connections that play a client's part. In a statement, $ is its schema.
struct Player {
  std::uint16_t port;
  std::string schema;
  Client client{port, {.schema = schema}};
  std::map<std::string, Statement> kept;

  void reconnect() {
    kept.clear();
    client = Client(port, {.schema = schema});
    client.query("SELECT 1");  // On a new connection, FOUND_ROWS() is whatever the server's thread had last.
  }

  /// All that the client can see of the reply to an action.
  std::string observe(const std::function<Result(Player&)>& action, bool changes_schema) {
    constexpr unsigned connection_flags = 0xA203;
    std::ostringstream seen;
    const unsigned error = error_in([&] { seen << action(*this); });
    if (error != 0) return "error " + std::to_string(error);
    seen << " status " << (client.status() & connection_flags);
    for (const auto kind :
         {SESSION_TRACK_SYSTEM_VARIABLES, SESSION_TRACK_SCHEMA, SESSION_TRACK_STATE_CHANGE}) {
      // After a statement that was prepared in another schema, MySQL reports the unchanged one once more.
      if (kind != SESSION_TRACK_SYSTEM_VARIABLES && !changes_schema) continue;
      const char* data = nullptr;
      std::size_t size = 0;
      std::set<std::string> tracked;
      for (int end = mysql_session_track_get_first(client.handle(), kind, &data, &size); end == 0;
           end = mysql_session_track_get_next(client.handle(), kind, &data, &size))
        tracked.emplace(data, size);
      for (const std::string& item : tracked) seen << " tracked " << item;
    }
    return boost::replace_all_copy(seen.str(), schema, "$");
  }
};

class Script {
 public:
  Script(const Database& database, const Proxy& proxy, unsigned seed, std::size_t clients) : random_(seed) {
    for (std::size_t i = 0; i <= clients; ++i)
      pairs_.push_back({Player{database.port(), "direct"}, Player{proxy.port(), "cached"}});
    for (auto& pair : pairs_)
      for (Player& player : pair) player.reconnect();
  }

  void step() {
    // The last pair only changes definitions.
    const std::size_t who = below(pairs_.size() - 1);
    const std::size_t roll = below(1000);
    if (roll < 500) {
      play(who, pick(script_reads), protocol());
    } else if (roll < 580) {
      play(who, pick(script_tableless), protocol());
    } else if (roll < 630) {
      // One writer at a time, so that nobody waits for a lock.
      if (writer_ != who) play(std::exchange(writer_, who), "COMMIT");
      play(who, pick(script_writes), protocol());
    } else if (roll < 780) {
      play(who, pick(script_bounds));
    } else if (roll < 920) {
      play(who, pick(script_settings));
    } else if (roll < 994) {
      return command(who, below(5));
    } else {
      for (std::size_t other = 0; other + 1 < pairs_.size(); ++other) play(other, "COMMIT");
      return play(pairs_.size() - 1, pick(script_ddl));
    }
    if (below(6) == 0) play(who, pick(script_questions));
  }

 private:
  enum class Protocol : std::uint8_t { text, prepared, kept };

  std::size_t below(std::size_t count) { return random_() % count; }
  const std::string& pick(const Choices& choices) { return choices[below(choices.size())]; }
  Protocol protocol() { return below(2) == 0 ? Protocol::text : static_cast<Protocol>(below(3)); }

  void command(std::size_t who, std::size_t number) {
    const std::array names = {"reset", "reconnect", "ping", "init_db", "init_db 2"};
    compare(who, names.at(number), [number](Player& player) {
      if (number == 0) player.kept.clear();
      if (number == 0) player.client.reset();
      // The server may still be rolling the old connection back when the next one writes.
      if (number == 1) player.client.query("ROLLBACK");
      if (number == 1) player.reconnect();
      if (number == 2) player.client.ping();
      if (number >= 3) player.client.use(player.schema + (number == 3 ? "" : "_2"));
      return Result();
    });
  }

  void play(std::size_t who, const std::string& pattern, Protocol protocol = Protocol::text) {
    std::string sql = pattern;
    std::vector<Parameter> parameters;
    for (char& character : sql) {
      if (character != '?') continue;
      const auto value = static_cast<std::int64_t>(1 + below(3));
      character = static_cast<char>('0' + value);
      parameters.emplace_back(value);
    }
    const std::array how = {"", "prepared: ", "kept: "};
    compare(who, how.at(static_cast<std::size_t>(protocol)) + sql, [&](Player& player) {
      if (protocol == Protocol::text)
        return player.client.query(boost::replace_all_copy(sql, "$", player.schema));
      if (protocol == Protocol::prepared) return player.client.execute(pattern, parameters);
      if (!player.kept.contains(pattern)) player.kept.emplace(pattern, player.client.prepare(pattern));
      return player.kept.at(pattern).execute(parameters);
    });
  }

  void compare(std::size_t who, const std::string& what, const std::function<Result(Player&)>& action) {
    history_.push_back(std::to_string(who) + ": " + what);
    const bool changes_schema = what.starts_with("USE") || what.starts_with("init_db");
    std::string cached = pairs_[who][1].observe(action, changes_schema);
    // The others' ties have used up the pool, and the action has not run.
    if (cached == "error 1105") {
      replace_all_but(who);
      const auto gets_a_connection = [&] {
        cached = pairs_[who][1].observe(action, changes_schema);
        return cached != "error 1105";
      };
      BOOST_TEST_REQUIRE(eventually(gets_a_connection));
    }
    const std::string direct = pairs_[who][0].observe(action, changes_schema);
    // MySQL 8.0.19 garbles some replies to a prepared DESCRIBE, and the client loses its place.
    if (direct == "error 2027" && what.ends_with(": DESCRIBE note"))
      for (Player& player : pairs_[who]) player.reconnect();
    if (direct == cached) return;
    for (std::size_t i = history_.size() - std::min<std::size_t>(history_.size(), 60); i < history_.size();
         ++i)
      BOOST_TEST_INFO(history_[i]);
    BOOST_TEST_REQUIRE(cached == direct);
  }

  void replace_all_but(std::size_t who) {
    history_.emplace_back("the others reconnect");
    for (std::size_t other = 0; other < pairs_.size(); ++other) {
      if (other == who) continue;
      pairs_[other][0].client.query("ROLLBACK");
      pairs_[other][1].kept.clear();
      pairs_[other][1].client = Client(pairs_[other][1].port);
    }
    for (std::size_t other = 0; other < pairs_.size(); ++other) {
      if (other == who) continue;
      for (Player& player : pairs_[other])
        BOOST_TEST(eventually([&] { return error_in([&] { player.reconnect(); }) == 0; }));
    }
  }

  std::mt19937 random_;
  std::vector<std::array<Player, 2>> pairs_;
  std::size_t writer_ = 0;
  std::vector<std::string> history_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(random_sessions_get_what_the_server_gives) {
  const int steps = std::stoi(environment("ROWSTASH_STEPS", "2500"));
  auto seed = static_cast<unsigned>(std::stoul(environment("ROWSTASH_SEED", "1")));
  const RedisServer redis;
  for (const Flavor flavor : flavors()) {
    for (const bool binlog : {true, false}) {
      BOOST_TEST_INFO_SCOPE(flavor << ", binary log " << binlog << ", seed " << seed);
      const Database& database = shared_database(flavor, binlog);
      for (const char* schema : {"direct", "cached", "direct_2", "cached_2"})
        database.fresh_schema(schema).query(script_schema);
      const bool redis_only = binlog == (flavor == Flavor::mysql);
      const Proxy proxy(database,
                        {.redis = redis.url(), .config = redis_only ? "[cache]\nmemory = '0'" : ""});
      Script script(database, proxy, seed++, 3);
      for (int i = 0; i < steps; ++i) script.step();
      BOOST_TEST(proxy.metric("rowstash_hits_total") > 0);
      for (const char* kind : {"set", "schema", "prepare", "close", "begin", "finish", "ping", "state_read"})
        BOOST_TEST(proxy.metric("rowstash_answered_total", kind) > 0, kind);
    }
  }
}

BOOST_AUTO_TEST_CASE(random_sessions_get_the_same_on_fewer_connections) {
  const int steps = std::stoi(environment("ROWSTASH_STEPS", "2000"));
  auto seed = static_cast<unsigned>(std::stoul(environment("ROWSTASH_SEED", "1")));
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor << ", seed " << seed);
    const Database& database = shared_database(flavor);
    for (const char* schema : {"direct", "cached", "direct_2", "cached_2"})
      database.fresh_schema(schema).query(script_schema);
    const Proxy proxy(database,
                      {.config = "[[pool]]\nuser = 'app'\npassword = 'secret'\nsize = 3\nmax_wait = '50ms'"});
    Script script(database, proxy, seed++, 4);
    for (int i = 0; i < steps; ++i) script.step();
    BOOST_TEST(proxy.metric("rowstash_hits_total") > 0);
    BOOST_TEST(proxy.metric("rowstash_pool_borrows_total") > steps / 10);
  }
}
