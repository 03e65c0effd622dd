#include "cache/privilege_changes.hpp"

#include <algorithm>
#include <random>

namespace rowstash::cache {
namespace {

void add_time(std::vector<Time>& times, Time now) {
  if (times.size() == PrivilegeChanges::max_changes) times.erase(times.begin());
  times.push_back(times.empty() ? now : std::max(now, times.back()));
}

}  // namespace

PrivilegeChanges::PrivilegeChanges(Clock::duration max_lag) : max_lag_(max_lag) {
  std::random_device random;
  salt = std::uniform_int_distribution<std::uint64_t>()(random);
}

PrivilegeChanges::Epoch PrivilegeChanges::epoch_of(std::span<const Tag> accounts, Time sent,
                                                   Time answered) const {
  const std::lock_guard lock(mutex_);
  Time start = Time::min(), end = Time::max();
  bool is_listed = sent > forgotten_until_;
  const auto narrow = [&](const Times& times) {
    const auto next = std::lower_bound(times.begin(), times.end(), sent);
    if (next != times.end()) end = std::min(end, *next);
    if (next != times.begin()) start = std::max(start, *std::prev(next));
    is_listed = is_listed && (next != times.begin() || times.size() < max_changes);
  };
  narrow(of_all_);
  for (const Tag account : accounts)
    if (const auto found = of_account_.find(account); found != of_account_.end()) narrow(found->second);
  if (end == Time::max()) return {Epoch::Kind::latest, start};
  return {is_listed && answered + max_lag_ < end ? Epoch::Kind::earlier : Epoch::Kind::unknown, start};
}

void PrivilegeChanges::note(std::span<const Tag> accounts, Time now) {
  const std::lock_guard lock(mutex_);
  for (const Tag account : accounts) add_time(of_account_[account], now);
  if (of_account_.size() > max_accounts) {
    of_account_.clear();
    add_time(of_all_, now);
    forgotten_until_ = of_all_.back();
  }
  ++count_;
}

void PrivilegeChanges::note_all(Time now) {
  const std::lock_guard lock(mutex_);
  add_time(of_all_, now);
  ++count_;
}

}  // namespace rowstash::cache
