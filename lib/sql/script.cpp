// Several statements, and the compound statements of stored code. Any branch may run, so their structure
// does not matter: the words of control are stepped over, and what is left between semicolons is read.
#include "sql/shape.hpp"
#include "sql/statement.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

/// The first of these words that is not inside a CASE expression.
std::size_t end_of_condition(const Tokens& t, Range range, std::string_view words) {
  std::size_t cases = 0;
  return t.find_if(range, [&](std::size_t at) {
    if (cases == 0 && t.word(at, words)) return true;
    if (t.word(at, "case")) ++cases;
    if (cases > 0 && t.word(at, "end")) --cases;
    return false;
  });
}

/// The position after a handler's list of conditions.
std::size_t end_of_conditions(const Tokens& t, std::size_t at) {
  for (;; at += 2) {
    if (t.word(at, "sqlstate")) at += t.word(at + 1, "value") ? 2 : 1;
    if (t.word(at, "not")) ++at;
    if (!t.symbol(at + 1, ",")) return at + 1;
  }
}

/// Whether a handler is only for the lack of a row. Any other could make a value of a timeout or a deadlock.
bool handles_no_row(const Tokens& t, Range conditions) {
  const std::size_t last = conditions.end - 1;
  return t.find_symbol(conditions, ",") == conditions.end &&
         (t.word(last, "found") || (t.is_value(last) && among(t.text(last), "'02000' 1329")));
}

/// Notes something that keeps a stored function's result from following from its arguments and its tables.
void refuse_in_function(QueryWalker& query, std::string_view reason) {
  if (query.in_function()) query.findings().refuse("stored_function", "", reason);
}

/// `blocks` counts each BEGIN so far, but for one that opens the code.
void read_piece(QueryWalker& query, Range piece, std::size_t& blocks) {
  const Tokens& t = query.tokens();
  for (std::size_t at = piece.first; at < piece.end;) {
    const Range rest{at + 1, piece.end};
    if (at != piece.first) query.findings().opens = true;  // It is a compound statement.
    const bool starts_transaction =
        t.word(at, "begin") && (rest.empty() || (t.word(at + 1, "work") && rest.size() == 1));
    if (t.is_name(at) && t.symbol(at + 1, ":")) {
      at += 2;
    } else if (t.word(at, "begin") && !starts_transaction) {
      if (t.dialect().oracle) return query.findings().run_opaque();
      if (at != 0 && !(at == 2 && t.symbol(1, ":"))) ++blocks;
      at += t.word(at + 1, "not") ? 3 : 1;
    } else if (t.word(at, "else loop repeat")) {
      ++at;
    } else if (t.word(at, "if elseif case when while for")) {
      const std::size_t end = end_of_condition(t, rest, t.word(at, "while for") ? "do" : "then");
      if (end == piece.end) return query.findings().run_opaque();
      query.walk({rest.first, end});
      at = end + 1;
    } else if (t.word(at, "declare") && t.word(at + 2, "handler") && t.word(at + 3, "for")) {
      const Range conditions{at + 4, end_of_conditions(t, at + 4)};
      if (query.in_function() && !handles_no_row(t, conditions))
        refuse_in_function(query, "it handles errors");
      at = conditions.end;
    } else if (t.word(at, "declare")) {
      if (t.dialect().oracle) return query.findings().run_opaque();
      const std::size_t value = t.find(rest, "default for");
      if (t.has({rest.first, value}, "of"))
        refuse_in_function(query, "it takes a variable's type from a table");
      if (query.code() != nullptr && blocks == 0 && !t.word(value, "for"))
        for (const Range name : t.split({rest.first, value}))
          if (t.is_name(name.first)) query.locals().insert(lower(t.name(name.first)));
      return query.walk({value + 1, piece.end});
    } else if (t.word(at, "return until")) {
      return query.walk(rest);
    } else if (t.word(at, "open")) {
      return query.walk({at + 2, piece.end});
    } else if (t.word(at, "end leave iterate fetch close") || t.symbol(at, empty_statement_mark)) {
      if (t.word(at + 1, "group")) refuse_in_function(query, "it is an aggregate");
      return;
    } else {
      if (!t.word(at, "select with set signal do"))
        refuse_in_function(query, "it does more than read and compute");
      read_statement(query, {at, piece.end}, false);
      return;
    }
  }
}

}  // namespace

void read_script(QueryWalker& query, Range script) {
  std::size_t blocks = 0;
  for (std::size_t at = script.first; at < script.end;) {
    const std::size_t end = query.tokens().find_symbol({at, script.end}, ";");
    read_piece(query, {at, end}, blocks);
    at = end + 1;
  }
}

}  // namespace rowstash::sql
