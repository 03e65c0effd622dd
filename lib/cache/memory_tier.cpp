#include "cache/memory_tier.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>

namespace rowstash::cache {
namespace {

/// What an entry costs beyond its bytes: its own record, the queue's, the map's and a thread's index.
constexpr std::size_t entry_overhead = 704;

}  // namespace

std::size_t charge_for(const Entry& entry) {
  const auto& warnings = entry.diagnostics.warnings;
  std::size_t probes = 0;
  for (const Probed& probed : entry.probes)
    probes += 256 + probed.sql.size() + (probed.answer ? probed.answer->size() : 0);
  return entry_overhead + probes + (warnings ? warnings->size() : 0) + entry.key.capacity() +
         entry.result.head.capacity() + entry.result.rows.capacity() + entry.tags.capacity() * sizeof(Tag);
}

KeyHash hash_key(std::string_view key) {
  return XXH3_64bits(key.data(), key.size());
}

MemoryTier::MemoryTier(std::size_t capacity)
    : capacity_(capacity), ghosts_(std::clamp<std::size_t>(capacity / 2048, 1, 1 << 20)) {}

MemoryTier::Kept MemoryTier::insert(KeyHash hash, EntryPtr entry) {
  const std::size_t charge = charge_for(*entry);
  if (charge > capacity_ / 2) return Kept::no;
  const auto resident = std::make_shared<Resident>();
  resident->entry = std::move(entry);
  resident->hash_ = hash;
  resident->charge_ = charge;

  const std::lock_guard lock(mutex_);
  resident->in_main_ = ghosts_[hash % ghosts_.size()] == hash;
  if (const auto old = residents_.find(hash); old != residents_.end()) {
    resident->in_main_ = old->second->in_main_;
    resident->uses_ = old->second->uses_.load(std::memory_order_relaxed);
    remove(*old->second);
  }
  const std::uint64_t evicted_before = evictions_;
  while (small_.bytes + main_.bytes + charge > capacity_) evict_one();
  Queue& queue = queue_of(*resident);
  resident->place_ = queue.residents.insert(queue.residents.end(), resident.get());
  queue.bytes += charge;
  residents_.emplace(hash, resident);
  return evictions_ == evicted_before ? Kept::with_room : Kept::by_evicting;
}

EntryPtr MemoryTier::find(KeyHash hash, std::string_view key) {
  if (!enabled()) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto found = residents_.find(hash);
  if (found == residents_.end() || found->second->entry->key != key) return nullptr;
  found->second->mark_used();
  return found->second->entry;
}

EntryPtr MemoryTier::peek(KeyHash hash) const {
  const std::lock_guard lock(mutex_);
  const auto found = residents_.find(hash);
  return found == residents_.end() ? nullptr : found->second->entry;
}

void MemoryTier::sweep(Time now, std::size_t most) {
  const std::lock_guard lock(mutex_);
  for (Queue* queue : {&small_, &main_}) {
    auto next = queue->residents.begin();
    for (std::size_t seen = 0; seen < most && next != queue->residents.end(); ++seen) {
      Resident& resident = **next++;
      if (resident.entry->expires <= now) remove(resident);
    }
  }
}

MemoryTier::Usage MemoryTier::usage() const {
  const std::lock_guard lock(mutex_);
  return {residents_.size(), small_.bytes + main_.bytes, evictions_};
}

MemoryTier::ResidentPtr MemoryTier::subscribe(std::size_t index, KeyHash hash, const Entry& entry) {
  if (!enabled()) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto found = residents_.find(hash);
  if (found == residents_.end() || found->second->entry.get() != &entry) return nullptr;
  found->second->indexes_ |= std::uint64_t{1} << index;
  return found->second;
}

std::vector<KeyHash> MemoryTier::take_dropped(std::size_t index) {
  const std::lock_guard lock(mutex_);
  mailboxes_[index].waiting = false;
  return std::exchange(mailboxes_[index].dropped, {});
}

void MemoryTier::evict_one() {
  for (;;) {
    Queue& queue = small_.bytes > capacity_ / 10 || main_.residents.empty() ? small_ : main_;
    Resident& oldest = *queue.residents.front();
    const auto uses = oldest.uses_.load(std::memory_order_relaxed);
    if (uses == 0) {
      if (!oldest.in_main_) ghosts_[oldest.hash_ % ghosts_.size()] = oldest.hash_;
      ++evictions_;
      return remove(oldest);
    }
    oldest.uses_.store(uses - 1, std::memory_order_relaxed);
    oldest.in_main_ = true;
    queue.bytes -= oldest.charge_;
    main_.bytes += oldest.charge_;
    main_.residents.splice(main_.residents.end(), queue.residents, oldest.place_);
  }
}

void MemoryTier::remove(Resident& resident) {
  const KeyHash hash = resident.hash_;
  for (auto indexes = resident.indexes_; indexes != 0; indexes &= indexes - 1) {
    Mailbox& mailbox = mailboxes_[static_cast<std::size_t>(std::countr_zero(indexes))];
    mailbox.dropped.push_back(hash);
    mailbox.waiting = true;
  }
  Queue& queue = queue_of(resident);
  queue.bytes -= resident.charge_;
  queue.residents.erase(resident.place_);
  residents_.erase(hash);
}

}  // namespace rowstash::cache
