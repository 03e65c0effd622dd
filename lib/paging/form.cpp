#include "paging/form.hpp"

namespace rowstash::paging {
namespace {

using shortcut::Cursor;

/// What one pass over the tokens finds. ORDER and LIMIT are the last outside parentheses.
struct Outline {
  std::size_t order = 0, limit = 0;
  bool pageable = true, sortable = true, divides = false;
};

Outline outline_of(const sql::Scan& scan) {
  Outline outline;
  int depth = 0;
  for (std::size_t i = 0; i < scan.tokens.size(); ++i) {
    const Cursor at(scan, {}, i);
    const sql::Token& token = scan.tokens[i];
    const auto is_any = [&](std::string_view words) {
      return token.kind == sql::Token::Kind::word && sql::among(token.text, words);
    };
    if (at.sees("("))
      ++depth;
    else if (at.sees(")"))
      --depth;
    else if (depth == 0 && at.sees("ORDER"))
      outline.order = i;
    else if (depth == 0 && at.sees("LIMIT"))
      outline.limit = i;
    else if (is_any("SQL_CALC_FOUND_ROWS ROWNUM"))
      outline.pageable = false;
    else if (is_any("OVER ROLLUP") || (depth == 0 && is_any("UNION EXCEPT INTERSECT MINUS")))
      outline.sortable = false;
    else if (at.sees("/") || at.sees("AVG"))
      outline.divides = true;
  }
  return outline;
}

std::vector<OrderItem> parse_order_items(Cursor cursor, std::size_t end) {
  std::vector<OrderItem> items;
  do {
    OrderItem& item = items.emplace_back();
    if (Cursor(cursor).accept(sql::Token::Kind::number) != nullptr) {
      item.number = cursor.count().value_or(0);
      if (item.number == 0) return {};
    } else {
      const auto column = cursor.column();
      if (!column || (column->is_bare && is_reserved(column->name))) return {};
      item.column = *column;
    }
    item.descending = cursor.descending();
  } while (cursor.accept(","));
  if (cursor.position() != end) items.clear();
  return items;
}

}  // namespace

std::optional<Form> parse_form(const sql::Scan& scan, std::span<const wire::Parameter> parameters) {
  const Cursor start(scan, parameters);
  if (!start.sees("SELECT") && !start.sees("WITH")) return std::nullopt;
  const Outline outline = outline_of(scan);
  if (!outline.pageable || outline.order == 0 || outline.limit < outline.order) return std::nullopt;

  Cursor items(scan, parameters, outline.order + 1);
  Cursor tail(scan, parameters, outline.limit);
  const auto window = tail.limit();
  if (!items.accept("BY") || !window || window->count == 0 || !tail.at_end()) return std::nullopt;

  const std::span tokens(scan.tokens);
  const char* const order = tokens[outline.order].text.data();
  const char* const limit = tokens[outline.limit].text.data();
  // The text is cut at these two words, which must not be inside an executable comment.
  if (std::string_view(order, scan.trimmed.data() + scan.trimmed.size()).find("*/") != std::string_view::npos)
    return std::nullopt;

  Form form{.rows = {scan.trimmed.data(), order},
            .order = {order, limit},
            .row_parameters = shortcut::count_parameters(tokens.first(outline.order)),
            .window = *window,
            .divides = outline.divides};
  form.order_parameters = shortcut::count_parameters(tokens.first(outline.limit)) - form.row_parameters;
  if (form.row_parameters + form.order_parameters > parameters.size()) return std::nullopt;
  if (outline.sortable) form.items = parse_order_items(items, outline.limit);
  return form;
}

}  // namespace rowstash::paging
