// Whether a miss may go to a replica, to which, and whether what that answered may be served.
#pragma once

#include "engine/examiner.hpp"

namespace rowstash::engine {

/// A replica that has applied the log up to a stamp is like an entry with that stamp, so the judge decides.
/// Its answer may also show later commits. So the log is read to its end before the client has all of it, and
/// no later read can go back behind them.
class Detour {
 public:
  /// Whether the read is of a kind that a replica may answer, on a connection that could do without its own.
  static bool suits(const session::Session& session, const SharedState& shared, const Examiner& examiner);

  /// For a read that suits. `replaced` is the entry that it is to replace, if any. All outlive it.
  Detour(SharedState& shared, Examiner& examiner, const cache::Entry* replaced, cache::Time now);
  Detour(const Detour&) = delete;
  ~Detour();

  /// Takes the least busy of the replicas that have all that matters, as far as the log has been read.
  bool choose(cache::Time now);
  Replica& replica() const { return *replica_; }
  std::uint64_t generation() const { return generation_; }
  /// What its answer is filled with.
  cache::Moment moment() const { return {as_entry_.stamp, as_entry_.created}; }

  /// Whether it is known to have all that was committed before the read began, so that a write which comes
  /// meanwhile does not spoil its answer. If not, sync the log and call on_synced().
  bool is_level() const { return is_level_; }
  /// Whether it pays to know that before the read is sent.
  bool is_slow() const;
  /// False if it has turned out to lack a change.
  bool on_synced(cache::Time now);

  enum class Ending : std::uint8_t {
    serve,
    ask_again,    ///< Of the followed server.
    needs_stamp,  ///< Have the stamp move on, pause, and ask again with the same `logged`.
  };
  /// Once the replica has answered, and the log has then been synced and read up to `logged`.
  Ending ending(cache::Stamp logged, cache::Time now);

 private:
  cache::Verdict verdict_on(cache::Moment applied, bool may_be_old, cache::Time now);
  bool may_use_as_old(cache::Moment applied, cache::Time now);

  SharedState& shared_;
  Examiner& examiner_;
  const cache::Entry* const replaced_;
  const cache::Time began_;
  cache::Entry as_entry_;
  Replica* replica_ = nullptr;
  std::uint64_t generation_ = 0;
  bool is_level_ = false;
  std::optional<cache::Time> waits_until_;
};

}  // namespace rowstash::engine
