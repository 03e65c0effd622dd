#include "mysql/stored_code.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sql/lexer.hpp"
#include "sql/quote.hpp"
#include "sql/text.hpp"

namespace rowstash::mysql {

namespace {

std::string_view text_from(const sql::Scan& scan, std::size_t token) {
  if (token >= scan.tokens.size()) return {};
  return scan.text.substr(scan.tokens[token].text.data() - scan.text.data());
}

/// CREATE ... FOR EACH ROW [{FOLLOWS | PRECEDES} name] body
std::string_view body_of_trigger(const sql::Scan& scan) {
  const auto is = [&scan](std::size_t token, std::string_view word) {
    return token < scan.tokens.size() && sql::same_word(scan.tokens[token].text, word);
  };
  for (std::size_t i = 0; i < scan.tokens.size(); ++i)
    if (is(i, "FOR") && is(i + 1, "EACH") && is(i + 2, "ROW"))
      return text_from(scan, is(i + 3, "FOLLOWS") || is(i + 3, "PRECEDES") ? i + 5 : i + 3);
  return {};
}

/// The server ends the line after the parameters and any RETURNS, and indents each characteristic on a line
/// of its own.
std::string_view body_of_routine(const sql::Scan& scan) {
  int depth = 0;
  for (std::size_t i = 0; i < scan.tokens.size(); ++i) {
    if (scan.tokens[i].text == "(") ++depth;
    if (scan.tokens[i].text != ")" || --depth != 0) continue;
    std::string_view rest = text_from(scan, i);
    do {
      const std::size_t end = rest.find('\n');
      if (end == std::string_view::npos) return {};
      rest.remove_prefix(end + 1);
    } while (rest.starts_with("    "));
    return rest;
  }
  return {};
}

}  // namespace

std::string exact_body(Connection& connection, std::string_view kind, const sql::TableName& name,
                       std::string listed) {
  if (listed.find_first_of("'\"`") == std::string::npos) return listed;
  try {
    const Row row =
        connection.query(fmt::format("SHOW CREATE {} {}", kind, sql::quote_name(name))).rows.at(0);
    const std::string statement = row.at(2).value_or("");
    sql::Scan scan;
    sql::scan(statement, sql::Dialect::of(connection.facts()->version, row[1].value_or(""), "utf8mb4"), scan);
    return std::string(kind == "TRIGGER" ? body_of_trigger(scan) : body_of_routine(scan));
  } catch (const QueryError& error) {
    if (error.lost()) throw;
    return "";
  }
}

// CREATE ... VIEW name [(columns)] AS query [WITH {CASCADED | LOCAL} CHECK OPTION], with every name quoted.
std::string shown_view(Connection& connection, const sql::TableName& name) try {
  const std::string statement =
      connection.query("SHOW CREATE VIEW " + sql::quote_name(name)).rows.at(0).at(1).value_or("");
  sql::Scan scan;
  sql::scan(statement, sql::Dialect::of(connection.facts()->version, "", "utf8mb4"), scan);
  const auto as = std::ranges::find(scan.tokens, "AS", &sql::Token::text);
  std::string_view query = text_from(scan, static_cast<std::size_t>(as - scan.tokens.begin()) + 1);
  if (query.ends_with(" CHECK OPTION")) query = query.substr(0, query.rfind(" WITH "));
  return std::string(query);
} catch (const QueryError& error) {
  if (error.lost()) throw;
  return "";
}

std::string exact_expression(std::string_view listed) {
  std::string expression;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    // The server also spells a few control characters this way. They stand in strings, where any letter will
    // do.
    if (listed[i] == '\\' && i + 1 < listed.size()) ++i;
    expression += listed[i];
  }
  return expression;
}

}  // namespace rowstash::mysql
