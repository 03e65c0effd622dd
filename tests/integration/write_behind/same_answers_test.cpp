// Each statement also runs straight on a twin of the schema, which must give the same reply and the same
// rows.
#include <mysql.h>

#include <random>

#include "game.hpp"

using namespace rowstash::test;

namespace {

constexpr const char* varied_tables = R"(
CREATE TABLE t (id BIGINT AUTO_INCREMENT PRIMARY KEY, n INT NOT NULL DEFAULT 10, tiny TINYINT UNSIGNED DEFAULT 250,
  big BIGINT DEFAULT 0, cash DECIMAL(8,2) DEFAULT 1.50, name VARCHAR(5) DEFAULT 'new', code CHAR(3),
  old VARCHAR(5) CHARACTER SET latin1, state ENUM('open','shut') DEFAULT 'open', day DATE, seen DATETIME(3),
  note TEXT, ratio DOUBLE DEFAULT 0.25, `odd name` SMALLINT DEFAULT -1);
INSERT INTO t (id) VALUES (1), (2), (3);
UPDATE t SET big = 9007199254740993, tiny = NULL WHERE id = 3;
CREATE TABLE pairs (a INT, b INT UNSIGNED, n INT DEFAULT 0, PRIMARY KEY (a, b));
INSERT INTO pairs VALUES (-1, 2, 0);
CREATE TABLE pages (url VARCHAR(20) PRIMARY KEY, views INT DEFAULT 0);
INSERT INTO pages VALUES ('/a', 0);
CREATE TABLE parents (id INT PRIMARY KEY, n INT DEFAULT 0);
INSERT INTO parents VALUES (1, 0);
CREATE TABLE ruled (id INT AUTO_INCREMENT PRIMARY KEY, free INT DEFAULT 0, nick INT UNIQUE, parent INT,
  level INT DEFAULT 0 CHECK (level < 3), base INT DEFAULT 0, twice INT AS (base * 2),
  FOREIGN KEY (parent) REFERENCES parents (id));
INSERT INTO ruled (nick) VALUES (1), (2);
CREATE TABLE watched (id INT PRIMARY KEY, n INT);
INSERT INTO watched VALUES (1, 0);
CREATE TRIGGER doubles BEFORE UPDATE ON watched FOR EACH ROW SET NEW.n = NEW.n * 2;
CREATE TABLE stamped (id INT AUTO_INCREMENT PRIMARY KEY, n INT,
  at TIMESTAMP DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP);
INSERT INTO stamped (n) VALUES (0);
CREATE TABLE heap (id INT PRIMARY KEY, n INT) ENGINE = MyISAM;
INSERT INTO heap VALUES (1, 0);
CREATE TABLE beats SELECT 0 AS n)";

struct Case {
  bool queued;
  std::string sql;
  std::vector<Parameter> parameters;  ///< With any, it is prepared.
};

const std::vector<Case> cases = {
    {true, "UPDATE t SET n = n + 5 WHERE id = 1"},
    {true, "update game.t set t.n = (`t`.`N` - 1), name = 'é😀' where (t.id = '1' and n >= 3) limit 1;"},
    {true, "UPDATE t SET n = n - 50 WHERE id = 1 AND n >= 50"},
    {true, "UPDATE t SET n = n + -2, `odd name` = 7 WHERE n <> 0 AND id = 1 AND `odd name` < 7"},
    {true, "UPDATE t SET n = 4, cash = cash - 2.05, code = NULL WHERE id = 1 AND cash > -9"},
    {true, "UPDATE t SET name = 'a''\\\\\\n', note = '\"; DROP TABLE t; --' WHERE id = 1"},
    {true, "UPDATE t SET state = 'shut', day = '2024-02-29', seen = '2024-02-29 01:02:03.5' WHERE id = 1"},
    {true, "UPDATE t SET seen = '2024-03-01', old = 'abc', cash = '7' WHERE id = 1 AND state = 'shut'"},
    {true, "UPDATE t SET big = -9223372036854775808, tiny = TRUE WHERE id = 1"},
    {true, "UPDATE t SET n = n + 1 WHERE id = 3 AND tiny > 0"},
    {true, "UPDATE t SET n = n + 1 WHERE id = 3 AND big = 9007199254740993"},
    {true, "UPDATE t SET n = n + ?, name = ?, day = ? WHERE id = ? AND n > ?", {2, "x'y", nullptr, 1, 0}},
    {true, "UPDATE t SET n = n - ? WHERE id = ?", {"3", 1.0}},
    {true, "INSERT INTO t (name) VALUES ('ins')"},
    {true, "INSERT t (id, n, cash, day) VALUE (NULL, DEFAULT, -0.5, '1999-12-31')"},
    {true, "INSERT INTO t (name, note) VALUES (?, ?)", {"prep", nullptr}},
    {true, "UPDATE pairs SET n = n + 1 WHERE b = 2 AND a = -1"},
    {true, "UPDATE pages SET views = views + 1 WHERE url = '/a'"},
    {true, "UPDATE parents SET n = n + 1 WHERE id = 1"},
    {true, "UPDATE ruled SET free = free + 1 WHERE id = 1"},

    {false, "UPDATE t SET tiny = tiny + 3 WHERE id = 2"},
    {false, "UPDATE t SET tiny = tiny + 1 WHERE id = 3"},
    {false, "UPDATE t SET big = big + 1 WHERE id = 3"},
    {false, "UPDATE t SET n = 2147483648 WHERE id = 1"},
    {false, "UPDATE t SET n = 'many' WHERE id = 1"},
    {false, "UPDATE t SET n = NULL WHERE id = 1"},
    {false, "UPDATE t SET n = n + 0.6 WHERE id = 1"},
    {false, "UPDATE t SET n = n + 1e1 WHERE id = 1"},
    {false, "UPDATE t SET n = n + 0x10 WHERE id = 1"},
    {false, "UPDATE t SET n = n + ? WHERE id = ?", {1.5, 1}},
    {false, "UPDATE t SET cash = 0.005 WHERE id = 1"},
    {false, "UPDATE t SET cash = cash + 999999.99 WHERE id = 2"},
    {false, "UPDATE t SET name = 'too long' WHERE id = 1"},
    {false, "UPDATE t SET name = 'a' 'b' WHERE id = 1"},
    {false, "UPDATE t SET name = x'41' WHERE id = 1"},
    {false, "UPDATE t SET name = 007 WHERE id = 1"},
    {false, "UPDATE t SET code = 'a ' WHERE id = 1"},
    {false, "UPDATE t SET old = '😀' WHERE id = 1"},
    {false, "UPDATE t SET state = 'OPEN' WHERE id = 1"},
    {false, "UPDATE t SET day = '2023-02-29' WHERE id = 1"},
    {false, "UPDATE t SET seen = '2024-01-01 00:00:00.9999' WHERE id = 1"},
    {false, "UPDATE t SET ratio = ratio + 1 WHERE id = 1"},
    {false, "UPDATE t SET n = n + 1 WHERE id = 2 AND name = 'NEW'"},
    {false, "UPDATE t SET n = n + 1, n = n + 1 WHERE id = 1"},
    {false, "UPDATE t SET n = tiny + 1 WHERE id = 1"},
    {false, "UPDATE t SET n = n + 1 * 2 WHERE id = 1"},
    {false, "UPDATE t SET n = n + 1 WHERE id = 1 OR id = 2"},
    {false, "UPDATE t SET n = n + 1 WHERE id >= 1"},
    {false, "UPDATE t SET n = n + 1 WHERE id = 1 LIMIT 0"},
    {false, "UPDATE t SET n = n + 1 WHERE id = 404"},
    {false, "UPDATE t SET id = 77 WHERE id = 2"},
    {false, "INSERT INTO t (id) VALUES (1)"},
    {false, "INSERT INTO t (id) VALUES (0)"},
    {false, "INSERT INTO t (name) VALUES ('a'), ('b')"},
    {false, "INSERT INTO t (id) VALUES (1) ON DUPLICATE KEY UPDATE n = n + 1"},
    {true, "UPDATE t SET n = n + 5 WHERE id = 1"},
    {false, "REPLACE INTO t (id) VALUES (1)"},
    {true, "INSERT INTO t (name) VALUES ('after')"},
    {false, "UPDATE pages SET views = views + 1 WHERE url = '/A'"},
    {false, "INSERT INTO pages VALUES ('/A', 0)"},
    {false, "UPDATE pairs SET n = n + 1 WHERE a = -1"},
    {false, "INSERT INTO pairs VALUES (5, 5, 5)"},
    {false, "UPDATE ruled SET nick = 2 WHERE id = 1"},
    {false, "UPDATE ruled SET parent = 9 WHERE id = 1"},
    {false, "UPDATE ruled SET level = level + 2 WHERE id = 1"},
    {false, "UPDATE ruled SET base = base + 1 WHERE id = 1"},
    {false, "INSERT INTO ruled (nick) VALUES (3)"},
    {false, "UPDATE watched SET n = n + 1 WHERE id = 1"},
    {false, "UPDATE stamped SET n = n + 1 WHERE id = 1"},
    {false, "INSERT INTO stamped (n) VALUES (1)"},
    {false, "UPDATE heap SET n = n + 1 WHERE id = 1"},
};

std::string reply_to(Client& client, const std::string& sql, const std::vector<Parameter>& parameters = {}) {
  try {
    const Result result = parameters.empty() ? client.query(sql) : client.execute(sql, parameters);
    const char* info = parameters.empty() ? mysql_info(client.handle()) : nullptr;
    return result.text() + " affected " + std::to_string(result.affected) + " id " +
           std::to_string(result.insert_id) + " warnings " + std::to_string(result.warnings) + " " +
           (info != nullptr ? info : "");
  } catch (const SqlError& error) {
    return "error " + std::to_string(error.code);
  }
}

struct Twins {
  explicit Twins(Flavor flavor)
      : game({.flavor = flavor,
              .sql = varied_tables,
              .tables = {"t", "pairs", "pages", "parents", "ruled", "watched", "stamped", "heap"}}),
        twin(game.database.fresh_schema("twin")) {
    twin.query(varied_tables);
    twin.query("DO LAST_INSERT_ID(0)");
  }

  void compare(Client& app, const std::string& sql, const std::vector<Parameter>& parameters = {}) {
    BOOST_TEST_INFO_SCOPE(sql);
    std::string for_twin = sql;
    if (contains(sql, "game.")) for_twin.replace(sql.find("game."), 4, "twin");
    BOOST_TEST(reply_to(app, sql, parameters) == reply_to(twin, for_twin, parameters));
  }

  void compare_servers(const std::vector<std::string>& tables) {
    BOOST_TEST(game.queue("FLUSH").rows[0][2] == "0");
    for (const std::string& table : tables) compare(game.server, "SELECT * FROM " + table);
  }

  Game game;
  Client twin;
};

void run_cases(Twins& twins) {
  Proxy& proxy = twins.game.first();
  Client app = Game::connect(proxy);
  for (const Case& one : cases) {
    BOOST_TEST_INFO_SCOPE(one.sql);
    twins.compare(app, one.sql, one.parameters);
    const double before = proxy.metric("rowstash_queue_accepted_total");
    twins.compare(app, one.sql, one.parameters);
    BOOST_TEST((proxy.metric("rowstash_queue_accepted_total") > before) == one.queued);
    if (one.queued) twins.compare(app, "SELECT ROW_COUNT(), LAST_INSERT_ID()");
    twins.compare(app, "SELECT * FROM t WHERE id = 1");
    twins.compare(app, "SELECT *, n AS again FROM t WHERE id = 1");
    twins.compare(app, "SELECT * FROM t WHERE id = ?", {1});
    if (one.sql.starts_with("INSERT"))
      twins.compare(app, "SELECT id, n, tiny, cash, name, code, state, day, `odd name` FROM t WHERE id = ?",
                    {twins.twin.value("SELECT MAX(id) FROM t")});
    if (contains(one.sql, "pages")) twins.compare(app, "SELECT * FROM pages WHERE url = '/A'");
  }
  twins.compare_servers({"t", "pairs", "pages", "parents", "ruled", "watched", "heap"});
}

void run_at_random(Twins& twins) {
  std::vector<Client> apps;
  apps.push_back(Game::connect(twins.game.first()));
  apps.push_back(Game::connect(twins.game.second()));
  std::mt19937 random(8);
  const auto number = [&](unsigned below) { return std::to_string(random() % below); };
  for (int i = 0; i < 400; ++i) {
    const std::string row = " WHERE a = 1 AND b = " + number(3);
    const std::vector<std::string> choices = {"UPDATE pairs SET n = n + " + number(9) + row,
                                              "UPDATE pairs SET n = n - 7" + row + " AND n >= 7",
                                              "UPDATE pairs SET n = " + number(20) + row,
                                              "INSERT INTO pairs (a, b) VALUES (1, " + number(3) + ")",
                                              "SELECT n FROM pairs" + row,
                                              "SELECT n FROM pairs" + row,
                                              "SELECT SUM(n) FROM pairs",
                                              "DELETE FROM pairs" + row};
    const std::size_t through = random() % 2;
    const std::string& sql = choices[random() % choices.size()];
    const Proxy& proxy = through == 0 ? twins.game.first() : twins.game.second();
    const double accepted = proxy.metric("rowstash_queue_accepted_total");
    twins.compare(apps[through], sql);
    // The other proxy has max_lag to hear of a write that went to the server, unless it has one of its own to
    // wait for.
    if (!sql.starts_with("SELECT") && proxy.metric("rowstash_queue_accepted_total") == accepted)
      apps[1 - through].query("UPDATE beats SET n = n + 1");
  }
  twins.compare_servers({"pairs"});
}

}  // namespace

BOOST_AUTO_TEST_CASE(replies_and_rows_are_the_servers_whether_or_not_a_write_is_queued) {
  on_each_server([](Flavor flavor) {
    Twins twins(flavor);
    run_cases(twins);
    run_at_random(twins);
  });
}
