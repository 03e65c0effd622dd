#include "cache/past_fills.hpp"

#include <utility>

namespace rowstash::cache {

std::optional<PastFills::Earlier> PastFills::exchange(KeyHash hash, const Entry& entry, bool kept) {
  Slot slot{static_cast<std::uint32_t>(hash >> 32) | 1,
            static_cast<std::uint32_t>(hash_key(entry.result.rows)), entry.arrived,
            kept ? entry.expires : Time()};
  const std::lock_guard lock(mutex_);
  if (slots_.empty()) slots_.resize(slot_count);
  slot.bytes_before = bytes_;
  if (kept) bytes_ += charge_for(entry);
  const Slot before = std::exchange(slots_[hash % slot_count], slot);
  if (before.key != slot.key) return std::nullopt;
  return Earlier{before.arrived, before.expires, before.expires != Time(), before.rows == slot.rows,
                 bytes_ - before.bytes_before};
}

}  // namespace rowstash::cache
