// A ranking in Redis: a hash, and a sorted set for each group, all in one slot.
//
//   rowstash:v1:ranking:{id}         state       a SetsState
//                                    n:GROUP     how many members the group's set must have; absent for none
//                                    s:GROUP     the spelling of a text group, or * if it has had several
//   rowstash:v1:ranking:{id}:GROUP   the members, by score
//
// Redis may lose any key by itself. A set counts only if the hash lists it, and at that size.
#pragma once

#include "ranking/match.hpp"
#include "redis/client.hpp"

namespace rowstash::ranking {

/// What the sets hold. Every write names the state that it expects, so proxies need no lock.
struct SetsState {
  /// Who wrote it, and a count of that one's writes: no state is written twice.
  std::uint64_t writer = 0, turn = 0;
  /// Zero until the whole table is loaded.
  cache::Life life = 0;
  /// Every change up to here is in the sets.
  cache::Position position = 0;
  /// No change after here is. Applying the changes in between, even those already in, makes the sets exact.
  cache::Position horizon = 0;
  std::string signature = "-";

  bool is_exact() const { return life != 0 && horizon <= position; }
  std::string text() const;
  /// Nothing if the ranking is missing or damaged.
  static std::optional<SetsState> parse(std::string_view text);
};

struct Member {
  std::string name;
  double score = 0;
};

struct Found {
  std::optional<SetsState> state;  ///< Nothing if Redis failed, or has lost some of the ranking.
  bool is_exact = false;           ///< False if only the server can tell, whatever the state.
  std::uint64_t count = 0;         ///< Of the members in the range.
  std::vector<Member> page;        ///< In the query's order.
};

/// Any loop may call it.
class Sets {
 public:
  Sets(redis::Client& redis, std::string_view server_identity, const policy::Ranking& ranking);

  redis::Client& client() const { return redis_; }
  const std::string& key() const { return key_; }
  io::Task<Found> find(const SetQuery& query);

 private:
  redis::Client& redis_;
  std::string key_;
};

}  // namespace rowstash::ranking
