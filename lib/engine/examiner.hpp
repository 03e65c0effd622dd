// Puts entries before the judge, for one read of one connection.
#pragma once

#include "cache/review.hpp"
#include "engine/read.hpp"

namespace rowstash::engine {

class Examiner {
 public:
  /// All three outlive it.
  Examiner(const session::Session& session, SharedState& shared, const Read& read);

  const Read& read() const { return read_; }
  cache::KeyHash hash() const { return hash_; }
  const session::CacheAccess& access() const { return access_; }
  const cache::Demand& demand() const { return demand_; }
  /// It has the second look of the last verdict, if there was one.
  cache::Review& review() { return review_; }

  cache::Verdict verdict_on(const cache::Entry& entry, cache::Time now);
  /// For an entry that has no result yet, so that there is no second look. Unless it `may_be_old`, max_stale
  /// is left aside.
  cache::Verdict verdict_by_tags(const cache::Entry& entry, bool may_be_old, cache::Time now) const;
  /// Says which entry was computed for this read, if any.
  void set_computed(cache::EntryPtr entry) { computed_ = std::move(entry); }
  /// What the memory tier holds for the read: under its own key, or else under one without its moving bound.
  cache::EntryPtr in_memory(cache::Time now);
  /// Works out the access and the demand again, as the connection's transaction has changed.
  void renew();
  /// Whether the connection has turned out to be otherwise than the read's key says.
  bool is_surprised() const { return surprises_ != session_.surprises; }

 private:
  const session::Session& session_;
  SharedState& shared_;
  const Read& read_;
  const cache::KeyHash hash_;
  const std::uint32_t surprises_;
  cache::Review review_;
  session::CacheAccess access_;
  cache::Demand demand_;
  cache::EntryPtr computed_;
};

}  // namespace rowstash::engine
