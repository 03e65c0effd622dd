// A condition lets a table be cut down if the rows that fail it are dropped anyway, and if it also drops the
// NULLs that an outer join may put in their place. Once one table is cut down, `column = its column` is such
// a condition too.
#include "sql/conditions.hpp"

#include <map>
#include <set>

namespace rowstash::sql {
namespace {

/// Of the conditions carried from one table to another, and so of their memory.
constexpr std::size_t most_carried_tokens = 100'000;

class Filters {
 public:
  explicit Filters(const Tree& tree) : tree_(tree) {
    for (const FromItem& item : tree.from_items)
      if (item.query != nullptr && !item.in_doubt) items_[item.query] = &item;
    for (const QueryBlock& block : tree.blocks) {
      for (const QueryBlock* part : block.parts) wholes_[part] = &block;
      note_tests(block.where);
      for (const Join& join : block.joins) {
        note_tests(join.on);
        if (is_inner(block, join)) inner_joins_.insert(&join);
      }
    }
  }

  /// Follows the table's rows outwards, for as long as each passes by itself.
  Filtered climb(const FromItem& item) const {
    Filtered table{&item};
    if (item.in_doubt || item.table->system_versioned) return table;
    ColumnMap map{&item};
    for (const Column& column : item.table->columns)
      map.columns.push_back(column.generated ? std::nullopt : std::optional(map.columns.size()));
    for (bool merged = false;;) {
      const QueryBlock* block = map.item->block;
      if (block->joins_in_doubt) break;
      filter(*block, map, table);
      if (block == tree_.root && !merged) table.at_root = map;
      if (!passes_rows(*block)) break;

      ColumnMap outer = passed_columns(*block, map);
      if (block->distinct || !block->group.empty()) {
        merged = true;
        forget_text(*item.table, outer);
      }
      for (auto whole = wholes_.find(block); whole != wholes_.end(); whole = wholes_.find(block)) {
        block = whole->second;
        if (!passes_rows(*block)) return table;
        merged = true;
        combine(*block, *item.table, outer);
      }
      if (const auto test = tests_.find(block); test != tests_.end() && outer.columns.size() == 1)
        equate(outer.columns.front(), *test->second, false, table);
      const auto user = items_.find(block);
      if (user == items_.end()) break;
      outer.item = user->second;
      outer.columns.resize(block->outputs.size());
      map = std::move(outer);
    }
    return table;
  }

 private:
  using Op = Expression::Op;

  static bool is_in_query(const Expression& term) {
    return term.op == Op::in && term.operands.size() == 2 && term.operands[1]->op == Op::subquery;
  }

  void note_tests(const Expression* condition) {
    for (const Expression* term : conjuncts(condition))
      if (is_in_query(*term)) tests_[term->operands[1]->query] = term->operands[0];
  }

  /// Whether dropping rows, or whole groups, before the block does nothing but drop those after it.
  static bool passes_rows(const QueryBlock& block) {
    return (!block.group.empty() || (!block.may_aggregate && block.having == nullptr)) && !block.has_window &&
           block.other_clauses.empty() && block.limit == nullptr;
  }

  /// Only a condition on its keys holds of each row of a group.
  static ColumnMap passed_columns(const QueryBlock& block, const ColumnMap& map) {
    ColumnMap outer;
    for (const SelectItem& output : block.outputs) {
      const std::optional<std::size_t> column = map(*output.value);
      const auto is_it = [&](const Expression* key) { return map(block.unaliased(*key)) == column; };
      outer.columns.push_back(block.group.empty() || std::ranges::any_of(block.group, is_it) ? column
                                                                                             : std::nullopt);
    }
    return outer;
  }

  /// Whether WHERE drops every row in which the join put NULLs, so that it is as good as an inner one.
  static bool is_inner(const QueryBlock& block, const Join& join) {
    for (std::size_t i = join.nullable().first; i < join.nullable().end; ++i) {
      ColumnMap own{block.from[i]};
      while (own.columns.size() < own.item->width()) own.columns.emplace_back(own.columns.size());
      for (const Expression* term : conjuncts(block.where))
        if (const auto predicate = predicate_of(*term, own); predicate && rejects_nulls(*predicate))
          return true;
    }
    return join.kind == Join::Kind::inner;
  }

  /// Of two equal strings, DISTINCT or GROUP BY keeps either, and a later condition might tell them apart.
  static void forget_text(const Table& table, ColumnMap& map) {
    for (std::optional<std::size_t>& column : map.columns)
      if (column && !table.columns[*column].type.collation_name.empty()) column.reset();
  }

  /// A set operation keeps a column's values as they are only if all its parts give that one type.
  static void combine(const QueryBlock& whole, const Table& table, ColumnMap& map) {
    if (whole.distinct) forget_text(table, map);
    for (std::size_t i = 0; i < map.columns.size(); ++i) {
      const auto agrees = [&](const QueryBlock* part) {
        if (!part->outputs_in_order || i >= part->outputs.size()) return false;
        const std::optional<BaseColumn> other = base_column(*part->outputs[i].value);
        const Column& own = table.columns[*map.columns[i]];
        return other && compare_alike(own, other->column()) && own.type == other->column().type;
      };
      if (map.columns[i] && !std::ranges::all_of(whole.parts, agrees)) map.columns[i].reset();
    }
  }

  static void equate(std::optional<std::size_t> column, const Expression& with, bool same_row,
                     Filtered& table) {
    const std::optional<BaseColumn> other = column ? base_column(with) : std::nullopt;
    if (other && other->from != table.item &&
        compare_alike(table.item->table->columns[*column], other->column()))
      table.equated.push_back({*column, *other, same_row});
  }

  static void demand(const Expression* condition, const ColumnMap& map, Filtered& table) {
    for (const Expression* term : conjuncts(condition)) {
      std::optional<Predicate> predicate = predicate_of(*term, map);
      if (predicate && (!table.nullable || rejects_nulls(*predicate) || is_of_literals(*predicate)))
        table.conditions.push_back(std::move(*predicate));
      const std::vector<Expression*>& sides = term->operands;
      for (std::size_t side = 0; side < 2 && term->op == Op::equal; ++side)
        equate(map(*sides[side]), *sides[1 - side], true, table);
      if (!is_in_query(*term)) continue;
      const QueryBlock& list = *sides[1]->query;
      if (list.parts.empty() && list.outputs.size() == 1)
        equate(map(*sides[0]), *list.outputs[0].value, false, table);
    }
  }

  void filter(const QueryBlock& block, const ColumnMap& map, Filtered& table) const {
    const auto position =
        static_cast<std::size_t>(std::ranges::find(block.from, map.item) - block.from.begin());
    for (const Join& join : block.joins) {
      if (!Range{join.first, join.end}.holds(position)) continue;
      const bool inner = inner_joins_.contains(&join), is_nulled = !inner && join.nullable().holds(position);
      if (is_nulled || inner) demand(join.on, map, table);
      table.nullable = table.nullable || is_nulled;
    }
    demand(block.where, map, table);
  }

  const Tree& tree_;
  std::set<const Join*> inner_joins_;
  std::map<const QueryBlock*, const FromItem*> items_;     ///< That each is the query of.
  std::map<const QueryBlock*, const QueryBlock*> wholes_;  ///< That each is a part of.
  /// For the subquery of an IN that a row must pass, the value that is looked for.
  std::map<const QueryBlock*, const Expression*> tests_;
};

void carry_conditions(std::vector<Filtered>& tables) {
  std::multimap<const FromItem*, std::pair<Filtered*, const Equated*>> followers;
  std::vector<std::pair<const Filtered*, std::size_t>> pending;
  for (Filtered& table : tables) {
    for (const Equated& link : table.equated) followers.emplace(link.other.from, std::pair(&table, &link));
    for (std::size_t i = 0; i < table.conditions.size(); ++i) pending.emplace_back(&table, i);
  }
  std::set<std::tuple<const Expression*, const Filtered*, std::size_t>> done;
  std::size_t tokens = 0;
  for (std::size_t next = 0; next < pending.size() && tokens < most_carried_tokens; ++next) {
    const auto [table, index] = pending[next];
    for (auto [follower, end] = followers.equal_range(table->item); follower != end; ++follower) {
      const auto [other, link] = follower->second;
      std::optional<Predicate> moved =
          carried(table->conditions[index], *table->item->table, link->other.index, link->column);
      if (!moved) continue;
      done.emplace(moved->source, table, link->other.index);
      if (!done.emplace(moved->source, other, link->column).second) continue;
      tokens += moved->source->tokens.size();
      pending.emplace_back(other, other->conditions.size());
      other->conditions.push_back(std::move(*moved));
    }
  }
}

}  // namespace

std::vector<Filtered> filtered_tables(const Tree& tree) {
  const Filters filters(tree);
  std::vector<Filtered> tables;
  for (const FromItem& item : tree.from_items)
    if (item.table != nullptr) tables.push_back(filters.climb(item));
  carry_conditions(tables);
  return tables;
}

}  // namespace rowstash::sql
