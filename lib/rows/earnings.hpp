// Decides which rows are loaded: those whose absence has cost the server more than loading them will.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "rows/store.hpp"

namespace rowstash::rows {

/// Rows that a read has lacked.
struct Lack {
  const Columns* columns = nullptr;
  std::vector<KeyValue> sets;  ///< These would do in place of the whole table. None if only that would.
};

/// What is to be loaded next.
struct LoadOrder {
  Columns columns;
  std::vector<KeyValue> sets;  ///< None for the whole table.
  std::shared_ptr<TableRecord> record;
  std::chrono::microseconds credit{0};  ///< What the misses have cost.
  cache::Time missed_since;
  cache::Clock::duration ttl{};
  bool is_unearned = false;  ///< It is loaded whatever it costs, if it fits.
  bool allows_replica = false;
};

struct TableSize {
  std::uint64_t rows = 0, bytes = 0;

  /// What loading that much is taken to cost.
  std::chrono::microseconds price() const {
    return std::chrono::microseconds(300 + rows * 3 / 2 + bytes / 256);
  }
};

/// Thread-safe.
class Earnings {
 public:
  static constexpr std::size_t most_tables = 4096;
  static constexpr std::size_t most_values = 16384;  ///< Whose sets have been missed and are not yet loaded.

  /// Why a table is not held, though it was earned.
  enum class Refusal : std::uint8_t { none, no_room, no_key, failed };

  explicit Earnings(const Store& store) : store_(store) {}

  /// It is called when a load has been earned, under the lock.
  void on_earned(std::function<void()> wake);

  struct Miss {
    std::chrono::microseconds cost{0};
    cache::Clock::duration ttl{};
    bool is_unearned = false, allows_replica = false;
  };
  /// Gives the memory in which the rows would all be held, if they were earned and found no room. Otherwise
  /// zero.
  std::size_t note(std::span<const Lack> lacks, const Miss& miss, cache::Time now);

  /// The credit goes with it.
  std::optional<LoadOrder> next(cache::Time now);
  /// Whether a table of this size has been earned by that order. If not, its credit goes on growing.
  bool affords(const LoadOrder& order, TableSize size, cache::Time now);
  void on_loaded(const LoadOrder& order, TableSize size);
  void on_refused(const LoadOrder& order, Refusal why, cache::Time now);
  /// It is ordered again after a pause, as another proxy is loading the table.
  void put_off(const LoadOrder& order, cache::Time now);
  /// Lets credit and worth fade. Call it every few seconds.
  void age(cache::Time now);

  struct Standing {
    sql::TableName table;
    std::shared_ptr<const TableRecord> record;
    Refusal refusal = Refusal::none;
  };
  std::vector<Standing> standings() const;
  std::uint64_t loads() const { return loads_.load(); }

 private:
  struct WantedSet {
    KeyValue name;
    unsigned misses = 0;
    std::chrono::microseconds credit{0};
    cache::Time since;
  };
  struct Want {
    explicit Want(const Columns& first) : columns(first) {}

    Columns columns;
    std::shared_ptr<TableRecord> record = std::make_shared<TableRecord>();
    std::chrono::microseconds credit{0};
    cache::Time since, last_missed, not_before;
    cache::Clock::duration ttl{};
    bool is_unearned = false;     ///< A miss since the last order has asked for that.
    bool allows_replica = false;  ///< The last miss did.
    TableSize size;               ///< As it was last measured.
    cache::Time measured;
    unsigned losses = 0;  ///< Loads in a row that did not pay. Each doubles the price.
    Refusal refusal = Refusal::none;
    std::unordered_map<std::string, WantedSet> sets;
    std::vector<WantedSet> earned_sets;
  };

  bool is_earned(const Want& want, cache::Time now) const;
  bool is_large(const Want& want) const;
  void note_sets(Want& want, const Lack& lack, std::chrono::microseconds credit, cache::Time now);
  Want* find(const LoadOrder& order);

  const Store& store_;
  mutable std::mutex mutex_;
  std::function<void()> wake_;
  std::map<sql::TableName, Want> wants_;
  std::size_t values_ = 0;
  cache::Time aged_;
  std::atomic<std::uint64_t> loads_ = 0;
};

}  // namespace rowstash::rows
