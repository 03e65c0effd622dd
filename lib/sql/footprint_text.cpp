#include "sql/footprint_text.hpp"

#include <boost/algorithm/string/join.hpp>

#include "sql/operations.hpp"
#include "sql/quote.hpp"
#include "sql/shape.hpp"
#include "sql/text.hpp"
#include "sql/value.hpp"

namespace rowstash::sql {
namespace {

constexpr std::string_view select_for_probe = "SELECT /* rowstash probe */ ";
constexpr std::size_t longest_probe = 64 << 10;
constexpr std::size_t longest_chain = 8;  ///< Of tables in one probe.

std::string_view sign_of(const Predicate& predicate) {
  using enum Expression::Op;
  constexpr std::pair<Expression::Op, std::string_view> signs[] = {
      {all, "AND"},  {any, "OR"},          {equal, "="},         {not_equal, "<>"},
      {less, "<"},   {at_most, "<="},      {greater, ">"},       {at_least, ">="},
      {same, "<=>"}, {is_null, "IS NULL"}, {is_true, "IS TRUE"}, {is_false, "IS FALSE"}};
  for (const auto& known : signs)
    if (predicate.op == known.first) return known.second;
  return predicate.source->name;
}

std::string put_together(const Predicate& predicate, std::vector<std::string> parts) {
  using enum Expression::Op;
  switch (predicate.op) {
    case call:
      if (predicate.source->op == opaque) {
        const std::string digits =
            parts.size() > 1 ? '(' + boost::join(std::vector(parts.begin() + 1, parts.end()), ", ") + ')'
                             : "";
        return "cast(" + parts[0] + " AS " + predicate.source->name.substr(3) + digits + ')';
      }
      return predicate.source->name + '(' + boost::join(parts, ", ") + ')';
    case row:
      return '(' + boost::join(parts, ", ") + ')';
    case negation:
      return "NOT " + parts[0];
    case minus:
      return '-' + parts[0];
    case between:
      return parts[0] + " BETWEEN " + parts[1] + " AND " + parts[2];
    case like:
      return parts[0] + " LIKE " + parts[1] + (parts.size() > 2 ? " ESCAPE " + parts[2] : "");
    case in:
      return parts[0] + " IN (" + boost::join(std::vector(parts.begin() + 1, parts.end()), ", ") + ')';
    case is_null:
    case is_true:
    case is_false:
      return parts[0].append(1, ' ').append(sign_of(predicate));
    default:
      return boost::join(parts, std::string(1, ' ').append(sign_of(predicate)).append(1, ' '));
  }
}

/// Whether it can be an operand without parentheses.
bool is_atom(const Predicate& predicate) {
  using enum Expression::Op;
  if (predicate.op != literal)
    return predicate.op == column || predicate.op == call || predicate.op == row || predicate.op == opaque;
  const Expression::Op op = predicate.source->op;
  return op == literal || op == prefixed || op == call || op == minus;
}

/// The catalog's names are in UTF-8, which the connection may not be.
std::optional<std::string> in_dialect(std::string name, const Dialect& dialect) {
  return dialect.encoding == Encoding::utf8 || is_ascii(name) ? std::optional(std::move(name)) : std::nullopt;
}

template <typename Test>
std::string column_list(const Table& table, Test wanted) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < table.columns.size(); ++i)
    if (wanted(i)) names.push_back(table.columns[i].name);
  return names.size() == table.columns.size() ? "every column"
         : names.empty()                      ? "no column"
                                              : boost::join(names, ", ");
}

}  // namespace

// Only where a literal is sure to mean the same, under any character set and sql_mode.
std::optional<std::string> FootprintText::parameter(std::size_t token) const {
  if (scan_.placeholders.size() != parameters_.size()) return std::nullopt;
  const wire::Parameter& argument = parameters_[scan_.parameters_before(token)];
  if (argument.is_null) return std::nullopt;
  if (const auto integer = argument.integer()) {
    const std::string digits = Value::of_integer(*integer).to_text();
    return *integer < 0 ? '(' + digits + ')' : digits;
  }
  const bool is_text = argument.type == wire::Type::var_string || argument.type == wire::Type::string ||
                       argument.type == wire::Type::varchar;
  const bool plain = std::ranges::all_of(
      argument.bytes, [](char c) { return c >= ' ' && c <= '~' && c != '\'' && c != '\\'; });
  if (!is_text || !plain || argument.bytes.empty()) return std::nullopt;
  return '\'' + std::string(argument.bytes) + '\'';
}

std::optional<std::string> FootprintText::spell(const Expression& constant, Style style) const {
  const std::vector<Token>& tokens = (constant.text != nullptr ? *constant.text : scan_).tokens;
  std::string text;
  for (std::size_t at = constant.tokens.first; at < constant.tokens.end; ++at) {
    const Token& token = tokens[at];
    std::optional<std::string> spelt =
        token.kind == Token::Kind::parameter ? parameter(at) : std::string(token.text);
    if (!spelt && style != Style::words) return std::nullopt;
    if (!text.empty() &&
        (!adjacent(tokens[at - 1], token) || (token.kind == Token::Kind::parameter && text.back() != '(')))
      text.push_back(' ');
    text += spelt.value_or("?");
  }
  return text;
}

std::optional<std::string> FootprintText::spell(const Predicate& predicate, const Table& table,
                                                Style style) const {
  using enum Expression::Op;
  const Expression::Op op = predicate.op;
  const bool in_words = style == Style::words;
  if (op == opaque) return in_words ? std::optional<std::string>("...") : std::nullopt;
  if (op == literal) return spell(*predicate.source, style);
  if (op == column) {
    const std::string& name = table.columns[predicate.column].name;
    return in_words ? name : in_dialect(quote_name(name), scan_.dialect);
  }
  std::vector<std::string> parts;
  for (const Predicate& operand : predicate.operands) {
    const std::optional<std::string> part =
        spell(operand, table, in_words || op == all || op == any ? style : Style::exact);
    if (!part && (op != all || style == Style::exact)) return std::nullopt;
    if (part)
      parts.push_back(is_atom(operand) && (op != minus || operand.op == column) ? *part : '(' + *part + ')');
  }
  if (parts.empty()) return std::nullopt;
  return put_together(predicate, std::move(parts));
}

std::optional<std::string> FootprintText::constant_probe(const Expression& constant) const {
  const std::optional<std::string> text =
      probed_type(constant) == 0 ? std::nullopt : spell(constant, Style::exact);
  if (!text || text->size() > longest_probe / 2) return std::nullopt;
  return std::string(select_for_probe) + *text + ", COERCIBILITY(" + *text + ") LIMIT 1";
}

/// From the word FROM on.
std::optional<std::string> FootprintText::rows_of(const TableUse& use, std::size_t depth) const {
  const Table& table = *use.table;
  std::vector<std::string> tests;
  for (const Predicate& condition : use.conditions)
    if (const auto test = spell(condition, table, Style::weaker)) tests.push_back('(' + *test + ')');
  if (const std::optional<FarSide>& link = use.far_side; link && depth < longest_chain) {
    const TableUse& near = footprint_.uses[link->near];
    const auto column = in_dialect(quote_name(table.columns[link->column].name), scan_.dialect);
    const auto other = in_dialect(quote_name(near.table->columns[link->near_column].name), scan_.dialect);
    if (const auto rows = rows_of(near, depth + 1); rows && column && other)
      tests.push_back(*column + " IN (SELECT " + *other + *rows + ')');
  }
  const std::optional<std::string> name = in_dialect(quote_name(table.name), scan_.dialect);
  if (!name) return std::nullopt;
  return " FROM " + *name + (tests.empty() ? "" : " WHERE ") + boost::join(tests, " AND ");
}

std::optional<std::string> FootprintText::near_probe(const TableUse& use, std::size_t limit) const {
  if (!use.far_side) return std::nullopt;
  const TableUse& near = footprint_.uses[use.far_side->near];
  const auto column =
      in_dialect(quote_name(near.table->columns[use.far_side->near_column].name), scan_.dialect);
  const std::optional<std::string> rows = rows_of(near, 1);
  if (!column || !rows || rows->size() > longest_probe) return std::nullopt;
  return std::string(select_for_probe) + "DISTINCT CAST(" + *column + " AS BINARY)" + *rows + " LIMIT " +
         std::to_string(limit);
}

std::string FootprintText::describe(const Predicate& condition, const Table& table) const {
  return spell(condition, table, Style::words).value_or("...");
}

std::vector<std::string> FootprintText::describe() const {
  std::vector<std::string> lines;
  for (const TableUse& use : footprint_.uses) {
    const Table& table = *use.table;
    std::string line = table.name.schema + '.' + table.name.name + ": reads " +
                       column_list(table, [&](std::size_t i) { return use.read[i]; });
    for (const Predicate& condition : use.conditions) {
      const std::string words = describe(condition, table);
      line += &condition == use.conditions.data() ? "; of rows where " : " AND ";
      line += condition.op == Expression::Op::any && use.conditions.size() > 1 ? '(' + words + ')' : words;
    }
    if (const std::optional<FarSide>& link = use.far_side) {
      const Table& near = *footprint_.uses[link->near].table;
      line += "; joined by " + table.columns[link->column].name + " to " + near.name.name + '.' +
              near.columns[link->near_column].name;
    }
    for (const SortKey& key : use.order) {
      line += &key == use.order.data() ? "; up to a full result's last row by " : ", ";
      line +=
          key.shown ? table.columns[key.shown->column].name : spell(*key.ordinal, Style::words).value_or("?");
      if (key.descending) line += " DESC";
    }
    if (!use.shown_keys.empty() && use.read != use.decisive)
      line += "; only shows " +
              column_list(table, [&](std::size_t i) { return use.read[i] && !use.decisive[i]; });
    if (use.partnered)
      line += "; needs one row for each " + table.columns[use.partnered->column].name + " that is shown";
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace rowstash::sql
