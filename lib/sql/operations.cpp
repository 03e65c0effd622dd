#include "sql/operations.hpp"

#include <cmath>

#include "sql/text.hpp"
#include "sql/tree.hpp"

namespace rowstash::sql {
namespace {

using Form = Operation::Form;

constexpr std::string_view comparisons = "= <> < <= > >= <=> in between";
constexpr std::string_view parts_of_dates = "date year month day dayofmonth hour";

constexpr Operation operation_table[] = {
    {Form::comparison, comparisons, types::number, types::number},
    {Form::comparison, comparisons, types::number, types::text},
    {Form::comparison, comparisons, types::collated_text, types::string},
    {Form::comparison, comparisons, types::binary, types::string},
    {Form::comparison, comparisons, types::date, types::date | types::timestamp | types::string},
    {Form::comparison, comparisons, types::timestamp, types::date | types::timestamp | types::string},
    {Form::comparison, comparisons, types::time, types::time | types::text},
    {Form::comparison, comparisons, types::year, types::integer | types::text},
    {Form::comparison, comparisons, types::bits | types::choice | types::set, types::integer},
    {Form::comparison, comparisons, types::choice, types::text},
    {Form::constants, comparisons, types::integer, types::integer},
    {Form::column_list, "in between", types::exact, types::exact},
    {Form::column_list, "in between", types::date, types::date | types::text},
    {Form::column_list, "in between", types::collated_text, types::text},
    {Form::row_list, "in", types::integer, types::integer | types::text},
    {Form::row_list, "in", types::decimal, types::exact},
    {Form::row_list, "in", types::date, types::text},
    {Form::row_list, "in", types::collated_text, types::text},
    {Form::row_list, "in", types::binary, types::string},
    {Form::like, "like", types::collated_text | types::binary, types::string},
    {Form::null_test, "null", types::any},
    {Form::truth, "true false", types::exact | types::bits},
    {Form::function, "+ - * div % mod & | ^", types::integer, types::integer},
    {Form::function, "+ - *", types::exact, types::exact},
    {Form::function, "- abs", types::exact},
    {Form::function, "-", types::real},
    {Form::function, "round", types::exact},
    {Form::function, "round", types::exact, types::integer},
    {Form::function, parts_of_dates, types::date},
    {Form::function, parts_of_dates, types::timestamp, 0, Operation::Needs::fixed_zone},
    {Form::function, "length octet_length char_length character_length", types::string},
    {Form::function, "lower lcase upper ucase", types::collated_text},
    {Form::function, "find_in_set", types::text, types::text},
    // "as_signed" stands for CAST(... AS SIGNED). The digits of a DECIMAL are two more operands.
    {Form::function, "as_signed as_unsigned as_decimal as_double", types::exact},
    {Form::function, "unhex", types::string, 0, Operation::Needs::constants},
    {Form::function, "md5", types::string | types::integer, 0, Operation::Needs::constants},
    {Form::fallback, "coalesce ifnull", types::exact, types::integer},
    {Form::fallback, "coalesce ifnull", types::collated_text | types::binary, types::text},
    {Form::choice, "case if nullif coalesce", types::exact},
    {Form::division, "/", types::exact, types::exact},
    // "interval" stands for a sum or a difference with one.
    {Form::shift, "interval date_add date_sub", types::date | types::text, types::integer},
    {Form::probed,
     "interval date_add date_sub adddate subdate date timestamp last_day from_unixtime str_to_date as_date "
     "as_datetime",
     types::date},
    {Form::probed,
     "+ - * div % floor round unix_timestamp to_days datediff crc32 inet_aton as_signed as_unsigned",
     types::integer},
    {Form::probed, "concat lower upper trim left substring replace date_format md5 sha1 sha2", types::text},
    {Form::probed, "unhex inet6_aton uuid_to_bin", types::binary},
};

/// These change how a statement is parsed, what may be written, or what is an error, but no value.
constexpr std::string_view ordinary_modes =
    "allow_invalid_dates ansi ansi_quotes error_for_division_by_zero high_not_precedence "
    "ignore_bad_table_options ignore_space no_auto_create_user no_auto_value_on_zero no_backslash_escapes "
    "no_dir_in_create no_engine_substitution no_field_options no_key_options no_table_options no_zero_date "
    "no_zero_in_date only_full_group_by pipes_as_concat real_as_float simultaneous_assignment "
    "strict_all_tables strict_trans_tables time_round_fractional time_truncate_fractional traditional";

Types type_of_string(const Collation& collation) {
  if (collation.charset == Collation::Charset::binary) return types::binary;
  return collation.rule != Collation::Rule::unknown ? types::collated_text : types::other_text;
}

/// Both Value::Kind and ColumnType::Kind have these names.
template <typename Kind>
Types type_of_kind(Kind kind, const Collation& collation) {
  constexpr std::pair<Kind, Types> known[] = {
      {Kind::integer, types::integer}, {Kind::decimal, types::decimal}, {Kind::single, types::single},
      {Kind::real, types::real},       {Kind::bits, types::bits},       {Kind::year, types::year},
      {Kind::date, types::date},       {Kind::datetime, types::date},   {Kind::timestamp, types::timestamp},
      {Kind::time, types::time},       {Kind::choice, types::choice},   {Kind::set, types::set}};
  for (const auto& each : known)
    if (each.first == kind) return each.second;
  return kind == Kind::text ? type_of_string(collation) : types::opaque;
}

bool takes(const Operation& row, Types first, Types second) {
  return (row.first & first) != 0 && (row.second == 0 ? second == 0 : (row.second & second) != 0);
}

bool are_of_one_type(const Value& a, const Value& b) {
  return a.kind == b.kind || (a.is_exact_number() && b.is_exact_number()) || (a.has_date() && b.has_date());
}

}  // namespace

Types type_of(const Value& value) {
  if (value.kind == Value::Kind::quotient) return types::decimal;
  return value.kind <= Value::Kind::null ? 0 : type_of_kind(value.kind, value.collation);
}

Types type_of(const ColumnType& type) {
  return type_of_kind(type.kind, type.collation);
}

std::span<const Operation> operations() {
  return operation_table;
}

bool can_evaluate_under(std::string_view sql_mode) {
  while (!sql_mode.empty()) {
    const std::string_view mode = sql_mode.substr(0, sql_mode.find(','));
    if (!among(mode, ordinary_modes)) return false;
    sql_mode.remove_prefix(std::min(mode.size() + 1, sql_mode.size()));
  }
  return true;
}

bool can_evaluate(Form form, Types first, Types second) {
  return std::ranges::any_of(
      operation_table, [&](const Operation& row) { return row.form == form && takes(row, first, second); });
}

bool is_listed_function(std::string_view name) {
  return std::ranges::any_of(operation_table, [&](const Operation& row) {
    return row.form == Form::function && among(name, row.names);
  });
}

bool can_apply(std::string_view name, std::span<const Value> operands, TimeZone zone) {
  if (name == "as_decimal") operands = operands.first(operands.size() == 3 ? 1 : 0);
  if (operands.empty() || operands.size() > 2) return false;
  const bool has_null = std::ranges::any_of(operands, &Value::is_null);
  const bool are_constants = std::ranges::all_of(operands, &Value::is_constant);
  // A constant such as NULL + 1 has a type, which bears on how the rest of a list is compared.
  if (has_null && are_constants) return false;
  const auto type_at = [&](std::size_t i) {
    return i >= operands.size() ? 0 : has_null ? types::any : type_of(operands[i]);
  };
  if (operands.size() == 2 && type_at(1) == 0) return false;
  return std::ranges::any_of(operation_table, [&](const Operation& row) {
    return row.form == Form::function && takes(row, type_at(0), type_at(1)) && among(name, row.names) &&
           (row.needs != Operation::Needs::fixed_zone || zone.offset) &&
           (row.needs != Operation::Needs::constants || are_constants);
  });
}

bool can_compare(const Value& a, const Value& b, Form form) {
  if (form == Form::comparison && a.is_constant() && b.is_constant()) form = Form::constants;
  return a.is_constant() && !b.is_constant() ? can_evaluate(form, type_of(b), type_of(a))
                                             : can_evaluate(form, type_of(a), type_of(b));
}

bool compares_item_by_item(ListKind kind, const Value& subject, std::span<const Value> items) {
  const bool has_column = !std::ranges::all_of(items, &Value::is_constant);
  if (has_column && kind == ListKind::column_of_rows) return false;
  const Form form = kind == ListKind::column_of_rows ? Form::row_list
                    : has_column                     ? Form::column_list
                                                     : Form::comparison;
  // It compares in the same way with any kind of number.
  const bool is_small = form == Form::comparison && subject.kind == Value::Kind::integer &&
                        !subject.is_constant() && std::abs(subject.to_double()) < 0x1p53;
  const Value *column = subject.is_constant() ? nullptr : &subject, *constant = nullptr;
  const auto is_integer = [](const Value& value) { return value.kind == Value::Kind::integer; };
  const bool is_mixed =
      kind == ListKind::in && is_integer(subject) && std::ranges::any_of(items, is_integer) &&
      !std::ranges::all_of(items, [&](const Value& item) { return is_integer(item) || item.is_null(); });
  for (const Value& item : items) {
    if (item.is_null() && item.is_constant() && kind == ListKind::in) continue;
    if (!can_compare(subject, item, form)) return false;
    // Except in a list of constants of one type, MySQL takes 18446744073709551615 for equal to -1.
    const auto has_top_bit = [](const Value& value) {
      return value.kind == Value::Kind::integer && value.integer > INT64_MAX;
    };
    if ((form != Form::comparison || is_mixed) && (has_top_bit(subject) || has_top_bit(item))) return false;
    // Two constants are compared under the type and the collation of some other operand.
    if (subject.is_constant() && item.is_constant() && !(subject.is_exact_number() && item.is_exact_number()))
      return false;
    const Value*& first = item.is_constant() ? constant : column;
    if (first == nullptr) first = &item;
    if (!is_small && !are_of_one_type(*first, item)) return false;
    if (!item.is_constant() && first->collation != item.collation) return false;
  }
  return true;
}

Types probed_type(const Expression& constant) {
  using Op = Expression::Op;
  // A view's strings are under the collation of its maker.
  if (constant.text != nullptr) return 0;
  std::string name = constant.op == Op::minus ? "-" : constant.name;
  std::span<Expression* const> operands = constant.operands;
  if (constant.op == Op::arithmetic && std::ranges::any_of(operands, &Expression::is_interval)) {
    name = "interval";
  } else if (const Expression* cast = constant.cast()) {
    name = cast->name;
    operands = std::span(cast->operands).first(1);
  } else if (constant.op == Op::call ? name == "interval"
                                     : constant.op != Op::arithmetic && constant.op != Op::minus) {
    return 0;
  }
  for (const Expression* operand : operands) {
    if (operand->is_interval() && operand->operands.size() == 1) operand = operand->operands[0];
    if (operand->op != Op::literal && operand->op != Op::prefixed && probed_type(*operand) == 0) return 0;
  }
  const auto* const row = std::ranges::find_if(operation_table, [&](const Operation& each) {
    return each.form == Form::probed && among(name, each.names);
  });
  return row != std::end(operation_table) ? row->first : 0;
}

}  // namespace rowstash::sql
