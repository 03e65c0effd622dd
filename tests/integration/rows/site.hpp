// A schema behind a proxy that holds rows.
#pragma once

#include <fmt/format.h>

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "support/eventually.hpp"
#include "support/read_log.hpp"
#include "support/twin.hpp"

namespace rowstash::test {

/// A query for the numbers `n` from 1 to `count`, which is at most a million.
inline std::string numbers(int count) {
  return fmt::format(
      "(WITH RECURSIVE s (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM s WHERE i < 999) "
      "SELECT a.i * 1000 + b.i + 1 AS n FROM (SELECT i FROM s WHERE i * 1000 < {0}) a, s b HAVING n <= {0}) "
      "numbers",
      count);
}

struct Site {
  /// The schema `site` has t (id, k, v), with ids from 1 to `rows`, k = id % 10 and v = id. `more` fills it
  /// further.
  Site(const Database& server, int rows, const std::string& config = "hold_rows = true",
       const std::string& more = "DO 0", const std::string& redis = "")
      : database(server),
        admin(filled(server, rows, more)),
        proxy(server, {.redis = redis, .config = "admins = ['admin']\n[cache]\nmax_lag = '30s'\n" + config}) {
  }

  Twin twin(const std::string& user = "app") const {
    return {database, proxy, {.user = user, .schema = "site"}};
  }
  double computed() const { return proxy.metric("rowstash_hits_total", "rows"); }
  /// Whether the read, which must equal the server's, is answered from held rows.
  bool computes(Twin& twin, const std::string& sql,
                const std::optional<std::vector<Parameter>>& parameters = {}) const {
    const double before = computed();
    twin.same(sql, parameters);
    return computed() > before;
  }
  /// Sends reads of this form until one is. Its `{}` is a number that was never used before.
  bool comes_to_compute(Twin& twin, const std::string& form) {
    return eventually([&] { return computes(twin, fmt::format(fmt::runtime(form), ++unused)); });
  }
  /// One cell of the table's line in ROWSTASH ROWS, or "none".
  std::string report(const std::string& table, const std::string& column) const {
    const Result all = proxy.connect({.user = "admin"}).query("ROWSTASH ROWS");
    const auto place = static_cast<std::size_t>(std::ranges::find(all.columns, column) - all.columns.begin());
    for (const Row& row : all.rows)
      if (row[0] == "site." + table) return row.at(place);
    return "none";
  }

  const Database& database;
  Client admin;
  Proxy proxy;
  int unused = 1'000'000;

 private:
  static Client filled(const Database& server, int rows, const std::string& more) {
    Client client = server.fresh_schema("site");
    client.query(
        "CREATE TABLE t (id INT PRIMARY KEY, k INT, v INT, KEY (k)); INSERT INTO t SELECT n, n % 10, n "
        "FROM " +
        numbers(rows) + "; " + more);
    return client;
  }
};

inline auto each_server() {
  return boost::unit_test::data::make(flavors());
}

}  // namespace rowstash::test
