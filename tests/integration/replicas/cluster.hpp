// A primary, its read-only replicas, and a proxy that has them all as hosts.
#pragma once

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>
#include <deque>

#include "support/eventually.hpp"
#include "support/twin.hpp"

namespace rowstash::test {

struct Cluster {
  static constexpr const char* pooled = "[[pool]]\nuser = 'app'\npassword = 'secret'\n";
  static constexpr const char* reading_replicas = "row_memory = '0'\nreplicas = true\n";

  /// Host 0 is the primary. The schema `shop` has t and other, each (id, v) with the ids 1 to 50 and v = 0.
  Cluster(Flavor of, std::size_t replicas, bool with_gtids = false);

  /// `cache` goes under [cache].
  void start_proxy(const std::string& cache = reading_replicas, const std::string& more = pooled,
                   const std::string& redis = "");
  std::string url() const;
  Client connect() const { return proxy->connect({.schema = "shop"}); }
  /// Runs statements on a host, which are written in MariaDB's words.
  void on(std::size_t host, std::string sql);
  /// The replica has all that the source has now, and is to get the rest.
  void replicate(std::size_t replica, std::size_t source);
  void await_applied(std::size_t replica, std::size_t source = 0);

  /// One cell of the host's line in ROWSTASH HOSTS.
  std::string report(std::size_t host, const std::string& column) const;
  bool comes_to_say(std::size_t host, const std::string& column, const std::string& words) const;
  double replica_reads() const { return proxy->metric("rowstash_host_reads_total"); }
  /// A read of the table that was never sent before.
  std::string new_read(const std::string& table);
  /// Whether a replica answers such a read.
  bool leaves_primary(Client& client, const std::string& table = "t");
  bool comes_to_leave_primary(Client& client, const std::string& table = "t");

  const Flavor flavor;
  const bool has_gtids;
  std::deque<Database> hosts;
  std::optional<Proxy> proxy;
  int unused = 0;
};

inline auto each_flavor() {
  return boost::unit_test::data::make(flavors());
}

}  // namespace rowstash::test
