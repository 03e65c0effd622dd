// Writes an entry to Redis.
#pragma once

#include "cache/entry.hpp"
#include "redis/client.hpp"
#include "store/keys.hpp"

namespace rowstash::store {

/// Gives whether Redis took all of it. Readers find either the whole entry or none.
io::Task<bool> write_entry(redis::Client& redis, const Keys& keys, const cache::Entry& entry);

}  // namespace rowstash::store
