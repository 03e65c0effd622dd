#include "sql/predicates.hpp"

#include <map>

#include "sql/builtins.hpp"
#include "sql/operations.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

using ExpressionOp = Expression::Op;
using PinnedValues = std::map<std::size_t, std::vector<const Expression*>>;

bool is_comparison(ExpressionOp op) {
  return op >= ExpressionOp::equal && op <= ExpressionOp::at_least;
}

/// A view's definition has '?' for a character that it cannot spell, and its escapes follow no one sql_mode.
bool is_spelt_exactly(const Expression& node) {
  if (node.text == nullptr || node.op != ExpressionOp::literal) return true;
  const std::string_view text = node.text->tokens[node.tokens.first].text;
  return is_ascii(text) && text.find_first_of("?\\") == std::string_view::npos;
}

/// Whether it has one value throughout the statement, which a SELECT of its text would give.
bool is_constant(const Expression& expression) {
  using enum Expression::Op;
  if (expression.op == row || expression.is_interval()) return false;
  return !expression.contains([](const Expression& node) {
    if (!is_spelt_exactly(node)) return true;
    // COLLATE changes how the value is compared.
    if (node.op == opaque) return node.tokens.empty() || among(node.name, "collate over stored");
    if (node.op == call) return builtin(node.name) != Builtin::pure;
    return node.op == column || node.op == output || node.op == star || node.op == variable ||
           node.query != nullptr;
  });
}

/// (a, b) = (1, 2) is a = 1 AND b = 2. A list of several rows stays whole, since the server settles one type
/// for each of its columns.
Predicate translate_rows(const Expression& comparison, const Leaves& leaves) {
  using enum Expression::Op;
  const std::vector<Expression*>& subject = comparison.operands.front()->operands;
  if (comparison.op != equal && comparison.op != in) return {};
  Predicate list{in, 0, &comparison};
  for (const Expression* each : comparison.operands) {
    if (each->op != row || each->operands.size() != subject.size()) return {};
    Predicate& made = list.operands.emplace_back(Predicate{row, 0, each});
    for (const Expression* operand : each->operands) made.operands.push_back(translate(*operand, leaves));
  }
  Predicate pairs{all, 0, &comparison};
  for (std::size_t i = 0; i < subject.size(); ++i) {
    if (subject[i]->op != column) return {};
    Predicate& own = list.operands[0].operands[i];
    const std::optional<BaseColumn> base = base_column(*subject[i]);
    if (list.operands.size() == 2)
      pairs.operands.push_back(
          {equal, 0, nullptr, {std::move(own), std::move(list.operands[1].operands[i])}});
    else if (!base || !can_evaluate(Operation::Form::row_list, type_of(base->column().type), types::any))
      own = {};
  }
  return list.operands.size() == 2 ? pairs : list;
}

/// Whether it could be found false or NULL by the row's columns, or by none.
bool can_reject(const Predicate& predicate) {
  const auto& operands = predicate.operands;
  if (is_condition(predicate.op) && is_of_literals(predicate)) return true;
  if (predicate.op == ExpressionOp::any) return std::ranges::all_of(operands, can_reject);
  if (is_comparison(predicate.op) && std::ranges::count(operands, ExpressionOp::opaque, &Predicate::op) != 0)
    return false;
  return predicate.op == ExpressionOp::column || std::ranges::any_of(operands, can_reject);
}

/// Whether it is NULL for a row of NULLs.
bool passes_null(const Predicate& predicate) {
  using enum Expression::Op;
  const ExpressionOp op = predicate.op;
  if (is_comparison(op) || op == arithmetic) return std::ranges::any_of(predicate.operands, passes_null);
  if (op == between || op == in || op == like || op == minus || op == negation)
    return passes_null(predicate.operands.front());
  return op == column;
}

PinnedValues pinned_values(const Predicate& predicate);

PinnedValues pinned_by_all(const std::vector<Predicate>& predicates) {
  PinnedValues found;
  for (const Predicate& predicate : predicates)
    for (auto& [column, values] : pinned_values(predicate))
      if (auto& kept = found[column]; kept.empty() || values.size() < kept.size()) kept = std::move(values);
  return found;
}

PinnedValues pinned_values(const Predicate& predicate) {
  using enum Expression::Op;
  const std::vector<Predicate>& operands = predicate.operands;
  if (predicate.op == all) return pinned_by_all(operands);
  if (operands.empty()) return {};
  if (predicate.op == any) {
    PinnedValues found = pinned_values(operands.front());
    for (std::size_t i = 1; i < operands.size() && !found.empty(); ++i) {
      PinnedValues more = pinned_values(operands[i]);
      std::erase_if(found, [&](const auto& pin) { return !more.contains(pin.first); });
      for (auto& [index, values] : found) values.insert(values.end(), more[index].begin(), more[index].end());
    }
    return found;
  }
  if ((predicate.op != equal && predicate.op != in) || operands.size() < 2) return {};
  if (operands[0].op == row) {
    std::vector<Predicate> lists(operands[0].operands.size(), {in});
    for (const Predicate& each : operands)
      for (std::size_t i = 0; i < lists.size(); ++i) lists[i].operands.push_back(each.operands[i]);
    return pinned_by_all(lists);
  }
  const Predicate& pinned = predicate.op == equal && operands[1].op == column ? operands[1] : operands[0];
  std::vector<const Expression*> values;
  for (const Predicate& operand : operands)
    if (operand.op == literal) values.push_back(operand.source);
  if (pinned.op != column || values.size() + 1 != operands.size()) return {};
  return {{pinned.column, std::move(values)}};
}

}  // namespace

Predicate translate(const Expression& expression, const Leaves& leaves) {
  using enum Expression::Op;
  const ExpressionOp op = expression.op;
  const std::vector<Expression*>& operands = expression.operands;
  if (std::optional<Predicate> leaf = leaves(expression)) return std::move(*leaf);
  if (!is_condition(op) && is_constant(expression)) return {literal, 0, &expression};
  if (const Expression* cast = expression.cast(); cast != nullptr && is_listed_function(cast->name)) {
    Predicate made{call, 0, cast, {translate(*cast->operands[0], leaves)}};
    for (const Expression* digits : cast->operands[1]->operands)
      made.operands.push_back(translate(*digits, leaves));
    return made;
  }
  const bool known = op >= all || (op == call && builtin(expression.name) == Builtin::pure);
  if (!known || (op == in && operands.size() == 2 && operands[1]->op == subquery)) return {};

  if (!operands.empty() && operands.front()->op == row) return translate_rows(expression, leaves);

  Predicate made{op, 0, &expression};
  for (const Expression* operand : operands) made.operands.push_back(translate(*operand, leaves));
  return made;
}

bool is_of_literals(const Predicate& predicate) {
  if (predicate.op == ExpressionOp::literal) return predicate.source->op == ExpressionOp::literal;
  return is_condition(predicate.op) && std::ranges::all_of(predicate.operands, is_of_literals);
}

std::optional<Predicate> predicate_of(const Expression& condition, const ColumnMap& map) {
  if (!condition.contains([&](const Expression& node) { return map(node).has_value(); }) &&
      !is_constant(condition))
    return std::nullopt;
  Predicate predicate = translate(condition, [&](const Expression& node) {
    const std::optional<std::size_t> index = map(node);
    return index ? std::optional(Predicate{ExpressionOp::column, *index, &node}) : std::nullopt;
  });
  return can_reject(predicate) || is_of_literals(predicate) ? std::optional(std::move(predicate))
                                                            : std::nullopt;
}

bool rejects_nulls(const Predicate& predicate) {
  using enum Expression::Op;
  const std::vector<Predicate>& operands = predicate.operands;
  if (predicate.op == all) return std::ranges::any_of(operands, rejects_nulls);
  if (predicate.op == any) return std::ranges::all_of(operands, rejects_nulls);
  if (predicate.op == in && operands.front().op == row)
    return std::ranges::any_of(operands.front().operands, passes_null);
  if (predicate.op == is_true || predicate.op == is_false) return passes_null(operands.front());
  if (predicate.op == negation && operands.front().op == is_null)
    return passes_null(operands.front().operands.front());
  return passes_null(predicate);
}

bool compare_alike(const Column& a, const Column& b) {
  using enum ColumnType::Kind;
  const ColumnType::Kind kind = a.type.kind;
  return !a.generated && !b.generated && kind == b.type.kind &&
         a.type.collation_name == b.type.collation_name &&
         (kind == integer || kind == text || kind == decimal || kind == date || kind == datetime);
}

std::optional<Predicate> carried(const Predicate& predicate, const Table& table, std::size_t from,
                                 std::size_t to) {
  using enum Expression::Op;
  const ExpressionOp op = predicate.op;
  const ColumnType& type = table.columns[from].type;
  const bool is_text = type.kind == ColumnType::Kind::text && !type.is_binary_string();
  if (op == column)
    return predicate.column == from ? std::optional(Predicate{op, to, predicate.source}) : std::nullopt;
  // Only a literal is sure to be compared under the column's collation.
  if (op == literal)
    return !is_text || predicate.source->op == literal || predicate.source->op == prefixed
               ? std::optional(predicate)
               : std::nullopt;
  if (!is_comparison(op) && op != in && op != between && op != all && op != any && op != negation)
    return std::nullopt;
  Predicate made{op, 0, predicate.source};
  for (const Predicate& operand : predicate.operands) {
    std::optional<Predicate> moved = carried(operand, table, from, to);
    if (!moved) return std::nullopt;
    made.operands.push_back(std::move(*moved));
  }
  return made;
}

int breadth(const Table& table, std::size_t column) {
  int best = table.columns[column].indexed ? 3 : 7;
  for (const Index& index : table.indexes)
    if (!index.columns.empty() && index.columns.front() == column)
      best = std::min(best, index.unique && index.columns.size() == 1 ? 0 : 1);
  // Text, ENUMs and tiny integers that are not unique are most often a status or a type.
  const ColumnType& type = table.columns[column].type;
  const bool like_a_flag = type.kind == ColumnType::Kind::text || among(type.name, "tinyint enum");
  return best == 0 ? 0 : best + (like_a_flag ? 3 : 0);
}

std::vector<ColumnPin> pins_of(const std::vector<Predicate>& conditions, const Table& table) {
  std::vector<ColumnPin> pins;
  for (auto& [column, values] : pinned_by_all(conditions)) pins.push_back({column, std::move(values)});
  std::ranges::sort(pins, {}, [&](const ColumnPin& pin) {
    return std::tuple(breadth(table, pin.column), pin.values.size(), pin.column);
  });
  return pins;
}

}  // namespace rowstash::sql
