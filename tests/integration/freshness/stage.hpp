// What the freshness tests share. The TTL is an hour, so that a stale entry never cures itself.
#pragma once

#include "support/eventually.hpp"
#include "support/proxy.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {

inline constexpr const char* value_of_one = "SELECT v FROM t WHERE id = 1";
inline constexpr const char* value_of_two = "SELECT v FROM t WHERE id = 2";

/// Makes the schema "fresh", with a table t (id, v) of rows 1 and 2 at 0. Gives the admin's connection.
Client make_two_rows(const Database& database);
/// `cache` is more lines for [cache].
ProxyOptions lasting_cache(const RedisServer* redis = nullptr, const std::string& cache = "");
Client connect_app(const Proxy& proxy);

/// Whether the read is a hit now. It must give `expected` either way.
bool is_hit(const Proxy& proxy, const std::string& sql, const std::string& expected);
/// Whether the read comes to give `expected`, and then to be a hit that does.
[[nodiscard]] bool is_cached_as(const Proxy& proxy, const std::string& sql, const std::string& expected);

/// Leaves the server with one binary log, which is new.
void purge_logs(const Database& database);

/// Switches MySQL's GTIDs on while it lives.
class WithGtids {
 public:
  explicit WithGtids(const Database& database);
  ~WithGtids();

 private:
  Client admin_;
};

}  // namespace rowstash::test
