// Puts joined rows into groups, and computes each group's totals from its rows.
#pragma once

#include <unordered_map>

#include "rows/workspace.hpp"

namespace rowstash::rows {

/// Tells lists of values apart as GROUP BY and DISTINCT do. The server shows any one of several values that
/// it takes for equal, so the computation stops if two such are not the very same.
class Partition {
 public:
  explicit Partition(Workspace& workspace) : workspace_(workspace) {}

  /// Counts from 0, in the order in which they first come. `types` is the same in each call.
  std::size_t number_of(std::span<const sql::Value> values, std::span<const sql::ColumnType* const> types);
  std::size_t size() const { return count_; }
  /// Stops the computation unless all are sure to differ. Text beyond ASCII may equal other text.
  void check_apart(std::span<const sql::ColumnType* const> types);

 private:
  Workspace& workspace_;
  std::unordered_map<std::string, std::size_t> numbers_;
  std::vector<sql::Value> values_;  ///< The first of each, one after another.
  std::vector<std::size_t> doubtful_;
  std::size_t count_ = 0;
  std::string key_;
};

class Groups {
 public:
  /// With no `keys` and `is_single`, there is one group even of no rows.
  Groups(Workspace& workspace, const Block& block, std::vector<const Term*> keys, bool is_single);

  /// Adds the joined row in hand.
  void add();
  std::size_t size() const { return is_single_ ? 1 : groups_.size(); }
  /// The totals of each group, one group after another.
  std::vector<sql::Value> finish();

 private:
  struct Tally {
    sql::Value held;
    wire::Integer units = 0;
    std::uint64_t count = 0;
    unsigned scale = 0;
  };

  void add(std::size_t total, std::size_t group);
  void add_to_sum(Tally& tally, const sql::Value& value);
  sql::Value average_of(const Tally& tally, const Term& argument) const;

  Workspace& workspace_;
  const Block& block_;
  const std::vector<const Term*> keys_;
  const bool is_single_;
  std::vector<const sql::ColumnType*> types_;
  std::vector<sql::Value> key_values_;
  Partition groups_;
  std::map<std::size_t, Partition> distinct_;  ///< By total.
  std::vector<Tally> tallies_;
};

}  // namespace rowstash::rows
