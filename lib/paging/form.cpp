#include "paging/form.hpp"

#include "sql/text.hpp"

namespace rowstash::paging {
namespace {

/// The tree leaves out some of what is inside an opaque node, and the tokens do not.
bool has_token(const sql::Scan& scan, std::string_view words) {
  return std::ranges::any_of(scan.tokens,
                             [&](const sql::Token& token) { return sql::among(token.text, words); });
}

std::optional<OrderItem> order_item(const sql::Expression& value, const shortcut::Constants& constants) {
  const auto tokens = std::span(constants.scan.tokens).subspan(value.tokens.first, value.tokens.size());
  if (value.op == sql::Expression::Op::literal) {
    const auto number = tokens[0].kind == sql::Token::Kind::number ? constants.count(value) : std::nullopt;
    return number > 0U ? std::optional(OrderItem{.number = *number}) : std::nullopt;
  }
  const bool is_name = value.op == sql::Expression::Op::column || value.op == sql::Expression::Op::output;
  if (!is_name || tokens.size() > 3 || (tokens.size() == 1 && is_reserved(tokens[0].text)))
    return std::nullopt;
  OrderItem item{.name = sql::name_value(tokens.back(), constants.scan.dialect)};
  if (tokens.size() == 3) item.table = sql::name_value(tokens[0], constants.scan.dialect);
  return sql::is_ascii(item.table + item.name) ? std::optional(item) : std::nullopt;
}

/// The server never sees a statement that is sorted here, so each token must be accounted for.
std::vector<OrderItem> order_items(const sql::QueryBlock& query, const shortcut::Constants& constants) {
  std::vector<OrderItem> items;
  std::size_t next = query.order_tokens.first + 1;
  for (const sql::SortItem& sort : query.order) {
    auto item = order_item(*sort.value, constants);
    if (!item || sort.value->tokens.first != next + 1) return {};
    item->descending = sort.descending;
    items.push_back(std::move(*item));
    next = sort.value->tokens.end;
    if (sql::among(constants.scan.tokens[next].text, "ASC DESC")) ++next;
  }
  if (next != query.limit_tokens.first) items.clear();
  return items;
}

}  // namespace

std::optional<Form> match_form(const sql::Tree& tree, const shortcut::Constants& constants) {
  if (tree.verb != sql::Tree::Verb::select || tree.root->order.empty() || tree.root->limit == nullptr)
    return std::nullopt;
  const sql::QueryBlock& query = *tree.root;
  const sql::Scan& scan = constants.scan;
  const std::size_t end = scan.tokens.size() - (scan.tokens.back().text == ";" ? 1 : 0);
  const auto page = constants.limit(query);
  if (!page || page->count == 0 || query.limit_tokens.end != end || scan.tokens[0].text == "(" ||
      has_token(scan, "SQL_CALC_FOUND_ROWS ROWNUM"))
    return std::nullopt;

  const char* const order = scan.tokens[query.order_tokens.first].text.data();
  const char* const limit = scan.tokens[query.limit_tokens.first].text.data();
  // The text is cut at these two words, which must not be inside an executable comment.
  if (std::string_view(order, scan.trimmed.data() + scan.trimmed.size()).find("*/") != std::string_view::npos)
    return std::nullopt;

  Form form{.rows = {scan.trimmed.data(), order},
            .order = {order, limit},
            .row_parameters = scan.parameters_before(query.order_tokens.first),
            .page = *page,
            .divides = has_token(scan, "/ AVG")};
  form.order_parameters = scan.parameters_before(query.limit_tokens.first) - form.row_parameters;
  if (form.row_parameters + form.order_parameters > constants.parameters.size()) return std::nullopt;
  const bool is_plain = std::ranges::none_of(tree.blocks, [](const sql::QueryBlock& block) {
    return block.has_window || !block.other_clauses.empty();
  });
  if (is_plain && query.parts.empty()) form.items = order_items(query, constants);
  return form;
}

}  // namespace rowstash::paging
