#include "sql/session_use.hpp"

#include "sql/text.hpp"
#include "sql/tokens.hpp"

namespace rowstash::sql {
namespace {

std::uint8_t use_of_word(const Tokens& t, std::size_t at) {
  if (t.word(at, "insert replace load")) return t.symbol(at + 1, "(") ? 0 : inserts_rows;
  if (t.word(at, "connection_id")) return t.symbol(at + 1, "(") ? names_connection_id : 0;
  if (among(t.text(at), "last_insert_id identity"))
    return t.symbol(at + 1, "(") && t.symbol(at + 2, ")") ? reads_insert_id : sets_insert_id;
  const bool starts_statement = at == 0 || t.symbol(at - 1, ";");
  if ((starts_statement && t.word(at, "handler backup")) ||
      (t.word(at, "lock") && t.word(at + 1, "instance")) ||
      t.word(at, "service_get_read_locks service_get_write_locks"))
    return opens_handle;
  const bool advances_sequence =
      same_word(t.text(at), "nextval") || (t.word(at, "next") && t.word(at + 1, "value"));
  return advances_sequence ? sets_variables : 0;
}

}  // namespace

std::uint8_t session_use_of(const Tokens& t) {
  std::uint8_t use = 0;
  // After these words, a variable can be assigned without a sign.
  bool after_call = false, after_into = false;
  for (std::size_t at = 0; at < t.all().end; ++at) {
    if (t.is(at, Token::Kind::word)) {
      use |= use_of_word(t, at);
      after_call = after_call || t.word(at, "call load execute");
      after_into = after_into || t.word(at, "into");
    } else if (t.is(at, Token::Kind::variable) && t.text(at).starts_with("@@")) {
      if (among(t.text(at), "@@last_insert_id @@identity")) use |= sets_insert_id;
    } else if (t.is(at, Token::Kind::variable)) {
      const bool is_target = after_call || (after_into && (t.word(at - 1, "into") || t.symbol(at - 1, ",")));
      if (is_target || t.symbol(at + 1, ":=") || t.symbol(at + 1, "=")) use |= sets_variables;
    }
  }
  return use;
}

}  // namespace rowstash::sql
