#include "rows/typing.hpp"

#include "sql/functions.hpp"
#include "sql/operations.hpp"

namespace rowstash::rows {
namespace {

using TypedOp = sql::Expression::Op;
using TypedKind = sql::ColumnType::Kind;

bool is_day(const sql::ColumnType& type) {
  return type.kind == TypedKind::date || type.kind == TypedKind::datetime;
}

bool is_collated(const sql::ColumnType& type) {
  return sql::type_of(type) == sql::types::collated_text;
}

bool are_alike(const sql::ColumnType& a, const sql::ColumnType& b) {
  if (is_exact(a) || is_day(a)) return is_exact(a) ? is_exact(b) : is_day(b);
  return a.kind == b.kind && (a.kind == TypedKind::timestamp ||
                              (a.kind == TypedKind::text && a.collation_name == b.collation_name));
}

/// Whether what is computed from it is sure to have room for its digits.
bool is_modest_number(const sql::ColumnType* type) {
  return type != nullptr && is_exact(*type) && (type->kind != TypedKind::decimal || type->precision <= 30);
}

/// MariaDB's index on such a column finds other rows than a scan does.
bool is_unpadded_char(const sql::ColumnType& type) {
  return type.fixed_length && type.collation_name.find("nopad") != std::string::npos;
}

}  // namespace

const sql::ColumnType& integer_type() {
  static const sql::ColumnType type("bigint");
  return type;
}

const sql::ColumnType& decimal_type() {
  static const sql::ColumnType type("decimal(30,30)");
  return type;
}

const sql::ColumnType& chosen_type() {
  static const sql::ColumnType type = decimal_type();
  return type;
}

bool is_exact(const sql::ColumnType& type) {
  return type.kind == TypedKind::integer || type.kind == TypedKind::decimal;
}

bool Typing::allows_filter(const sql::Predicate& condition) {
  is_filter_ = true;
  return allows(condition);
}

const sql::ColumnType* Typing::type_of_value(const sql::Predicate& value) {
  is_filter_ = false;
  const std::size_t constants = plan_.constants.size();
  const sql::ColumnType* const type = type_of(value);
  if (type == nullptr) plan_.constants.resize(constants);
  return type;
}

const sql::ColumnType* Typing::type_of(const sql::Predicate& value) {
  if (value.op == TypedOp::column) return plan_.slots[value.column].type;
  if (sql::is_condition(value.op)) return allows(value) ? &integer_type() : nullptr;
  if (value.op == TypedOp::call) return type_of_call(value);
  if (value.op == TypedOp::choice) return type_of_choice(value);
  if (value.op != TypedOp::arithmetic && value.op != TypedOp::minus) return nullptr;
  const bool divides = value.op == TypedOp::arithmetic && value.source->name == "/";
  // The least BIGINT has no negative, which nothing checks for beforehand.
  if (value.op == TypedOp::minus ? is_filter_ : !divides && !sql::is_listed_function(value.source->name))
    return nullptr;
  bool are_integers = !divides;
  for (const sql::Predicate& operand : value.operands) {
    if (operand.op == TypedOp::literal) {
      plan_.constants.push_back({operand.source, &decimal_type()});
      are_integers = false;
      continue;
    }
    const sql::ColumnType* const type = type_of(operand);
    if (!is_modest_number(type) || (type == &chosen_type() && !divides)) return nullptr;
    are_integers = are_integers && type->kind == TypedKind::integer;
  }
  return are_integers ? &integer_type() : &decimal_type();
}

const sql::ColumnType* Typing::type_of_choice(const sql::Predicate& choice) {
  const auto& operands = choice.operands;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const sql::Predicate& operand = operands[i];
    if (i % 2 == 0 && i + 1 < operands.size()) {
      if (!allows(operand)) return nullptr;
    } else if (operand.op == TypedOp::literal) {
      plan_.constants.push_back({operand.source, &chosen_type()});
    } else {
      const sql::ColumnType* const type = type_of(operand);
      if (!is_modest_number(type) || type->zerofill) return nullptr;
    }
  }
  return &chosen_type();
}

const sql::ColumnType* Typing::type_of_call(const sql::Predicate& call) {
  const std::string& name = call.source->name;
  const auto& operands = call.operands;
  if (operands.empty()) return nullptr;
  if (sql::among(name, "coalesce ifnull find_in_set")) {
    const sql::ColumnType* const type = operands.size() == 2 ? common_type(operands) : nullptr;
    if (type == nullptr || std::ranges::count(operands, TypedOp::literal, &sql::Predicate::op) != 1)
      return nullptr;
    if (name == "find_in_set") return is_collated(*type) ? &integer_type() : nullptr;
    // A string would make text of a number.
    if (is_exact(*type)) plan_.constants.back().type = &decimal_type();
    return operands[0].op == TypedOp::column && (is_exact(*type) || is_collated(*type)) ? type : nullptr;
  }
  const sql::ColumnType* const type = type_of(operands[0]);
  if (name == "round" && is_modest_number(type) && operands.size() <= 2) {
    if (operands.size() == 2 && operands[1].op != TypedOp::literal) return nullptr;
    if (operands.size() == 2) plan_.constants.push_back({operands[1].source, &chosen_type()});
    return &chosen_type();
  }
  if (type == nullptr || type == &chosen_type() || (operands.size() != 1 && name != "as_decimal"))
    return nullptr;
  if (sql::among(name, "as_signed as_unsigned as_decimal"))
    return !is_exact(*type) ? nullptr : name == "as_decimal" ? &decimal_type() : &integer_type();
  if (sql::among(name, "lower lcase upper ucase")) return is_collated(*type) ? type : nullptr;
  if (sql::among(name, "length octet_length char_length character_length"))
    return type->kind == TypedKind::text ? &integer_type() : nullptr;
  if (name == "abs") return is_exact(*type) && !is_filter_ ? type : nullptr;
  if (!is_day(*type) && type->kind != TypedKind::timestamp) return nullptr;
  static const sql::ColumnType date("date"), year("year(4)");
  return name == "date"                                  ? &date
         : name == "year"                                ? &year
         : sql::among(name, "month day dayofmonth hour") ? &integer_type()
                                                         : nullptr;
}

bool Typing::may_be_converted(const sql::Predicate& value) const {
  if (value.op != TypedOp::column)
    return std::ranges::any_of(value.operands,
                               [this](const auto& operand) { return may_be_converted(operand); });
  const Slot& slot = plan_.slots[value.column];
  // The value of a subquery stands in for a constant, which may be rounded to a column's type.
  if (slot.kind == Slot::Kind::subquery) return is_filter_ && slot.type->kind != TypedKind::integer;
  return slot.kind == Slot::Kind::column && slot.type->kind == TypedKind::decimal;
}

// To look a DATE up by a DATETIME, MySQL cuts the time off, and warns.
bool Typing::may_cut_time(const sql::Predicate& condition) const {
  const auto has_column = [&](TypedKind kind) {
    return std::ranges::any_of(condition.operands, [&](const sql::Predicate& operand) {
      const sql::ColumnType* const type =
          operand.op == TypedOp::column ? plan_.slots[operand.column].type : nullptr;
      return type != nullptr && type->kind == kind;
    });
  };
  const bool looks_up =
      condition.op == TypedOp::equal || condition.op == TypedOp::same || condition.op == TypedOp::in;
  return looks_up && has_column(TypedKind::date) && has_column(TypedKind::datetime);
}

const sql::ColumnType* Typing::common_type(std::span<const sql::Predicate> operands) {
  const sql::ColumnType* common = nullptr;
  bool must_match = false;
  for (const sql::Predicate& operand : operands) {
    if (operand.op == TypedOp::literal) continue;
    const sql::ColumnType* const type = type_of(operand);
    if (type == nullptr || !is_holdable(*type) || is_unpadded_char(*type)) return nullptr;
    // To look one number up by another, the server converts it, and may warn if the types differ.
    must_match = must_match || may_be_converted(operand);
    if (common != nullptr && (!are_alike(*common, *type) || (must_match && *common != *type))) return nullptr;
    common = type;
  }
  if (common == nullptr) common = &decimal_type();
  for (const sql::Predicate& operand : operands)
    if (operand.op == TypedOp::literal) plan_.constants.push_back({operand.source, common});
  return common;
}

bool Typing::allows(const sql::Predicate& condition) {
  const auto& operands = condition.operands;
  const auto is_allowed = [this](const sql::Predicate& operand) { return allows(operand); };
  switch (condition.op) {
    case TypedOp::all:
    case TypedOp::any:
    case TypedOp::negation:
    case TypedOp::is_true:
    case TypedOp::is_false:
      return std::ranges::all_of(operands, is_allowed);
    case TypedOp::is_null:
      return type_of(operands.front()) != nullptr;
    case TypedOp::like: {
      const sql::ColumnType* const type =
          operands.front().op != TypedOp::literal ? common_type(operands) : nullptr;
      return type != nullptr && is_collated(*type) && operands.size() == 2 &&
             operands[1].op == TypedOp::literal;
    }
    default:
      if (condition.op == TypedOp::in) plan_.longest_list = std::max(plan_.longest_list, operands.size() - 1);
      if (sql::is_condition(condition.op))
        return !may_cut_time(condition) && common_type(operands) != nullptr;
      const sql::ColumnType* const type = common_type({&condition, 1});
      return type != nullptr && (is_exact(*type) || type->kind == TypedKind::bits);
  }
}

bool fits(const sql::Value& constant, const sql::ColumnType& type) {
  using Kind = sql::Value::Kind;
  const bool is_ascii = constant.is_readable_text() &&
                        constant.collation.charset != sql::Collation::Charset::binary &&
                        sql::is_ascii(constant.text);
  if (constant.is_null()) return true;
  switch (type.kind) {
    case TypedKind::integer: {
      const sql::Value number = is_ascii ? sql::Value::parse_number(constant.text) : constant;
      return is_ascii ? number.kind == Kind::integer && number.integer <= INT64_MAX
                      : number.is_exact_number();
    }
    case TypedKind::decimal:
      if (&type == &chosen_type())
        return constant.is_exact_number() && constant.scale <= 30 &&
               (constant.origin == sql::Value::Origin::literal || constant.kind == Kind::integer);
      // What is only computed has no column whose type a string would take. MySQL may read one as a double.
      return constant.is_exact_number() ||
             (is_ascii && &type != &decimal_type() &&
              std::cmp_less_equal(constant.text.size(), std::numeric_limits<double>::digits10) &&
              sql::Value::parse_number(constant.text).is_exact_number());
    case TypedKind::single:
    case TypedKind::real:
      return constant.is_number();
    case TypedKind::date:
    case TypedKind::datetime:
    case TypedKind::timestamp: {
      const sql::Value date = is_ascii ? sql::Value::parse_date(constant.text) : constant;
      return date.has_date() && date.fields().epoch() &&
             (type.kind != TypedKind::timestamp || (date.fields().year > 1970 && date.fields().year < 2038));
    }
    case TypedKind::text:
      return type.is_binary_string()
                 ? is_ascii || (constant.kind == Kind::text &&
                                constant.collation.charset == sql::Collation::Charset::binary)
                 : is_ascii && is_collated(type);
    case TypedKind::choice:
      return is_ascii && sql::as_held(constant, type);
    case TypedKind::bits:
    case TypedKind::year:
      return constant.kind == Kind::integer && constant.origin == sql::Value::Origin::literal &&
             constant.integer >= 0 &&
             (type.kind == TypedKind::year ? constant.integer > 1900 && constant.integer <= 2155
                                           : (constant.integer >> std::min<int>(type.width, 63)) == 0);
    default:
      return false;
  }
}

}  // namespace rowstash::rows
