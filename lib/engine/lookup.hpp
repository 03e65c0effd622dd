// One cacheable read's way through the tiers.
#pragma once

#include "engine/computing.hpp"
#include "engine/fill.hpp"

namespace rowstash::engine {

/// Each step gives the state that it has reached, which says what to do next. `now` is always read just
/// before the call.
class Lookup {
 public:
  enum class State : std::uint8_t {
    unstarted,
    awaiting_shared_read,  ///< Wait for shared_read(), at most for patience(). Then call on_woken().
    reading_redis,         ///< Then call on_redis().
    syncing_log,           ///< Then call on_synced().
    catching_up,           ///< The same, for no longer than patience_for_log().
    computing,             ///< Run computing()->work() on another thread. Then call on_computed().
    awaiting_stamp,        ///< Have the stamp move on, and pause. Then call on_paused().
    probing,               ///< Run probe() on the connection. Then call on_probe().
    reading_estimates,     ///< Run the read's row_estimate_queries(). Then call on_estimates().
    pinning_snapshot,      ///< Have the server take the transaction's snapshot. Then call on_pinned().
    hit,                   ///< entry() is the answer.
    miss_to_fill,          ///< The server answers, and begin_fill() keeps that.
    miss,                  ///< The server answers, and nothing is kept.
    interrupted,           ///< The client gets the error of a statement that was killed.
  };
  enum class Wake : std::uint8_t { done_waiting, killed, server_left };

  /// All three outlive it.
  Lookup(const session::Session& session, ThreadState& thread, const Read& read);

  /// Says that no client gets its answer.
  void count_no_hit() { is_for_client_ = false; }
  /// Says that a client has left the read to this lookup, which makes the spot check if that was why.
  void insist() { spot_check_ = SpotCheck::insisted; }
  State start(cache::Time now);
  /// In place of start(), for an entry that was found in another way. It ends in a hit or a miss.
  State consider(cache::EntryPtr entry, cache::Time now);
  State on_woken(Wake wake, cache::Time now);
  State on_redis(std::shared_ptr<cache::Entry> entry, cache::Time now);
  /// `has_run` is false if no thread was free.
  State on_computed(bool has_run, Wake wake, cache::Time now);
  State on_paused(cache::Time now);
  State on_pinned(cache::Time now);
  /// `text` is empty unless every query was answered. They were sent after `asked`.
  State on_estimates(const std::string& text, cache::Time asked, Wake wake, cache::Time now);
  State on_synced(bool synced, cache::Time now);
  /// `answer` is nothing after an error, or if it was too large.
  State on_probe(std::optional<wire::ResultSet> answer, Wake wake, cache::Time now);

  const Read& read() const { return read_; }
  Examiner& examiner() { return examiner_; }
  /// Null unless held rows were tried.
  Computing* computing() { return computing_.get(); }
  MissCause& cause() { return cause_; }
  const std::string& probe() const { return probe_; }
  SharedRead& shared_read() const { return *awaited_; }
  cache::Clock::duration patience() const {
    return patience_for_other_read(*thread_.config, *read_.settings);
  }
  cache::Clock::duration patience_for_log() const;
  const cache::EntryPtr& entry() const { return entry_; }
  /// In miss_to_fill: the entry that could still be served, if the read is only to refresh it.
  const cache::EntryPtr& due() const { return due_; }
  /// In place of that read, which is left to someone else. It does not lead to another.
  State serve_meanwhile(cache::Time now);
  /// Whether that read is a spot check of due().
  bool is_spot_check() const { return due_ && cause_.is(session::reason::spot_check); }
  /// After a miss, the entry that it found stale, if any.
  const cache::EntryPtr& stale() const { return stale_; }
  /// The same, or else the one that is due.
  const cache::Entry* replaced() const { return due_ ? due_.get() : stale_.get(); }
  /// After a miss: whether a replica's answer would do, as far as the read and its connection go.
  bool suits_replica() const;
  /// After a hit.
  Tier tier() const { return tier_; }
  /// After a hit, lets this thread's later ones be quick.
  void remember_hit();
  /// After a hit: whether Redis is to get the entry now, which it has lacked so far.
  bool has_earned_redis(cache::Time now);

  /// After the server has answered. `answer` is null if it gave no result, or that was not held.
  void on_answer(const cache::Entry* answer, cache::Clock::duration cost, cache::Time now);
  /// Those who wait for its result go on without it.
  void stop_sharing() { led_.reset(); }
  /// After a miss, or a hit that is to be verified. It must not outlive this.
  Fill begin_fill();

 private:
  enum class SpotCheck : std::uint8_t { if_earned, insisted, declined };

  State enter(State state) { return state_ = state; }
  State miss(const session::Reason& why, State state);
  State search(cache::Time now);
  State look_further(cache::Time now);
  State compute(Computing::Step step, cache::Time now);
  State look_beyond_rows(cache::Time now);
  State conclude(cache::Time now);
  State sentence(cache::Time now, bool may_sync);
  State await_log();
  bool take_if_fresh(cache::EntryPtr entry, Tier tier, cache::Time now);
  bool is_due(cache::Time now) const;
  bool wants_spot_check(cache::Verdict verdict, cache::Time now) const;
  bool is_worth_asking_redis(cache::Time now) const;
  bool is_worth_filling(cache::Time now);
  bool is_worth_probing();

  const session::Session& session_;
  ThreadState& thread_;
  SharedState& shared_;
  const Read& read_;
  Examiner examiner_;
  const session::CacheAccess& access_ = examiner_.access();
  const cache::Demand& demand_ = examiner_.demand();
  MissCause cause_;
  const std::uint64_t renewals_;
  State state_ = State::unstarted;
  bool is_for_client_ = true;
  SpotCheck spot_check_ = SpotCheck::if_earned;
  cache::EntryPtr entry_;                               ///< The fresh one that is in hand.
  cache::Verdict verdict_ = cache::Verdict::other_key;  ///< On `entry_`, when it was taken.
  Tier tier_ = Tier::memory;
  bool searches_again_ = false;  ///< After the wait for the log, which may show that `entry_` is stale.
  bool is_worth_filling_ = true;
  std::unique_ptr<Computing> computing_;
  cache::EntryPtr due_;
  cache::EntryPtr stale_;  ///< The one that a fill would replace.
  std::string probe_;      ///< Unless it is empty, its answer may show that `stale_` is fresh.
  SharedReadPtr led_, awaited_;
};

}  // namespace rowstash::engine
