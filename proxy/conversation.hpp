// One logged-in client: its link, its session, and what is remembered between its commands.
#pragma once

#include "proxy/link.hpp"
#include "proxy/worker.hpp"
#include "session/session.hpp"

namespace rowstash::proxy {

struct Conversation {
  Conversation(Worker& owner, Link& legs, session::Session started, std::uint32_t id_on_server);
  Conversation(const Conversation&) = delete;
  ~Conversation();

  Worker& worker;
  Services& services;
  Link& link;
  session::Session session;
  const std::uint64_t id;         ///< Unique in this process.
  const std::uint32_t server_id;  ///< What KILL names it by.

  // Of the command in hand:
  cache::Time arrived;
  std::uint64_t privilege_epoch = 0;  ///< From before any key was made for it.
  bool verifying = false;             ///< A hit must go to the server too.
  bool consumed = false;  ///< Its frame has been taken from the client's input, to reach what follows.

  cache::Time server_used;  ///< When the server last had a command.
  struct Counted {
    cache::EntryPtr entry;
    policy::Layout layout = policy::Layout::string;
    bool was_hit = false;
  } counted;                       ///< The last statement, if that was a cached SQL_CALC_FOUND_ROWS.
  std::string owed_sql;            ///< See shortcut::Accepted.
  std::uint32_t passed_on_by = 0;  ///< A bit for each shortcut that is owed an after_passed().

  /// Analyses the command in hand, and asks the server whatever the session needs to know for that.
  io::Task<> understand();
  /// Runs a command in the client's place, and tells the session.
  io::Task<Link::Answer> run_own(std::string payload, std::size_t limit);
  /// How the statement in hand is cached. The defaults if it is not cacheable.
  policy::Policy choose_policy() const;
  /// The statement in hand as its key holds it.
  std::string_view key_text() const;

  /// Counts a hit, and gives the status flags for its reply.
  std::uint16_t note_hit(session::Shape& shape, const wire::ResultSet& result, std::chrono::microseconds cost,
                         Tier tier) {
    ++shape.counts.hits;
    shape.counts.saved += cost;
    ++worker.counters.hits[static_cast<std::size_t>(tier)];
    worker.counters.saved += cost;
    return session.on_hit(shape, result);
  }
};

}  // namespace rowstash::proxy
