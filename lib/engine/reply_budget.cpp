#include "engine/reply_budget.hpp"

#include <utility>

namespace rowstash::engine {

bool ReplyBudget::Claim::cover(std::size_t bytes) {
  if (bytes <= free_size) return true;
  const std::lock_guard lock(budget_.mutex_);
  Share& share = budget_.shares_[subject_];
  if (!std::exchange(listed_, true)) ++share.claims;
  if (bytes <= share.bytes) return true;
  if (bytes - share.bytes > budget_.left_) return false;
  budget_.left_ -= bytes - std::exchange(share.bytes, bytes);
  return true;
}

ReplyBudget::Claim::~Claim() {
  if (!listed_) return;
  const std::lock_guard lock(budget_.mutex_);
  const auto share = budget_.shares_.find(subject_);
  if (--share->second.claims != 0) return;
  budget_.left_ += share->second.bytes;
  budget_.shares_.erase(share);
}

}  // namespace rowstash::engine
