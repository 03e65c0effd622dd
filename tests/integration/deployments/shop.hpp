// What the tests of production set-ups share. The TTL is an hour, so that a stale entry never cures itself.
#pragma once

#include <boost/test/unit_test.hpp>

#include "support/eventually.hpp"
#include "support/proxy.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {

inline constexpr const char* first_price = "SELECT v FROM t WHERE id = 1";
inline constexpr const char* second_price = "SELECT v FROM t WHERE id = 2";
inline const Login shopper{.schema = "shop"};

/// Makes the schema "shop", with a table t (id, v) of rows 1 and 2 at 0. Gives the admin's connection.
Client make_shop(const Database& database);
ProxyOptions hour_long(const RedisServer* redis = nullptr, const std::string& cache = "");

/// Runs a read, and gives whether the proxy counted a hit.
bool hits_now(const Proxy& proxy, Client& client, const std::string& sql = first_price);
/// Repeats a read until it is a hit. Gives the rows of that hit, or "no hit".
std::string cached(const Proxy& proxy, Client& client, const std::string& sql = first_price,
                   std::chrono::milliseconds limit = patience);
/// Whether both prices have stayed cached. One may miss by arriving just as the catalog changes.
bool prices_stayed(const Proxy& proxy, Client& client);
/// Commits through the proxy, whose OK waits until it has read all that was logged before.
void await_log(Client& client);

}  // namespace rowstash::test
