// Several statements, and the compound statements of stored code. Any branch may run, so their structure
// does not matter: the words of control are stepped over, and what is left between semicolons is read.
#include "sql/shape.hpp"
#include "sql/statement.hpp"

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

void read_piece(QueryWalker& query, Range piece) {
  const Tokens& t = query.tokens();
  for (std::size_t at = piece.first; at < piece.end;) {
    const Range rest{at + 1, piece.end};
    const bool starts_transaction =
        t.word(at, "begin") && (rest.empty() || (t.word(at + 1, "work") && rest.size() == 1));
    if (t.is_name(at) && t.symbol(at + 1, ":")) {
      at += 2;
    } else if (t.word(at, "begin") && !starts_transaction) {
      if (t.dialect().oracle) return query.findings().run_opaque();
      at += t.word(at + 1, "not") ? 3 : 1;
    } else if (t.word(at, "else loop repeat")) {
      ++at;
    } else if (t.word(at, "if elseif case when while for")) {
      const std::size_t end = end_of_condition(t, rest, t.word(at, "while for") ? "do" : "then");
      if (end == piece.end) return query.findings().run_opaque();
      query.walk({rest.first, end});
      at = end + 1;
    } else if (t.word(at, "declare") && t.word(at + 2, "handler") && t.word(at + 3, "for")) {
      at = end_of_conditions(t, at + 4);
    } else if (t.word(at, "declare")) {
      if (t.dialect().oracle) return query.findings().run_opaque();
      const std::size_t value = t.find(rest, "default for");
      return query.walk({value + 1, piece.end});
    } else if (t.word(at, "return until")) {
      return query.walk(rest);
    } else if (t.word(at, "open")) {
      return query.walk({at + 2, piece.end});
    } else if (t.word(at, "end leave iterate fetch close") || t.symbol(at, empty_statement_mark)) {
      return;
    } else {
      read_statement(query, {at, piece.end}, false);
      return;
    }
  }
}

}  // namespace

void read_script(QueryWalker& query, Range script) {
  for (std::size_t at = script.first; at < script.end;) {
    const std::size_t end = query.tokens().find_symbol({at, script.end}, ";");
    read_piece(query, {at, end});
    at = end + 1;
  }
}

}  // namespace rowstash::sql
