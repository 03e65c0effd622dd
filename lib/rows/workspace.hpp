// What the parts of one computation share: the rows in hand, the evaluator, and how much work is left.
#pragma once

#include "cache/evaluator.hpp"
#include "rows/earnings.hpp"
#include "rows/plan.hpp"

namespace rowstash::rows {

/// Why a read that has a plan was not computed.
enum class Obstacle : std::uint8_t {
  none,
  not_held,   ///< Some of its rows are not.
  constant,   ///< One does not plainly fit its column, or arithmetic with it could overflow.
  settings,   ///< Of the connection.
  value,      ///< Only the server can compare or print one.
  order,      ///< The rows could come in more than one.
  cost,       ///< It ran out of steps.
  unvouched,  ///< The server has not yet described such a result.
};

/// The settings that bear on a result, beyond cache::Conventions.
struct Manner {
  std::string character_set_results;
  unsigned division_digits = 4;
  std::size_t longest_plain_list = SIZE_MAX;
  bool limits_selects = false;
  std::size_t max_result = 0;
};

/// It borrows all that it is made from.
class Workspace final : private cache::RowSource {
 public:
  /// A step is about 40 ns.
  Workspace(const Plan& of_plan, const cache::BoundRead& of_read, const Snapshot& held,
            const Manner& of_manner, std::size_t most_steps, cache::Time at);

  /// These two stop the computation where only the server can tell.
  sql::Value value(const sql::Predicate& predicate);
  bool holds(const sql::Predicate& condition);
  const sql::Value& constant(const sql::Expression& source) { return evaluator_.constant(source); }
  sql::TimeZone zone() const { return read.conventions().zone; }
  /// Null unless its table is held.
  const TableRows* rows_of(std::size_t item) const { return tables[plan.items[item].table].get(); }
  /// Stops the computation if that is not known. With `is_sort_key`, a long string counts only by its start.
  sql::Order order(const sql::Value& a, const sql::Value& b, const sql::ColumnType& type, bool is_sort_key);

  /// False once the computation has stopped, for this reason or any other.
  bool spend(std::size_t steps) {
    steps_ += steps;
    return obstacle_ == Obstacle::none && (this->steps() <= most_steps_ || stop(Obstacle::cost));
  }
  /// Gives false. The first reason stands.
  bool stop(Obstacle why);
  bool is_stopped() const { return obstacle_ != Obstacle::none; }
  Obstacle obstacle() const { return obstacle_; }
  std::size_t steps() const { return steps_ + evaluator_.steps(); }

  /// The computation goes on as if there were no such rows, to find what else it lacks. `set` may be null.
  void note_lack(std::size_t item, const KeyValue* set);

  const Plan& plan;
  const cache::BoundRead& read;
  const Snapshot& tables;
  const Manner& manner;
  const cache::Time now;
  boost::container::small_vector<const Row*, 8> rows;           ///< By item. Null is a row of NULLs.
  boost::container::small_vector<const sql::Value*, 2> totals;  ///< By block: those of the group in hand.
  std::function<sql::Value(const Slot&)> subquery;
  std::vector<Lack> lacks;

 private:
  sql::Value column(std::size_t index) override;
  const sql::ColumnType& type_of(std::size_t index) const override { return *plan.slots[index].type; }

  cache::Evaluator evaluator_;
  const std::size_t most_steps_;
  std::size_t steps_ = 0;
  Obstacle obstacle_ = Obstacle::none;
};

}  // namespace rowstash::rows
