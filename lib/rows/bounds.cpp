#include "rows/bounds.hpp"

#include <set>

#include "rows/typing.hpp"
#include "sql/functions.hpp"

namespace rowstash::rows {
namespace {

using BoundOp = sql::Expression::Op;

const Slot* column_in(const Plan& plan, const sql::Predicate& value) {
  return value.op == BoundOp::column && plan.slots[value.column].kind == Slot::Kind::column
             ? &plan.slots[value.column]
             : nullptr;
}

bool has_ordered_keys(const sql::ColumnType& type) {
  return is_holdable(type) && type.kind != sql::ColumnType::Kind::text;
}

class BoundFinder {
 public:
  BoundFinder(Plan& plan, Block& block) : plan_(plan), block_(block) {}

  void find(std::size_t number) {
    number_ = number;
    const sql::Predicate& test = block_.conditions[number].test;
    const std::span<const sql::Predicate> operands = test.operands;
    if (test.op == BoundOp::in) add(Bound::Kind::equal, operands[0], operands.subspan(1));
    if (test.op == BoundOp::between) {
      add(Bound::Kind::least, operands[0], operands.subspan(1, 1));
      add(Bound::Kind::most, operands[0], operands.subspan(2));
    }
    const bool is_less = test.op == BoundOp::less || test.op == BoundOp::at_most;
    if (!is_less && test.op != BoundOp::greater && test.op != BoundOp::at_least && test.op != BoundOp::equal)
      return;
    for (const std::size_t side : {0, 1}) {
      const Bound::Kind kind = test.op == BoundOp::equal ? Bound::Kind::equal
                               : is_less == (side == 0)  ? Bound::Kind::most
                                                         : Bound::Kind::least;
      add(kind, operands[side], operands.subspan(1 - side, 1));
    }
  }

 private:
  void add(Bound::Kind kind, const sql::Predicate& subject, std::span<const sql::Predicate> values) {
    using Type = sql::ColumnType::Kind;
    const Slot* const column = column_in(plan_, subject);
    if (column == nullptr || column->owner < block_.first_item || column->owner >= block_.end_item) return;
    const std::optional<std::size_t> on_of = block_.conditions[number_].on_of;
    const Type type = column->type->kind;
    const bool can_follow = kind == Bound::Kind::equal
                                ? sql::has_equality_keys(*column->type)
                                : is_exact(*column->type) || type == Type::date || type == Type::datetime;
    if (!can_follow || (on_of ? *on_of != column->owner : plan_.items[column->owner].is_outer)) return;
    Bound bound{kind, number_, column->owner, column->index};
    const Slot* const other = values.size() == 1 ? column_in(plan_, values[0]) : nullptr;
    if (other != nullptr && kind == Bound::Kind::equal && other->owner != column->owner)
      bound.other = values[0].column;
    for (const sql::Predicate& value : values)
      if (value.op == BoundOp::literal) bound.constants.push_back(value.source);
    if (bound.other || bound.constants.size() == values.size()) block_.bounds.push_back(std::move(bound));
  }

  Plan& plan_;
  Block& block_;
  std::size_t number_ = 0;
};

bool leads_index(const sql::Table& table, std::size_t column) {
  return std::ranges::any_of(table.indexes, [column](const sql::Index& index) {
    return !index.columns.empty() && index.columns.front() == column;
  });
}

void add_columns_of(const Plan& plan, const sql::Predicate& predicate, std::set<std::size_t>& columns) {
  if (const Slot* const column = column_in(plan, predicate)) columns.insert(column->index);
  for (const sql::Predicate& operand : predicate.operands) add_columns_of(plan, operand, columns);
}

bool has_or(const sql::Predicate& predicate, bool is_negated = false) {
  return predicate.op == (is_negated ? BoundOp::all : BoundOp::any) ||
         std::ranges::any_of(predicate.operands, [&](const sql::Predicate& operand) {
           return has_or(operand, is_negated != (predicate.op == BoundOp::negation ||
                                                 predicate.op == BoundOp::is_false));
         });
}

/// The slot of the column that a sort key is, if it is no more than one.
std::optional<std::size_t> column_slot(const Plan& plan, const Block& block, const sql::Predicate& value) {
  if (value.op != BoundOp::column) return std::nullopt;
  const Slot& slot = plan.slots[value.column];
  if (slot.kind == Slot::Kind::total && block.totals[slot.index].kind == Total::Kind::same)
    return column_slot(plan, block, block.totals[slot.index].argument.value);
  return slot.kind == Slot::Kind::column ? std::optional(value.column) : std::nullopt;
}

bool uses_slot(const sql::Predicate& test, std::size_t slot) {
  return test.op == BoundOp::column ? test.column == slot
                                    : std::ranges::any_of(test.operands, [slot](const auto& operand) {
                                        return uses_slot(operand, slot);
                                      });
}

}  // namespace

// The server's own indexes show which columns are worth one. An item that can use none of those gets one all
// the same.
void add_bounds(Plan& plan, Block& block) {
  BoundFinder finder(plan, block);
  for (std::size_t i = 0; i < block.conditions.size(); ++i) finder.find(i);
  for (std::size_t item = block.first_item; item < block.end_item; ++item) {
    Columns& columns = plan.tables[plan.items[item].table];
    const auto is_led = [&](const Bound& bound) {
      return bound.item == item && leads_index(*columns.table, bound.column);
    };
    const bool has_led = std::ranges::any_of(block.bounds, is_led);
    for (const Bound& bound : block.bounds)
      if (has_led ? is_led(bound) : bound.item == item && bound.kind == Bound::Kind::equal)
        columns.indexed[bound.column] = true;
  }
  if (const Slot* const first = leading_sort_column(plan, block))
    plan.tables[plan.items[first->owner].table].indexed[first->index] = true;
}

const Slot* leading_sort_column(const Plan& plan, const Block& block) {
  if (block.is_grouped || block.counts_rows || block.limit == nullptr || block.order.empty()) return nullptr;
  const Slot* const first = column_in(plan, block.order.front().value);
  const bool is_own = first != nullptr && first->owner >= block.first_item && first->owner < block.end_item &&
                      !plan.items[first->owner].is_outer;
  return is_own && has_ordered_keys(*first->type) &&
                 leads_index(*plan.tables[plan.items[first->owner].table].table, first->index)
             ? first
             : nullptr;
}

// The server reads a table by its primary key, by an index whose first column a condition names, or by one
// that has all the columns that are read. It merges several in the order of the primary key, except under OR.
void add_scan_orders(Plan& plan) {
  Block& block = plan.blocks.front();
  Columns& columns = plan.tables.front();
  const sql::Table& table = *columns.table;
  std::set<std::size_t> tested;
  for (const Condition& condition : block.conditions) {
    if (has_or(condition.test)) return;
    add_columns_of(plan, condition.test, tested);
  }
  if (table.primary_key.empty() || table.partitioned) return;
  std::vector<std::vector<std::size_t>> orders{table.primary_key};
  const auto is_generated = [&](std::size_t column) { return table.columns[column].generated; };
  for (const sql::Index& index : table.indexes) {
    if (index.full_text) continue;
    // MySQL reads such an index for a condition that spells its expression.
    if (index.has_expression || std::ranges::any_of(index.columns, is_generated)) return;
    std::vector<std::size_t> order = index.columns;
    order.insert(order.end(), table.primary_key.begin(), table.primary_key.end());
    bool covers = true;
    for (std::size_t column = 0; column < columns.read.size(); ++column)
      covers = covers && (!columns.read[column] || std::ranges::count(order, column) != 0);
    const bool is_primary = index.name == "PRIMARY";
    if (!is_primary && !covers && !tested.contains(order.front())) continue;
    if (index.partial || !index.ascends) return;
    if (!is_primary) orders.push_back(index.columns);
  }
  for (const std::vector<std::size_t>& order : orders)
    for (const std::size_t column : order) columns.read[column] = true;
  block.scan_orders = std::move(orders);
}

SingleValues single_values_of(const Plan& plan, const Block& block, const Term& key, const Term& next) {
  const std::optional<std::size_t> first = column_slot(plan, block, key.value),
                                   second = column_slot(plan, block, next.value);
  if (!first || !second || plan.slots[*first].owner != plan.slots[*second].owner) return SingleValues::none;
  const sql::Table& table = *plan.tables[plan.items[plan.slots[*first].owner].table].table;
  // Each index ends in the columns of the one that the table is stored by.
  const auto may_end_indexes = [&](const sql::Index& index) {
    return index.unique && std::ranges::count(index.columns, plan.slots[*second].index) != 0;
  };
  if (!table.columns[plan.slots[*first].index].indexed ||
      std::ranges::none_of(table.indexes, may_end_indexes))
    return SingleValues::none;
  std::size_t closed_ends = 0;
  for (const Condition& condition : block.conditions) {
    const BoundOp op = condition.test.op;
    if (!uses_slot(condition.test, *first)) continue;
    const bool is_open = op == BoundOp::negation && condition.test.operands.front().op == BoundOp::is_null;
    if (op == BoundOp::in || op == BoundOp::any || (op == BoundOp::negation && !is_open))
      return SingleValues::by_list;
    closed_ends += op == BoundOp::between ? 2 : op == BoundOp::at_least || op == BoundOp::at_most ? 1 : 0;
  }
  return closed_ends > 1 ? SingleValues::by_range : SingleValues::none;
}

}  // namespace rowstash::rows
