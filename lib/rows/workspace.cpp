#include "rows/workspace.hpp"

namespace rowstash::rows {

Workspace::Workspace(const Plan& of_plan, const cache::BoundRead& of_read, const Snapshot& held,
                     const Manner& of_manner, std::size_t most_steps, cache::Time at)
    : plan(of_plan),
      read(of_read),
      tables(held),
      manner(of_manner),
      now(at),
      rows(plan.items.size()),
      totals(plan.blocks.size()),
      evaluator_(
          read, *this, [](const sql::Expression& /*constant*/) { return sql::Value{}; },
          manner.division_digits),
      most_steps_(most_steps) {}

sql::Value Workspace::column(std::size_t index) {
  const Slot& slot = plan.slots[index];
  if (slot.kind == Slot::Kind::total) return totals[slot.owner][slot.index];
  if (slot.kind != Slot::Kind::column) return subquery(slot);
  const Row* const row = rows[slot.owner];
  if (row == nullptr) return {sql::Value::Kind::null};
  sql::Value value = row->value(rows_of(slot.owner)->layout().places[slot.index], *slot.type);
  steps_ += value.text.size() / 256;
  // The server groups and compares these by local time, which may repeat an hour.
  if (value.kind == sql::Value::Kind::timestamp && !zone().offset) return {sql::Value::Kind::opaque};
  return value;
}

sql::Value Workspace::value(const sql::Predicate& predicate) {
  sql::Value found = evaluator_.value(predicate);
  if (evaluator_.take_may_warn() || found.kind == sql::Value::Kind::unknown) stop(Obstacle::value);
  return found;
}

bool Workspace::holds(const sql::Predicate& condition) {
  const cache::Truth truth = evaluator_.test(condition);
  if (evaluator_.take_may_warn() || (truth.yes && !truth.is_known())) return stop(Obstacle::value);
  return truth.yes;
}

sql::Order Workspace::order(const sql::Value& a, const sql::Value& b, const sql::ColumnType& type,
                            bool is_sort_key) {
  steps_ += 1 + std::min(a.text.size(), b.text.size()) / 32;
  if (a.kind == sql::Value::Kind::integer && b.kind == sql::Value::Kind::integer)
    return sql::order_between(a.integer, b.integer);
  const bool may_be_cut = is_sort_key && a.kind == sql::Value::Kind::text && !read.conventions().sorts_whole;
  const sql::Order found = may_be_cut    ? sql::Order::unknown
                           : is_sort_key ? sql::order_of_keys(a, b, type, zone())
                                         : sql::sort_order(a, b, zone());
  if (found > sql::Order::greater) stop(Obstacle::value);
  return found;
}

bool Workspace::stop(Obstacle why) {
  if (obstacle_ == Obstacle::none) obstacle_ = why;
  return false;
}

void Workspace::note_lack(std::size_t item, const KeyValue* set) {
  constexpr std::size_t most_sets = 256;
  const Columns* const columns = &plan.tables[plan.items[item].table];
  auto lack = std::ranges::find(lacks, columns, &Lack::columns);
  if (lack == lacks.end()) lack = lacks.insert(lack, Lack{columns});
  const auto is_it = [set](const KeyValue& other) {
    return other.column == set->column && other.value == set->value;
  };
  if (set == nullptr || lack->sets.size() == most_sets)
    stop(Obstacle::not_held);
  else if (std::ranges::none_of(lack->sets, is_it))
    lack->sets.push_back(*set);
}

}  // namespace rowstash::rows
