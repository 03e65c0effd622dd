// A schema behind a proxy, with or without a pool, for the cases on what ORMs send.
#pragma once

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "support/eventually.hpp"
#include "support/read_log.hpp"
#include "support/twin.hpp"

namespace rowstash::test {

inline const std::string hits = "rowstash_hits_total", probes = "rowstash_probes_total";

struct Store {
  /// `setup` fills the schema `store`. With a `pool` of zero, the account has none.
  Store(const Database& server, const std::string& setup, int pool = 0,
        const std::string& cache = "max_lag = '30s'")
      : database(server),
        admin(filled(server, setup)),
        proxy(server,
              {.config =
                   "admins = ['admin']\n[cache]\n" + cache +
                   (pool == 0 ? ""
                              : "\n[[pool]]\nuser = 'app'\npassword = 'secret'\nmax_wait = '60s'\nsize = " +
                                    std::to_string(pool))}) {}

  Client connect() const { return proxy.connect({.schema = "store"}); }
  Twin twin() const { return {database, proxy, {.schema = "store"}}; }
  /// Repeats the read, which must equal the server's each time, until it hits.
  static void cache(Twin& twin, const std::string& sql) {
    BOOST_TEST_REQUIRE(eventually([&] { return twin.raises(hits, sql); }), sql);
  }
  /// One of the server's global counters.
  long status(const std::string& name) {
    return std::stol(admin.query("SHOW GLOBAL STATUS LIKE '" + name + "'").rows.at(0).at(1));
  }

  const Database& database;
  Client admin;
  Proxy proxy;

 private:
  static Client filled(const Database& server, const std::string& setup) {
    Client client = server.fresh_schema("store");
    client.query(setup);
    return client;
  }
};

inline auto each_server() {
  return boost::unit_test::data::make(flavors());
}

inline auto with_and_without_pool() {
  return each_server() * boost::unit_test::data::make({0, 3});
}

}  // namespace rowstash::test
