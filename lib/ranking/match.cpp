#include "ranking/match.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rowstash::ranking {
namespace {

using Op = sql::Expression::Op;

constexpr std::size_t max_statement_size = 4096;
constexpr std::uint64_t max_count_plus = 1'000'000;

/// Which of its one table's columns the expression is, for a block that is_plain().
std::optional<std::size_t> column_of(const sql::Expression& node, const sql::QueryBlock& block) {
  if (node.op == Op::output) return column_of(*node.query->outputs[node.index].value, block);
  return node.op == Op::column && node.from == block.from[0] ? std::optional(node.index) : std::nullopt;
}

/// Each method gives false where the statement is of another form.
class Matcher {
 public:
  Matcher(const sql::QueryBlock& block, const shortcut::Constants& constants, bool in_utc, Match& match)
      : block_(block), constants_(constants), in_utc_(in_utc), match_(match) {}

  bool read() {
    const auto limit = constants_.limit(block_);
    if (!is_plain(block_) || !limit || limit->count == 0 || !where()) return false;
    const sql::Range from = block_.from[0]->tokens;
    match_.select_text = constants_.text(block_.item_tokens);
    match_.from_text = constants_.text(from);
    match_.qualifier = constants_.text({from.end - 1, from.end});
    if (block_.calls_aggregate) return block_.order.empty() && limit->offset == 0 && count();

    for (const sql::SelectItem& output : block_.outputs) {
      const auto column = column_of(*output.value, block_);
      if (!column) return false;
      match_.columns.push_back(*column);
    }
    query_.page = limit;
    return order();
  }

 private:
  /// Whether it reads the ranking's table alone, with no clause but WHERE, ORDER BY and LIMIT.
  bool is_plain(const sql::QueryBlock& block) const {
    if (block.from.size() != 1 || !block.with.empty() || block.has_options || block.has_window ||
        !block.group.empty() || block.having != nullptr || !block.other_clauses.empty())
      return false;
    const sql::FromItem& from = *block.from[0];
    return from.table && from.table->name == ranked_.table->name && !from.has_options && !from.in_doubt;
  }

  /// A parameter is not one: the server gives the result another type for it.
  std::optional<std::uint64_t> digits(const sql::Expression& node) const {
    const bool is_number = constants_.scan.tokens[node.tokens.first].kind == sql::Token::Kind::number;
    return is_number ? constants_.count(node) : std::nullopt;
  }

  bool count() {
    if (block_.items.size() != 1) return false;
    const sql::Expression* call = block_.items[0].value;
    if (call->op == Op::arithmetic && call->name == "+") {
      const std::size_t side = call->operands[0]->op == Op::call ? 0 : 1;
      match_.count_plus = digits(*call->operands[1 - side]).value_or(UINT64_MAX);
      call = call->operands[side];
    }
    if (match_.count_plus > max_count_plus || call->op != Op::call || call->name != "count" ||
        call->operands.size() != 1)
      return false;
    const sql::Expression& counted = *call->operands[0];
    const auto column = column_of(counted, block_);
    return column ? !ranked_.table->columns[*column].nullable : counted.op == Op::star || digits(counted);
  }

  bool where() {
    std::vector<const sql::Expression*> conditions = sql::conjuncts(block_.where);
    if (ranked_.group) {
      const auto pin = std::ranges::find_if(conditions, [&](const sql::Expression* condition) {
        return condition->op == Op::equal && column_of(*condition->operands[0], block_) == ranked_.group;
      });
      const auto group =
          pin != conditions.end() ? ranked_.group_for(constants_.value(*(*pin)->operands[1])) : std::nullopt;
      if (!group) return false;
      query_.group = *group;
      conditions.erase(pin);
    }
    if (!std::ranges::all_of(conditions, [&](const sql::Expression* one) { return range(*one); }))
      return false;
    // MariaDB rounds a constant to its column's scale to look it up in an index, and does not compare again.
    const auto point = query_.lower ? query_.lower->score : std::nullopt;
    return !point || !query_.upper || query_.upper->score != point || std::trunc(*point) == *point;
  }

  bool range(const sql::Expression& condition) {
    const auto& operands = condition.operands;
    if (operands.size() < 2 || column_of(*operands[0], block_) != ranked_.score) return false;
    switch (condition.op) {
      case Op::between:
        return bound(*operands[1], false, query_.lower) && bound(*operands[2], false, query_.upper);
      case Op::equal:
        return bound(*operands[1], false, query_.lower) && !std::exchange(query_.upper, query_.lower);
      case Op::greater:
      case Op::at_least:
        return bound(*operands[1], condition.op == Op::greater, query_.lower);
      case Op::less:
      case Op::at_most:
        return bound(*operands[1], condition.op == Op::less, query_.upper);
      default:
        return false;
    }
  }

  bool bound(const sql::Expression& value, bool is_open, std::optional<ScoreBound>& end) {
    if (end) return false;
    end = {is_open, bound_of(constants_.value(value), ranked_.score_type(), in_utc_)};
    return end->score || (value.op == Op::subquery && member(*value.query));
  }

  /// The subquery must name one row by its whole key, and may repeat the query's group.
  bool member(const sql::QueryBlock& inner) {
    if (!is_plain(inner) || !inner.limit_tokens.empty() || !inner.order.empty() || inner.items.size() != 1 ||
        column_of(*inner.items[0].value, inner) != ranked_.score || !query_.member.empty())
      return false;
    const auto& key = ranked_.table->primary_key;
    bool pins_group = !ranked_.group;
    std::vector<std::optional<sql::Value>> parts(key.size());
    for (const sql::Expression* condition : sql::conjuncts(inner.where)) {
      const auto column =
          condition->op == Op::equal ? column_of(*condition->operands[0], inner) : std::nullopt;
      if (!column) return false;
      const sql::Value value = constants_.value(*condition->operands[1]);
      const auto part = std::ranges::find(key, *column);
      const bool is_group = column == ranked_.group;
      if (is_group && ranked_.group_for(value) != query_.group) return false;
      pins_group = pins_group || is_group;
      if (part == key.end() ? !is_group : std::exchange(parts[part - key.begin()], value).has_value())
        return false;
    }
    // Another spelling of a text may be the same key.
    query_.member_may_lack = pins_group && !ranked_.text_key;
    return std::ranges::all_of(parts, [&](const auto& part) { return part && add_key_part(*part); });
  }

  bool add_key_part(const sql::Value& part) {
    if (ranked_.text_key) {
      query_.member = part.text;
      return part.kind == sql::Value::Kind::text && is_plain_text(part.text);
    }
    const auto integer = exact_integer(part);
    if (integer) put_key_part(query_.member, *integer);
    return integer.has_value();
  }

  bool order() {
    std::vector<std::pair<std::size_t, bool>> order;  // A column, and whether it descends.
    for (const sql::SortItem& item : block_.order) {
      const std::uint64_t number = digits(*item.value).value_or(0);
      const bool is_position = number >= 1 && number <= match_.columns.size();
      const auto column = is_position ? match_.columns[number - 1] : column_of(*item.value, block_);
      if (!column) return false;
      if (column != ranked_.group || column == ranked_.score) order.emplace_back(*column, item.descending);
    }
    if (order.empty() || order[0].first != ranked_.score) return false;
    query_.descending = order[0].second;

    // Tied members of one set can differ only in these.
    std::vector<std::size_t> key = ranked_.table->primary_key;
    std::erase_if(key,
                  [&](std::size_t column) { return column == ranked_.group || column == ranked_.score; });
    if (ranked_.text_key || key.empty() || order.size() <= key.size()) return true;
    for (std::size_t i = 0; i < key.size(); ++i)
      if (order[i + 1] != std::pair(key[i], order[1].second)) return true;
    query_.ties = order[1].second ? Ties::descending_keys : Ties::ascending_keys;
    return true;
  }

  const sql::QueryBlock& block_;
  const shortcut::Constants& constants_;
  const bool in_utc_;
  Match& match_;
  const RankedTable& ranked_ = match_.ranked;
  SetQuery& query_ = match_.query;
};

}  // namespace

std::optional<Match> match_read(const sql::Tree& tree, const shortcut::Constants& constants,
                                RankedTable ranked, bool in_utc) {
  if (tree.verb != sql::Tree::Verb::select || !tree.resolved || !ranked.fault.empty() ||
      constants.scan.trimmed.size() > max_statement_size)
    return std::nullopt;
  Match match{.ranked = std::move(ranked), .query = {.group = {whole_group}}};
  if (!Matcher(*tree.root, constants, in_utc, match).read()) return std::nullopt;
  // Parts of the text are used again, so none may lie in an executable comment.
  if (constants.text({0, constants.scan.tokens.size()}).find("*/") != std::string_view::npos)
    return std::nullopt;
  return match;
}

}  // namespace rowstash::ranking
