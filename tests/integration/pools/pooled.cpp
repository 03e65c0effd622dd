#include "pooled.hpp"

namespace rowstash::test {
namespace {

Client make_pooled_schema(const Database& database) {
  Client admin = database.fresh_schema("pooled");
  admin.query(
      "CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, v INT); INSERT INTO t (v) VALUES (10), (20)");
  return admin;
}

}  // namespace

std::string pool_config(int size, const std::string& more, const std::string& user) {
  return "admins = 'admin'\n[[pool]]\nuser = '" + user +
         "'\npassword = 'secret'\nsize = " + std::to_string(size) + '\n' + more;
}

Pooled::Pooled(Flavor flavor, const std::string& config)
    : database(shared_database(flavor)),
      admin(make_pooled_schema(database)),
      proxy(database, {.config = config}) {}

bool Pooled::ties(const std::string& reason, int count) const {
  return eventually([&] { return metric("tied_connections", '"' + reason + '"') == count; },
                    std::chrono::seconds(10));
}

bool Pooled::runs(const std::string& start) {
  const std::string sql =
      "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE '" + start + "%'";
  return eventually([&] { return admin.value(sql) != "0"; });
}

Rows Pooled::server_connections() {
  return admin.query("SELECT id FROM information_schema.processlist WHERE user = 'app'").rows;
}

std::string failure_of(const std::function<void()>& action) {
  try {
    action();
    return "none";
  } catch (const SqlError& error) {
    return std::to_string(error.code) + ' ' + error.state + ' ' + error.what();
  }
}

}  // namespace rowstash::test
