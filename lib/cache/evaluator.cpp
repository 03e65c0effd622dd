#include "cache/evaluator.hpp"

#include <numeric>

#include "sql/functions.hpp"
#include "sql/quotient.hpp"
#include "sql/text.hpp"

namespace rowstash::cache {
namespace {

using sql::Order;
using sql::Value;
using Op = sql::Expression::Op;
using Form = sql::Operation::Form;

constexpr Truth is_null_truth{false, false, true}, not_null_truth{true, true, false};

Truth negation(Truth a) {
  return {a.no, a.yes, a.null};
}

Truth conjunction(Truth a, Truth b) {
  return {a.yes && b.yes, a.no || b.no, (a.null && (b.yes || b.null)) || (b.null && a.yes)};
}

Truth disjunction(Truth a, Truth b) {
  return negation(conjunction(negation(a), negation(b)));
}

Truth truth_of(Op op, Order order) {
  if (order == Order::unknown) return {};
  if (order == Order::null) return is_null_truth;
  if (op == Op::equal || op == Op::not_equal) return Truth::of((order == Order::equal) == (op == Op::equal));
  if (order == Order::unequal) return not_null_truth;
  if (order == Order::equal) return Truth::of(op == Op::at_most || op == Op::at_least);
  return Truth::of((order == Order::less) == (op == Op::less || op == Op::at_most));
}

Truth truth_of(const Value& value) {
  if (value.is_null()) return is_null_truth;
  if (value.kind == Value::Kind::quotient || !sql::can_evaluate(Form::truth, sql::type_of(value))) return {};
  return Truth::of(value.kind == Value::Kind::bits ? value.integer != 0 : value.to_double() != 0);
}

Truth nullness_of(const Value& value) {
  if (value.is_null()) return Truth::of(true);
  // In a WHERE clause a zero date counts as NULL, if its column cannot be.
  const bool is_zero_date = value.has_date() && value.integer == 0;
  return !is_zero_date && sql::can_evaluate(Form::null_test, sql::type_of(value)) ? Truth::of(false)
                                                                                  : not_null_truth;
}

}  // namespace

const Value& Evaluator::constant(const sql::Expression& source) {
  const auto [place, is_new] = constants_.try_emplace(&source);
  if (!is_new) return place->second;
  place->second = read_.constant(source);
  if (place->second.kind == Value::Kind::unknown && source.op != Op::literal && source.op != Op::prefixed)
    place->second = oracle_(source);
  return place->second;
}

Value Evaluator::value(const sql::Predicate& predicate) {
  ++steps_;
  if (predicate.op == Op::column) return row_.column(predicate.column);
  if (predicate.op == Op::literal) return constant(*predicate.source);
  if (predicate.op == Op::call || predicate.op == Op::arithmetic || predicate.op == Op::minus)
    return call(predicate);
  if (predicate.op == Op::choice) return chosen(predicate);
  if (!is_condition(predicate.op)) return {};
  const Truth truth = test(predicate);
  if (!truth.is_known()) return {};
  return truth.null ? Value{Value::Kind::null, Value::Origin::computed}
                    : Value::of_integer(truth.yes ? 1 : 0, Value::Origin::computed);
}

Value Evaluator::call(const sql::Predicate& predicate) {
  const std::string_view name = predicate.op == Op::minus ? std::string_view("-") : predicate.source->name;
  if (sql::among(name, "coalesce ifnull")) return first_not_null(predicate);
  std::vector<Value> operands;
  operands.reserve(predicate.operands.size());
  for (const sql::Predicate& operand : predicate.operands) operands.push_back(value(operand));
  Value result = name == "/" && operands.size() == 2 ? divided(operands[0], operands[1])
                                                     : sql::apply(name, operands, read_.conventions().zone);
  if (result.kind != Value::Kind::unknown) return result;
  // It may overflow, divide by zero, or read a number or a date from text that is none.
  const auto is_integer = [](const Value& each) { return each.kind == Value::Kind::integer; };
  may_warn_ = may_warn_ || (sql::among(name, "+ - * div") && std::ranges::all_of(operands, is_integer));
  const auto may_not_fit = [&](const Value& each) { return each.is_number() && !is_integer(each); };
  may_warn_ = may_warn_ || (sql::gives_integer(name) && std::ranges::any_of(operands, may_not_fit));
  may_warn_ = may_warn_ || name.starts_with("as_") ||
              (name == "-" && std::ranges::all_of(operands, &Value::is_unsigned));
  const auto is_odd = [](const Value& each) { return each.kind == Value::Kind::text && !each.is_constant(); };
  if (predicate.op != Op::call || sql::among(name, "mod abs date year month day"))
    may_warn_ = may_warn_ || std::ranges::any_of(operands, is_odd) ||
                (sql::among(name, "/ div % mod") && !operands.empty() && truth_of(operands.back()).no);
  return result;
}

/// Only for a column and a constant of its type, as the result has a type that holds both.
Value Evaluator::first_not_null(const sql::Predicate& predicate) {
  const auto& operands = predicate.operands;
  if (operands.size() != 2 || operands[0].op != Op::column || operands[1].op != Op::literal) return {};
  const sql::ColumnType& type = row_.type_of(operands[0].column);
  Value held = row_.column(operands[0].column), other = constant(*operands[1].source);
  if (!sql::can_evaluate(Form::fallback, sql::type_of(type), sql::type_of(other))) return {};
  if (other.kind == Value::Kind::text) {
    if (!other.is_readable_text() || !sql::is_ascii(other.text)) return {};
    other.collation = type.collation;
  }
  Value& chosen = held.is_null() ? other : held;
  chosen.origin = Value::Origin::computed;
  chosen.is_unsigned = false;
  return std::move(chosen);
}

Value Evaluator::chosen(const sql::Predicate& predicate) {
  const auto& operands = predicate.operands;
  std::size_t at = 0;
  for (; at + 1 < operands.size(); at += 2) {
    const Truth truth = test(operands[at]);
    if (truth.yes && !truth.is_known()) return {};
    if (truth.yes) break;
  }
  Value result = at == operands.size() ? Value{Value::Kind::null}
                                       : value(operands[std::min(at + 1, operands.size() - 1)]);
  if (!result.is_null() && !sql::can_evaluate(Form::choice, sql::type_of(result))) return {};
  result.origin = Value::Origin::computed;
  return result;
}

Value Evaluator::divided(const Value& dividend, const Value& divisor) const {
  // MySQL may give a parameter the type of the other side.
  const auto is_listed = [](const Value& side) {
    return side.is_null() || (side.origin != Value::Origin::parameter &&
                              sql::can_evaluate(Form::division, sql::type_of(side), sql::type_of(side)));
  };
  if (!division_digits_ || !is_listed(dividend) || !is_listed(divisor)) return {};
  // MySQL warns of a zero even under NULL.
  if (divisor.is_null() || (dividend.is_null() && !truth_of(divisor).no))
    return {Value::Kind::null, Value::Origin::computed};
  return sql::divide(dividend, divisor, *division_digits_);
}

Order Evaluator::order(const Value& a, const Value& b) {
  const bool is_listed = a.is_null() || b.is_null() || sql::can_compare(a, b);
  const Order found = is_listed ? sql::compare(a, b, read_.conventions().zone) : Order::unknown;
  const auto converts = [](const Value& text, const Value& other) {
    const bool may_be_text = text.kind == Value::Kind::text || text.kind == Value::Kind::opaque;
    return may_be_text && !text.is_constant() && (other.is_number() || other.has_date());
  };
  may_warn_ = may_warn_ || (found == Order::unknown && (converts(a, b) || converts(b, a)));
  return found;
}

Truth Evaluator::compared(const sql::Predicate& predicate) {
  const Value a = value(predicate.operands[0]), b = value(predicate.operands[1]);
  if (a.kind == Value::Kind::unknown || b.kind == Value::Kind::unknown) return {};
  if (predicate.op != Op::same) return truth_of(predicate.op, order(a, b));
  if (a.is_null() || b.is_null()) return nullness_of(a.is_null() ? b : a);
  Truth truth = truth_of(Op::equal, order(a, b));
  truth.null = false;
  return truth;
}

std::vector<Order> Evaluator::orders(sql::ListKind kind, const Value& subject, std::span<const Value> items) {
  const bool is_sure = subject.is_null() || sql::compares_item_by_item(kind, subject, items);
  std::vector<Order> found;
  found.reserve(items.size());
  for (const Value& item : items) found.push_back(order(subject, item));
  // An item that does not compare may change how the server compares the others.
  if (!is_sure || std::ranges::count(found, Order::unknown) != 0) std::ranges::fill(found, Order::unknown);
  return found;
}

/// IN or BETWEEN. A value that is no row counts as a row of one column.
Truth Evaluator::listed(const sql::Predicate& predicate) {
  const sql::Predicate& subject = predicate.operands[0];
  const auto rows = std::span(predicate.operands).subspan(1);
  const bool of_rows = subject.op == Op::row, is_between = predicate.op == Op::between;
  const sql::ListKind kind = of_rows      ? sql::ListKind::column_of_rows
                             : is_between ? sql::ListKind::between
                                          : sql::ListKind::in;
  std::vector<Truth> matches(rows.size(), Truth::of(true));
  std::vector<Value> items(rows.size());
  for (std::size_t part = 0; part < (of_rows ? subject.operands.size() : 1); ++part) {
    const auto value_in = [&](const sql::Predicate& row) {
      return value(of_rows ? row.operands[part] : row);
    };
    std::ranges::transform(rows, items.begin(), value_in);
    const std::vector<Order> found = orders(kind, value_in(subject), items);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Op test = !is_between ? Op::equal : i == 0 ? Op::at_least : Op::at_most;
      matches[i] = conjunction(matches[i], truth_of(test, found[i]));
    }
  }
  return std::accumulate(matches.begin(), matches.end(), Truth::of(is_between),
                         is_between ? conjunction : disjunction);
}

Truth Evaluator::liked(const sql::Predicate& predicate) {
  const Value subject = value(predicate.operands[0]), pattern = value(predicate.operands[1]);
  if (subject.is_null() || pattern.is_null()) return is_null_truth;
  char escape = '\\';
  if (predicate.operands.size() > 2) {
    const Value given = value(predicate.operands[2]);
    if (given.kind != Value::Kind::text || given.text.size() != 1 || given.text.find_first_of("!\\|#=") != 0)
      return {};
    escape = given.text[0];
  } else if (pattern.text.find(escape) != std::string::npos && !read_.scan().dialect.backslash_escapes) {
    return {};
  }
  steps_ += subject.text.size() * (1 + pattern.text.size() / 8) / 8 + pattern.text.size() / 8;
  const auto matches = sql::matches_like(subject, pattern, escape);
  return matches ? Truth::of(*matches) : Truth{};
}

Truth Evaluator::test(const sql::Predicate& predicate) {
  ++steps_;
  const auto& operands = predicate.operands;
  if (is_condition(predicate.op) &&
      operands.size() < (predicate.op <= Op::negation || predicate.op >= Op::is_null ? 1U : 2U))
    return {};
  switch (predicate.op) {
    case Op::all:
    case Op::any: {
      Truth truth = Truth::of(predicate.op == Op::all);
      for (const sql::Predicate& operand : operands)
        truth =
            predicate.op == Op::all ? conjunction(truth, test(operand)) : disjunction(truth, test(operand));
      return truth;
    }
    case Op::negation:
      return negation(test(operands[0]));
    case Op::between:
    case Op::in:
      return listed(predicate);
    case Op::like:
      return liked(predicate);
    case Op::is_null:
      return nullness_of(value(operands[0]));
    case Op::is_true:
    case Op::is_false: {
      const Truth inner = predicate.op == Op::is_true ? test(operands[0]) : negation(test(operands[0]));
      return {inner.yes, inner.no || inner.null, false};
    }
    default:
      if (is_condition(predicate.op)) return compared(predicate);
      const Value result = value(predicate);
      may_warn_ = may_warn_ || result.kind == Value::Kind::text;
      return truth_of(result);
  }
}

}  // namespace rowstash::cache
