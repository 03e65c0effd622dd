// The Lua scripts that are the only readers and writers of the queue's keys.
//
// Each gets the key of the `state` hash and, first of its arguments, the time on Redis's clock after which it
// must not run. Each answers with a verdict, that clock, the applied position, and then values of its own.
#pragma once

#include "redis/client.hpp"

namespace rowstash::write_behind::scripts {

// These next take a table's id, its definition's fingerprint, the hashes' lifetime and a new ticket.
extern const redis::Script write, peek, reserve, install, seed;
// For statements that go to the server.
extern const redis::Script hold_back, renew, release, progress;
// For the worker and for admins.
extern const redis::Script claim, resign, compare, finish, inspect, count_dead;

}  // namespace rowstash::write_behind::scripts
