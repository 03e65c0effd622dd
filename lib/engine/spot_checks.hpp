// Chooses the hits that go to the server after all, so that a change which the binary log lacks is found.
#pragma once

#include "cache/entry.hpp"

namespace rowstash::engine {

/// Each thread has its own. A check replaces the result, so none is checked more than once a minute.
class SpotChecks {
 public:
  static constexpr std::chrono::minutes least_age{1};
  /// One is earned by so many hits on old results. A thread saves up at most `most_saved`, and starts with
  /// those.
  static constexpr int hits_per_check = 100, most_saved = 8;

  static bool is_old(const cache::Entry& entry, cache::Time now) { return now > entry.created + least_age; }

  bool wants(const cache::Entry& entry, cache::Time now) const {
    return credit_ >= hits_per_check && is_old(entry, now);
  }
  void on_hit(const cache::Entry& entry, cache::Time now) {
    if (credit_ < most_saved * hits_per_check && is_old(entry, now)) ++credit_;
  }
  void on_check() { credit_ -= hits_per_check; }

 private:
  int credit_ = most_saved * hits_per_check;
};

}  // namespace rowstash::engine
