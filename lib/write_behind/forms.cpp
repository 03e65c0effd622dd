#include "write_behind/forms.hpp"

#include <algorithm>
#include <array>

#include "shortcut/cursor.hpp"
#include "sql/text.hpp"

namespace rowstash::write_behind {
namespace {

using shortcut::Cursor;

constexpr std::size_t max_change_size = 64 << 10;
constexpr std::string_view other_form = "it is not of a form that can be queued";
constexpr std::string_view unsure_value = "the server might refuse a value, or change it";

/// `field` OP `value`, in a WHERE or a SET.
struct Clause {
  const Field* field;
  std::string_view sign;
  Literal value;
};

class FormReader {
 public:
  explicit FormReader(const Source& source) : source_(source), in_(source.scan, source.parameters) {}

  Cursor& in() { return in_; }
  bool table() { return in_.column().has_value(); }

  const Field* field() {
    const auto column = in_.column();
    return column ? source_.table.field(column->name) : nullptr;
  }

  std::optional<Literal> literal() {
    if (in_.accept("NULL")) return Literal{Literal::Kind::null};
    if (in_.accept("TRUE")) return Literal{Literal::Kind::number, "1"};
    if (in_.accept("FALSE")) return Literal{Literal::Kind::number, "0"};
    if (const wire::Parameter* parameter = in_.parameter()) return Literal::of(*parameter);
    if (const sql::Token* token = in_.accept(sql::Token::Kind::string))
      return Literal{Literal::Kind::string, sql::string_value(*token, source_.scan.dialect)};
    const std::string sign = in_.accept("-") ? "-" : "";
    const sql::Token* number = in_.accept(sql::Token::Kind::number);
    if (number == nullptr) return std::nullopt;
    return Literal{Literal::Kind::number, sign + std::string(number->text)};
  }

  /// `a = VALUE`, `a = a + VALUE` or `a = (a - VALUE)`.
  std::optional<Clause> assignment() {
    Clause clause{field(), "="};
    if (clause.field == nullptr || !in_.accept("=")) return std::nullopt;
    const bool bracketed = in_.accept("(");
    const Cursor start = in_;
    if (const Field* base = field()) {
      clause.sign = in_.accept("+") ? "+" : in_.accept("-") ? "-" : "";
      if (base != clause.field || clause.sign.empty()) return std::nullopt;
    } else {
      in_ = start;
    }
    auto value = literal();
    if (!value || (bracketed && !in_.accept(")"))) return std::nullopt;
    clause.value = std::move(*value);
    return clause;
  }

  /// From WHERE to the statement's end. Takes the key out of the conditions, and leaves the guards.
  std::optional<RowKey> where(std::vector<Clause>& guards) {
    if (!in_.accept("WHERE")) return std::nullopt;
    // Where AND is the only operator, brackets change nothing.
    do {
      while (in_.accept("(")) continue;
      const Field* column = field();
      const auto sign = comparison();
      auto value = literal();
      if (column == nullptr || sign.empty() || !value) return std::nullopt;
      guards.push_back({column, sign, std::move(*value)});
      while (in_.accept(")")) continue;
    } while (in_.accept("AND"));
    if (in_.sees("LIMIT")) {
      const auto window = in_.limit();
      if (!window || window->offset != 0 || window->count == 0) return std::nullopt;
    }
    if (!in_.at_end()) return std::nullopt;

    std::vector<Literal> key;
    for (const std::size_t index : source_.table.key) {
      const auto found = std::find_if(guards.begin(), guards.end(), [&](const Clause& clause) {
        return clause.field == &source_.table.fields[index] && clause.sign == "=";
      });
      if (found == guards.end()) return std::nullopt;
      key.push_back(std::move(found->value));
      guards.erase(found);
    }
    return source_.table.make_key(key, source_.client);
  }

  /// From the column list to the statement's end. Gives a value or nothing for each of the table's fields.
  std::optional<std::vector<std::optional<Literal>>> row() {
    const std::vector<Field>& fields = source_.table.fields;
    std::vector<const Field*> columns;
    if (in_.accept("(")) {
      do columns.push_back(field());
      while (in_.accept(","));
      if (!in_.accept(")")) return std::nullopt;
    } else {
      for (const Field& column : fields) columns.push_back(&column);
    }
    if (!(in_.accept("VALUES") || in_.accept("VALUE"))) return std::nullopt;
    std::vector<std::optional<Literal>> values(fields.size());
    std::string_view separator = "(";
    for (const Field* column : columns) {
      if (column == nullptr || !in_.accept(std::exchange(separator, ","))) return std::nullopt;
      if (in_.accept("DEFAULT")) continue;
      auto& value = values[column - fields.data()];
      value = literal();
      if (!value) return std::nullopt;
    }
    return in_.accept(")") && in_.at_end() ? std::optional(std::move(values)) : std::nullopt;
  }

 private:
  std::string_view comparison() {
    if (in_.accept("!=")) return "<>";
    for (const std::string_view sign : {"=", "<", ">", "<=", ">=", "<>"})
      if (in_.accept(sign)) return sign;
    return {};
  }

  const Source& source_;
  Cursor in_;
};

Term term_setting(const Field& field, const Stored& value) {
  if (value == stored_null) return {Term::Kind::null, field.name, ""};
  return {Term::Kind::set, field.name, field.show(value)};
}

bool add_guard(const Clause& clause, Repertoire client, WritePlan& write) {
  if (const auto operand = clause.field->operand(clause.value)) {
    write.guards.push_back({clause.field->name, std::string(clause.sign), Number{*operand}.text()});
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
      {field.name, Number{amount}.text(), true, min, std::min(field.max, script_limit)});
  write.change.terms.push_back({Term::Kind::add, field.name, Number{amount, field.scale}.text()});
  return true;
}

std::string_view plan_update(const Source& source, FormReader& reader, WritePlan& write) {
  const ListedTable& table = source.table;
  if (!table.update_obstacle.empty()) return table.update_obstacle;
  if (!reader.table() || !reader.in().accept("SET")) return other_form;
  std::vector<Clause> assignments, guards;
  do {
    auto clause = reader.assignment();
    const auto repeats = [&](const Clause& other) { return other.field == clause->field; };
    if (!clause || std::any_of(assignments.begin(), assignments.end(), repeats)) return other_form;
    if (clause->field->constrained) return "it sets a column that a key or a constraint depends on";
    assignments.push_back(std::move(*clause));
  } while (reader.in().accept(","));
  auto key = reader.where(guards);
  if (!key) return other_form;

  if (!table.has_aliases) write.scope = '=' + key->id;
  write.change.terms = key->terms;
  write.key = std::move(*key);
  for (const Clause& guard : guards)
    if (!add_guard(guard, source.client, write)) return "only the server can judge its guard";
  for (const Clause& assignment : assignments)
    if (!add_assignment(assignment, source.client, write)) return unsure_value;
  return {};
}

std::string_view plan_insert(const Source& source, FormReader& reader, WritePlan& write) {
  const ListedTable& table = source.table;
  const auto& tokens = source.scan.tokens;
  const auto updates = [](const sql::Token& token) { return sql::same_word(token.text, "UPDATE"); };
  if (std::none_of(tokens.begin(), tokens.end(), updates)) write.scope = new_rows;
  if (!table.insert_obstacle.empty()) return table.insert_obstacle;
  write.change.inserts = true;
  reader.in().accept("INTO");
  const auto values = reader.table() ? reader.row() : std::nullopt;
  if (!values) return other_form;

  std::vector<Literal> key;
  for (const std::size_t index : table.key)
    key.push_back((*values)[index].value_or(Literal{Literal::Kind::null}));
  if (!table.counts_keys || key.front().kind != Literal::Kind::null) {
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
    } else if (!field.has_default) {
      return "it leaves out a column that has no constant default";
    } else if (field.default_value) {
      write.assignments.push_back({field.name, *field.default_value});
    }
  }
  return {};
}

}  // namespace

WritePlan plan_write(const Source& source) {
  WritePlan write;
  write.change.table = source.table.name;
  FormReader reader(source);
  if (reader.in().accept("UPDATE"))
    write.obstacle = plan_update(source, reader, write);
  else if (reader.in().accept("INSERT"))
    write.obstacle = plan_insert(source, reader, write);
  else
    write.obstacle = other_form;
  std::size_t size = 0;
  for (const Term& term : write.change.terms) size += term.column.size() + term.value.size();
  if (size > max_change_size) write.obstacle = "its values are too long";
  return write;
}

std::optional<RowKey> plan_read(const Source& source) {
  FormReader reader(source);
  Cursor& in = reader.in();
  if (!in.accept("SELECT")) return std::nullopt;
  // The result's own definitions say which column each item is, if any.
  while (!in.accept("FROM"))
    if (!in.accept(",") && !in.accept(".") && !in.accept("*") && !in.name()) return std::nullopt;
  if (!reader.table()) return std::nullopt;
  if (!in.sees("WHERE")) {
    in.accept("AS");
    if (!in.name()) return std::nullopt;
  }
  std::vector<Clause> guards;
  auto key = reader.where(guards);
  return guards.empty() ? key : std::nullopt;
}

}  // namespace rowstash::write_behind
