#include "rows/earnings.hpp"

namespace rowstash::rows {
namespace {

using std::chrono::microseconds;

constexpr unsigned most_losses = 12;
/// A set by value is a statement of its own, so it must have been missed more often than that saves.
constexpr unsigned misses_for_a_set = 3;
constexpr std::size_t sets_in_a_load = 32, most_earned_sets = 1024;

}  // namespace

void Earnings::on_earned(std::function<void()> wake) {
  const std::lock_guard lock(mutex_);
  wake_ = std::move(wake);
}

bool Earnings::is_earned(const Want& want, cache::Time now) const {
  return now >= want.not_before && want.size.bytes <= store_.capacity() &&
         (want.is_unearned || want.credit >= want.size.price() * (1U << want.losses));
}

// A smaller table is soon earned as a whole, which also answers reads of values that were never seen.
bool Earnings::is_large(const Want& want) const {
  return want.size.bytes > store_.capacity() || want.refusal == Refusal::no_room ||
         (!want.is_unearned && want.size.price() > std::chrono::milliseconds(250));
}

std::size_t Earnings::note(std::span<const Lack> lacks, const Miss& miss, cache::Time now) {
  const microseconds share = miss.cost / std::max<std::int64_t>(std::ssize(lacks), 1);
  std::size_t lacked_room = 0;
  const std::lock_guard lock(mutex_);
  for (const Lack& lack : lacks) {
    const sql::TableName& table = lack.columns->table->name;
    if (wants_.size() >= most_tables && !wants_.contains(table)) continue;
    Want& want = wants_.try_emplace(table, *lack.columns).first->second;
    if (want.columns.definition != lack.columns->definition) {
      values_ -= want.sets.size();
      want.record = std::exchange(want, Want(*lack.columns)).record;
    }
    if (want.record->was_lost.exchange(false))
      want.losses =
          want.record->saved < want.size.price().count() ? std::min(want.losses + 1, most_losses) : 0;
    want.columns.add(*lack.columns);
    if (want.credit.count() == 0) want.since = now;
    want.credit += share;
    want.last_missed = now;
    want.ttl = std::max(want.ttl, miss.ttl);
    want.is_unearned = want.is_unearned || miss.is_unearned;
    want.allows_replica = miss.allows_replica;
    if (is_large(want)) note_sets(want, lack, share, now);
    if (want.refusal == Refusal::no_room) lacked_room += want.size.bytes;
    if (wake_ && (is_earned(want, now) || !want.earned_sets.empty())) wake_();
  }
  return lacked_room == 0 ? 0 : lacked_room + store_.bytes();
}

void Earnings::note_sets(Want& want, const Lack& lack, microseconds credit, cache::Time now) {
  if (values_ + lack.sets.size() > most_values) {
    for (auto& [table, other] : wants_) other.sets.clear();
    values_ = 0;
  }
  for (const KeyValue& name : lack.sets) {
    const auto [place, is_new] = want.sets.try_emplace(name.id(), WantedSet{.name = name, .since = now});
    WantedSet& set = place->second;
    values_ += is_new ? 1 : 0;
    set.credit += credit / std::ssize(lack.sets);
    const bool is_due = want.is_unearned || ++set.misses >= misses_for_a_set << want.losses;
    if (!is_due || want.earned_sets.size() >= most_earned_sets) continue;
    want.earned_sets.push_back(std::move(set));
    want.sets.erase(place);
    --values_;
  }
}

std::optional<LoadOrder> Earnings::next(cache::Time now) {
  const std::lock_guard lock(mutex_);
  Want* chosen = nullptr;
  for (auto& [table, want] : wants_)
    if ((is_earned(want, now) || !want.earned_sets.empty()) &&
        (chosen == nullptr || want.since < chosen->since))
      chosen = &want;
  if (chosen == nullptr) return std::nullopt;
  Want& want = *chosen;
  LoadOrder order{want.columns, {},       want.record,      {},
                  want.since,   want.ttl, want.is_unearned, want.allows_replica};
  if (is_earned(want, now)) {
    order.credit = std::exchange(want.credit, {});
  } else {
    for (; !want.earned_sets.empty() && order.sets.size() < sets_in_a_load; want.earned_sets.pop_back()) {
      WantedSet& set = want.earned_sets.back();
      order.credit += set.credit;
      order.missed_since = order.sets.empty() ? set.since : std::min(order.missed_since, set.since);
      order.sets.push_back(std::move(set.name));
    }
  }
  want.since = now;
  want.is_unearned = false;
  return order;
}

Earnings::Want* Earnings::find(const LoadOrder& order) {
  const auto found = wants_.find(order.columns.table->name);
  return found != wants_.end() && found->second.columns.definition == order.columns.definition
             ? &found->second
             : nullptr;
}

bool Earnings::affords(const LoadOrder& order, TableSize size, cache::Time now) {
  const std::lock_guard lock(mutex_);
  Want* const want = find(order);
  if (want == nullptr) return false;
  want->size = size;
  want->measured = now;
  if (size.bytes > store_.capacity()) want->refusal = Refusal::no_room;
  if (size.bytes <= store_.capacity() && (order.is_unearned || order.credit >= size.price())) return true;
  want->credit += order.credit;
  return false;
}

// The misses that came during the load are paid for by it.
void Earnings::on_loaded(const LoadOrder& order, TableSize size) {
  TableRecord& record = *order.record;
  ++record.loads;
  ++loads_;
  const std::lock_guard lock(mutex_);
  Want* const want = find(order);
  if (want == nullptr || !order.sets.empty()) return;
  record.saved = 0;
  want->size = size;
  want->refusal = Refusal::none;
  want->earned_sets.clear();
  if (!order.columns.has_all_read(want->columns) || !order.columns.has_all_indexed(want->columns)) return;
  want->credit = {};
  want->is_unearned = false;
}

void Earnings::on_refused(const LoadOrder& order, Refusal why, cache::Time now) {
  constexpr std::chrono::milliseconds first_pause(20);
  const std::lock_guard lock(mutex_);
  Want* const want = find(order);
  if (want == nullptr) return;
  want->losses = std::min(want->losses + 1, most_losses);
  if (!order.sets.empty()) return want->earned_sets.clear();
  want->refusal = why;
  want->not_before = now + first_pause * (1U << want->losses);
  // Rows that found no room may yet come to be worth more than those which have it.
  if (why == Refusal::no_room) want->credit += order.credit;
}

void Earnings::put_off(const LoadOrder& order, cache::Time now) {
  const std::lock_guard lock(mutex_);
  Want* const want = find(order);
  if (want == nullptr) return;
  want->credit += order.credit;
  want->not_before = now + std::chrono::milliseconds(500);
}

// What is ten minutes old counts half.
void Earnings::age(cache::Time now) {
  constexpr int fading = 15;
  const std::lock_guard lock(mutex_);
  if (now < aged_ + std::chrono::minutes(1)) return;
  aged_ = now;
  for (auto each = wants_.begin(); each != wants_.end();) {
    Want& want = each->second;
    want.credit -= want.credit / fading;
    want.record->worth -= want.record->worth / fading;
    if (want.losses > 0 && now > want.not_before) --want.losses;
    if (want.size.bytes > store_.capacity() && now > want.measured + std::chrono::hours(1)) want.size = {};
    const bool is_forgotten = now > want.last_missed + std::chrono::hours(1) && !store_.find(each->first);
    if (is_forgotten) values_ -= want.sets.size();
    each = is_forgotten ? wants_.erase(each) : std::next(each);
  }
}

std::vector<Earnings::Standing> Earnings::standings() const {
  const std::lock_guard lock(mutex_);
  std::vector<Standing> all;
  all.reserve(wants_.size());
  for (const auto& [table, want] : wants_) all.push_back({table, want.record, want.refusal});
  return all;
}

}  // namespace rowstash::rows
