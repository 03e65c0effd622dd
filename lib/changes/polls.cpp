#include "changes/polls.hpp"

#include <algorithm>

namespace rowstash::changes {

void Polls::pass(Number poll) {
  const std::lock_guard lock(mutex_);
  if (paused_until_ != 0 && paused_until_ <= poll) {
    paused_until_ = 0;
    ledger_.resume_hits(cause_);
  }
  passed_.raise(poll);
}

void Polls::pause_hits_until(Number poll) {
  const std::lock_guard lock(mutex_);
  if (has_passed(poll)) return;
  if (paused_until_ == 0) ledger_.pause_hits(cause_);
  paused_until_ = std::max(paused_until_, poll);
}

io::Task<> Polls::pass_or_pause_hits(Number poll, io::Time deadline) {
  const bool in_time = co_await passed(poll, deadline);
  if (!in_time) pause_hits_until(poll);
}

}  // namespace rowstash::changes
