// The closed list of what is computed, by the types of its operands.
//
// The evaluator says "don't know" of a value that it is given. But the server also warns of constants by
// themselves, and of rows that are never looked at here. So a read must be harmless by its types alone.
#pragma once

#include "rows/plan.hpp"

namespace rowstash::rows {

/// The types of what is computed from columns.
const sql::ColumnType& integer_type();
const sql::ColumnType& decimal_type();
/// Of a choice among exact numbers, which may or may not be unsigned.
const sql::ColumnType& chosen_type();

bool is_exact(const sql::ColumnType& type);

class Typing {
 public:
  /// It adds to the plan's constants.
  explicit Typing(Plan& plan) : plan_(plan) {}

  /// Whether a condition of WHERE, ON or HAVING is on the list.
  bool allows_filter(const sql::Predicate& condition);
  /// For a value that is evaluated on each row which passes those. Null unless it is on the list, and is no
  /// constant.
  const sql::ColumnType* type_of_value(const sql::Predicate& value);

 private:
  bool may_cut_time(const sql::Predicate& condition) const;
  bool may_be_converted(const sql::Predicate& value) const;
  const sql::ColumnType* type_of(const sql::Predicate& value);
  const sql::ColumnType* type_of_call(const sql::Predicate& call);
  const sql::ColumnType* type_of_choice(const sql::Predicate& choice);
  /// The type of the operands that are no constants, if they are all compared under it.
  const sql::ColumnType* common_type(std::span<const sql::Predicate> operands);
  bool allows(const sql::Predicate& condition);

  Plan& plan_;
  bool is_filter_ = false;
};

/// Whether the server takes the constant for a value of the type without a warning.
bool fits(const sql::Value& constant, const sql::ColumnType& type);

}  // namespace rowstash::rows
