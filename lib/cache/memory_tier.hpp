// The entries that this process holds, within a size.
#pragma once

#include <atomic>
#include <boost/unordered/unordered_flat_map.hpp>
#include <list>
#include <mutex>
#include <optional>

#include "cache/entry.hpp"
#include "cache/ledger.hpp"

namespace rowstash::cache {

/// A quick hash of a key, good only within this process. Keys are still compared.
using KeyHash = std::uint64_t;
KeyHash hash_key(std::string_view key);
/// The bytes that an entry counts for in the tier.
std::size_t charge_for(const Entry& entry);

/// Thread-safe, under one lock, which hits avoid by going through a HitIndex.
///
/// Eviction is S3-FIFO: new entries wait in a small queue, and only those that are hit there, or that
/// come back soon after being dropped from it, join the main one. So a scan cannot push out hot entries.
class MemoryTier {
 public:
  static constexpr std::size_t max_indexes = 64;

  class Resident {
   public:
    EntryPtr entry;

    /// Writes only until the count is at its limit, so a hot entry's cache line is just read.
    void mark_used() {
      const auto uses = uses_.load(std::memory_order_relaxed);
      if (uses < 3) uses_.store(uses + 1, std::memory_order_relaxed);
    }

   private:
    friend MemoryTier;
    std::atomic<std::uint8_t> uses_ = 0;
    bool in_main_ = false;
    KeyHash hash_ = 0;
    std::size_t charge_ = 0;
    std::uint64_t indexes_ = 0;  ///< A bit for each index that may list it.
    std::list<Resident*>::iterator place_;
  };
  using ResidentPtr = std::shared_ptr<Resident>;

  struct Usage {
    std::size_t entries = 0, bytes = 0;
    std::uint64_t evictions = 0;
  };

  enum class Kept : std::uint8_t { no, by_evicting, with_room };

  explicit MemoryTier(std::size_t capacity);

  bool enabled() const { return capacity_ != 0; }
  /// Replaces any entry of the same hash. One that is larger than half of the tier is not kept.
  Kept insert(KeyHash hash, EntryPtr entry);
  /// Neither freshness nor expiry is checked.
  EntryPtr find(KeyHash hash, std::string_view key);
  /// The same for whatever has the hash, and it counts as no use.
  EntryPtr peek(KeyHash hash) const;
  /// Drops expired entries, looking at no more than `most` of each queue's oldest.
  void sweep(Time now, std::size_t most);
  Usage usage() const;

 private:
  template <typename Note>
  friend class HitIndex;

  /// What an index must forget: at most the entries that it lists.
  struct alignas(64) Mailbox {
    std::atomic<bool> waiting = false;
    std::vector<KeyHash> dropped;
  };
  struct Queue {
    std::list<Resident*> residents;  ///< The oldest first.
    std::size_t bytes = 0;
  };

  ResidentPtr subscribe(std::size_t index, KeyHash hash, const Entry& entry);
  std::vector<KeyHash> take_dropped(std::size_t index);
  Queue& queue_of(const Resident& resident) { return resident.in_main_ ? main_ : small_; }
  void evict_one();
  void remove(Resident& resident);

  const std::size_t capacity_;
  std::array<Mailbox, max_indexes> mailboxes_;
  mutable std::mutex mutex_;
  boost::unordered_flat_map<KeyHash, ResidentPtr> residents_;
  Queue small_, main_;
  std::vector<KeyHash> ghosts_;  ///< Recently dropped from the small queue, each in the slot of its hash.
  std::uint64_t evictions_ = 0;
};

/// One thread's index of the entries that it has hit, with a note on each. Finding one takes no lock and
/// writes nothing that another thread reads.
template <typename Note>
class HitIndex {
 public:
  struct Node {
    MemoryTier::ResidentPtr resident;
    Note note;
    const Entry* entry;  ///< The resident's.
    /// Where the entry's parts lie. Fetched together they cost one wait for memory, rather than one each.
    std::array<const void*, 4> parts;
    std::array<const void*, 4> ledger_slots{};  ///< Of its first tags, which are fetched with them.
  };

  /// `number` is below max_indexes, and differs between the indexes of a tier.
  HitIndex(MemoryTier& tier, const Ledger& ledger, std::size_t number)
      : tier_(tier), ledger_(ledger), number_(number) {}

  /// The node is valid until the next call. It is for the judge to compare its key.
  const Node* find(KeyHash hash) {
    forget_dropped();
    const auto found = nodes_.find(hash);
    if (found == nodes_.end()) return nullptr;
    const Node& node = found->second;
    __builtin_prefetch(node.resident.get());
    for (std::size_t offset = 0; offset < sizeof(Entry) + 64; offset += 64)
      __builtin_prefetch(reinterpret_cast<const char*>(node.entry) + offset);
    for (const void* part : node.parts)
      for (const int offset : {0, 64, 128}) __builtin_prefetch(static_cast<const char*>(part) + offset);
    for (const void* slot : node.ledger_slots) __builtin_prefetch(slot);
    return &node;
  }

  /// Does nothing if the tier no longer holds the entry. With an `alias`, find() takes that for it in place
  /// of the hash, or of the alias that it had.
  void add(KeyHash hash, const Entry& entry, Note note, std::optional<KeyHash> alias = {}) {
    auto resident = tier_.subscribe(number_, hash, entry);
    if (!resident) return;
    Node node{std::move(resident),
              std::move(note),
              &entry,
              {entry.key.data(), entry.tags.data(), entry.result.head.data(), entry.result.rows.data()}};
    for (std::size_t i = 0; i < std::min(entry.tags.size(), node.ledger_slots.size()); ++i)
      node.ledger_slots[i] = ledger_.place_of(entry.tags[i]);
    if (alias) {
      forget_alias(hash);
      aliases_[hash] = *alias;
    }
    nodes_[alias.value_or(hash)] = std::move(node);
  }

  /// Lets go of what the tier has dropped. An idle thread calls this now and then.
  void forget_dropped() {
    if (!tier_.mailboxes_[number_].waiting.load(std::memory_order_relaxed)) return;
    for (const KeyHash hash : tier_.take_dropped(number_)) {
      nodes_.erase(hash);
      forget_alias(hash);
    }
  }

  void clear() {
    nodes_.clear();
    aliases_.clear();
  }

 private:
  void forget_alias(KeyHash hash) {
    const auto found = aliases_.find(hash);
    if (found == aliases_.end()) return;
    nodes_.erase(found->second);
    aliases_.erase(found);
  }

  MemoryTier& tier_;
  const Ledger& ledger_;
  std::size_t number_;
  boost::unordered_flat_map<KeyHash, Node> nodes_;
  boost::unordered_flat_map<KeyHash, KeyHash> aliases_;  ///< By the entry's own hash.
};

}  // namespace rowstash::cache
