#include "cache/warning_risk.hpp"

#include <array>

#include "sql/functions.hpp"
#include "sql/operations.hpp"
#include "sql/text.hpp"

namespace rowstash::cache {
namespace {

/// What an expression may give, as a set of these bits. None is set where that is not known.
using Yield = unsigned;
constexpr Yield a_number = 1, a_date_or_time = 2;
constexpr Yield a_held_day = 4;      ///< From a DATE or DATETIME column.
constexpr Yield a_held_text = 8;     ///< From a column.
constexpr Yield a_word = 16;         ///< A constant string that is no number.
constexpr Yield no_day = 32;         ///< A constant that is not plainly a real day, nor the zero date.
constexpr Yield a_hexadecimal = 64;  ///< A literal that is a string or a number, as its place demands.
constexpr Yield a_held_time = 128;   ///< From a TIME column.
constexpr Yield no_time = 256;       ///< A constant string that is not plainly a TIME.

Yield yield_of(sql::ColumnType::Kind kind) {
  using Kind = sql::ColumnType::Kind;
  if (kind == Kind::other || kind > Kind::text) return 0;
  if (kind == Kind::date || kind == Kind::datetime) return a_date_or_time | a_held_day;
  if (kind == Kind::time) return a_date_or_time | a_held_time;
  return kind == Kind::text ? a_held_text : kind < Kind::date ? a_number : a_date_or_time;
}

Yield yield_of(const sql::Value& constant) {
  if (constant.origin == sql::Value::Origin::hexadecimal) return a_hexadecimal;
  if (constant.is_number()) return a_number;
  const bool is_text = constant.kind == sql::Value::Kind::text;
  if (!is_text && !constant.has_date()) return 0;
  const sql::Value date = is_text ? sql::Value::parse_date(constant.text) : constant;
  const Yield day = date.has_date() && (date.integer == 0 || date.fields().epoch()) ? 0 : no_day;
  if (!is_text) return day | a_date_or_time;
  const Yield time = sql::Value::parse_time(constant.text).kind == sql::Value::Kind::time ? 0 : no_time;
  return day | time | (sql::Value::parse_number(constant.text).is_number() ? 0 : a_word);
}

class RiskSurvey {
 public:
  using Op = sql::Expression::Op;

  explicit RiskSurvey(const BoundRead& read)
      : read_(read), tree_(*read.footprint().tree), steps_left_(32 * tree_.expressions.size()) {}

  bool finds_risk() {
    const bool found =
        std::ranges::any_of(tree_.expressions, [&](const sql::Expression& node) { return converts(node); }) ||
        // With one table, the evaluator sees each value that the server may newly come upon.
        (read_.footprint().uses.size() > 1 &&
         std::ranges::any_of(tree_.blocks, [&](const sql::QueryBlock& block) { return may_fail(block); }));
    return found || steps_left_ == 0;
  }

  bool may_fail_anywhere(const sql::Expression& condition) {
    return condition.contains([&](const sql::Expression& node) { return may_fail(node); }) ||
           steps_left_ == 0;
  }

 private:
  /// Names can lead to one expression by very many paths.
  bool step(std::size_t depth) {
    if (depth > sql::Tree::max_depth) steps_left_ = 0;
    if (steps_left_ > 0) --steps_left_;
    return steps_left_ > 0;
  }

  Yield yield(const sql::QueryBlock& block, std::size_t output, std::size_t depth) {
    if (!step(depth)) return 0;
    if (block.parts.empty())
      return output < block.outputs.size() ? yield(*block.outputs[output].value, depth + 1) : 0;
    Yield all = 0;
    for (const sql::QueryBlock* part : block.parts) all |= yield(*part, output, depth + 1);
    return all;
  }

  Yield yield(const sql::Expression& node, std::size_t depth = 0) {
    if (!step(depth)) return 0;
    if (node.op == Op::column && node.from != nullptr && node.from->table != nullptr)
      return yield_of(node.from->table->columns[node.index].type.kind);
    const sql::QueryBlock* const block = node.from != nullptr ? node.from->query : node.query;
    if (block != nullptr && node.op != Op::exists) return yield(*block, node.index, depth + 1);
    if (node.op == Op::minus || node.op == Op::arithmetic) return adds_interval(node) ? 0 : a_number;
    if (const sql::Value constant = read_.constant(node); constant.kind != sql::Value::Kind::unknown)
      return yield_of(constant);
    if (node.op != Op::call) return 0;
    if (node.name == "date") return a_date_or_time;
    if (node.name == "cast") return yield_of_cast(node, depth);
    if (const sql::Types type = sql::probed_type(node); (type & ~sql::types::string) != 0)
      return type == sql::types::date ? a_date_or_time : a_number;
    Yield all = 0;
    const bool makes_text = sql::among(node.name, "lower upper trim concat");
    if (makes_text || sql::among(node.name, "coalesce ifnull nullif min max any some all"))
      for (const sql::Expression* operand : node.operands) all |= yield(*operand, depth + 1);
    const Yield text = all & (a_held_text | a_word);
    return makes_text || text != 0 ? text : all;
  }

  /// Its argument is an opaque node, of the value and the type. A type that is not known counts as a number,
  /// since text may not fit it either.
  Yield yield_of_cast(const sql::Expression& cast, std::size_t depth) {
    if (cast.operands.size() != 1 || cast.operands[0]->operands.size() < 2) return 0;
    const std::vector<sql::Expression*>& parts = cast.operands[0]->operands;
    const std::string_view type =
        (cast.text != nullptr ? *cast.text : read_.scan()).tokens[parts[1]->tokens.first].text;
    if (!sql::among(type, "char nchar binary"))
      return sql::among(type, "date datetime time") ? a_date_or_time : a_number;
    return yield(*parts[0], depth + 1) & (a_held_text | a_word);
  }

  static bool adds_interval(const sql::Expression& node) {
    return std::ranges::any_of(node.operands, &sql::Expression::is_interval);
  }

  /// Whether comparing these reads a value as a type that it may not fit.
  bool converts(Op op, std::span<sql::Expression* const> operands) {
    Yield all = 0;
    for (const sql::Expression* operand : operands) all |= yield(*operand);
    const auto meets = [all](Yield one, Yield other) { return (all & one) != 0 && (all & other) != 0; };
    if (meets(a_held_text, a_number | a_date_or_time) || meets(a_number, a_word)) return true;
    // MariaDB warns of such a constant only once a row gets as far as the comparison.
    if (meets(a_held_time, no_time)) return true;
    // Beside one other operand, a hexadecimal literal is what that is. Among more, it may stay a string.
    if (operands.size() > 2 && meets(a_number, a_hexadecimal)) return true;
    // When MySQL looks up 30 February in an index, it finds the rows that have NULL.
    if ((op == Op::equal || op == Op::in) && meets(a_held_day, a_number | no_day)) return true;
    if (op == Op::between && meets(a_held_day, a_number)) return true;
    for (std::size_t i = 0; operands[0]->op == Op::row && i < operands[0]->operands.size(); ++i) {
      std::vector<sql::Expression*> column;
      for (const sql::Expression* row : operands)
        if (row->op == Op::row && i < row->operands.size()) column.push_back(row->operands[i]);
      if (converts(op, column)) return true;
    }
    return false;
  }

  bool converts(const sql::Expression& node) {
    if (node.op == Op::call && node.name == "cast" &&
        (yield_of_cast(node, 0) & (a_number | a_date_or_time)) != 0)
      return (yield(*node.operands[0]->operands[0]) & a_held_text) != 0;
    if (node.is_quantified()) return converts(Op::in, node.operands);
    return node.op >= Op::equal && node.op <= Op::in && !node.operands.empty() &&
           converts(node.op, node.operands);
  }

  /// The least and the greatest of an integer expression. An unknown value if it may overflow, or if they are
  /// not known. None for other types.
  using Extremes = std::vector<sql::Value>;

  static Extremes between(wire::Integer least, wire::Integer greatest, bool is_unsigned) {
    Extremes both(2, {.kind = sql::Value::Kind::integer, .is_unsigned = is_unsigned});
    both[0].integer = least;
    both[1].integer = greatest;
    return both;
  }

  static bool are_unknown(const Extremes& range) {
    return std::ranges::count(range, sql::Value::Kind::unknown, &sql::Value::kind) != 0;
  }

  static Extremes extremes_among(const Extremes& values) {
    if (values.empty()) return {};
    if (are_unknown(values)) return {sql::Value{}};
    const auto [least, greatest] = std::ranges::minmax(values, {}, &sql::Value::integer);
    return between(least.integer, greatest.integer, std::ranges::any_of(values, &sql::Value::is_unsigned));
  }

  Extremes extremes(const sql::Expression& node, std::size_t depth = 0) {
    if (!step(depth)) return {};
    if (const auto column = sql::base_column(node)) {
      const sql::ColumnType& type = column->column().type;
      return type.kind == sql::ColumnType::Kind::integer ? between(type.min(), type.max(), type.is_unsigned)
                                                         : Extremes{};
    }
    if (const sql::Value constant = read_.constant(node); constant.kind != sql::Value::Kind::unknown)
      return constant.kind == sql::Value::Kind::integer ? Extremes{constant} : Extremes{};
    if (sql::is_condition(node.op)) return between(0, 1, false);
    if (node.op == Op::arithmetic) return extremes_of_arithmetic(node, depth);
    if (node.op == Op::call || node.op == Op::minus) return extremes_of_call(node, depth);
    return {sql::Value{}};
  }

  Extremes extremes_of_arithmetic(const sql::Expression& node, std::size_t depth) {
    if (node.name == "/" || adds_interval(node)) return {};
    Extremes left = extremes(*node.operands[0], depth + 1), results;
    const Extremes right = extremes(*node.operands[1], depth + 1);
    if (node.name == "%" && !left.empty()) {
      left.push_back(sql::Value::of_integer(0));
      return extremes_among(left);
    }
    if (!sql::among(node.name, "+ - * % div")) return {sql::Value{}};
    for (const sql::Value& a : left)
      for (const sql::Value& b : right) results.push_back(sql::apply(node.name, std::array{a, b}, {}));
    return extremes_among(results);
  }

  Extremes extremes_of_call(const sql::Expression& node, std::size_t depth) {
    if (sql::among(node.name, "year month day dayofmonth hour length char_length"))
      return between(0, UINT32_MAX, false);
    const sql::Expression* const cast = node.cast();
    const std::string name = cast != nullptr ? cast->name : node.op == Op::minus ? "-" : node.name;
    Extremes values;
    if (name == "as_decimal") return values;
    if (sql::among(name, "coalesce ifnull")) {
      for (const sql::Expression* operand : node.operands)
        std::ranges::move(extremes(*operand, depth + 1), std::back_inserter(values));
      return extremes_among(values);
    }
    if (node.operands.size() != 1 || !sql::among(name, "as_signed as_unsigned abs -")) return {sql::Value{}};
    values = extremes(*(cast != nullptr ? *cast : node).operands[0], depth + 1);
    for (sql::Value& end : values) {
      end.origin = sql::Value::Origin::computed;
      end = sql::apply(name, {&end, 1}, {});
    }
    if (name == "abs" && !values.empty()) values.push_back(sql::Value::of_integer(0));
    return extremes_among(values);
  }

  /// Whether it may overflow, divide by zero, or read a number from text.
  bool may_fail(const sql::Expression& node) {
    const auto may_not_fit = [&](const sql::Expression* operand) {
      const Extremes range = extremes(*operand);
      return range.empty() || are_unknown(range) || (node.name == "div" && range[0].integer == INT64_MIN);
    };
    const auto is_column = [](const sql::Expression& part) { return part.from != nullptr; };
    if (const sql::Expression* cast = node.cast();
        cast != nullptr && sql::among(cast->name, "as_signed as_unsigned as_decimal"))
      return cast->contains(is_column) && may_not_fit(&node);
    if (node.op == Op::minus || (node.op == Op::call && node.name == "abs"))
      return are_unknown(extremes(node));
    // Rounding to tens may leave the range of the type.
    if (node.op == Op::call && node.name == "round" && node.operands.size() == 2) {
      const sql::Value digits = read_.constant(*node.operands[1]);
      return digits.kind != sql::Value::Kind::integer || digits.integer < 0;
    }
    if (node.op != Op::arithmetic || adds_interval(node)) return false;
    if (((yield(*node.operands[0]) | yield(*node.operands[1])) & a_held_text) != 0) return true;
    if (sql::gives_integer(node.name) && std::ranges::any_of(node.operands, may_not_fit)) return true;
    // A divisor that is no constant number reads as zero here.
    if (sql::among(node.name, "/ div %") && read_.constant(*node.operands[1]).to_double() == 0) return true;
    if (!sql::among(node.name, "+ - * div")) return false;
    const Extremes range = extremes(node);
    if (!range.empty()) return are_unknown(range);
    // MySQL fails on a negative decimal if both sides are unsigned.
    return node.name == "-" && std::ranges::all_of(node.operands, [&](const sql::Expression* side) {
             return may_be_unsigned(*side);
           });
  }

  bool may_be_unsigned(const sql::Expression& expression) const {
    return expression.contains([&](const sql::Expression& node) {
      if (const auto column = sql::base_column(node)) return column->column().type.is_unsigned;
      return node.from != nullptr || node.query != nullptr || node.name == "as_unsigned" ||
             (node.op == Op::literal && read_.constant(node).is_unsigned);
    });
  }

  /// Of its conditions, which the server tests on more rows than it keeps.
  bool may_fail(const sql::QueryBlock& block) {
    const auto fails = [&](const sql::Expression* condition) {
      return condition != nullptr && may_fail_anywhere(*condition);
    };
    return fails(block.where) || std::ranges::any_of(block.joins, fails, &sql::Join::on);
  }

  const BoundRead& read_;
  const sql::Tree& tree_;
  std::size_t steps_left_;
};

bool is_indexed(const sql::Expression& node) {
  const auto column = sql::base_column(node);
  return column && column->column().indexed;
}

/// MIN or MAX may be taken from an index, by a constant that is first rounded or cut to the column's type.
bool may_round_for_index(const BoundRead& read) {
  using Op = sql::Expression::Op;
  const sql::Tree& tree = *read.footprint().tree;
  const auto is_end_of_index = [&](const sql::Expression& node) {
    return node.op == Op::call && sql::among(node.name, "min max") && node.contains(is_indexed);
  };
  const auto rounds = [&](const sql::Expression& node) {
    if (node.op < Op::equal || node.op > Op::in) return false;
    const auto column =
        std::ranges::find_if(node.operands, [&](const auto* operand) { return is_indexed(*operand); });
    if (column == node.operands.end()) return false;
    const sql::ColumnType& type = sql::base_column(**column)->column().type;
    // An index has an ENUM in the order of its numbers.
    const bool is_range = (node.op >= Op::less && node.op <= Op::at_least) || node.op == Op::between;
    return (is_range && type.kind == sql::ColumnType::Kind::choice) ||
           std::ranges::any_of(node.operands, [&](const sql::Expression* operand) {
             const sql::Value constant = read.constant(*operand);
             return constant.kind != sql::Value::Kind::unknown && !constant.is_null() &&
                    !sql::is_storable(constant, type);
           });
  };
  return std::ranges::any_of(tree.blocks, &sql::QueryBlock::calls_aggregate) &&
         std::ranges::any_of(tree.expressions, is_end_of_index) &&
         std::ranges::any_of(tree.expressions, rounds);
}

/// BETWEEN is looked up as = if its ends are equal under the connection's collation, whatever the column's
/// is.
bool may_take_range_for_value(const BoundRead& read) {
  return std::ranges::any_of(read.footprint().tree->expressions, [&](const sql::Expression& node) {
    if (node.op != sql::Expression::Op::between || !is_indexed(*node.operands[0]) ||
        sql::base_column(*node.operands[0])->column().type.kind < sql::ColumnType::Kind::text)
      return false;
    const sql::Value low = read.constant(*node.operands[1]), high = read.constant(*node.operands[2]);
    if (low.kind != sql::Value::Kind::text || high.kind != low.kind || low.text == high.text) return false;
    const sql::Order order = sql::compare(low, high);
    return order == sql::Order::equal || order == sql::Order::unknown;
  });
}

}  // namespace

bool find_risk_of_warnings(const BoundRead& read) {
  return RiskSurvey(read).finds_risk() || may_be_misread_by_index(read);
}

bool may_be_misread_by_index(const BoundRead& read) {
  return may_round_for_index(read) || may_take_range_for_value(read);
}

bool may_fail_on_some_row(const BoundRead& read, const sql::Expression& condition) {
  return RiskSurvey(read).may_fail_anywhere(condition);
}

}  // namespace rowstash::cache
