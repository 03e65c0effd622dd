#include "changes/polls.hpp"

#include <algorithm>

namespace rowstash::changes {

void Polls::pass(Number poll) {
  const std::lock_guard lock(mutex_);
  if (held_until_ != 0 && held_until_ <= poll) {
    held_until_ = 0;
    ledger_.release(cause_);
  }
  passed_.raise(poll);
}

void Polls::hold_until(Number poll) {
  const std::lock_guard lock(mutex_);
  if (has_passed(poll)) return;
  if (held_until_ == 0) ledger_.hold(cause_);
  held_until_ = std::max(held_until_, poll);
}

io::Task<> Polls::pass_or_hold(Number poll, io::Time deadline) {
  const bool in_time = co_await passed(poll, deadline);
  if (!in_time) hold_until(poll);
}

}  // namespace rowstash::changes
