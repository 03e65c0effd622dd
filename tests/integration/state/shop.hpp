// A schema behind a proxy, with or without a pool, for the cases on what a connection holds.
#pragma once

#include <mysql.h>

#include <boost/test/unit_test.hpp>

#include "support/eventually.hpp"
#include "support/proxy.hpp"
#include "support/read_log.hpp"

namespace rowstash::test {

/// The schemas `shop` and `other`. Each has t (id AUTO_INCREMENT, v), which holds (1, 10) in `shop` and is
/// empty in `other`.
struct Shop {
  /// With a `pool` of zero, the account has none.
  Shop(Database& server, int pool, const std::string& max_wait = "5s");
  Shop(Flavor flavor, int pool) : Shop(shared_database(flavor), pool) {}

  Client connect(const std::string& schema = "shop") const { return proxy.connect({.schema = schema}); }
  /// Repeats the read until the server no longer gets it.
  bool becomes_hit(Client& client, const std::string& sql) const;

  Database& database;
  Client admin;
  Proxy proxy;
};

}  // namespace rowstash::test
