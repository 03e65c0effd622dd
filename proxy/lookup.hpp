// One cacheable read's way through the tiers, and its fill.
#pragma once

#include "proxy/conversation.hpp"

namespace rowstash::proxy {

/// Whether the entry is in the last tenth of its life, when one reader refreshes it.
inline bool near_expiry(const cache::Entry& entry, const policy::Policy& policy, cache::Time now) {
  const cache::Time end = std::min(entry.expires, entry.created + policy.ttl);
  return now >= end - (end - entry.created) / 10;
}

/// What the server answers a statement that was killed.
inline wire::Error interrupted() {
  return {1317, "70100", "Query execution was interrupted"};
}

/// Nothing if the connection has no key for it.
std::optional<shortcut::Read> plan_read(const Conversation& conversation, std::string_view text,
                                        const sql::Scan& scan, std::span<const wire::Parameter> parameters,
                                        session::ShapePtr shape, const policy::Policy& policy);

/// Call find(); on a miss, while wants_fill(), call before_read() and then fill() or give_up().
class Lookup {
 public:
  /// Both outlive it.
  Lookup(Conversation& conversation, const shortcut::Read& read);

  /// From memory, another connection's read or Redis. Null on a miss.
  io::Task<cache::EntryPtr> find();
  io::Task<bool> may_serve(const cache::Entry& entry);
  cache::KeyHash hash() const { return hash_; }
  /// After a hit.
  Tier tier() const { return tier_; }
  /// After a miss.
  const session::Reason& reason() const { return *reason_; }
  /// Whether KILL came while it waited.
  bool killed() const { return killed_; }

  bool wants_fill() const { return wants_fill_; }
  /// Takes the stamp.
  io::Task<> before_read();
  /// Gives the entry, which is stored only if it could be served.
  cache::EntryPtr fill(wire::ResultSet result);
  void give_up(bool too_large);

 private:
  bool context_holds() const;
  bool handles_time() const;
  bool is_fresh(const cache::Entry& entry, cache::Time now);
  bool is_worth_filling(cache::Time now);
  io::Task<cache::EntryPtr> from_flight(std::shared_ptr<Flights::Flight> flight);
  io::Task<cache::EntryPtr> from_redis();
  cache::EntryPtr miss(const session::Reason& reason, bool fills);

  Conversation& c_;
  Services& services_;
  const shortcut::Read& read_;
  const session::Terms terms_;
  const cache::KeyHash hash_;
  std::shared_ptr<Flights::Flight> led_;  ///< The flight that this connection leads.
  const session::Reason* reason_ = &session::reason::absent;
  Tier tier_ = Tier::memory;
  bool wants_fill_ = true;
  bool killed_ = false;
  session::Moment moment_;
  cache::Time sent_;
};

}  // namespace rowstash::proxy
