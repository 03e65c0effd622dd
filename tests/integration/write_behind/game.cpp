#include "game.hpp"

namespace rowstash::test {

Game::Game(GameOptions given)
    : options(std::move(given)),
      database(shared_database(options.flavor, options.binlog)),
      server(database.fresh_schema("game")),
      redis({.flags = CommandLine{"--appendonly", "yes"} + options.redis_flags}) {
  server.query(options.sql);
  server.query(
      "CREATE USER IF NOT EXISTS queue IDENTIFIED BY 'secret';"
      "GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON game.* TO queue");
}

ProxyOptions Game::proxy_options(const std::string& user) const {
  std::string tables;
  for (const std::string& table : options.tables) tables += "'game." + table + "', ";
  const std::string patient = contains(options.settings, "max_wait") ? "" : "max_wait = '60s'\n";
  return {.redis = redis.url(),
          .config = "admins = ['admin']\n[write_behind]\nmysql = '" + database.url(user) +
                    "/game'\ntables = [" + tables + "]\n" + patient + options.settings};
}

Proxy& Game::proxy(std::unique_ptr<Proxy>& slot) {
  if (!slot) slot = std::make_unique<Proxy>(database, proxy_options());
  return *slot;
}

Client Game::connect(const Proxy& proxy, const std::string& user) {
  return proxy.connect({.user = user, .schema = "game"});
}

Client Game::primed(const std::vector<std::string>& statements) {
  Client client = connect(first());
  for (const std::string& statement : statements) client.query(statement);
  return client;
}

Result Game::queue(const std::string& words) {
  return connect(first(), "admin").query("ROWSTASH QUEUE " + words);
}

std::string Game::key(const std::string& name) {
  return "rowstash:queue:{" + server.value("SELECT name FROM rowstash_queue") + "}:" + name;
}

std::string add_gold(int team, int amount) {
  return "UPDATE teams SET gold = gold + " + std::to_string(amount) + " WHERE id = " + std::to_string(team);
}

std::string add_event(const std::string& kind) {
  return "INSERT INTO events (kind) VALUES ('" + kind + "')";
}

std::string error_message(Client& client, const std::string& sql) {
  try {
    client.query(sql);
    return "";
  } catch (const SqlError& error) {
    return error.what();
  }
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

void on_each_server(const std::function<void(Flavor)>& test) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    test(flavor);
  }
}

}  // namespace rowstash::test
