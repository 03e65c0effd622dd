#include "rows/plan.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "rows/bounds.hpp"
#include "rows/choices.hpp"
#include "rows/typing.hpp"
#include "sql/builtins.hpp"
#include "sql/predicates.hpp"
#include "sql/text.hpp"

namespace rowstash::rows {
namespace {

using sql::Expression;
using sql::Predicate;
using PlanOp = Expression::Op;

const Expression& target_of(const Expression& output) {
  return *output.query->outputs[output.index].value;
}

bool is_plain(const sql::SelectItem& output) {
  return output.value->op == PlanOp::column || output.value->op == PlanOp::literal;
}

bool is_aggregate(const Expression& node) {
  return node.op == PlanOp::call && sql::builtin(node.name) == sql::Builtin::aggregate;
}

bool has_aggregate(const Expression& expression) {
  return expression.contains([](const Expression& node) {
    return is_aggregate(node) || (node.op == PlanOp::output && has_aggregate(target_of(node)));
  });
}

bool has_op(const Predicate& predicate, std::initializer_list<PlanOp> ops) {
  return std::ranges::count(ops, predicate.op) != 0 ||
         std::ranges::any_of(predicate.operands,
                             [&](const Predicate& operand) { return has_op(operand, ops); });
}

/// The query in `SELECT COUNT(*) FROM (query) t`, if the statement is no more than that.
const sql::QueryBlock* counted_by(const sql::QueryBlock& root) {
  const bool is_bare = root.parts.empty() && root.from.size() == 1 && root.outputs.size() == 1 &&
                       !root.has_options && !root.incomplete && !root.recursive && !root.has_window &&
                       root.where == nullptr && root.group.empty() && root.having == nullptr &&
                       root.order.empty() && root.limit == nullptr && root.offset == nullptr &&
                       root.other_clauses.empty();
  if (!is_bare) return nullptr;
  const Expression& output = *root.outputs.front().value;
  const sql::FromItem& item = *root.from.front();
  const bool counts = is_aggregate(output) && output.name == "count" && output.operands.size() == 1 &&
                      output.operands.front()->op == PlanOp::star;
  // One that only picks rows is read as part of the statement, with no regard to what it selects.
  return counts && item.query != nullptr && !item.in_doubt && !item.lateral && !item.has_options &&
                 (!item.query->row_by_row() || item.query->limit != nullptr)
             ? item.query
             : nullptr;
}

/// The literals and lists of literals in a condition, but for those in what a subquery selects.
void add_filter_values(const Expression* node, std::vector<sql::Range>& found) {
  if (node == nullptr || node->text != nullptr) return;
  if (node->op == PlanOp::literal) found.push_back(node->tokens);
  const auto is_literal = [](const Expression* item) { return item->op == PlanOp::literal; };
  const std::span<Expression* const> operands = node->operands;
  const bool is_list = node->op == PlanOp::in && operands.size() > 2 &&
                       std::ranges::all_of(operands.subspan(1), is_literal) &&
                       operands.back()->tokens.end - operands[1]->tokens.first == 2 * operands.size() - 3;
  if (is_list) found.push_back({operands[1]->tokens.first, operands.back()->tokens.end});
  for (const Expression* operand : is_list ? operands.first(1) : operands) add_filter_values(operand, found);
}

class Planner {
 public:
  Planner(Plan& plan, const sql::Scan& scan) : plan_(plan), scan_(scan), typing_(plan) {}

  void run() {
    const sql::QueryBlock& root = *plan_.tree->root;
    if (const sql::QueryBlock* const counted = counted_by(root)) {
      plan_.blocks.emplace_back();
      const std::size_t number = add_block(*counted, Role::values);
      plan_.blocks.front().outputs = {
          {slot({Slot::Kind::row_count, number, 0, &integer_type()}), &integer_type()}};
      if (!plan_.obstacle_to_rows.empty()) refuse(plan_.obstacle_to_rows);
    } else {
      add_block(root, Role::values);
    }
    if (!plan_.obstacle.empty()) return;
    const Block& block = plan_.blocks.front();
    if (block.is_grouped && block.group.empty() && !block.groups_by_outputs &&
        !plan_.obstacle_to_rows.empty())
      return refuse(plan_.obstacle_to_rows);
    const bool is_simple = plan_.blocks.size() == 1 && !has_derived_ && !block.is_grouped;
    plan_.has_steady_columns =
        is_simple && (plan_.items.size() == 1 || block.order.empty()) && !has_left_join_;
    if (is_simple && plan_.items.size() == 1 && block.order.empty() && !block.counts_rows &&
        plan_.obstacle_to_rows.empty() && scan_.text.find("/*+") == std::string_view::npos)
      add_scan_orders(plan_);
    list_examined();
    std::erase_if(plan_.filter_values, [&](sql::Range range) {
      return std::ranges::any_of(plan_.tree->blocks, [&](const sql::QueryBlock& each) {
        return each.text == nullptr && each.item_tokens.holds(range.first) && !is_named(each, range);
      });
    });
    std::ranges::sort(plan_.filter_values, {}, &sql::Range::first);
  }

 private:
  enum class Role : std::uint8_t { values, existence };
  struct Filter {
    const Expression* source = nullptr;
    std::optional<std::size_t> on_of;
  };

  /// Whether the tokens are in a select item that has an alias, so that they are no part of a column's name.
  static bool is_named(const sql::QueryBlock& block, sql::Range range) {
    return std::ranges::any_of(block.items, [&](const sql::SelectItem& item) {
      return item.tokens.holds(range.first) && !item.name.empty();
    });
  }

  void refuse(std::string_view why) {
    if (plan_.obstacle.empty()) plan_.obstacle = why;
  }

  /// Its start as it is written, with no literal.
  std::string describe(const Expression& node) const {
    constexpr std::size_t most_tokens = 24;
    const sql::Scan& text = node.text != nullptr ? *node.text : scan_;
    std::string words;
    const Expression& shown = node.tokens.empty() && !node.operands.empty() ? *node.operands.front() : node;
    for (std::size_t at = shown.tokens.first; at < shown.tokens.end && at < shown.tokens.first + most_tokens;
         ++at) {
      const sql::Token& token = text.tokens[at];
      if (at > shown.tokens.first && text.tokens[at - 1].text.end() != token.text.begin()) words += ' ';
      words +=
          token.kind == sql::Token::Kind::string || token.kind == sql::Token::Kind::number ? "?" : token.text;
    }
    return shown.tokens.size() > most_tokens ? words + " ..." : words;
  }

  Predicate slot(Slot made) {
    const auto is_it = [&](const Slot& each) {
      return each.kind == made.kind && each.owner == made.owner && each.index == made.index;
    };
    const auto found = std::ranges::find_if(plan_.slots, is_it);
    const auto number = static_cast<std::size_t>(found - plan_.slots.begin());
    if (found == plan_.slots.end()) plan_.slots.push_back(made);
    return {PlanOp::column, number};
  }

  /// The items that it uses, less those of its own subqueries.
  ItemSet items_of(const Predicate& predicate) const {
    ItemSet items = 0;
    for (const Predicate& operand : predicate.operands) items |= items_of(operand);
    if (predicate.op != PlanOp::column) return items;
    const Slot& used = plan_.slots[predicate.column];
    return used.kind == Slot::Kind::column  ? bit_of(used.owner)
           : used.kind == Slot::Kind::total ? 0
                                            : plan_.blocks[used.owner].outer_items;
  }

  static ItemSet items_of(const Block& block) {
    ItemSet items = 0;
    for (std::size_t item = block.first_item; item < block.end_item; ++item) items |= bit_of(item);
    return items;
  }

  void add_table(const sql::FromItem& item, bool is_outer) {
    const sql::Table& table = *item.table;
    if (table.engine != "InnoDB" || table.system_versioned)
      return refuse(fmt::format("{}.{} is {}", table.name.schema, table.name.name,
                                table.system_versioned ? "system-versioned" : "not an InnoDB table"));
    if (plan_.items.size() == Plan::most_items) return refuse("it uses over 32 tables");
    const auto is_it = [&](const Columns& each) { return each.table->name == table.name; };
    const auto number =
        static_cast<std::size_t>(std::ranges::find_if(plan_.tables, is_it) - plan_.tables.begin());
    if (number == plan_.tables.size()) plan_.tables.emplace_back(item.table);
    items_[&item] = plan_.items.size();
    plan_.items.push_back({number, is_outer});
  }

  /// A view or a derived table that only picks rows and columns is read as part of the block around it.
  void add_from(const sql::QueryBlock& query, std::vector<Filter>& filters) {
    if (!query.parts.empty()) return refuse("it has UNION, EXCEPT, INTERSECT or a query in parentheses");
    if (query.has_window) return refuse("it has a window function");
    if (!query.other_clauses.empty()) return refuse(describe(*query.other_clauses.front()));
    if (query.incomplete || query.joins_in_doubt || query.recursive || !query.outputs_in_order)
      return refuse("its joins are nested or recursive, or merge columns by USING or NATURAL");
    std::set<std::size_t> outer;
    for (const sql::Join& join : query.joins) {
      if (join.kind == sql::Join::Kind::right ||
          (join.kind == sql::Join::Kind::left && join.nullable().size() != 1))
        return refuse("it has a RIGHT JOIN, or a LEFT JOIN to several tables");
      if (join.kind != sql::Join::Kind::left) continue;
      // MySQL may give a row once for each of the subquery's.
      if (join.on != nullptr &&
          join.on->contains([](const Expression& node) { return node.query != nullptr; }))
        return refuse("it has a subquery in the ON of a LEFT JOIN");
      outer.insert(join.split);
      has_left_join_ = true;
    }
    for (std::size_t i = 0; i < query.from.size() && plan_.obstacle.empty(); ++i) {
      const sql::FromItem& item = *query.from[i];
      const sql::QueryBlock* const inner = item.query;
      if (item.in_doubt || item.lateral || item.has_options)
        return refuse("it has an index hint, PARTITION, LATERAL or JSON_TABLE");
      if (item.table) {
        add_table(item, outer.contains(i));
      } else if (inner == nullptr || outer.contains(i) || !inner->row_by_row() || inner->limit != nullptr ||
                 !inner->order.empty() || inner->from.empty() ||
                 !std::ranges::all_of(inner->outputs, is_plain)) {
        return refuse(fmt::format(
            "{} does more than pick rows and columns, or is the right side of a LEFT JOIN", item.alias));
      } else {
        has_derived_ = true;
        add_from(*inner, filters);
      }
    }
    if (!plan_.obstacle.empty()) return;
    for (const sql::Join& join : query.joins)
      for (const Expression* term : sql::conjuncts(join.on))
        filters.push_back({term, join.kind == sql::Join::Kind::left
                                     ? std::optional(items_.at(query.from[join.split]))
                                     : std::nullopt});
    for (const Expression* term : sql::conjuncts(query.where)) filters.push_back({term});
  }

  /// Notes where it makes no difference whether a condition is false or NULL.
  void note_filter(const Expression& condition) {
    filters_.insert(&condition);
    if (condition.op == PlanOp::all || condition.op == PlanOp::any)
      for (const Expression* operand : condition.operands) note_filter(*operand);
  }

  bool is_never_null(const Predicate& value) const {
    if (value.op != PlanOp::column || plan_.slots[value.column].kind != Slot::Kind::column) return false;
    const Slot& column = plan_.slots[value.column];
    const Item& item = plan_.items[column.owner];
    return !item.is_outer && !plan_.tables[item.table].table->columns[column.index].nullable;
  }

  Predicate column(const Expression& node) {
    if (node.from != nullptr && node.from->query != nullptr)
      return of_row(*node.from->query->outputs[node.index].value);
    const auto item = items_.find(node.from);
    if (item == items_.end() || node.from->table->columns[node.index].generated) return {};
    Columns& columns = plan_.tables[plan_.items[item->second].table];
    columns.read[node.index] = true;
    return slot({Slot::Kind::column, item->second, node.index, &columns.table->columns[node.index].type});
  }

  Predicate subquery(const Expression& node) {
    const bool is_in = node.op == PlanOp::in;
    const sql::QueryBlock& query = is_in ? *node.operands[1]->query : *node.query;
    if (node.op == PlanOp::subquery) {
      const std::size_t number = add_block(query, Role::values);
      const std::vector<Term>& outputs = plan_.blocks[number].outputs;
      return outputs.size() == 1 && outputs[0].type != nullptr
                 ? slot({Slot::Kind::subquery, number, 0, outputs[0].type})
                 : Predicate{};
    }
    if (is_in && (query.outputs.size() != 1 || query.limit != nullptr)) return {};
    const std::size_t number = add_block(query, Role::existence, is_in ? &node : nullptr);
    return slot({Slot::Kind::exists, number, 0, &integer_type()});
  }

  Predicate translate(const Expression& expression, const sql::Leaves& leaves) {
    sql::Leaves with_choices;
    with_choices = [&](const Expression& node) {
      std::optional<Predicate> found = leaves(node);
      if (!found) found = choice_of(node, scan_, with_choices);
      // The server may evaluate a subquery that the choice passes over.
      return found && found->op == PlanOp::choice && may_fail_in_subquery(*found) ? Predicate{} : found;
    };
    return sql::translate(expression, with_choices);
  }

  /// As it is evaluated on one joined row.
  Predicate of_row(const Expression& expression) {
    return translate(expression, [this](const Expression& node) -> std::optional<Predicate> {
      if (node.op == PlanOp::column) return column(node);
      if (node.op == PlanOp::output) return of_row(target_of(node));
      const bool is_in_query =
          node.op == PlanOp::in && node.operands.size() == 2 && node.operands[1]->op == PlanOp::subquery;
      if (is_in_query || node.op == PlanOp::exists || node.op == PlanOp::subquery) return subquery(node);
      return std::nullopt;
    });
  }

  Term term_of(Predicate value, const Expression& source) {
    const sql::ColumnType* const type = typing_.type_of_value(value);
    if (type != nullptr || (value.op == PlanOp::literal && value.source->op == PlanOp::literal))
      return {std::move(value), type};
    const std::string why = describe(source) + " is not evaluated";
    const auto does_more = [](const Expression& node) {
      return node.query != nullptr && node.op != PlanOp::output;
    };
    if (source.contains(does_more) ||
        source.contains([](const Expression& node) { return node.name == "stored"; }))
      refuse(why);
    if (plan_.obstacle_to_rows.empty()) plan_.obstacle_to_rows = why;
    return {};
  }

  Predicate total(std::size_t number, Total::Kind kind, Term argument, const sql::ColumnType* type) {
    std::vector<Total>& totals = plan_.blocks[number].totals;
    const auto is_it = [&](const Total& each) {
      const Predicate &one = each.argument.value, &other = argument.value;
      return each.kind == kind && one.op == other.op &&
             (one.op == PlanOp::column ? one.column == other.column : one.source == other.source);
    };
    const auto index = static_cast<std::size_t>(std::ranges::find_if(totals, is_it) - totals.begin());
    if (index == totals.size()) totals.push_back({kind, std::move(argument)});
    return slot({Slot::Kind::total, number, index, type});
  }

  Predicate aggregate(const Expression& call, std::size_t number) {
    using Kind = Total::Kind;
    if (call.operands.size() != 1) return {};
    const Expression* source = call.operands[0];
    if (call.name == "count" && source->op == PlanOp::star)
      return total(number, Kind::count, {}, &integer_type());
    const sql::Scan& text = call.text != nullptr ? *call.text : scan_;
    const bool is_distinct = call.name == "count" && source->op == PlanOp::opaque &&
                             source->operands.size() == 2 && source->operands[0]->tokens.size() == 1 &&
                             sql::same_word(text.tokens[source->tokens.first].text, "distinct");
    if (is_distinct) source = source->operands[1];
    Term argument = term_of(of_row(*source), *source);
    // An aggregate of an outer block's columns may be that block's.
    if ((items_of(argument.value) & ~items_of(plan_.blocks[number])) != 0)
      refuse(describe(call) + " uses a column of an outer query");
    const sql::ColumnType* const type = argument.type;
    if (argument.value.op == PlanOp::opaque || (type == nullptr && (call.name != "count" || is_distinct)))
      return {};
    if (call.name == "count")
      return total(number, is_distinct ? Kind::count_distinct : Kind::count, std::move(argument),
                   &integer_type());
    if (call.name == "sum" && is_exact(*type))
      return total(number, Kind::sum, std::move(argument), &decimal_type());
    if (call.name == "avg" && is_exact(*type))
      return total(number, Kind::average, std::move(argument), &decimal_type());
    const bool is_ordered = is_exact(*type) || (type->kind >= sql::ColumnType::Kind::date &&
                                                type->kind <= sql::ColumnType::Kind::text);
    if (!is_ordered || !sql::among(call.name, "min max")) return {};
    return total(number, call.name == "min" ? Kind::least : Kind::greatest, std::move(argument), type);
  }

  /// As it is evaluated on one group.
  Predicate of_group(const Expression& expression, std::size_t number) {
    return translate(expression, [&](const Expression& node) -> std::optional<Predicate> {
      if (node.op == PlanOp::output) return of_group(target_of(node), number);
      if (is_aggregate(node)) return aggregate(node, number);
      if (has_aggregate(node)) return std::nullopt;
      Predicate value = of_row(node);
      const sql::ColumnType* const type = typing_.type_of_value(value);
      if (type == nullptr) return value.op == PlanOp::literal ? value : Predicate{};
      return total(number, Total::Kind::same, {std::move(value), type}, type);
    });
  }

  void add_condition(Block& block, Predicate test, const Expression& source,
                     std::optional<std::size_t> on_of) {
    if (!typing_.allows_filter(test) || may_fail_in_subquery(test))
      refuse(describe(source) + " is not evaluated");
    if (has_op(test, {PlanOp::arithmetic, PlanOp::call})) plan_.arithmetic.push_back(&source);
    const ItemSet items = items_of(test);
    block.conditions.push_back({std::move(test), items & items_of(block), on_of});
  }

  /// Whether the block has at most one row whatever the tables hold, and nothing is computed for that row.
  bool gives_one_plain_value(const Block& block) const {
    const auto is_fetched = [this](const Term& term) {
      return term.value.op == PlanOp::column && plan_.slots[term.value.column].kind <= Slot::Kind::total;
    };
    const auto is_fetched_or_none = [&](const Total& each) {
      return each.argument.value.op == PlanOp::opaque || is_fetched(each.argument);
    };
    const auto is_unique = [&](const Bound& bound) {
      const sql::Table& table = *plan_.tables[plan_.items[bound.item].table].table;
      return bound.kind == Bound::Kind::equal && bound.constants.size() <= 1 &&
             sql::breadth(table, bound.column) == 0 &&
             table.columns[bound.column].type.kind == sql::ColumnType::Kind::integer;
    };
    const bool has_one_row =
        block.is_grouped
            ? block.group.empty() && !block.groups_by_outputs && !block.having
            : block.end_item == block.first_item + 1 && std::ranges::any_of(block.bounds, is_unique);
    return has_one_row && block.order.empty() && std::ranges::all_of(block.outputs, is_fetched) &&
           std::ranges::all_of(block.totals, is_fetched_or_none);
  }

  /// The server may evaluate one for rows that are not looked at here, and fail on finding several values.
  bool may_fail_in_subquery(const Predicate& test) const {
    if (test.op != PlanOp::column)
      return std::ranges::any_of(test.operands,
                                 [this](const Predicate& operand) { return may_fail_in_subquery(operand); });
    const Slot& used = plan_.slots[test.column];
    if (used.kind == Slot::Kind::subquery) return !gives_one_plain_value(plan_.blocks[used.owner]);
    if (used.kind != Slot::Kind::total) return false;
    const Total& total = plan_.blocks[used.owner].totals[used.index];
    return total.kind == Total::Kind::same && may_fail_in_subquery(total.argument.value);
  }

  /// A LEFT JOIN whose rows of NULLs fail a condition is an inner join, which can be read in any order.
  void make_joins_inner(Block& block) {
    for (std::size_t i = 0; i < block.conditions.size(); ++i) {
      const Predicate& test = block.conditions[i].test;
      if (block.conditions[i].on_of || (test.op != PlanOp::equal && test.op != PlanOp::in)) continue;
      for (const Predicate& side : std::span(test.operands).first(test.op == PlanOp::in ? 1 : 2)) {
        if (side.op != PlanOp::column || plan_.slots[side.column].kind != Slot::Kind::column) continue;
        const std::size_t item = plan_.slots[side.column].owner;
        if ((items_of(block) & bit_of(item)) == 0 || !std::exchange(plan_.items[item].is_outer, false))
          continue;
        for (Condition& condition : block.conditions)
          if (condition.on_of == item) condition.on_of.reset();
        return make_joins_inner(block);
      }
    }
  }

  /// For what the server may evaluate before it has joined or grouped the rows.
  void note_arithmetic(const Expression& node) {
    const auto computes = [](const Expression& part) {
      return part.op == PlanOp::arithmetic || part.op == PlanOp::call || part.op == PlanOp::minus;
    };
    if (node.op == PlanOp::output) return note_arithmetic(target_of(node));
    if (is_aggregate(node)) return;
    if (!has_aggregate(node) && node.contains(computes)) plan_.arithmetic.push_back(&node);
    if (has_aggregate(node) ||
        node.contains([](const Expression& part) { return part.op == PlanOp::output; }))
      for (const Expression* operand : node.operands) note_arithmetic(*operand);
  }

  /// MariaDB sorts by the keys of GROUP BY, which may have a direction of their own.
  bool sorts_by_group(const sql::QueryBlock& query) const {
    const auto has_direction = [](const sql::Token& token) { return sql::same_word(token.text, "desc"); };
    return scan_.dialect.server.flavor == sql::Flavor::mariadb && &query == plan_.tree->root &&
           query.order.empty() && std::ranges::none_of(scan_.tokens, has_direction);
  }

  /// The server may sort or group one table before it joins the next, which may be that of a subquery.
  void note_early_keys(const sql::QueryBlock& query, const Block& block) {
    const auto note = [&](const Expression& source, const Term& term) {
      note_arithmetic(source);
      if (may_fail_in_subquery(term.value)) refuse(describe(source) + " is not evaluated");
    };
    const auto note_key = [&](const Expression& source, const Term& key) {
      if (key.position == nullptr) return note(source, key);
      for (std::size_t i = 0; i < query.outputs.size(); ++i) note(*query.outputs[i].value, block.outputs[i]);
    };
    for (std::size_t i = 0; i < query.group.size(); ++i) note_key(*query.group[i], block.group[i]);
    for (std::size_t i = 0; i < query.order.size(); ++i) note_key(*query.order[i].value, block.order[i]);
  }

  void note_typing_literals(const Expression& value) {
    if (sql::is_condition(value.op) || (is_aggregate(value) && value.name == "count")) return;
    for (const Expression* operand : value.operands) {
      if (operand->op == PlanOp::literal && operand->text == nullptr)
        plan_.typing_literals.push_back(operand);
      note_typing_literals(*operand);
    }
  }

  void add_values(const sql::QueryBlock& query, std::size_t number) {
    Block& block = plan_.blocks[number];
    const std::size_t items_in_filters = plan_.items.size();
    const bool aggregates = query.calls_aggregate || !query.group.empty();
    if (query.may_aggregate && !aggregates)
      return refuse("an aggregate in a subquery may use a column of an outer query");
    if ((query.having != nullptr && !aggregates) || (query.distinct && !query.group.empty()))
      return refuse("it has HAVING without GROUP BY, or DISTINCT with it");
    block.is_grouped = aggregates || query.distinct;
    block.groups_by_outputs = !aggregates && query.distinct;
    const auto value_of = [&](const Expression& source, bool is_of_group) {
      return term_of(is_of_group ? of_group(source, number) : of_row(source), source);
    };
    const auto key_of = [&](const Expression& source, bool is_of_group) {
      return source.op == PlanOp::literal ? Term{.position = &source} : value_of(source, is_of_group);
    };
    for (const sql::SelectItem& output : query.outputs) {
      note_typing_literals(*output.value);
      block.outputs.push_back(value_of(*output.value, block.is_grouped));
    }
    for (const Expression* key : query.group) block.group.push_back(key_of(*key, false));
    for (const sql::SortItem& key : query.order) {
      block.order.push_back(key_of(*key.value, block.is_grouped));
      block.order.back().descending = key.descending;
    }
    if (sorts_by_group(query))
      for (const Expression* key : query.group) block.order.push_back(key_of(*key, true));
    if (items_in_filters - block.first_item > 1) note_early_keys(query, block);
    if (query.having == nullptr) return;
    block.having = of_group(*query.having, number);
    note_arithmetic(*query.having);
    add_filter_values(query.having, plan_.filter_values);
    if (typing_.type_of_value({PlanOp::is_true, 0, nullptr, {*block.having}}) == nullptr ||
        may_fail_in_subquery(*block.having))
      refuse(describe(*query.having) + " is not evaluated");
  }

  /// `in` is the node that compares a value with this subquery's.
  std::size_t add_block(const sql::QueryBlock& query, Role role, const Expression* in = nullptr) {
    const std::size_t number = plan_.blocks.size();
    Block& block = plan_.blocks.emplace_back(Block{.first_item = plan_.items.size(),
                                                   .limit = query.limit,
                                                   .offset = query.offset,
                                                   .counts_rows = query.counts_rows});
    std::vector<Filter> filters;
    if (number >= Plan::most_items) refuse("it has over 32 subqueries");
    if (plan_.obstacle.empty()) add_from(query, filters);
    block.end_item = plan_.items.size();
    if (!plan_.obstacle.empty()) return number;
    for (const Expression* count : {query.limit, query.offset}) {
      if (count != nullptr && count->op != PlanOp::literal) refuse("its limit is not LIMIT and a number");
      add_filter_values(count, plan_.filter_values);
    }
    for (const Filter& filter : filters) {
      note_filter(*filter.source);
      add_filter_values(filter.source, plan_.filter_values);
      add_condition(block, of_row(*filter.source), *filter.source, filter.on_of);
    }
    if (role == Role::values)
      add_values(query, number);
    else if (query.may_aggregate || !query.group.empty() || query.having != nullptr ||
             query.offset != nullptr || !query.order.empty() || !std::ranges::all_of(query.outputs, is_plain))
      refuse("a subquery of IN or EXISTS does more than pick rows and columns");
    if (in != nullptr) {
      Predicate equal{PlanOp::equal, 0, in, {of_row(*query.outputs[0].value), of_row(*in->operands[0])}};
      if (!filters_.contains(in) &&
          !std::ranges::all_of(equal.operands, [this](const Predicate& side) { return is_never_null(side); }))
        refuse(describe(*in) + " may be NULL");
      add_condition(block, std::move(equal), *in, std::nullopt);
    }
    make_joins_inner(block);
    if (plan_.obstacle.empty()) add_bounds(plan_, block);
    block.outer_items = items_used_in(block) & ~items_of(block);
    return number;
  }

  ItemSet items_used_in(const Block& block) const {
    ItemSet items = block.having ? items_of(*block.having) : 0;
    for (const Condition& condition : block.conditions) items |= items_of(condition.test);
    for (const Total& each : block.totals) items |= items_of(each.argument.value);
    for (const std::vector<Term>* terms : {&block.group, &block.outputs, &block.order})
      for (const Term& term : *terms) items |= items_of(term.value);
    return items;
  }

  void add_examined(const Predicate& predicate) {
    for (const Predicate& operand : predicate.operands) add_examined(operand);
    if (predicate.op == PlanOp::column) add_examined(plan_.slots[predicate.column]);
  }

  void add_examined(const Slot& used) {
    if (used.kind == Slot::Kind::column && used.type->kind >= sql::ColumnType::Kind::date &&
        used.type->kind <= sql::ColumnType::Kind::time)
      plan_.examined[plan_.items[used.owner].table].push_back(used.index);
  }

  // MySQL also warns as it copies such a date into a temporary table.
  void list_examined() {
    plan_.examined.resize(plan_.tables.size());
    for (const Condition& condition : plan_.blocks.front().conditions) add_examined(condition.test);
    for (const Slot& used : plan_.slots)
      if (!plan_.has_steady_columns) add_examined(used);
  }

  Plan& plan_;
  const sql::Scan& scan_;
  Typing typing_;
  std::map<const sql::FromItem*, std::size_t> items_;
  std::set<const Expression*> filters_;
  bool has_derived_ = false, has_left_join_ = false;
};

}  // namespace

Plan plan_of(const sql::Analysis& analysis, const sql::Scan& scan) {
  const sql::Tree* const tree = analysis.tree.get();
  if (analysis.refusal) return {"it reads the clock"};
  if (tree == nullptr || tree->root == nullptr || !tree->resolved || tree->too_deep || tree->lost_tables)
    return {"it is too large, or has a hint that may set a variable"};
  if (!analysis.footprint || !analysis.footprint->scored.empty()) return {"it has MATCH"};
  Plan plan{.tree = analysis.tree};
  Planner(plan, scan).run();
  if (plan.obstacle.empty()) return plan;
  return {std::move(plan.obstacle)};
}

}  // namespace rowstash::rows
