#include "cache/ledger.hpp"

#include <algorithm>

namespace rowstash::cache {
namespace {

template <typename T>
void raise_to(std::atomic<T>& slot, T value) {
  T seen = slot.load();
  while (seen < value && !slot.compare_exchange_weak(seen, value)) {
  }
}

}  // namespace

Ledger::Ledger(Clock::duration max_lag, std::size_t slots) : max_lag_(max_lag), slots_(slots) {}

Stamp Ledger::stamp() const {
  const auto turn = turns_.load();
  const Stamp stamp{life_.load(), visible_.load()};
  return turn == turns_.load() ? stamp : Stamp{};
}

bool Ledger::fresh(Stamp stamp, std::span<const Tag> tags) const {
  const auto turn = turns_.load();
  if (stamp.life == 0 || stamp.life != life_.load() || stamp.position < floor_.load()) return false;
  const auto unchanged = [&](Tag tag) { return slots_[slot_of(tag)].load() <= stamp.position; };
  return std::all_of(tags.begin(), tags.end(), unchanged) && turn == turns_.load();
}

bool Ledger::settled_in(std::uint64_t epoch, Time when) const {
  const Time end = epoch_ends_[epoch % epoch_ends_.size()].load();
  const auto later = privilege_epoch() - epoch;
  return later > 0 && later < epoch_ends_.size() && when + max_lag_ < end;
}

void Ledger::begin_life(Life life, Position floor) {
  life_ = 0;
  ++turns_;
  confirmed_ = synced_ = Time::min();
  note_privilege_change(Clock::now());
  for (auto& slot : slots_) slot.store(0, std::memory_order_relaxed);
  floor_ = floor;
  visible_ = 0;
  ++turns_;
  life_ = life;
}

void Ledger::touch(Tag tag, Position position) {
  raise_to(slots_[slot_of(tag)], position);
}

void Ledger::touch_everything(Position position) {
  raise_to(floor_, position);
}

void Ledger::note_privilege_change(Time now) {
  epoch_ends_[privilege_epoch_.load() % epoch_ends_.size()] = now;
  ++privilege_epoch_;
}

void Ledger::set_visible(Position position) {
  raise_to(visible_, position);
}

void Ledger::set_synced(Time asked) {
  raise_to(synced_, asked);
}

void Ledger::confirm(Time asked) {
  raise_to(confirmed_, asked);
}

}  // namespace rowstash::cache
