// The part of Parser that reads INSERT, REPLACE, UPDATE, DELETE and SET.
#include "sql/parser.hpp"
#include "sql/shape.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {

void Parser::statement(Range range) {
  using Verb = Tree::Verb;
  QueryBlock& block = *(tree_.root = &new_block(range));
  with_clause(range, block);
  const std::size_t verb = range.first;
  if (range.empty() || !t_.word(verb, "insert replace update delete")) {
    tree_.verb = Verb::select;
    return set_operation(range, block);
  }
  range.first = t_.skip(verb + 1, t_.word(verb, "delete") ? "low_priority quick ignore"
                                                          : "low_priority delayed high_priority ignore");
  block.has_options = range.first > verb + 1;
  if (t_.word(verb, "update")) {
    tree_.verb = Verb::update;
    from_clause(range, block);
    clauses(range, block, false);
  } else if (t_.word(verb, "delete")) {
    tree_.verb = Verb::remove;
    remove(range, block);
  } else {
    tree_.verb = t_.word(verb, "insert") ? Verb::insert : Verb::replace;
    insert({t_.skip(range.first, "into"), range.end}, block);
  }
}

void Parser::insert(Range in, QueryBlock& block) {
  named_table(in, block);
  if (!in.empty() && t_.symbol(in.first, "(") && !t_.opens_query(in.first)) {
    tree_.columns = list(in.first);
    in.first = t_.next(in.first);
  }
  if (!in.empty() && t_.word(in.first, "values value")) {
    do {
      const std::size_t at = ++in.first;
      if (in.empty() || !(t_.symbol(at, "(") || t_.symbol(at, more_rows_mark))) break;
      in.first = t_.next(at);
      const bool is_row = t_.symbol(at, "(");
      tree_.rows.push_back(is_row ? node(Op::row, {at, in.first}, list(at))
                                  : node(Op::opaque, {at, in.first}));
    } while (!in.empty() && t_.symbol(in.first, ","));
  } else if (!in.empty() && t_.word(in.first, "set")) {
    return clauses(in, block, false);
  }
  if (!in.empty()) block.other_clauses.push_back(node(Op::opaque, in, {expression(in)}));
}

void Parser::remove(Range in, QueryBlock& block) {
  // The targets come before FROM, or between FROM and USING; or else there is only one table.
  Range targets{in.first, t_.find(in, "from")};
  in.first = std::min(targets.end + 1, in.end);
  if (const std::size_t word = t_.find(in, "using"); targets.empty() && word < in.end) {
    targets = {in.first, word};
    in.first = word + 1;
  }
  for (std::size_t at = targets.first; at < targets.end; ++at)
    if (t_.is_name(at) && (!t_.symbol(at + 1, ".") || t_.symbol(at + 2, "*")))
      tree_.targets.push_back(t_.name(at));
  from_clause(in, block);
  clauses(in, block, false);
}

void Parser::assignments(Range range) {
  for (const Range item : t_.split(range)) {
    const std::size_t sign =
        t_.find_if(item, [&](std::size_t at) { return t_.symbol(at, "=") || t_.symbol(at, ":="); });
    const bool has_sign = sign < item.end;
    tree_.assignments.push_back({item, has_sign ? expression({item.first, sign}) : node(Op::opaque, item),
                                 expression({has_sign ? sign + 1 : sign, item.end})});
  }
}

void Parser::set_statement(Range range) {
  tree_.verb = Tree::Verb::set;
  std::string scope;  // A scope's word holds for the assignments after it too.
  for (Range item : t_.split(range)) {
    if (t_.word(item.first, "global persist persist_only session local") && t_.is_name(item.first + 1))
      scope = lower(t_.text(item.first++));
    if (item.empty()) continue;
    assignments(item);
    SetItem& made = tree_.assignments.back();
    const std::size_t at = item.first;
    if (made.target->op == Op::column && made.target->tokens.size() == 1) {
      made.target->op = Op::variable;
      made.target->name = lower(made.target->name);
    }
    if (!t_.is(at, Token::Kind::variable))
      made.scope = scope;
    else if (t_.text(at).starts_with("@@") && t_.symbol(at + 1, "."))
      made.scope = lower(t_.text(at).substr(2));
  }
}

}  // namespace rowstash::sql
