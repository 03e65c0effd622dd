#include "engine/lending.hpp"

#include <algorithm>

namespace rowstash::engine {

Lending::Ticket Lending::ask(const Want& want) {
  (want.need == Need::ordinary ? waiters_ : urgent_).push_back({++last_ticket_, want});
  return last_ticket_;
}

void Lending::withdraw(Ticket ticket) {
  for (std::deque<Waiter>* queue : {&waiters_, &urgent_}) {
    const auto found = std::ranges::lower_bound(*queue, ticket, {}, &Waiter::ticket);
    if (found != queue->end() && found->ticket == ticket) queue->erase(found);
  }
}

std::unique_ptr<Lendable> Lending::give_back(Need need, std::unique_ptr<Lendable> connection) {
  if (need == Need::ordinary) {
    --lent_;
    is_overdrawn_ = false;
  } else {
    spare_lent_ = false;
  }
  if (!connection || lent_ + idle_.size() >= size_) return connection;
  idle_.push_back(std::move(connection));
  return nullptr;
}

std::unique_ptr<Lendable> Lending::vacate_spare() {
  spare_lent_ = false;
  is_overdrawn_ = ++lent_ > size_;
  if (idle_.empty() || lent_ + idle_.size() <= size_) return nullptr;
  std::unique_ptr<Lendable> oldest = std::move(idle_.front());
  idle_.erase(idle_.begin());
  return oldest;
}

std::optional<Lending::Grant> Lending::next_grant(cache::Time now) {
  if (!urgent_.empty() && !spare_lent_ && !is_overdrawn_) {
    const Want& want = urgent_.front().want;
    if (want.makes_room && !idle_.empty()) return grant(urgent_, 0, 0);
    return grant(urgent_, 0, want.need == Need::login ? std::nullopt : best_for(want));
  }
  if (waiters_.empty() || lent_ >= size_) return std::nullopt;
  const Want& first = waiters_.front().want;
  if (first.makes_room && !idle_.empty()) return grant(waiters_, 0, 0);
  const std::optional<std::size_t> best = best_for(first);
  if (best && idle_[*best]->settings == first.settings) return grant(waiters_, 0, best);
  // One more login now is cheaper than changing one connection's settings to and fro.
  if (lent_ + idle_.size() < size_) return grant(waiters_, 0, std::nullopt);
  if (best) return grant(waiters_, 0, best);
  if (std::optional<Grant> later = overtake(now)) return later;
  return grant(waiters_, 0, 0);
}

std::vector<std::unique_ptr<Lendable>> Lending::sweep(std::size_t thread, std::uint64_t server,
                                                      cache::Time now) {
  std::vector<std::unique_ptr<Lendable>> swept;
  for (std::unique_ptr<Lendable>& one : idle_) {
    const bool too_many = lent_ + idle_.size() - swept.size() > size_;
    if (one->thread == thread && (too_many || one->expires <= now || one->kind.server != server))
      swept.push_back(std::move(one));
  }
  std::erase(idle_, nullptr);
  return swept;
}

bool Lending::begin_refresh() {
  if (lent_ >= size_ || !waiters_.empty() || refreshes_ >= std::max<std::size_t>(size_ / 4, 1)) return false;
  ++refreshes_;
  return true;
}

// Among equals the last to come back wins, so that those which are not needed grow old and are closed.
std::optional<std::size_t> Lending::best_for(const Want& want) const {
  constexpr int same_settings = 4, has_statement = 2, same_thread = 1;
  std::optional<std::size_t> best;
  int best_score = -1;
  for (std::size_t i = idle_.size(); i-- > 0 && best_score < same_settings + has_statement + same_thread;) {
    const Lendable& one = *idle_[i];
    if (one.kind != want.kind) continue;
    const int score = (one.settings == want.settings ? same_settings : 0) +
                      (want.statement.empty() || one.holds_statement(want.statement) ? has_statement : 0) +
                      (one.thread == want.thread ? same_thread : 0);
    if (score <= best_score) continue;
    best = i;
    best_score = score;
  }
  return best;
}

std::optional<Lending::Grant> Lending::overtake(cache::Time now) {
  if (now - waiters_.front().overtaken.value_or(now) >= max_overtaken) return std::nullopt;
  for (std::size_t later = 1; later < std::min(waiters_.size(), max_passed_over); ++later) {
    const std::optional<std::size_t> best = best_for(waiters_[later].want);
    if (!best) continue;
    for (std::size_t i = 0; i < later; ++i) waiters_[i].overtaken = waiters_[i].overtaken.value_or(now);
    return grant(waiters_, later, best);
  }
  return std::nullopt;
}

Lending::Grant Lending::grant(std::deque<Waiter>& queue, std::size_t waiter,
                              std::optional<std::size_t> connection) {
  Grant granted{queue[waiter].ticket};
  queue.erase(queue.begin() + static_cast<std::ptrdiff_t>(waiter));
  if (&queue == &urgent_)
    spare_lent_ = true;
  else
    ++lent_;
  if (connection) {
    granted.connection = std::move(idle_[*connection]);
    idle_.erase(idle_.begin() + static_cast<std::ptrdiff_t>(*connection));
  }
  return granted;
}

}  // namespace rowstash::engine
