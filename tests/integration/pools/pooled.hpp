// A schema behind a proxy that has a pool for "app".
#pragma once

#include <boost/test/unit_test.hpp>

#include "support/eventually.hpp"
#include "support/proxy.hpp"

namespace rowstash::test {

std::string pool_config(int size, const std::string& more = "", const std::string& user = "app");

/// The schema `pooled`, with the table t (id AUTO_INCREMENT, v) holding (1, 10) and (2, 20).
struct Pooled {
  Pooled(Flavor flavor, const std::string& config);

  Client connect() const { return proxy.connect({.schema = "pooled"}); }
  Client direct() const { return database.connect({.schema = "pooled"}); }
  double metric(const std::string& name, const std::string& labels = "") const {
    return proxy.metric("rowstash_pool_" + name, labels);
  }
  /// Waits until this many connections are tied for the reason.
  bool ties(const std::string& reason, int count) const;
  /// Waits until the server runs a statement that starts so.
  bool runs(const std::string& start);
  /// The server's ids of the connections of "app".
  Rows server_connections();

  Database& database;
  Client admin;
  Proxy proxy;
};

/// The error that `action` throws, as "code state message", or "none".
std::string failure_of(const std::function<void()>& action);

}  // namespace rowstash::test
