#include "sql/list_order.hpp"

#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

/// So that the server reads it as an integer, or as text in any character set, with no warning.
bool is_plain_item(std::string_view item, bool is_text) {
  constexpr std::size_t most_digits = 15;
  if (is_text) return std::ranges::all_of(item, is_printable);
  return !item.empty() && item.size() <= most_digits && std::ranges::all_of(item, is_digit);
}

/// Integers come in their usual order, so that a list which an app has sorted stays as it is.
bool comes_before(std::string_view a, std::string_view b, bool is_text) {
  return is_text ? a < b : std::pair(a.size(), a) < std::pair(b.size(), b);
}

bool sort_literals(const FreeList& list, const Scan& scan, std::string& text) {
  const std::span<const Token> tokens = std::span(scan.tokens).subspan(list.tokens.first, list.tokens.size());
  const bool are_quoted = tokens[0].kind == Token::Kind::string;
  if (!are_quoted && (list.is_text || tokens[0].kind != Token::Kind::number)) return false;
  std::vector<std::string_view> items;
  for (std::size_t i = 0; i < tokens.size(); i += 2) {
    const std::string_view item = tokens[i].text;
    if (tokens[i].kind != tokens[0].kind ||
        !is_plain_item(are_quoted ? item.substr(1, item.size() - 2) : item, list.is_text))
      return false;
    items.push_back(item);
  }
  const auto in_order = [&](std::string_view a, std::string_view b) {
    return comes_before(a, b, list.is_text);
  };
  if (std::ranges::is_sorted(items, in_order)) return false;
  std::ranges::sort(items, in_order);
  auto at = static_cast<std::size_t>(tokens[0].text.data() - scan.text.data());
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string_view gap =
        i + 1 < items.size() ? std::string_view(tokens[2 * i].text.end(), tokens[2 * i + 2].text.begin())
                             : "";
    for (const std::string_view part : {items[i], gap}) at += part.copy(&text[at], part.size());
  }
  return true;
}

bool sort_parameters(const FreeList& list, const Scan& scan, std::span<wire::Parameter> all) {
  const std::size_t first = scan.parameters_before(list.tokens.first), count = list.count();
  if (all.size() != scan.placeholders.size() || scan.parameters_before(list.tokens.end) != first + count)
    return false;
  const std::span<wire::Parameter> items = all.subspan(first, count);
  const auto fits = [&](const wire::Parameter& item) {
    if (item.is_null || item.type != items[0].type || item.is_unsigned != items[0].is_unsigned) return false;
    return wire::is_string(item.type) ? is_plain_item(item.bytes, list.is_text)
                                      : !list.is_text && item.integer().has_value();
  };
  const auto in_order = [&](const wire::Parameter& a, const wire::Parameter& b) {
    return wire::is_string(a.type) ? comes_before(a.bytes, b.bytes, list.is_text) : a.integer() < b.integer();
  };
  if (!std::ranges::all_of(items, fits) || std::ranges::is_sorted(items, in_order)) return false;
  std::ranges::sort(items, in_order);
  return true;
}

}  // namespace

std::vector<FreeList> free_lists(const Tree& tree) {
  using Op = Expression::Op;
  std::vector<FreeList> lists;
  for (const Expression* filter : filters(tree)) {
    if (filter->op != Op::in || filter->operands.size() < 3) continue;
    const std::optional<BaseColumn> column = base_column(*filter->operands[0]);
    const auto items = std::span(filter->operands).subspan(1);
    const Range tokens{items.front()->tokens.first, items.back()->tokens.end};
    const auto is_literal = [](const Expression* item) { return item->op == Op::literal; };
    const auto names_column = [&](const QueryBlock& block) {
      return block.text == nullptr && block.item_tokens.holds(tokens.first);
    };
    const auto is_it = [&](const FreeList& list) { return list.tokens.first == tokens.first; };
    if (!column || !std::ranges::all_of(items, is_literal) || tokens.size() != 2 * items.size() - 1 ||
        std::ranges::any_of(tree.blocks, names_column) || std::ranges::any_of(lists, is_it))
      continue;
    const ColumnType::Kind kind = column->column().type.kind;
    if (kind == ColumnType::Kind::integer || kind == ColumnType::Kind::text)
      lists.push_back({tokens, kind == ColumnType::Kind::text});
  }
  return lists;
}

bool sort_lists(std::span<const FreeList> lists, const Scan& scan, std::size_t most_items, std::string& text,
                std::span<wire::Parameter> parameters) {
  bool has_moved = false;
  for (const FreeList& list : lists) {
    if (list.count() > most_items) continue;
    const bool is_prepared = scan.tokens[list.tokens.first].kind == Token::Kind::parameter;
    has_moved |= is_prepared ? sort_parameters(list, scan, parameters) : sort_literals(list, scan, text);
  }
  return has_moved;
}

}  // namespace rowstash::sql
