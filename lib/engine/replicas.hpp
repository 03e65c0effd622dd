// The hosts that reads may be sent to in place of the followed server, and what is known of each.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "engine/contact.hpp"
#include "policy/address.hpp"
#include "sql/writes.hpp"

namespace rowstash::engine {

/// Thread-safe.
class Replica {
 public:
  /// What was learnt of it counts for this long.
  static constexpr std::chrono::seconds trusted_for{1};

  Replica(std::size_t place, policy::Address where) : index(place), address(std::move(where)) {}

  /// `applied` is as in ReplicaProgress, and has no life if it must not be used. It was asked at `asked`.
  void publish(cache::Moment applied, cache::Time asked);
  /// The same, for an account's reads now.
  cache::Moment applied(std::string_view user, cache::Time now) const;
  /// That account's reads stay away for a while, as one has failed there. Gives whether that is news.
  bool rest(std::string_view user, cache::Time now);

  const std::size_t index;  ///< Among the hosts of the configuration.
  const policy::Address address;
  Contact contact;
  /// Grows when it may have become another server, so that older connections are no use.
  std::atomic<std::uint64_t> generation = 0;
  std::atomic<int> running = 0;
  std::atomic<cache::Time> last_chosen{};
  std::atomic<std::uint64_t> reads = 0, retries = 0;  ///< That it answered, and that the server then had to.

 private:
  mutable std::mutex mutex_;
  cache::Moment applied_;
  cache::Time asked_;
  std::map<std::string, cache::Time, std::less<>> failed_;  ///< When it last did, for each pool.
};

/// Thread-safe, once `hosts` is filled.
class Replicas {
 public:
  static constexpr std::size_t most_unlogged = 1024;

  /// No replica will ever get these writes.
  void note_unlogged(const sql::Writes& writes);
  bool lack_writes_to(std::span<const sql::TableName> tables) const;

  std::deque<Replica> hosts;  ///< Empty unless several are named and a binary log is followed.

 private:
  mutable std::mutex mutex_;
  std::atomic<bool> has_unlogged_ = false;
  bool is_all_unlogged_ = false;
  std::set<sql::TableName> unlogged_;
};

}  // namespace rowstash::engine
