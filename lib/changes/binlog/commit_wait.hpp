// Whether a commit's OK waits for the binary log, or leaves that to the next hits on its tables.
#pragma once

#include <algorithm>
#include <atomic>

#include "cache/stamp.hpp"

namespace rowstash::changes {

/// A sample of the log costs half as much as a small write, so commits take one only as far as hits have had
/// to. Thread-safe: a race costs no more than one wrong choice.
class CommitWait {
 public:
  static constexpr std::chrono::milliseconds longest{2};

  /// Whether this commit is to wait.
  bool take(cache::Time now) {
    if (credit_.load() <= 0 || now < resumes_.load()) return false;
    --credit_;
    return true;
  }
  void on_hit_waited() { credit_ = std::min(credit_.load() + commits_paid_by_a_hit, most); }
  /// The log is busy with something large.
  void on_waited_in_vain(cache::Time now) { resumes_ = now + std::chrono::milliseconds(100); }

 private:
  static constexpr int commits_paid_by_a_hit = 4, most = 256;

  std::atomic<int> credit_ = 0;
  std::atomic<cache::Time> resumes_{};
};

}  // namespace rowstash::changes
