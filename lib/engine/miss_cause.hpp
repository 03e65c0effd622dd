// Works out why a read missed. Nothing here decides what is served.
#pragma once

#include "engine/examiner.hpp"
#include "engine/misses.hpp"

namespace rowstash::engine {

class MissCause {
 public:
  /// All three outlive it.
  MissCause(const session::Session& session, ThreadState& thread, const Read& read)
      : session_(session), thread_(thread), read_(read) {}

  bool is(const session::Reason& reason) const { return reason_ == &reason; }
  void set(const session::Reason& reason) { reason_ = &reason; }
  /// What is to be counted, once the server has answered.
  Relayed relayed(cache::Clock::duration server_time = {}) const {
    return {reason_->code, server_time, read_.policy, clues_};
  }

  /// An entry was found, and the judge has said this of it.
  void on_verdict(const cache::Entry& entry, cache::Verdict verdict, const std::optional<cache::Look>& look);
  /// A fresh entry could not be served, for the reason that is set. `is_pinned`: in a snapshot.
  void on_unserved(bool is_pinned);
  /// The read was seen before, and not filled.
  void on_sighting(const cache::Sightings::Sighting& before, cache::Life life);
  /// It would have been computed with this much memory for rows. Zero says nothing.
  void on_lacked_room(std::size_t bytes) { clues_.row_bytes = bytes; }
  /// A replica could have answered it, were they used.
  void on_replica_unused() { clues_.suits_replica = true; }
  /// The server has given this, in place of `stale` if that is not null.
  void on_result(const cache::Entry& entry, const cache::Entry* stale, bool kept);
  /// In place of that: the result is of a snapshot that later writes have outdated.
  void on_old_result() {
    if (is(session::reason::absent) || is(session::reason::changed)) set(session::reason::old_snapshot);
  }
  void on_error() {
    set(session::reason::failed);
    clues_ = {};
  }

 private:
  void note_earlier(cache::Time arrived);

  const session::Session& session_;
  ThreadState& thread_;
  const Read& read_;
  const session::Reason* reason_ = &session::reason::absent;
  advice::Clues clues_;
};

}  // namespace rowstash::engine
