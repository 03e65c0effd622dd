// Gives the rows of one query block: grouped, in the one order that the server must give them, and limited.
#pragma once

#include "rows/join.hpp"

namespace rowstash::rows {

struct Selected {
  std::vector<sql::Value> cells;  ///< One row after another.
  std::size_t rows = 0;
  std::size_t found = 0;  ///< Before LIMIT, if the block counts them.
};

/// A subquery's is run again for each row of the query around it.
class Selection {
 public:
  Selection(Workspace& workspace, std::size_t block);

  Selected run();
  bool has_row();
  /// Unlike run(), it needs no order.
  std::size_t row_count();

 private:
  std::size_t count_of(const sql::Expression* literal, std::size_t otherwise);
  /// Null for NULL, which orders nothing.
  const Term* resolved(const Term& key);
  std::vector<const Term*> group_keys();
  void gather();
  void gather_rows();
  void gather_groups();
  void check_group();
  void check_unstarted_group();
  bool add_candidate();
  void put_in_hand(std::size_t candidate);
  void add_outputs(std::size_t candidate, std::vector<sql::Value>& cells);
  sql::Order order_of(std::size_t a, std::size_t b);
  sql::Order order_in_index(std::size_t a, std::size_t b, std::span<const std::size_t> columns);
  bool sort_as_scanned(std::vector<std::size_t>& sorted);
  void check_backward_reads();
  void check_ties(std::span<const std::size_t> sorted, const Selected& shown);

  Workspace& workspace_;
  const std::size_t number_;
  const Block& block_;
  const std::size_t offset_, end_;  ///< Of the rows that are shown.
  std::vector<const Term*> order_;
  std::vector<bool> descending_;
  std::vector<const Term*>
      checked_;  ///< The outputs that the server may evaluate for a row that it does not show.
  Join join_;
  // The candidates are joined rows or groups. Each of these has theirs one after another.
  std::size_t candidates_ = 0;
  boost::container::small_vector<const Row*, 8> rows_;
  std::vector<sql::Value> totals_, keys_;
};

}  // namespace rowstash::rows
