// A schema with write-behind tables, a Redis, and proxies in front of them.
#pragma once

#include <boost/test/unit_test.hpp>

#include "support/eventually.hpp"
#include "support/proxy.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {

inline constexpr const char* teams_and_events =
    "CREATE TABLE teams (id INT PRIMARY KEY, name VARCHAR(20), gold INT NOT NULL DEFAULT 0, "
    "version INT NOT NULL DEFAULT 0, rating DOUBLE DEFAULT 1.5);"
    "INSERT INTO teams (id, name, gold) VALUES (1, 'red', 100), (2, 'blue', 100), (9, 'spare', 0);"
    "CREATE TABLE events (id BIGINT AUTO_INCREMENT PRIMARY KEY, kind VARCHAR(20) NOT NULL, n INT DEFAULT 0);"
    "CREATE TABLE other (id INT PRIMARY KEY); INSERT INTO other VALUES (1)";

struct GameOptions {
  Flavor flavor = Flavor::mariadb;
  bool binlog = true;
  std::string sql = teams_and_events;
  std::vector<std::string> tables = {"teams", "events"};
  /// By default a change stays in the queue until something waits for it.
  std::string settings = "interval = '1h'";
  CommandLine redis_flags;
};

class Game {
 public:
  explicit Game(GameOptions options = {});

  ProxyOptions proxy_options(const std::string& user = "queue") const;
  /// Each starts at first use, so the first holds the worker's lease.
  Proxy& first() { return proxy(first_); }
  Proxy& second() { return proxy(second_); }

  static Client connect(const Proxy& proxy, const std::string& user = "app");
  /// A connection to the first proxy that has used these statements once, as the server must see them.
  Client primed(const std::vector<std::string>& statements);
  /// The answer to ROWSTASH QUEUE and more words.
  Result queue(const std::string& words = "");
  std::string depth() { return queue().value(); }
  /// The full name of one of the queue's keys.
  std::string key(const std::string& name);

  GameOptions options;
  Database& database;
  Client server;  ///< Not through a proxy.
  RedisServer redis;

 private:
  Proxy& proxy(std::unique_ptr<Proxy>& slot);

  std::unique_ptr<Proxy> first_, second_;
};

std::string add_gold(int team, int amount);
std::string add_event(const std::string& kind);
/// The message of the error that the statement meets, or nothing.
std::string error_message(Client& client, const std::string& sql);
bool contains(const std::string& text, const std::string& part);
/// Runs the test for each server.
void on_each_server(const std::function<void(Flavor)>& test);

}  // namespace rowstash::test
