// One cacheable read's way through the tiers, and its fill.
#pragma once

#include "engine/read.hpp"
#include "engine/stamp_wait.hpp"
#include "engine/state.hpp"

namespace rowstash::engine {

/// Each step gives what to do next. `now` is always read just before the call.
class Lookup {
 public:
  enum class Next : std::uint8_t {
    await_shared_read,  ///< Wait for shared_read(), at most for patience(). Then call on_woken().
    read_redis,         ///< Then call on_redis().
    sync_log,           ///< Then call on_synced().
    catch_up,           ///< The same, for no longer than patience_for_log().
    probe,              ///< Run probe() on the connection. Then call on_probe().
    pin_snapshot,       ///< Have the server take the transaction's snapshot. Then call on_pinned().
    serve,              ///< entry() is the answer.
    read_and_fill,      ///< Call take_stamp() until it does not pause, read, and call fill() or give_up().
    read,               ///< The server answers, and nothing is kept.
    interrupt,          ///< The client gets the error of a statement that was killed.
  };
  enum class Wake : std::uint8_t { done_waiting, killed, server_left };

  /// All three outlive it.
  Lookup(const session::Session& session, ThreadState& thread, const Read& read);

  /// Says that no client gets its answer.
  void count_no_hit() { is_for_client_ = false; }
  Next start(cache::Time now);
  /// In place of start(), for an entry that was found in another way. It ends in serve or read.
  Next consider(cache::EntryPtr entry, cache::Time now);
  Next on_woken(Wake wake, cache::Time now);
  Next on_redis(std::shared_ptr<cache::Entry> entry, cache::Time now);
  Next on_pinned(cache::Time now);
  Next on_synced(bool synced, cache::Time now);
  /// `answer` is nothing after an error, or if it was too large.
  Next on_probe(std::optional<wire::ResultSet> answer, Wake wake, cache::Time now);

  const Read& read() const { return read_; }
  cache::Verdict verdict_on(const cache::Entry& entry, cache::Time now);
  /// Which change made the entry of the last verdict stale, for people. Empty if that is not known.
  std::string why_stale() { return review_.describe_last(); }
  /// What the memory tier holds for the read: under its own key, or else under one without its moving bound.
  cache::EntryPtr in_memory(cache::Time now);
  const std::string& probe() const { return probe_; }
  /// Gives an entry from Redis what is not stored there.
  void adopt(cache::Entry& entry, cache::Time now) const {
    entry.tags = read_.tags;
    entry.arrived = now;
    entry.is_foreign = true;
  }
  SharedRead& shared_read() const { return *awaited_; }
  cache::Clock::duration patience() const;
  cache::Clock::duration patience_for_log() const;
  const cache::EntryPtr& entry() const { return entry_; }
  /// After read_and_fill: the entry that could still be served, if the read is only to refresh it.
  const cache::EntryPtr& due() const { return due_; }
  /// In place of that read, which is left to someone else. It does not lead to another.
  Next serve_meanwhile(cache::Time now);
  /// After a miss, the entry that it found stale, if any.
  const cache::EntryPtr& stale() const { return stale_; }
  /// After a hit.
  Tier tier() const { return tier_; }
  /// After a miss.
  const session::Reason& reason() const { return *reason_; }
  const advice::Clues& clues() const { return clues_; }
  /// After a hit, lets this thread's later ones be quick.
  void remember_hit();
  /// After a hit: whether Redis is to get the entry now, which it has lacked so far.
  bool has_earned_redis(cache::Time now);

  StampTry take_stamp(cache::Time now);
  /// The queries whose answers fill() needs. Each replaces what the later ones do not ask for.
  std::vector<std::string_view> diagnostic_queries(const wire::ResultSet& result) const;

  struct Filled {
    cache::EntryPtr entry;  ///< Null if an answer was missing.
    bool kept = false;
    bool for_redis = false;  ///< Then `sharing` is to be held until Redis has it.
    SharedReadPtr sharing;
  };
  /// When the server had answered the read, and how long it had taken.
  struct Answered {
    cache::Time time;
    std::chrono::system_clock::time_point wall_clock;
    cache::Clock::duration cost{};
  };
  Filled fill(wire::ResultSet result, std::span<std::optional<wire::ResultSet>> answers,
              const Answered& answered);
  /// `why` is null for an error of the server's.
  void give_up(const session::Reason* why);

 private:
  Next miss(const session::Reason& reason, Next next);
  bool take_if_fresh(cache::EntryPtr entry, Tier tier, cache::Time now);
  bool is_due(cache::Time now) const;
  bool is_worth_asking_redis(cache::Time now) const;
  bool goes_to_redis_at_once(const cache::Entry& entry, cache::MemoryTier::Kept kept, cache::Time now);
  Next await_log() const;
  bool is_worth_filling(cache::Time now);
  bool is_worth_probing();
  bool is_worth_pinning() const;
  bool may_keep(const cache::Entry& entry, cache::Time now);
  void keep_for_later_bounds(const cache::Entry& entry);
  Next conclude(cache::Time now);
  Next sentence(cache::Time now, bool may_sync);
  bool handles_time() const;
  void note_earlier(cache::Time arrived);
  void note_stale(const cache::Entry& entry, cache::Verdict verdict);
  void note_sighting(const cache::Sightings::Sighting& before, cache::Life life);
  void note_result(const cache::Entry& entry, bool kept);
  bool only_snapshot_forbids(const session::Reason& why) const;

  const session::Session& session_;
  ThreadState& thread_;
  SharedState& shared_;
  const Read& read_;
  session::CacheAccess access_;
  cache::Review review_;
  cache::Demand demand_;
  const std::string key_less_bound_;
  const cache::KeyHash hash_;
  const std::uint64_t renewals_;
  const std::uint32_t surprises_;
  cache::EntryPtr entry_;                               ///< The fresh one that is in hand.
  cache::Verdict verdict_ = cache::Verdict::other_key;  ///< On `entry_`, when it was taken.
  bool has_started_ = false, is_for_client_ = true;
  cache::EntryPtr due_;
  cache::EntryPtr stale_;  ///< The one that a fill would replace.
  std::string probe_;      ///< Unless it is empty, its answer may show that `stale_` is fresh.
  SharedReadPtr led_, awaited_;
  const session::Reason* reason_ = &session::reason::absent;
  Tier tier_ = Tier::memory;
  std::optional<cache::Time> stamp_deadline_;
  cache::Moment moment_;
  advice::Clues clues_;
};

}  // namespace rowstash::engine
