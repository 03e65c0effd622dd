// The counting of what went to the server, and of what would have spared it that.
#pragma once

#include "engine/state.hpp"
#include "session/session.hpp"

namespace rowstash::engine {

/// A command that the server has answered.
struct Relayed {
  std::string_view code;  ///< Why it went there. Empty unless it was a read.
  cache::Clock::duration server_time{};
  policy::Policy policy;
  advice::Clues clues;
  bool only_to_verify = false;  ///< It would have been answered here.
};

void count_relayed(ThreadState& thread, const session::Session& session, Relayed relayed, cache::Time now);

/// The server has taken this long over one client's commands, the proxy's own among them.
inline void count_server_time(ThreadState& thread, cache::Clock::duration time) {
  thread.counters.spent += time;
  thread.evidence.note_spent(time);
}

/// The server has taken this long over a query that the proxy added on a client's connection.
void count_probe(ThreadState& thread, cache::Clock::duration time);

/// For an account without a pool.
inline void count_login(ThreadState& thread, std::string_view user, cache::Clock::duration time) {
  count_server_time(thread, time);
  thread.evidence.note_certain({.kind = advice::Tuning::pool, .user = std::string(user)}, time);
}

}  // namespace rowstash::engine
