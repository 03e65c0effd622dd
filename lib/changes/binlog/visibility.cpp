#include "changes/binlog/visibility.hpp"

#include <algorithm>
#include <utility>

namespace rowstash::changes {

void Visibility::on_begin(cache::Position start, bool anonymous) {
  starts_[transactions_++ % starts_.size()] = last_start_ = start;
  (anonymous ? anonymous_ : named_) = start + 1;
}

Visibility::Question Visibility::ask(cache::Position boundary) const {
  return {boundary, last_start_, transactions_, named_ > visible_, anonymous_ > visible_, filler_ > visible_};
}

void Visibility::answer_position(const Question& question, cache::Position position, bool calm,
                                 cache::Time now) {
  // What has not been read may be a filler.
  if (position > read_) {
    if (unread_ > read_) return;
    position = std::exchange(unread_, position);
    if (position <= visible_) return accept(position, now);
  }
  if (filler_ > visible_ && position <= filler_) {
    unordered_ = std::max(unordered_, filler_);
    if (!calm) return held_.reset();
  }
  // Whatever follows the last transaction changes nothing, and the server's position need not pass it.
  accept(position > question.last_start ? question.boundary : std::min(position, question.boundary), now);
}

void Visibility::answer_count(const Question& question, std::uint64_t committing, cache::Time now) {
  if (committing == 0) return accept(question.boundary, now);
  // With as many as have been read, some may be from before the first.
  if (committing > question.transactions) return;
  const auto first = question.transactions - committing;
  if (transactions_ - first <= starts_.size()) accept(starts_[first % starts_.size()], now);
}

void Visibility::accept(cache::Position position, cache::Time now) {
  if (held_ && held_->until <= now) {
    visible_ = std::max(visible_, held_->position);
    held_.reset();
  }
  if (position <= visible_) return;
  if (unordered_ <= visible_)
    visible_ = position;
  else if (!held_)
    held_ = {position, now + grace};
}

}  // namespace rowstash::changes
