// Evaluates a footprint's conditions on one image of a row, as far as that can be done without the server.
#pragma once

#include <functional>
#include <unordered_map>

#include "cache/bound_read.hpp"
#include "cache/history.hpp"
#include "sql/operations.hpp"

namespace rowstash::cache {

/// Which of SQL's three results a condition may have. More than one means that it is not known.
struct Truth {
  bool yes = true, no = true, null = true;

  static Truth of(bool holds) { return {holds, !holds, false}; }
  bool is_known() const { return int{yes} + int{no} + int{null} == 1; }
};

class Evaluator {
 public:
  /// Gives the value of a constant expression that only the server can evaluate, if it has been asked.
  using Oracle = std::function<sql::Value(const sql::Expression&)>;

  /// It borrows the read and the table.
  Evaluator(const BoundRead& read, const sql::Table& table, Oracle oracle)
      : read_(read), table_(table), oracle_(std::move(oracle)) {}

  /// The image that is tested from now on. It has a cell for each of the table's columns.
  void set_image(std::span<const ImageCell> image);
  sql::Value column(std::size_t index) const { return image_[index].value(table_.columns[index].type); }
  Truth test(const sql::Predicate& predicate);

  /// Whether the server may warn of this image as it evaluates what has been tested.
  bool may_warn() const { return may_warn_; }
  /// How many nodes have been evaluated so far.
  std::size_t steps() const { return steps_; }

 private:
  sql::Value value(const sql::Predicate& predicate);
  const sql::Value& constant(const sql::Expression& source);
  sql::Value call(const sql::Predicate& predicate);
  sql::Value first_not_null(const sql::Predicate& predicate);
  sql::Order order(const sql::Value& a, const sql::Value& b);
  std::vector<sql::Order> orders(sql::ListKind kind, const sql::Value& subject,
                                 std::span<const sql::Value> items);
  Truth compared(const sql::Predicate& predicate);
  Truth listed(const sql::Predicate& predicate);
  Truth liked(const sql::Predicate& predicate);

  const BoundRead& read_;
  const sql::Table& table_;
  Oracle oracle_;
  std::span<const ImageCell> image_;
  std::unordered_map<const sql::Expression*, sql::Value> constants_;
  std::size_t steps_ = 0;
  bool may_warn_ = false;
};

}  // namespace rowstash::cache
