#include "shop.hpp"

namespace rowstash::test {
namespace {

Client make_schemas(const Database& database) {
  const std::string table = "CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, v INT)";
  database.fresh_schema("other").query(table);
  Client admin = database.fresh_schema("shop");
  admin.query(table + "; INSERT INTO t VALUES (1, 10)");
  return admin;
}

std::string config_with(int pool, const std::string& max_wait) {
  std::string admins = "admins = 'admin'\n";
  if (pool == 0) return admins;
  return admins + "[[pool]]\nuser = 'app'\npassword = 'secret'\nmax_wait = '" + max_wait +
         "'\nsize = " + std::to_string(pool);
}

}  // namespace

Shop::Shop(Database& server, int pool, const std::string& max_wait)
    : database(server), admin(make_schemas(server)), proxy(server, {.config = config_with(pool, max_wait)}) {}

bool Shop::becomes_hit(Client& client, const std::string& sql) const {
  return ReadLog(database).becomes_hit([&] { client.query(sql); });
}

}  // namespace rowstash::test
