// Writes into a statement the values of functions that the server would answer for another session.
#pragma once

#include <span>

#include "sql/lexer.hpp"

namespace rowstash::session {

/// SQL that takes the place of some tokens.
struct Replacement {
  std::size_t first_token = 0, end_token = 0;
  std::string text;
};

std::string_view text_between(const sql::Scan& scan, std::size_t first_token, std::size_t end_token);
/// Where the statement that starts at this token ends.
std::size_t end_of_statement(const sql::Scan& scan, std::size_t first_token = 0);
bool is_one_statement(const sql::Scan& scan);

/// Gives each call of a function without arguments, up to that token, this value.
std::vector<Replacement> replace_calls(const sql::Scan& scan, std::string_view function, std::uint64_t value,
                                       std::size_t end_token);
/// The text with those replacements, and with the names that its columns would have had.
std::string with_replacements(const sql::Scan& scan, std::span<const Replacement> replacements);

}  // namespace rowstash::session
