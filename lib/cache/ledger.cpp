#include "cache/ledger.hpp"

namespace rowstash::cache {

Ledger::Ledger(Clock::duration max_lag, std::size_t slots, std::size_t history_bytes)
    : max_lag_(max_lag),
      slots_(slots),
      privileges_(max_lag),
      tables_(std::max<std::size_t>(slots / 32, 1)),
      definitions_(std::max<std::size_t>(slots / 128, 16)),
      history_(history_bytes) {}

Stamp Ledger::stamp() const {
  const auto turn = turns_.load();
  const Stamp stamp{life_.load(), visible_.load()};
  return turn == turns_.load() ? stamp : Stamp{};
}

bool Ledger::fresh(Stamp stamp, std::span<const Tag> tags) const {
  const auto turn = turns_.load();
  if (stamp.life == 0 || stamp.life != life_.load() || stamp.position < floor_.load()) return false;
  const auto unchanged = [&](Tag tag) {
    if (!is_of_rows(tag)) return tables_.of(tag) <= stamp.position;
    return slots_[slot_of(tag)].load() <= stamp.position || tables_.of(any_row_like(tag)) <= stamp.position;
  };
  return std::all_of(tags.begin(), tags.end(), unchanged) && turn == turns_.load();
}

void Ledger::begin_life(Life life, Position floor, ServerId server, Time now) {
  life_ = 0;
  ++turns_;
  confirmed_ = synced_ = Time::min();
  // Whoever reads the new count of privilege changes must also find the new server.
  server_ = server;
  privileges_.note_all(now);
  for (auto& slot : slots_) slot.store(0, std::memory_order_relaxed);
  tables_.clear();
  definitions_.clear();
  last_definition_ = 0;
  floor_ = floor;
  visible_ = 0;
  ++turns_;
  life_ = life;
}

void Ledger::touch(Tag tag, Position position) {
  const Tag wide = is_of_rows(tag) ? any_row_like(tag) : tag;
  if (tables_.of(wide) < position) tables_.raise(wide, position);
  if (is_of_rows(tag)) raise_to(slots_[slot_of(tag)], position);
}

void Ledger::touch_definition(Tag tag, Position position) {
  raise_to(last_definition_, position);
  definitions_.raise(tag, position);
}

void Ledger::touch_everything(Position position) {
  raise_to(floor_, position);
}

void Ledger::set_visible(Position position) {
  raise_to(visible_, position);
}

void Ledger::set_synced(Time asked) {
  raise_to(synced_, asked);
}

void Ledger::note_unheard(std::optional<Tag> object, Time ended) {
  raise_to(object ? unheard_[*object % unheard_slots] : all_unheard_, ended);
  raise_to(last_unheard_, ended);
}

std::optional<Time> Ledger::find_unheard(std::span<const Tag> objects) const {
  Time last = all_unheard_.load();
  for (const Tag object : objects) last = std::max(last, unheard_[object % unheard_slots].load());
  return last != Time() && last >= synced() ? std::optional(last) : std::nullopt;
}

void Ledger::confirm(Time asked) {
  raise_to(confirmed_, asked);
}

}  // namespace rowstash::cache
