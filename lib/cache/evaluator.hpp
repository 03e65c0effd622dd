// Evaluates a read's conditions and values on one row, as far as that can be done without the server.
#pragma once

#include <functional>
#include <unordered_map>
#include <utility>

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

/// What a predicate's columns are taken from.
class RowSource {
 public:
  virtual sql::Value column(std::size_t index) = 0;
  virtual const sql::ColumnType& type_of(std::size_t index) const = 0;

 protected:
  ~RowSource() = default;
};

/// One image of a row of the table. It borrows both.
class ImageRow final : public RowSource {
 public:
  explicit ImageRow(const sql::Table& table) : table_(table) {}

  /// It has a cell for each of the table's columns.
  void set(std::span<const ImageCell> image) { image_ = image; }
  sql::Value column(std::size_t index) override { return image_[index].value(type_of(index)); }
  const sql::ColumnType& type_of(std::size_t index) const override { return table_.columns[index].type; }

 private:
  const sql::Table& table_;
  std::span<const ImageCell> image_;
};

class Evaluator {
 public:
  /// Gives the value of a constant expression that only the server can evaluate, if it has been asked.
  using Oracle = std::function<sql::Value(const sql::Expression&)>;

  /// It borrows the read and the row. It divides only if it is given div_precision_increment.
  Evaluator(const BoundRead& read, RowSource& row, Oracle oracle,
            std::optional<unsigned> division_digits = {})
      : read_(read), row_(row), oracle_(std::move(oracle)), division_digits_(division_digits) {}

  Truth test(const sql::Predicate& predicate);
  sql::Value value(const sql::Predicate& predicate);
  const sql::Value& constant(const sql::Expression& source);

  /// Whether the server may warn as it evaluates what has been evaluated here since the last call.
  bool take_may_warn() { return std::exchange(may_warn_, false); }
  /// How many nodes have been evaluated so far.
  std::size_t steps() const { return steps_; }

 private:
  sql::Value call(const sql::Predicate& predicate);
  sql::Value first_not_null(const sql::Predicate& predicate);
  sql::Value chosen(const sql::Predicate& predicate);
  sql::Value divided(const sql::Value& dividend, const sql::Value& divisor) const;
  sql::Order order(const sql::Value& a, const sql::Value& b);
  std::vector<sql::Order> orders(sql::ListKind kind, const sql::Value& subject,
                                 std::span<const sql::Value> items);
  Truth compared(const sql::Predicate& predicate);
  Truth listed(const sql::Predicate& predicate);
  Truth liked(const sql::Predicate& predicate);

  const BoundRead& read_;
  RowSource& row_;
  Oracle oracle_;
  std::optional<unsigned> division_digits_;
  std::unordered_map<const sql::Expression*, sql::Value> constants_;
  std::size_t steps_ = 0;
  bool may_warn_ = false;
};

}  // namespace rowstash::cache
