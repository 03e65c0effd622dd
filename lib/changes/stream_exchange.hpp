// The one round trip by which a proxy appends to the Redis stream, follows it and holds its lease.
#pragma once

#include <map>

#include "changes/invalidation.hpp"
#include "redis/client.hpp"

namespace rowstash::changes {

/// A proxy's statements that may be committing: its tickets after `ended`, up to `newest`.
struct OpenTickets {
  std::uint64_t ended = 0, newest = 0;
  bool empty() const { return ended == newest; }
};
/// By the name of each proxy that has such statements.
using Leases = std::map<std::string, OpenTickets>;

struct StreamRequest {
  cache::ServerId server = 0;  ///< It names the stream.
  std::string proxy;
  cache::Stamp read;      ///< The last entry that the proxy has seen.
  std::string read_mark;  ///< Tells that entry from another of its number, after Redis went back in time.
  std::string mark;       ///< For what this exchange appends.
  bool new_life = false;
  OpenTickets lease;
  policy::Duration lease_time{};  ///< If the lease is not renewed or ended in this time, a new life begins.
  Invalidation change;
};

struct StreamEntry {
  cache::Position position = 0;
  std::string mark;
  Invalidation change;
};

struct StreamAnswer {
  cache::Stamp end;
  /// The first of those after `read`, or of all that are left if the life is another.
  std::vector<StreamEntry> entries;
  Leases leases;
};

redis::RedisCommand stream_command(const StreamRequest& request);
/// Nothing if the call failed.
std::optional<StreamAnswer> stream_answer(const redis::Reply& reply);

}  // namespace rowstash::changes
