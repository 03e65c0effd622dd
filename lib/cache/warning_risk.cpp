#include "cache/warning_risk.hpp"

#include <array>

#include "sql/functions.hpp"
#include "sql/text.hpp"

namespace rowstash::cache {
namespace {

/// What an expression may give. All are false where that is not known.
struct Yield {
  bool number = false, date = false;
  bool text = false;         ///< From a column.
  bool word = false;         ///< A constant string that is no number.
  bool hexadecimal = false;  ///< A literal that is a string or a number, as its place demands.

  void add(Yield other) {
    *this = {number || other.number, date || other.date, text || other.text, word || other.word,
             hexadecimal || other.hexadecimal};
  }
};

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

 private:
  /// Names can lead to one expression by very many paths.
  bool step(std::size_t depth) {
    if (depth > sql::Tree::max_depth) steps_left_ = 0;
    if (steps_left_ > 0) --steps_left_;
    return steps_left_ > 0;
  }

  Yield yield(const sql::QueryBlock& block, std::size_t output, std::size_t depth) {
    Yield all;
    if (!step(depth)) return all;
    for (const sql::QueryBlock* part : block.parts) all.add(yield(*part, output, depth + 1));
    if (block.parts.empty() && output < block.outputs.size())
      all = yield(*block.outputs[output].value, depth + 1);
    return all;
  }

  Yield yield(const sql::Expression& node, std::size_t depth = 0) {
    using Kind = sql::ColumnType::Kind;
    if (!step(depth)) return {};
    if (node.op == Op::column && node.from != nullptr && node.from->table != nullptr) {
      const Kind kind = node.from->table->columns[node.index].type.kind;
      return {kind > Kind::other && kind < Kind::date, kind >= Kind::date && kind < Kind::text,
              kind == Kind::text};
    }
    if (const sql::QueryBlock* block = node.from != nullptr ? node.from->query : node.query;
        block != nullptr && node.op != Op::exists)
      return yield(*block, node.index, depth + 1);
    if (node.op == Op::minus || node.op == Op::arithmetic) return {.number = !adds_interval(node)};
    if (const sql::Value constant = read_.constant(node); constant.kind != sql::Value::Kind::unknown) {
      if (constant.origin == sql::Value::Origin::hexadecimal) return {.hexadecimal = true};
      return {
          constant.is_number(), constant.has_date(), false,
          constant.kind == sql::Value::Kind::text && !sql::Value::parse_number(constant.text).is_number()};
    }
    if (node.op != Op::call) return {};
    if (node.name == "date") return {.date = true};
    Yield all;
    const bool makes_text = sql::among(node.name, "lower upper trim concat");
    if (makes_text || sql::among(node.name, "coalesce ifnull nullif min max"))
      for (const sql::Expression* operand : node.operands) all.add(yield(*operand, depth + 1));
    return makes_text || all.text || all.word ? Yield{.text = all.text} : all;
  }

  static bool adds_interval(const sql::Expression& node) {
    return std::ranges::count(node.operands, "interval", &sql::Expression::name) > 0;
  }

  /// Whether comparing these reads text as a number or a date.
  bool converts(std::span<sql::Expression* const> operands) {
    Yield all;
    for (const sql::Expression* operand : operands) all.add(yield(*operand));
    // Beside one other operand, a hexadecimal literal is what that is. Among more, it may stay a string.
    if ((all.text && (all.number || all.date)) ||
        (all.number && (all.word || (all.hexadecimal && operands.size() > 2))))
      return true;
    for (std::size_t i = 0; operands[0]->op == Op::row && i < operands[0]->operands.size(); ++i) {
      std::vector<sql::Expression*> column;
      for (const sql::Expression* row : operands)
        if (row->op == Op::row && i < row->operands.size()) column.push_back(row->operands[i]);
      if (converts(column)) return true;
    }
    return false;
  }

  bool converts(const sql::Expression& node) {
    return node.op >= Op::equal && node.op <= Op::in && !node.operands.empty() && converts(node.operands);
  }

  /// The least and the greatest of an integer expression, and an unknown value if it may overflow. None for
  /// other types.
  std::vector<sql::Value> extremes(const sql::Expression& node, std::size_t depth = 0) {
    if (!step(depth)) return {};
    if (const auto column = sql::base_column(node)) {
      const sql::ColumnType& type = column->column().type;
      if (type.kind != sql::ColumnType::Kind::integer) return {};
      const sql::Value kind{.kind = sql::Value::Kind::integer, .is_unsigned = type.is_unsigned};
      std::vector both(2, kind);
      both[0].integer = type.min();
      both[1].integer = type.max();
      return both;
    }
    if (node.op != Op::arithmetic) {
      const sql::Value constant = read_.constant(node);
      return constant.kind == sql::Value::Kind::integer ? std::vector{constant} : std::vector<sql::Value>{};
    }
    if (!sql::among(node.name, "+ - *")) return {};
    std::vector<sql::Value> results;
    const std::vector<sql::Value> left = extremes(*node.operands[0], depth + 1),
                                  right = extremes(*node.operands[1], depth + 1);
    for (const sql::Value& a : left)
      for (const sql::Value& b : right) {
        results.push_back(sql::apply(node.name, std::array{a, b}, {}));
        if (results.back().kind == sql::Value::Kind::unknown) return {sql::Value{}};
      }
    if (results.empty()) return results;
    const auto [least, greatest] = std::ranges::minmax(results, {}, &sql::Value::integer);
    return {least, greatest};
  }

  /// Whether it may overflow, divide by zero, or read a number from text.
  bool may_fail(const sql::Expression& node) {
    if (node.op != Op::arithmetic || adds_interval(node)) return false;
    if (yield(*node.operands[0]).text || yield(*node.operands[1]).text) return true;
    if (sql::among(node.name, "/ div %")) return read_.constant(*node.operands[1]).to_double() == 0;
    const std::vector<sql::Value> range = extremes(node);
    return !range.empty() && range[0].kind == sql::Value::Kind::unknown;
  }

  /// Of its conditions, which the server tests on more rows than it keeps.
  bool may_fail(const sql::QueryBlock& block) {
    const auto fails = [&](const sql::Expression* condition) {
      return condition != nullptr &&
             condition->contains([&](const sql::Expression& node) { return may_fail(node); });
    };
    return fails(block.where) || std::ranges::any_of(block.joins, fails, &sql::Join::on);
  }

  const BoundRead& read_;
  const sql::Tree& tree_;
  std::size_t steps_left_;
};

}  // namespace

bool find_risk_of_warnings(const BoundRead& read) {
  return RiskSurvey(read).finds_risk();
}

}  // namespace rowstash::cache
