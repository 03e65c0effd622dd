#include "rows/choices.hpp"

#include "sql/text.hpp"

namespace rowstash::rows {
namespace {

using ChoiceOp = sql::Expression::Op;

/// The subject is copied, so it must be no more than a column.
sql::Predicate equality(const sql::Predicate& subject, sql::Predicate other) {
  if (subject.op != ChoiceOp::column) return {};
  return {ChoiceOp::equal, 0, nullptr, {subject, std::move(other)}};
}

bool is_fallback(const sql::Expression& node) {
  return node.op == ChoiceOp::call && sql::among(node.name, "coalesce ifnull") && node.operands.size() == 2;
}

sql::Predicate unless(ChoiceOp test, sql::Predicate operand) {
  return {ChoiceOp::negation, 0, nullptr, {{test, 0, nullptr, {std::move(operand)}}}};
}

}  // namespace

std::optional<sql::Predicate> choice_of(const sql::Expression& node, const sql::Scan& scan,
                                        const sql::Leaves& leaves) {
  const auto is_call = [&](std::string_view name, std::size_t count) {
    return node.op == ChoiceOp::call && node.name == name && node.operands.size() == count;
  };
  if (!node.is_case() && !is_call("if", 3) && !is_call("nullif", 2) && !is_fallback(node))
    return std::nullopt;
  const std::vector<sql::Token>& tokens = (node.text != nullptr ? *node.text : scan).tokens;
  std::vector<sql::Predicate> parts;
  parts.reserve(node.operands.size());
  for (const sql::Expression* operand : node.operands) parts.push_back(sql::translate(*operand, leaves));

  if (is_fallback(node)) {
    // A column and a constant are evaluated as they are, text too. Anything else is copied, but only once.
    if (parts[0].op == ChoiceOp::column && parts[1].op == ChoiceOp::literal)
      return sql::Predicate{ChoiceOp::call, 0, &node, std::move(parts)};
    if (node.operands[0]->contains(is_fallback)) return sql::Predicate{};
    parts.insert(parts.begin(), unless(ChoiceOp::is_null, parts[0]));
  } else if (node.name == "nullif") {
    parts = {unless(ChoiceOp::is_true, equality(parts[0], std::move(parts[1]))), parts[0]};
  } else if (node.is_case() && !sql::same_word(tokens[node.tokens.first + 1].text, "when")) {
    const sql::Predicate subject = std::move(parts.front());
    parts.erase(parts.begin());
    for (std::size_t i = 0; i + 1 < parts.size(); i += 2) parts[i] = equality(subject, std::move(parts[i]));
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const bool is_result = i % 2 != 0 || i + 1 == parts.size();
    if (is_result && parts[i].op == ChoiceOp::literal &&
        tokens[parts[i].source->tokens.first].kind == sql::Token::Kind::string)
      return sql::Predicate{};
  }
  return sql::Predicate{ChoiceOp::choice, 0, &node, std::move(parts)};
}

}  // namespace rowstash::rows
