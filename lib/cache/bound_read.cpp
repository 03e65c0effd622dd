#include "cache/bound_read.hpp"

#include "cache/warning_risk.hpp"
#include "sql/footprint_text.hpp"
#include "sql/functions.hpp"
#include "sql/operations.hpp"
#include "sql/text.hpp"

namespace rowstash::cache {

Conventions Conventions::of(std::string_view sql_mode, std::string_view character_set_client,
                            std::string_view collation_connection, std::string_view time_zone,
                            std::uint64_t max_sort_length) {
  return {sql::Collation::of_literals(character_set_client, collation_connection),
          sql::TimeZone::named(time_zone), sql::can_evaluate_under(sql_mode), max_sort_length >= 1024,
          sql_mode.find("NO_ZERO_") != std::string_view::npos};
}

// MySQL may round a parameter to its column's type where it would not round a literal.
sql::FootprintText BoundRead::text() const {
  const auto may_be_rounded = [](const wire::Parameter& parameter) {
    if (!wire::is_string(parameter.type)) return false;
    const sql::Value number = sql::Value::parse_number(parameter.bytes);
    return (number.is_number() && number.kind != sql::Value::Kind::integer) ||
           sql::Value::parse_date(parameter.bytes).scale != 0;
  };
  return {footprint_, scan_,
          std::ranges::any_of(parameters_, may_be_rounded) ? parameters_.first(0) : parameters_};
}

sql::Value BoundRead::token(std::size_t at) const {
  if (at >= scan_.tokens.size()) return {};
  if (moved_ && footprint_.moving_bound && at == footprint_.moving_bound->token) return *moved_;
  if (scan_.tokens[at].kind != sql::Token::Kind::parameter || scan_.placeholders.size() != parameters_.size())
    return sql::Value::of_token(scan_.tokens[at], scan_.dialect, conventions_.strings);
  return sql::Value::of_parameter(parameters_[scan_.parameters_before(at)], conventions_.strings);
}

sql::Value BoundRead::literal(const sql::Expression& expression, std::size_t at) const {
  if (expression.text == nullptr) return token(at);
  // A view's strings are in the character set that it was made under, and the catalog has '?' for some
  // characters.
  const sql::Token& written = expression.text->tokens.at(at);
  if (written.text.find('?') != std::string_view::npos) return {};
  return sql::Value::of_token(written, expression.text->dialect, sql::Collation::named("ascii"));
}

sql::Value BoundRead::prefixed(const sql::Expression& expression) const {
  using sql::Value;
  if (expression.tokens.size() != 2) return {};
  Value value = literal(expression, expression.tokens.first + 1);
  const std::string& word = expression.name;
  if (value.kind != Value::Kind::text) return {};
  if (word == "time") return Value::parse_time(value.text);
  if (word == "date" || word == "timestamp") {
    Value date = Value::parse_date(value.text);
    return (date.kind == Value::Kind::date) == (word == "date") ? date : Value{};
  }
  if (word == "_binary" && (expression.text == nullptr || value.origin == Value::Origin::hexadecimal))
    return Value::of_text(std::move(value.text), sql::Collation::named("binary"));
  if (!sql::among(word, "n _utf8mb4 _utf8mb3 _utf8 _latin1 _ascii")) return {};
  return Value::of_text(std::move(value.text), sql::Collation::named("ascii"));
}

sql::Value BoundRead::shifted(const sql::Expression& expression) const {
  const sql::Expression& interval = *expression.operands[1];
  if (!sql::among(expression.name, "+ - date_add date_sub") || interval.operands.size() != 1) return {};
  const sql::Value start = constant(*expression.operands[0]);
  sql::Value count = constant(*interval.operands[0]);
  if (!sql::can_evaluate(sql::Operation::Form::shift, sql::type_of(start), sql::type_of(count))) return {};
  if (sql::among(expression.name, "- date_sub")) count.integer = -count.integer;
  const sql::Scan& text = interval.text != nullptr ? *interval.text : scan_;
  return sql::add_interval(start, count, text.tokens[interval.tokens.end - 1].text);
}

sql::Value BoundRead::constant(const sql::Expression& expression) const {
  using Op = sql::Expression::Op;
  if (expression.op == Op::literal) return literal(expression, expression.tokens.first);
  if (expression.op == Op::prefixed) return prefixed(expression);
  if (expression.op != Op::minus && expression.op != Op::arithmetic && expression.op != Op::call) return {};
  if (expression.operands.size() == 2 && expression.operands[1]->is_interval()) return shifted(expression);
  std::vector<sql::Value> operands;
  operands.reserve(expression.operands.size());
  for (const sql::Expression* operand : expression.operands) operands.push_back(constant(*operand));
  return sql::apply(expression.op == Op::minus ? "-" : expression.name, operands, conventions_.zone);
}

bool BoundRead::risks_warnings() const {
  if (!risks_warnings_) risks_warnings_ = find_risk_of_warnings(*this);
  return *risks_warnings_;
}

}  // namespace rowstash::cache
