#include "shortcut/constants.hpp"

#include <algorithm>

namespace rowstash::shortcut {

sql::Value Constants::value(const sql::Expression& node) const {
  const bool is_negative = node.op == sql::Expression::Op::minus;
  const sql::Expression& literal = is_negative ? *node.operands.front() : node;
  if (literal.op != sql::Expression::Op::literal || literal.text != nullptr) return {};
  const sql::Token& token = scan.tokens[literal.tokens.first];
  if (is_negative) return sql::Value::parse_number(std::string("-").append(token.text));
  if (token.kind == sql::Token::Kind::parameter) {
    const std::size_t index = scan.parameters_before(literal.tokens.first);
    return index < parameters.size() ? sql::Value::of_parameter(parameters[index], {}) : sql::Value{};
  }
  sql::Value value = sql::Value::of_token(token, scan.dialect, {});
  return value.origin == sql::Value::Origin::hexadecimal ? sql::Value{} : value;
}

std::optional<std::uint64_t> Constants::count(const sql::Expression& node) const {
  const sql::Value number = value(node);
  const bool is_count = number.origin == sql::Value::Origin::parameter
                            ? number.integer >= 0 && number.integer <= INT64_MAX
                            : scan.tokens[node.tokens.first].kind == sql::Token::Kind::number;
  if (number.kind != sql::Value::Kind::integer || !is_count) return std::nullopt;
  return static_cast<std::uint64_t>(number.integer);
}

std::optional<RowRange> Constants::limit(const sql::QueryBlock& block) const {
  if (block.limit_tokens.empty()) return RowRange{0, UINT64_MAX};
  if (block.limit == nullptr || block.limit_tokens.size() != (block.offset != nullptr ? 4 : 2))
    return std::nullopt;
  const auto rows = count(*block.limit), offset = block.offset != nullptr ? count(*block.offset) : 0;
  return rows && offset ? std::optional(RowRange{*offset, *rows}) : std::nullopt;
}

std::string_view Constants::text(sql::Range tokens) const {
  const std::string_view last = scan.tokens[tokens.end - 1].text;
  return {scan.tokens[tokens.first].text.data(), last.data() + last.size()};
}

}  // namespace rowstash::shortcut
