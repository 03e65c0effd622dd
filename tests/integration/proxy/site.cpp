#include "site.hpp"

namespace rowstash::test {
namespace {

Client make_site_schema(const Database& database) {
  Client admin = database.fresh_schema("site");
  admin.query("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 10), (2, 20), (3, 30)");
  return admin;
}

}  // namespace

Site::Site(Flavor flavor, ProxyOptions options, bool binlog)
    : database(shared_database(flavor, binlog)),
      admin(make_site_schema(database)),
      proxy(database, std::move(options)) {}

bool Site::runs(const std::string& text, int connections) {
  const std::string sql =
      "SELECT COUNT(*) FROM information_schema.processlist "
      "WHERE id <> CONNECTION_ID() AND info LIKE '%" +
      text + "%'";
  return eventually([&] { return std::stoi(admin.value(sql)) == connections; });
}

unsigned error_in(const std::function<void()>& action) {
  try {
    action();
    return 0;
  } catch (const SqlError& error) {
    return error.code;
  }
}

std::string packet(std::string_view payload, unsigned char sequence) {
  const std::size_t size = payload.size();
  std::string bytes{static_cast<char>(size), static_cast<char>(size >> 8), static_cast<char>(size >> 16),
                    static_cast<char>(sequence)};
  return bytes.append(payload);
}

std::string next_payload(const Socket& socket) {
  const std::string header = socket.receive(4);
  if (header.size() < 4) return {};
  const auto byte = [&](std::size_t at) { return std::size_t{static_cast<unsigned char>(header[at])}; };
  return socket.receive(byte(0) | byte(1) << 8 | byte(2) << 16);
}

void log_in_by_hand(const Socket& socket, const std::string& user) {
  next_payload(socket);
  // Protocol 4.1 and its passwords; the largest packet; utf8mb4; padding; the user; no password.
  const std::string hello = std::string("\x01\x82\0\0\0\0\0\x01\x2D", 9) + std::string(23, '\0') + user;
  socket.send(packet(hello + std::string(2, '\0'), 1));
  BOOST_REQUIRE(next_payload(socket).starts_with('\0'));
}

}  // namespace rowstash::test
