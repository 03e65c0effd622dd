#include "rows/compute.hpp"

#include "cache/found_rows.hpp"
#include "cache/warning_risk.hpp"
#include "rows/reply.hpp"
#include "rows/typing.hpp"
#include "sql/functions.hpp"

namespace rowstash::rows {
namespace {

// A time may fall into the hour that a zone skips. And the server may put a constant in place of the column
// that it equals, and compute with that.
bool is_harmless(const TypedConstant& constant, Workspace& workspace) {
  const sql::Value& value = workspace.constant(*constant.source);
  const sql::ColumnType& type = *constant.type;
  if (!fits(value, type) || (type.kind == sql::ColumnType::Kind::timestamp && !workspace.zone().offset))
    return false;
  // MariaDB may read a NULL in a list of parameters as an empty string, and warn.
  if (value.is_null() && value.origin == sql::Value::Origin::parameter && workspace.plan.longest_list > 1)
    return false;
  return workspace.plan.arithmetic.empty() || type.kind != sql::ColumnType::Kind::integer ||
         value.is_null() || sql::as_held(value, type);
}

/// What keeps the read from being computed, whatever its rows are.
Obstacle obstacle_of(Workspace& workspace) {
  const Plan& plan = workspace.plan;
  const Manner& manner = workspace.manner;
  if (!workspace.read.conventions().ordinary || manner.limits_selects ||
      !can_spell_in(manner.character_set_results))
    return Obstacle::settings;
  for (const TypedConstant& constant : plan.constants)
    if (workspace.spend(4) && !is_harmless(constant, workspace)) return Obstacle::constant;
  for (const sql::Expression* condition : plan.arithmetic)
    if (cache::may_fail_on_some_row(workspace.read, *condition)) return Obstacle::constant;
  // MySQL infers a parameter's type, until another's value makes it prepare again with the types as sent.
  const sql::Scan& scan = workspace.read.scan();
  for (const sql::Expression* literal : plan.typing_literals)
    if (scan.dialect.server.flavor == sql::Flavor::mysql &&
        scan.tokens[literal->tokens.first].kind == sql::Token::Kind::parameter)
      return Obstacle::constant;
  if (cache::may_be_misread_by_index(workspace.read)) return Obstacle::constant;
  for (std::size_t table = 0; table < plan.tables.size(); ++table)
    for (const std::size_t column : plan.examined[table])
      if (workspace.tables[table] && workspace.tables[table]->had_odd_value(column)) return Obstacle::value;
  return workspace.obstacle();
}

sql::Value value_of(const Slot& slot, Selection& selection, const Workspace& workspace) {
  constexpr sql::Value::Origin computed = sql::Value::Origin::computed;
  if (slot.kind == Slot::Kind::exists) return sql::Value::of_integer(selection.has_row() ? 1 : 0, computed);
  if (slot.kind == Slot::Kind::row_count) return sql::Value::of_integer(selection.row_count(), computed);
  Selected selected = selection.run();
  if (workspace.is_stopped() || selected.rows > 1) return {};
  return selected.rows == 0 ? sql::Value{sql::Value::Kind::null} : std::move(selected.cells[0]);
}

Selected select(Workspace& workspace) {
  std::map<std::size_t, Selection> subqueries;
  std::map<std::size_t, sql::Value> independent;  // The values of those that use no row of another block.
  workspace.subquery = [&](const Slot& slot) {
    if (const auto known = independent.find(slot.owner); known != independent.end()) return known->second;
    Selection& selection = subqueries.try_emplace(slot.owner, workspace, slot.owner).first->second;
    sql::Value value = value_of(slot, selection, workspace);
    if (workspace.plan.blocks[slot.owner].outer_items == 0) independent.emplace(slot.owner, value);
    return value;
  };
  return Selection(workspace, 0).run();
}

/// A read that lacks some rows has most likely not come upon all that it lacks. One that is slow may lack an
/// index.
std::vector<Lack> lacks_of(Workspace& workspace) {
  std::vector<Lack> lacks = std::move(workspace.lacks);
  const bool lacks_rows = !lacks.empty();
  for (std::size_t table = 0; table < workspace.tables.size(); ++table) {
    const Columns& columns = workspace.plan.tables[table];
    const TableRows* const held = workspace.tables[table].get();
    const bool lacks_it =
        held == nullptr ? lacks_rows : held->is_whole() && !held->layout().columns.has_all_indexed(columns);
    if (lacks_it && std::ranges::count(lacks, &columns, &Lack::columns) == 0) lacks.push_back({&columns});
  }
  return lacks;
}

}  // namespace

Computed compute(const Plan& plan, const cache::BoundRead& read, const Snapshot& tables, const Manner& manner,
                 const Heads& heads, std::size_t most_steps, cache::Time now) {
  Workspace workspace(plan, read, tables, manner, most_steps, now);
  if (const Obstacle obstacle = obstacle_of(workspace); obstacle != Obstacle::none)
    return {.obstacle = obstacle, .steps = workspace.steps()};
  const Selected selected = select(workspace);
  const bool lacks_rows = !workspace.lacks.empty();
  Computed computed;
  const Head* const head = heads[selected.rows == 0 ? 0 : 1].get();
  const std::optional<std::uint64_t> not_sent = plan.blocks.front().counts_rows
                                                    ? selected.found - selected.rows
                                                    : cache::rows_not_sent(read, selected.rows, false);
  const bool is_told = not_sent || plan.blocks.front().offset == nullptr;
  if (!is_told) workspace.stop(Obstacle::value);
  if (head == nullptr) workspace.stop(Obstacle::unvouched);
  if (head != nullptr && !lacks_rows && !workspace.is_stopped())
    computed.result = reply_of(selected, *head, workspace);
  computed.obstacle = lacks_rows ? Obstacle::not_held : workspace.obstacle();
  computed.rows_not_sent = not_sent.value_or(0);
  computed.steps = workspace.steps();
  computed.lacks = lacks_of(workspace);
  return computed;
}

}  // namespace rowstash::rows
