// When a connection last wrote to each table, so that no result from before then is served to it as old.
#pragma once

#include <array>
#include <span>

#include "cache/stamp.hpp"
#include "sql/writes.hpp"

namespace rowstash::session {

/// Tables that share a slot cost each other old hits, never an answer.
class OwnWrites {
 public:
  /// They were visible by this time, if they ever are.
  void note(const sql::Writes& writes, cache::Time visible) {
    if (visible != cache::Time::max()) last_ = visible;
    if (writes.everything)
      for (cache::Time& slot : slots_) slot = std::max(slot, visible);
    for (const sql::TableName& table : writes.tables)
      slots_[slot_of(table)] = std::max(slots_[slot_of(table)], visible);
  }

  cache::Time latest(std::span<const sql::TableName> tables) const {
    cache::Time time{};
    for (const sql::TableName& table : tables) time = std::max(time, slots_[slot_of(table)]);
    return time;
  }

  /// Of any table, and less those that are queued.
  cache::Time last() const { return last_; }

 private:
  static constexpr std::size_t slot_count = 31;

  /// A write may spell a name in another case than the catalog does.
  static std::size_t slot_of(const sql::TableName& table) {
    std::size_t hash = 0;
    for (const char c : table.name) hash = hash * 37 + static_cast<unsigned char>(c | 0x20);
    return hash % slot_count;
  }

  cache::Time last_{};
  std::array<cache::Time, slot_count> slots_{};
};

}  // namespace rowstash::session
