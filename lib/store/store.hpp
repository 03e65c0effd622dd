// Entries in Redis, in the three layouts.
#pragma once

#include <atomic>

#include "cache/entry.hpp"
#include "redis/client.hpp"

namespace rowstash::store {

/// Some consecutive rows of an entry.
struct Page {
  /// Null for a miss. Its result holds only the page's rows, numbered as a whole reply's would be.
  std::shared_ptr<cache::Entry> entry;
  std::uint32_t total_rows = 0;
};

struct Counts {
  std::uint64_t fills = 0;          ///< Entries stored.
  std::uint64_t dropped_fills = 0;  ///< Those that Redis refused, or that found too many under way.
  std::uint64_t damaged = 0;        ///< Reads that found an entry in part, or one that failed its checks.
};

/// Any loop may call it. It outlives those loops.
class Store {
 public:
  Store(redis::Client& redis, policy::Hash hash);

  /// The entry for a key, less its tags. Null if anything of it is missing, foreign or damaged.
  /// `row_count_hint` is the number of rows to expect, if known: a good guess spares Redis a script.
  io::Task<std::shared_ptr<cache::Entry>> read(std::string_view key, policy::Layout layout,
                                               std::uint32_t row_count_hint = 0);

  /// Rows [first, first + count) of the entry, or as many of them as it has. Only those row keys are read
  /// and checked, except in the packed layout, which has none and is read whole. A hint is only for a page
  /// that starts at the first row.
  io::Task<Page> read_page(std::string_view key, policy::Layout layout, std::uint64_t first,
                           std::uint64_t count, std::uint32_t row_count_hint = 0);

  /// Stores the entry in the background, until it expires. It is dropped if Redis cannot take it.
  /// `held` is kept until Redis has answered, or the fill is dropped.
  void fill(cache::EntryPtr entry, policy::Layout layout, std::shared_ptr<void> held = {});

  /// The name of the Redis key that holds the result, for people.
  std::string redis_key(std::string_view key, policy::Layout layout) const;

  /// Thread-safe.
  Counts counts() const;

 private:
  io::Task<> run_fill(cache::EntryPtr entry, policy::Layout layout, std::shared_ptr<void> held);

  redis::Client& redis_;
  policy::Hash hash_;
  std::atomic<std::size_t> fills_under_way_ = 0, bytes_under_way_ = 0;
  std::atomic<std::uint64_t> fills_ = 0, dropped_fills_ = 0, damaged_ = 0;
};

}  // namespace rowstash::store
