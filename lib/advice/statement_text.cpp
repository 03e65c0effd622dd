#include "advice/statement_text.hpp"

#include <fmt/format.h>

#include "sql/text.hpp"

namespace rowstash::advice {
namespace {

struct SelectList {
  std::vector<std::size_t> commas;  ///< Those between its items.
  std::size_t end = 0;
};

SelectList list_after(const std::vector<sql::Token>& tokens, std::size_t select) {
  SelectList list{.end = select + 1};
  for (int depth = 0; list.end < tokens.size(); ++list.end) {
    const std::string_view text = tokens[list.end].text;
    depth += text == "(" ? 1 : text == ")" ? -1 : 0;
    if (depth < 0 || (depth == 0 && sql::among(text, "from union"))) break;
    if (depth == 0 && text == ",") list.commas.push_back(list.end);
  }
  return list;
}

}  // namespace

std::string shortened(const session::ShapeName& shape, std::size_t longest) {
  constexpr std::ptrdiff_t longest_list = 120;
  constexpr std::size_t columns_shown = 2;
  sql::Scan scan;
  sql::scan(shape.text, shape.dialect, scan);
  const std::vector<sql::Token>& tokens = scan.tokens;
  std::string text;
  const char* copied = shape.text.data();
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (!sql::same_word(tokens[at].text, "select")) continue;
    const SelectList list = list_after(tokens, at);
    const std::string_view last = tokens[list.end - 1].text;
    if (list.commas.size() <= columns_shown || last.data() - tokens[at].text.data() <= longest_list) continue;
    text.append(copied, tokens[list.commas[columns_shown - 1]].text.data());
    text += fmt::format(", ... {} more columns", list.commas.size() + 1 - columns_shown);
    copied = last.data() + last.size();
    at = list.end - 1;
  }
  text.append(copied, shape.text.data() + shape.text.size());
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

std::string tables_of(const session::ShapeName& shape) {
  std::string text;
  for (const sql::TableName& table : shape.tables)
    text += (text.empty() ? "" : ", ") + table.schema + '.' + table.name;
  return text;
}

}  // namespace rowstash::advice
