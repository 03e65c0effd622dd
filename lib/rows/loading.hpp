// One load of rows, step by step. Whoever drives it asks the server.
//
// No exact position is needed, since putting or deleting a row by its key can be repeated. The store keeps
// the table's changes from before the first row is read, and applies them once the feed has passed the last.
#pragma once

#include "rows/earnings.hpp"

namespace rowstash::rows {

/// What one statement is to read.
struct Portion {
  const KeyValue* set = nullptr;  ///< If null, it reads in the order of the key.
  RowRef after;                   ///< The last row of the portion before, if there was one.
  std::size_t limit = 0;
};

class Loading {
 public:
  /// A set by value is one statement, so a larger one is not held.
  static constexpr std::size_t largest_set = 10'000;

  enum class State : std::uint8_t {
    awaiting_stamp,  ///< Have the stamp move on. Then call on_stamp().
    reading,         ///< Give add() each row of portion(). Then call on_read().
    estimating,      ///< Ask about how many rows the table has. Then call on_estimate().
    awaiting_turn,   ///< Find out whether another proxy is loading the table. Then call on_turn().
    syncing_log,     ///< Then call on_synced().
    ended,
  };

  /// All three outlive it. It starts in `awaiting_stamp`.
  Loading(Store& store, Earnings& earnings, const cache::Ledger& ledger, LoadOrder order, cache::Time now);
  Loading(const Loading&) = delete;
  /// Unless it has ended, it counts as failed.
  ~Loading();

  /// Whatever the rows are read from must have every change up to this.
  cache::Stamp told() const { return told_; }
  const Layout& layout() const { return rows_->layout(); }
  const Portion& portion() const { return portion_; }

  /// `catalog` is taken after the call begins, and may be null.
  State on_stamp(const std::function<sql::CatalogPtr()>& catalog, cache::Time now);
  /// False if the rest of the portion is of no use. `row` is null if it has no key.
  bool add(const RowRef& row);
  State on_read(cache::Time now);
  State on_estimate(std::uint64_t rows, cache::Time now);
  State on_turn(bool is_ours, cache::Time now);
  State on_synced(bool synced, cache::Time now);

 private:
  State next_set(cache::Time now);
  bool make_room(std::size_t bytes);
  State refuse(Earnings::Refusal why, cache::Time now);
  State end();

  Store& store_;
  Earnings& earnings_;
  const cache::Ledger& ledger_;
  LoadOrder order_;
  const cache::Time began_;
  Ref<TableRows> rows_;
  bool replaces_ = true;
  cache::Stamp told_;
  Portion portion_;
  std::size_t sets_begun_ = 0, in_portion_ = 0, room_ = 0;
  RowRef last_;
  std::optional<Earnings::Refusal> refusal_;
  bool has_ended_ = false;
};

}  // namespace rowstash::rows
