// What the lexer derives from a statement's tokens. Private to this library.
#pragma once

#include "sql/lexer.hpp"

namespace rowstash::sql {

// Symbols that no text yields. They put into the shape what the analysis must know and tokens do not say.
inline constexpr std::string_view more_rows_mark = "/* more rows */";
inline constexpr std::string_view empty_statement_mark = "/* empty */";

inline bool is_symbol(const Token& token, char symbol) {
  return token.kind == Token::Kind::symbol && token.text.size() == 1 && token.text[0] == symbol;
}

/// Whether nothing stands between two tokens. The shape keeps this.
inline bool adjacent(const Token& first, const Token& second) {
  return first.text.data() + first.text.size() == second.text.data();
}

/// ExtractValue or UpdateXML, whose XPath may name a user variable.
bool is_xpath_function(std::string_view word);

void write_shape(Scan& scan);

/// Drops the row of literals that the tokens end with, if they do.
void abridge(std::vector<Token>& tokens);

/// Whether the statement's last tokens are past its list of columns, whose text the server uses as names.
bool ends_past_columns(const std::vector<Token>& tokens);

/// Whether one of several statements may set the dialect in which the server reads the later ones.
bool changes_own_dialect(const std::vector<Token>& tokens);

/// Notes the hints in the text of one plain comment.
void read_hints(std::string_view comment, Hints& hints);

/// Whether all the optimizer hints in the text of one comment are known to leave the settings as they are.
bool only_chooses_plan(std::string_view hints);

}  // namespace rowstash::sql
