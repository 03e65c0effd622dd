#include "sql/footprint.hpp"

#include <numeric>

#include "sql/columns_read.hpp"
#include "sql/conditions.hpp"
#include "sql/list_order.hpp"
#include "sql/parser.hpp"
#include "sql/partners.hpp"
#include "sql/text.hpp"
#include "sql/text_search.hpp"

namespace rowstash::sql {
namespace {

/// A read with more items in FROM, or more of those times nodes, depends on the whole of each table.
constexpr std::size_t most_uses = 256, most_work = 4'000'000;

template <typename Test>
bool has_unique_key(const Table& table, Test known) {
  return std::ranges::any_of(table.indexes, [&](const Index& index) {
    return index.unique && !index.partial && !index.columns.empty() &&
           std::ranges::all_of(index.columns, known);
  });
}

bool has_one_row(const TableUse& use) {
  return has_unique_key(*use.table, [&](std::size_t column) {
    const auto pin = std::ranges::find(use.pins, column, &ColumnPin::column);
    return pin != use.pins.end() && pin->values.size() == 1;
  });
}

/// A guess: it compares a column with constants, and the column is a date or has an index, but is no flag.
bool is_selective(const Predicate& condition, const Table& table) {
  using enum Expression::Op;
  if (condition.op == all || condition.op == any) {
    const auto narrows = [&](const Predicate& part) { return is_selective(part, table); };
    return condition.op == all ? std::ranges::any_of(condition.operands, narrows)
                               : std::ranges::all_of(condition.operands, narrows);
  }
  return condition.op >= equal && condition.op <= like && condition.op != not_equal &&
         std::ranges::any_of(condition.operands, [&](const Predicate& operand) {
           const Column& compared = table.columns[operand.column];
           return operand.op == column && !among(compared.type.name, "tinyint enum") &&
                  (compared.indexed || among(compared.type.name, "date datetime timestamp"));
         });
}

std::optional<ShownColumn> find_shown(const std::vector<ShownColumn>& shown,
                                      std::optional<std::size_t> column) {
  const auto found = std::ranges::find(shown, column, &ShownColumn::column);
  return found != shown.end() ? std::optional(*found) : std::nullopt;
}

class FootprintBuilder {
 public:
  FootprintBuilder(Footprint& footprint, ServerVersion server)
      : footprint_(footprint),
        tree_(*footprint.tree),
        root_(*tree_.root),
        server_(server),
        tables_(filtered_tables(tree_)) {}

  /// Gives whether the result is the same in whatever order the server comes upon the rows.
  bool build() {
    for (Filtered& table : tables_) {
      TableUse& use =
          uses_.emplace_back(TableUse{.table = table.item->table, .conditions = std::move(table.conditions)});
      std::ranges::stable_sort(table.equated, {},
                               [&](const Equated& link) { return breadth(*use.table, link.column); });
      use.pins = pins_of(use.conditions, *use.table);
      if (keeps_rows_apart(table)) find_shown_columns(table, use);
    }
    const bool by_limit = root_.limit != nullptr && root_.limit->op == Op::literal && !root_.counts_rows;
    const bool order_is_set = sets_order();
    std::map<const FromItem*, std::vector<ColumnRole>> needs = columns_read(tree_);
    for (std::size_t i = 0; i < uses_.size(); ++i) {
      if (by_limit && !tables_[i].nullable && !uses_[i].shown.empty()) find_sort_keys(tables_[i], uses_[i]);
      find_shown_keys(tables_[i], uses_[i]);
      // A plan may go by the subquery's rows, so a new one could change which rows a LIMIT takes.
      if (order_is_set || root_.limit == nullptr) uses_[i].partnered = partnered(tree_, *tables_[i].item);
      set_columns(std::move(needs[tables_[i].item]), order_is_set || is_under_exists(*tables_[i].item),
                  uses_[i]);
    }
    footprint_.width = root_.outputs.size();
    if (by_limit) footprint_.limit = root_.limit;
    find_moving_bound();
    footprint_.free_lists = free_lists(tree_);
    chain_uses();
    return order_is_set && (!root_.group.empty() || root_.calls_aggregate || tables_.size() == 1);
  }

 private:
  using Op = Expression::Op;

  std::size_t position_of(const FromItem* item) const {
    return static_cast<std::size_t>(std::ranges::find(tables_, item, &Filtered::item) - tables_.begin());
  }

  /// Whether the keys hold all of a unique key of the table, in which there can be no NULL.
  bool tell_rows_apart(const Filtered& table, const std::vector<Expression*>& keys) const {
    return table.at_root && has_unique_key(*table.item->table, [&](std::size_t column) {
             const auto is_it = [&](const Expression* key) {
               return (*table.at_root)(root_.unaliased(*key)) == column;
             };
             return !table.item->table->columns[column].nullable && std::ranges::any_of(keys, is_it);
           });
  }

  /// Whether no row of the result is computed from more than one row of the table.
  bool keeps_rows_apart(const Filtered& table) const {
    if (!table.at_root || root_.has_window || !root_.other_clauses.empty() || !root_.outputs_in_order)
      return false;
    return root_.group.empty() ? !root_.may_aggregate && root_.having == nullptr
                               : tell_rows_apart(table, root_.group);
  }

  void find_shown_columns(const Filtered& table, TableUse& use) const {
    for (std::size_t position = 0; position < root_.outputs.size(); ++position)
      if (const auto column = (*table.at_root)(*root_.outputs[position].value))
        use.shown.push_back({*column, position});
  }

  void find_sort_keys(const Filtered& table, TableUse& use) const {
    for (const SortItem& item : root_.order) {
      const Expression* ordinal = item.value->op == Op::literal ? item.value : nullptr;
      const std::optional<ShownColumn> shown =
          find_shown(use.shown, (*table.at_root)(root_.unaliased(*item.value)));
      if (!shown && ordinal == nullptr) break;
      use.order.push_back({shown, ordinal, item.descending});
    }
  }

  /// A column of the key may also be shown by the column that it is joined to.
  void find_shown_keys(const Filtered& table, TableUse& use) const {
    if (!keeps_rows_apart(table)) return;
    std::vector<ShownColumn> shown = use.shown;
    for (const Equated& link : table.equated)
      if (const auto other = find_shown(uses_[position_of(link.other.from)].shown, link.other.index);
          other && link.same_row)
        shown.push_back({link.column, other->position});
    for (const Index& index : use.table->indexes) {
      std::vector<ShownColumn> key;
      for (const std::size_t column : index.columns)
        if (const auto found = find_shown(shown, column)) key.push_back(*found);
      if (index.unique && !index.partial && !key.empty() && key.size() == index.columns.size())
        use.shown_keys.push_back(std::move(key));
    }
  }

  /// Whether the result would be the same in whatever order the server came upon the rows.
  bool sets_order() const {
    const auto follows_order = [](const Expression& node) {
      return node.op == Op::call && among(node.name, "group_concat json_arrayagg json_objectagg any_value");
    };
    const auto picks_rows = [&](const QueryBlock& block) {
      return block.has_window || (&block != &root_ && block.limit != nullptr);
    };
    if (std::ranges::any_of(tree_.expressions, follows_order) ||
        std::ranges::any_of(tree_.blocks, picks_rows))
      return false;
    if (root_.calls_aggregate || !root_.group.empty()) return root_.group.empty() || !root_.order.empty();
    if (root_.from.empty()) return root_.parts.empty();
    std::vector<Expression*> keys;
    for (const SortItem& item : root_.order) keys.push_back(item.value);
    return std::ranges::any_of(tables_, [&](const Filtered& table) { return tell_rows_apart(table, keys); });
  }

  bool is_under_exists(const FromItem& item) const {
    return std::ranges::any_of(tree_.expressions, [&](const Expression& node) {
      return node.op == Op::exists && node.query == item.block;
    });
  }

  /// Where ORDER BY leaves it open, rows come in the order of an index that is searched or that covers the
  /// read.
  static void add_index_columns(const Table& table, std::vector<ColumnRole>& needs) {
    const std::vector<ColumnRole> named = needs;
    for (const Index& index : table.indexes) {
      bool covers = true;
      for (std::size_t column = 0; column < named.size(); ++column)
        covers =
            covers && (named[column] == ColumnRole::none || std::ranges::count(index.columns, column) != 0 ||
                       std::ranges::count(table.primary_key, column) != 0);
      const bool searched = !index.columns.empty() && named[index.columns.front()] == ColumnRole::decisive;
      // Without a primary key, a unique one may be what the rows are kept by.
      if (covers || searched || (index.unique && (table.primary_key.empty() || index.name == "PRIMARY")))
        for (const std::size_t column : index.columns) needs[column] = ColumnRole::decisive;
    }
  }

  void set_columns(std::vector<ColumnRole> needs, bool order_is_set, TableUse& use) const {
    const Table& table = *use.table;
    if (table.system_versioned) std::ranges::fill(needs, ColumnRole::decisive);
    if (!order_is_set && !has_one_row(use)) add_index_columns(table, needs);
    for (const std::vector<ShownColumn>& key : use.shown_keys)
      for (const ShownColumn& part : key) needs[part.column] = ColumnRole::decisive;
    // An update may move a row into or out of the partitions that are named, or change their order.
    if (table.partitioned && std::ranges::any_of(tables_, [&](const Filtered& other) {
          return other.item->table == use.table && other.item->has_options;
        }))
      std::ranges::fill(needs, ColumnRole::decisive);
    add_generated_bases(table, server_, needs);
    for (const ColumnRole need : needs) {
      use.read.push_back(need != ColumnRole::none);
      use.decisive.push_back(need == ColumnRole::decisive);
    }
  }

  void find_moving_bound() {
    if (!root_.row_by_row() || !root_.outputs_in_order || root_.offset != nullptr || root_.counts_rows)
      return;
    for (const Expression* term : conjuncts(root_.where)) {
      const bool reversed = term->op == Op::less || term->op == Op::at_most;
      if (!reversed && term->op != Op::greater && term->op != Op::at_least) continue;
      const Expression &name = *term->operands[reversed ? 1 : 0], &bound = *term->operands[reversed ? 0 : 1];
      const std::optional<BaseColumn> column = base_column(name);
      if (!column || bound.op != Op::literal ||
          !among(column->column().type.name, "date datetime timestamp int bigint"))
        continue;
      const auto shown = std::ranges::find_if(root_.outputs, [&](const SelectItem& output) {
        return output.value->op == Op::column && output.value->from == name.from &&
               output.value->index == name.index;
      });
      if (shown == root_.outputs.end()) continue;
      footprint_.moving_bound = {bound.tokens.first, static_cast<std::size_t>(shown - root_.outputs.begin()),
                                 term->op == Op::at_least || term->op == Op::at_most, *column};
      // A date is surely the one that moves. Of integers it is taken to be the last.
      if (column->column().type.kind != ColumnType::Kind::integer) return;
    }
  }

  /// Lower for a use that is likely to have fewer rows that matter, and for one that others are looked up
  /// from.
  std::pair<int, bool> remoteness(std::size_t position) const {
    constexpr int narrowed = 2, open = 3;
    const TableUse& use = uses_[position];
    const auto narrows = [&](const Predicate& condition) { return is_selective(condition, *use.table); };
    int rank = std::ranges::any_of(use.conditions, narrows) ? narrowed : open;
    if (!use.pins.empty()) rank = std::min(rank, breadth(*use.table, use.pins.front().column));
    const bool looked_up = std::ranges::any_of(tables_[position].equated, [&](const Equated& link) {
      return breadth(*use.table, link.column) == 0;
    });
    return {has_one_row(use) ? -1 : rank, looked_up};
  }

  /// Puts the uses into the footprint from the nearest on, each as the far side of an earlier one if it can
  /// be.
  void chain_uses() {
    std::vector<std::size_t> waiting(uses_.size()), placed;
    std::iota(waiting.begin(), waiting.end(), 0);
    std::ranges::stable_sort(waiting, {}, [&](std::size_t position) { return remoteness(position); });
    const auto far_side = [&](std::size_t position) -> std::optional<FarSide> {
      for (const Equated& link : tables_[position].equated) {
        const auto near = std::ranges::find(placed, link.other.from,
                                            [&](std::size_t other) { return tables_[other].item; });
        if (near != placed.end())
          return FarSide{link.column, static_cast<std::size_t>(near - placed.begin()), link.other.index};
      }
      return std::nullopt;
    };
    while (!waiting.empty()) {
      auto next =
          std::ranges::find_if(waiting, [&](std::size_t position) { return far_side(position).has_value(); });
      // One that nothing can narrow, such as the kept side of an outer join, is where a chain starts.
      if (next == waiting.end() && remoteness(waiting.front()).first > 2)
        next = std::ranges::find_if(waiting,
                                    [&](std::size_t position) { return tables_[position].equated.empty(); });
      if (next == waiting.end()) next = waiting.begin();
      TableUse& use = uses_[*next];
      const std::optional<FarSide> link = far_side(*next);
      // A pin on the column says as much with no probe.
      if (link && std::ranges::count(use.pins, link->column, &ColumnPin::column) == 0) use.far_side = link;
      footprint_.uses.push_back(std::move(use));
      placed.push_back(*next);
      waiting.erase(next);
    }
  }

  Footprint& footprint_;
  const Tree& tree_;
  const QueryBlock& root_;
  ServerVersion server_;
  std::vector<Filtered> tables_;
  std::vector<TableUse> uses_;  ///< One for each of `tables_`.
};

std::size_t bytes_of(const std::vector<Predicate>& predicates) {
  std::size_t total = predicates.capacity() * sizeof(Predicate);
  for (const Predicate& predicate : predicates) total += bytes_of(predicate.operands);
  return total;
}

}  // namespace

std::size_t Footprint::bytes() const {
  std::size_t total = 0;
  for (const TableUse& use : uses) total += sizeof use + bytes_of(use.conditions);
  return total;
}

Footprint footprint_of(const std::shared_ptr<const Tree>& tree, const Catalog& catalog,
                       std::span<const TableName> tables, std::span<const TableName> read_whole,
                       std::size_t text_searches) {
  Footprint footprint{tree};
  const std::size_t items = tree->from_items.size();
  const bool order_is_set = tree->resolved && items <= most_uses &&
                            items * tree->expressions.size() <= most_work &&
                            FootprintBuilder(footprint, catalog.server()).build();
  for (const TableName& name : tables) {
    const auto is_use = [&](const TableUse& use) { return use.table->name == name; };
    if (std::ranges::count(read_whole, name) == 0 && std::ranges::any_of(footprint.uses, is_use)) continue;
    const auto table = shared_copy(*catalog.table(name.schema, name.name));
    const std::vector<bool> all(table->columns.size(), true);
    footprint.uses.push_back({.table = table, .read = all, .decisive = all});
  }
  if (text_searches != 0) add_text_searches(footprint, text_searches, order_is_set);
  return footprint;
}

}  // namespace rowstash::sql
