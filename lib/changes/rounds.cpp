#include "changes/rounds.hpp"

#include <algorithm>

namespace rowstash::changes {

void Rounds::pass(Number round) {
  const std::lock_guard lock(mutex_);
  if (held_until_ != 0 && held_until_ <= round) {
    held_until_ = 0;
    ledger_.release();
  }
  passed_.raise(round);
}

void Rounds::hold_until(Number round) {
  const std::lock_guard lock(mutex_);
  if (has_passed(round)) return;
  if (held_until_ == 0) ledger_.hold();
  held_until_ = std::max(held_until_, round);
}

io::Task<> Rounds::pass_or_hold(Number round, io::Time deadline) {
  const bool in_time = co_await passed(round, deadline);
  if (!in_time) hold_until(round);
}

}  // namespace rowstash::changes
