// The part of QueryWalker that finds user variables, sequences and the session's other values.
#include "sql/query.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

bool is_system_variable(const Tokens& t, std::size_t at) {
  return t.is(at, Token::Kind::variable) && t.text(at).starts_with("@@");
}

std::uint16_t use_of_token(const Tokens& t, std::size_t at) {
  if (is_system_variable(t, at))
    return among(t.text(at), "@@last_insert_id @@identity") ? shows_variables | sets_insert_id
                                                            : shows_variables;
  if (!t.is_name(at)) return 0;
  if (t.word(at, "insert replace load")) return t.symbol(at + 1, "(") ? 0 : inserts_rows;
  if (t.word(at, "connection_id")) return t.symbol(at + 1, "(") ? names_connection_id : 0;
  if (among(t.name(at), "last_insert_id identity"))
    return t.symbol(at + 1, "(") && t.symbol(at + 2, ")") ? reads_insert_id : sets_insert_id;
  return t.word(at, "service_get_read_locks service_get_write_locks") ? opens_handle : 0;
}

/// The position after @@last_gtid in any of its spellings, or zero if that does not start here.
std::size_t end_of_last_gtid(const Tokens& t, std::size_t at) {
  if (!is_system_variable(t, at)) return 0;
  if (same_word(t.text(at), "@@last_gtid")) return at + 1;
  const bool has_scope = among(t.text(at), "@@session @@local") && t.symbol(at + 1, ".");
  const std::size_t name = at + (has_scope ? 2 : 1);
  const bool is_meant = (has_scope || t.text(at) == "@@") && t.is_name(name);
  return is_meant && same_word(t.name(name), "last_gtid") ? name + 1 : 0;
}

}  // namespace

QueryWalker::QueryWalker(const Tokens& tokens, std::string_view schema, Findings& findings, const Code* code)
    : t_(tokens), findings_(findings), code_(code), schema_(schema) {
  for (std::size_t at = 0; at < t_.all().end; ++at) findings_.add_use(use_of_token(t_, at));
  may_assign(t_.all());
}

void QueryWalker::may_assign(Range range) {
  for (std::size_t at = range.first; at < range.end; ++at)
    if (t_.is(at, Token::Kind::variable) && !is_system_variable(t_, at)) assignable_.insert(at);
}

void QueryWalker::assigns_none(Range range) {
  if (!range.empty())
    assignable_.erase(assignable_.lower_bound(range.first), assignable_.lower_bound(range.end));
}

void QueryWalker::finish() {
  if (!assignable_.empty()) findings_.add_use(sets_variables);
}

void QueryWalker::note_session(Range range) {
  assigns_none(range);
  std::size_t targets_end = 0;
  for (std::size_t at = range.first; at < range.end; ++at) {
    // A quoted variable's name is a token of its own.
    if (t_.symbol(at, ":=")) may_assign({at - std::min<std::size_t>(at, 2), at});
    if (at >= targets_end && t_.word(at, "into")) {
      targets_end = t_.find({at, range.end}, "from select set values");
      may_assign({at, targets_end});
    }
    if (t_.word(at, "default")) findings_.asks_defaults = true;
    const std::optional<LastValueUse> use = note_sequence(at);
    if (code_ != nullptr) continue;
    if (use) findings_.result.last_value_uses.push_back(*use);
    if (const std::size_t end = end_of_last_gtid(t_, at))
      findings_.result.last_value_uses.push_back({at, end});
  }
}

std::optional<LastValueUse> QueryWalker::note_sequence(std::size_t at) {
  if (t_.dialect().server.flavor != Flavor::mariadb || !t_.is_name(at)) return std::nullopt;
  std::size_t first = at, end = at + 1;
  std::optional<TableName> name;
  if (t_.word(at, "nextval lastval setval") && t_.symbol(at + 1, "(")) {
    findings_.opens = true;
    if (t_.word(at, "setval")) return std::nullopt;
    name = object_name(end = at + 2);
    if (!t_.symbol(end++, ")")) name.reset();
  } else if (t_.word(at, "next previous") && t_.word(at + 1, "value") && t_.word(at + 2, "for")) {
    name = object_name(end = at + 3);
  } else if (t_.dialect().oracle && t_.symbol(at - 1, ".") && among(t_.name(at), "nextval currval")) {
    std::size_t start = first = at - (t_.symbol(at - 3, ".") ? 4 : 2);
    if (t_.is_name(start))
      name = first + 2 == at ? TableName{schema_, t_.catalog_name(first)} : object_name(start);
  } else {
    return std::nullopt;
  }
  const bool advances = among(t_.name(at), "next nextval");
  name = findings_.use_sequence(name, advances);
  return name && !advances ? std::optional(LastValueUse{first, end, *name}) : std::nullopt;
}

}  // namespace rowstash::sql
