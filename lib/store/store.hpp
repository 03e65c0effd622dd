// Entries in Redis, in the three layouts.
#pragma once

#include <limits>

#include "cache/entry.hpp"
#include "redis/client.hpp"

namespace rowstash::store {

/// Any loop may call it.
class Store {
 public:
  Store(redis::Client& redis, policy::Hash hash);

  /// The entry for a key, less its tags. Null if anything of it is missing, foreign or damaged.
  io::Task<std::shared_ptr<cache::Entry>> read(std::string_view key, policy::Layout layout);

  /// Stores the entry in the background, until it expires. It is dropped if Redis cannot take it.
  void fill(cache::EntryPtr entry, policy::Layout layout);

  /// The name of the Redis key that holds the result, for people.
  std::string redis_key(std::string_view key, policy::Layout layout) const;
};

}  // namespace rowstash::store
