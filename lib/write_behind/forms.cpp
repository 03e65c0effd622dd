#include "write_behind/forms.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sql/text.hpp"

namespace rowstash::write_behind {
namespace {

using Op = sql::Expression::Op;

constexpr std::size_t max_change_size = 64 << 10;
constexpr std::string_view other_form = "it is not of a form that can be queued";
constexpr std::string_view unsure_value = "the server might refuse a value, or change it";

/// `field` OP `value`, in a WHERE or a SET.
struct Clause {
  const Field* field;
  std::string_view sign;
  sql::Value value;
};

/// Whether it has one table, and no clause but WHERE and a LIMIT that keeps the first row.
bool is_plain(const TableStatement& source) {
  const sql::QueryBlock* block = source.tree.root;
  if (block == nullptr || !block->row_by_row() || block->has_options || !block->with.empty() ||
      !block->order.empty() || block->from.size() != 1 || block->from[0]->has_options)
    return false;
  const auto limit = source.constants.limit(*block);
  return limit && limit->offset == 0 && limit->count != 0;
}

const Field* field_of(const TableStatement& source, const sql::Expression& node) {
  const bool is_own = node.op == Op::column && node.from == source.tree.root->from[0] && node.from->table;
  return is_own ? source.table.field(node.from->table->columns[node.index].name) : nullptr;
}

std::optional<Clause> clause_of(const TableStatement& source, const sql::Expression& column,
                                std::string_view sign, const sql::Expression& constant) {
  Clause clause{field_of(source, column), sign, source.constants.value(constant)};
  const sql::Expression& literal = constant.op == Op::minus ? *constant.operands[0] : constant;
  return clause.field != nullptr && literal.op == Op::literal ? std::optional(std::move(clause))
                                                              : std::nullopt;
}

/// `a = VALUE`, `a = a + VALUE` or `a = a - VALUE`.
std::optional<Clause> assignment_of(const TableStatement& source, const sql::SetItem& item) {
  const sql::Expression& value = *item.value;
  if (value.op != Op::arithmetic) return clause_of(source, *item.target, "=", value);
  if (!sql::among(value.name, "+ -") ||
      field_of(source, *value.operands[0]) != field_of(source, *item.target))
    return std::nullopt;
  return clause_of(source, *item.target, value.name, *value.operands[1]);
}

/// Takes the key out of the conditions of WHERE, and leaves the guards.
std::optional<RowKey> key_of(const TableStatement& source, std::vector<Clause>& guards) {
  static constexpr std::pair<Op, std::string_view> signs[] = {{Op::equal, "="},   {Op::not_equal, "<>"},
                                                              {Op::less, "<"},    {Op::at_most, "<="},
                                                              {Op::greater, ">"}, {Op::at_least, ">="}};
  for (const sql::Expression* condition : sql::conjuncts(source.tree.root->where)) {
    const auto* sign = std::ranges::find(signs, condition->op, &std::pair<Op, std::string_view>::first);
    if (sign == std::end(signs)) return std::nullopt;
    auto clause = clause_of(source, *condition->operands[0], sign->second, *condition->operands[1]);
    if (!clause) return std::nullopt;
    guards.push_back(std::move(*clause));
  }
  std::vector<sql::Value> key;
  for (const std::size_t index : source.table.key) {
    const auto found = std::ranges::find_if(guards, [&](const Clause& clause) {
      return clause.field == &source.table.fields[index] && clause.sign == "=";
    });
    if (found == guards.end()) return std::nullopt;
    key.push_back(std::move(found->value));
    guards.erase(found);
  }
  return source.table.make_key(key, source.client);
}

/// For each of the table's fields, what the one row of an INSERT gives it, unless that is its default.
std::optional<std::vector<std::optional<sql::Value>>> row_of(const TableStatement& source) {
  const std::vector<Field>& fields = source.table.fields;
  const auto& columns = source.tree.columns;
  if (source.tree.rows.size() != 1 || source.tree.rows[0]->op != Op::row) return std::nullopt;
  const auto& row = source.tree.rows[0]->operands;
  if (row.size() != (columns.empty() ? fields.size() : columns.size())) return std::nullopt;
  std::vector<std::optional<sql::Value>> values(fields.size());
  for (std::size_t i = 0; i < row.size(); ++i) {
    const Field* field = columns.empty() ? &fields[i] : field_of(source, *columns[i]);
    if (field == nullptr) return std::nullopt;
    const bool is_default = row[i]->op == Op::call && row[i]->name == "default" && row[i]->operands.empty();
    if (!is_default) values[field - fields.data()] = source.constants.value(*row[i]);
  }
  return values;
}

Term term_setting(const Field& field, const Stored& value) {
  if (value == stored_null) return {Term::Kind::null, field.name, ""};
  return {Term::Kind::set, field.name, field.show(value)};
}

bool add_guard(const Clause& clause, Repertoire client, WritePlan& write) {
  if (const auto operand = clause.field->operand(clause.value)) {
    write.guards.push_back({clause.field->name, std::string(clause.sign), fmt::to_string(*operand)});
    return true;
  }
  const auto value = clause.field->fit(clause.value, client);
  if (!value || value == stored_null || clause.sign != "=") return false;
  write.guards.push_back({clause.field->name, "same", *value});
  return true;
}

bool add_assignment(const Clause& clause, Repertoire client, WritePlan& write) {
  const Field& field = *clause.field;
  if (clause.sign == "=") {
    const auto value = field.fit(clause.value, client);
    if (!value) return false;
    write.assignments.push_back({field.name, *value});
    write.change.terms.push_back(term_setting(field, *value));
    return true;
  }
  const auto operand = field.operand(clause.value);
  if (!operand) return false;
  const wire::Integer amount = clause.sign == "-" ? -*operand : *operand;
  const wire::Integer min = std::max(field.min, clause.value.is_unsigned ? 0 : -script_limit);
  write.assignments.push_back(
      {field.name, fmt::to_string(amount), true, min, std::min(field.max, script_limit)});
  write.change.terms.push_back(
      {Term::Kind::add, field.name, sql::Value::of_units(amount, field.type.scale).text});
  return true;
}

std::string_view plan_update(const TableStatement& source, WritePlan& write) {
  const ListedTable& table = source.table;
  if (!table.update_obstacle.empty()) return table.update_obstacle;
  if (!is_plain(source)) return other_form;
  std::vector<Clause> assignments, guards;
  for (const sql::SetItem& item : source.tree.assignments) {
    auto clause = assignment_of(source, item);
    const auto repeats = [&](const Clause& other) { return other.field == clause->field; };
    if (!clause || std::any_of(assignments.begin(), assignments.end(), repeats)) return other_form;
    if (clause->field->constrained) return "it sets a column that a key or a constraint depends on";
    assignments.push_back(std::move(*clause));
  }
  auto key = key_of(source, guards);
  if (!key || assignments.empty()) return other_form;

  if (!table.has_aliases) write.scope = '=' + key->id;
  write.change.terms = key->terms;
  write.key = std::move(*key);
  for (const Clause& guard : guards)
    if (!add_guard(guard, source.client, write)) return "only the server can judge its guard";
  for (const Clause& assignment : assignments)
    if (!add_assignment(assignment, source.client, write)) return unsure_value;
  return {};
}

std::string_view plan_insert(const TableStatement& source, WritePlan& write) {
  const ListedTable& table = source.table;
  const auto& tokens = source.constants.scan.tokens;
  const auto updates = [](const sql::Token& token) { return sql::same_word(token.text, "UPDATE"); };
  if (std::none_of(tokens.begin(), tokens.end(), updates)) write.scope = new_rows;
  if (!table.insert_obstacle.empty()) return table.insert_obstacle;
  write.change.inserts = true;
  const auto values = is_plain(source) ? row_of(source) : std::nullopt;
  if (!values) return other_form;

  std::vector<sql::Value> key;
  for (const std::size_t index : table.key)
    key.push_back((*values)[index].value_or(sql::Value{sql::Value::Kind::null}));
  if (!table.counts_keys || !key.front().is_null()) {
    auto given = table.make_key(key, source.client);
    if (!given || (table.counts_keys && (given->id == "0" || given->id.starts_with('-'))))
      return unsure_value;
    write.key = std::move(*given);
    write.change.terms = write.key.terms;
    for (const Term& term : write.key.terms) write.assignments.push_back({term.column, term.value});
  }
  for (std::size_t i = 0; i < table.fields.size(); ++i) {
    const Field& field = table.fields[i];
    if (std::find(table.key.begin(), table.key.end(), i) != table.key.end()) continue;
    if (const auto& value = (*values)[i]) {
      if (!add_assignment({&field, "=", *value}, source.client, write)) return unsure_value;
    } else if (field.default_kind == Field::Default::none ||
               field.default_kind == Field::Default::expression) {
      return "it leaves out a column that has no constant default";
    } else if (const auto preset = field.stored_default()) {
      write.assignments.push_back({field.name, *preset});
    }
  }
  return {};
}

}  // namespace

WritePlan plan_write(const TableStatement& source) {
  WritePlan write;
  write.change.table = source.table.name;
  if (source.tree.verb == sql::Tree::Verb::update)
    write.obstacle = plan_update(source, write);
  else if (source.tree.verb == sql::Tree::Verb::insert)
    write.obstacle = plan_insert(source, write);
  else
    write.obstacle = other_form;
  std::size_t size = 0;
  for (const Term& term : write.change.terms) size += term.column.size() + term.value.size();
  if (size > max_change_size) write.obstacle = "its values are too long";
  return write;
}

std::optional<RowKey> plan_read(const TableStatement& source) {
  if (source.tree.verb != sql::Tree::Verb::select || !is_plain(source)) return std::nullopt;
  for (const sql::SelectItem& item : source.tree.root->items)
    if (item.value->op != Op::column && item.value->op != Op::star) return std::nullopt;
  std::vector<Clause> guards;
  auto key = key_of(source, guards);
  return guards.empty() ? key : std::nullopt;
}

}  // namespace rowstash::write_behind
