// Two proxies in front of one server and one Redis deployment, and a load that knows what it may be told.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>

#include "support/proxy.hpp"

namespace rowstash::test {

/// The first tables are written all the time. The rest are written only when a test says so, since a later
/// write would hide that an earlier one was missed. Each layout has tables of both kinds.
inline constexpr std::size_t busy_tables = 3, table_count = 6;
inline constexpr std::chrono::milliseconds site_redis_timeout{250}, site_max_lag{500};

class Site {
 public:
  Site(const Database& database, const std::string& redis_url);

  static std::string read_sql(std::size_t table);
  /// Gives every row of the table that version, unless it has a later one.
  static std::string write_sql(std::size_t table, std::size_t version);
  static Client connect(const Proxy& proxy) { return proxy.connect({.schema = "faults"}); }

  /// Waits until each proxy serves hits on every quiet table, `other`'s coming from Redis.
  [[nodiscard]] bool hits_return() const { return hits_return_at(writer) && hits_return_at(other); }
  [[nodiscard]] static bool hits_return_at(const Proxy& proxy);
  /// With no write under way, waits out max_lag and compares each table through each running proxy with the
  /// server.
  void check_nothing_is_stale() const;

  const Database& server;
  Proxy writer;  ///< Takes the writes.
  Proxy other;   ///< Has no memory tier.

 private:
  friend class Load;
  std::array<std::size_t, table_count> versions_{};  ///< The last that was sent.
};

/// A writer and readers, from construction to stop(). A client that meets an error connects again.
class Load {
 public:
  using Clock = std::chrono::steady_clock;

  struct Report {
    std::size_t statements = 0, stale_reads = 0, wrong_reads = 0;
    std::map<unsigned, std::string> errors;  ///< By code.
    std::chrono::milliseconds slowest{0};
    std::chrono::milliseconds slowest_direct{0};  ///< Of writes that bypass the proxies, for comparison.
  };

  explicit Load(Site& site);
  ~Load() { stop(); }

  /// Waits until every client has had this many more statements answered.
  [[nodiscard]] bool advances(std::size_t statements = 12);
  void write_quiet_tables() { write_quiet_tables(Site::connect(site_.writer)); }
  void write_quiet_tables(Client client);
  bool has_errors();
  /// What has been seen since the last report.
  Report report();
  void stop();

 private:
  static constexpr std::size_t client_count = 5;

  void run(std::size_t index);
  void run_direct();
  void write(Client& client, std::size_t table);
  void read(Client& client, std::size_t table, bool through_writer, bool prepared);
  void note_answer(Clock::time_point sent);

  Site& site_;
  std::mutex mutex_;
  /// For each table, when each version was acknowledged.
  std::array<std::map<Clock::time_point, std::size_t>, table_count> acknowledged_;
  Report report_;
  std::array<std::atomic<std::size_t>, client_count> answers_{};
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace rowstash::test
