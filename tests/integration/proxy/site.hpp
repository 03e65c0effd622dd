// A schema behind a proxy, and a client that speaks the protocol by hand.
#pragma once

#include <boost/test/unit_test.hpp>

#include "support/eventually.hpp"
#include "support/proxy.hpp"
#include "support/read_log.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {

/// The schema `site`, with the table t (id, v) holding (1, 10), (2, 20) and (3, 30).
struct Site {
  explicit Site(Flavor flavor = Flavor::mariadb, ProxyOptions options = {}, bool binlog = true);

  Client connect() const { return proxy.connect({.schema = "site"}); }
  /// Waits until this many connections are running a statement that contains `text`.
  bool runs(const std::string& text, int connections = 1);

  Database& database;
  Client admin;
  Proxy proxy;
};

/// The code of the error that `action` throws, or 0.
unsigned error_in(const std::function<void()>& action);

std::string packet(std::string_view payload, unsigned char sequence = 0);
/// The payload of the next packet, or nothing if the connection has ended.
std::string next_payload(const Socket& socket);
/// Logs in to MariaDB as an account that has no password.
void log_in_by_hand(const Socket& socket, const std::string& user);

inline bool contains(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

}  // namespace rowstash::test
