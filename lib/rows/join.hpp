// Finds the joined rows that meet a block's conditions, by nested loops over the indexes of held rows.
#pragma once

#include "rows/workspace.hpp"

namespace rowstash::rows {

class Join {
 public:
  /// It chooses the order of the items. `wanted`: the rows that come after so many in the block's ORDER BY do
  /// not matter.
  Join(Workspace& workspace, const Block& block, std::size_t wanted);

  /// Puts each joined row in hand and calls `visit`, until that gives false. It may leave out rows that sort
  /// after those that are wanted, but none that ties with one of them.
  void for_each(const std::function<bool()>& visit);

 private:
  template <typename T>
  using Few = boost::container::small_vector<T, 4>;

  /// A bound of constants, as an index has them.
  struct Keys {
    bool is_usable = false;
    bool is_exact = true;  ///< A row meets the condition if, and only if, it has one of the keys.
    Few<double> sorted;
    std::vector<sql::Value> values;  ///< Only if the table is not held whole.
  };
  struct Level {
    std::size_t item = 0;
    std::optional<std::size_t> bound;  ///< The equality that its rows are found by.
    /// Or else the index that is read, and between which keys. Null for all rows.
    const TableRows::Index* range = nullptr;
    double least = null_key, most = no_key;
    bool is_in_sort_order = false;
    double rows = 0;  ///< About how many it finds each time.
    Few<std::size_t> on, conditions;
  };

  Keys keys_of(const Bound& bound);
  Level level_of(std::size_t item, ItemSet placed) const;
  void narrow(Level& level, std::size_t column) const;
  double rows_by(const Bound& bound, const Keys& keys) const;
  void prefer_sort_order(Level& first) const;
  void add_level(Level level, ItemSet& placed);

  bool descend(std::size_t depth);
  bool read(const Level& level, const std::function<bool(const Row&)>& visit);
  bool read_equal(const Level& level, const std::function<bool(const Row&)>& visit);
  bool has_set(const Level& level, const sql::Value& value);
  bool meets(std::span<const std::size_t> conditions, const Level* level);

  Workspace& workspace_;
  const Block& block_;
  const std::size_t wanted_;
  Few<Keys> keys_;                              ///< By bound.
  Few<std::optional<std::size_t>> decided_by_;  ///< By condition: a bound with exact keys.
  Few<std::size_t> constant_conditions_;
  Few<Level> levels_;
  const std::function<bool()>* visit_ = nullptr;
  std::size_t found_ = 0;
};

}  // namespace rowstash::rows
