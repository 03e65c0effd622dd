#include "sql/query.hpp"

#include "sql/parser.hpp"
#include "sql/shape.hpp"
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

/// Whether the word TIME may stand for the type, its function or its literal, and not for a column or an
/// alias.
bool may_name_time_type(const Tokens& t, const Tree& tree, Range range) {
  using Op = Expression::Op;
  std::set<std::size_t> words;
  for (std::size_t at = range.first; at < range.end; ++at)
    if (t.is_bare(at) && same_word(t.text(at), "time")) words.insert(at);
  if (words.empty()) return false;
  for (const Expression& node : tree.expressions) {
    if (node.op == Op::column) words.erase(node.tokens.end - 1);
    // The parser takes the type for a column in CONVERT(a, TIME), and in syntax that it does not know.
    const auto is_the_word = [&](const Expression* operand) {
      return operand->op == Op::column && operand->tokens.size() == 1 &&
             t.word(operand->tokens.first, "time");
    };
    const bool may_hold_type = node.op == Op::opaque || (node.op == Op::call && node.name == "convert");
    if (may_hold_type && std::ranges::any_of(node.operands, is_the_word)) return true;
  }
  for (const QueryBlock& block : tree.blocks)
    for (const SelectItem& item : block.items)
      if (!item.name.empty()) words.erase(item.tokens.end - 1);
  return !words.empty();
}

}  // namespace

QueryWalker::QueryWalker(const Tokens& tokens, std::string_view schema, Findings& findings, const Code* code)
    : t_(tokens), findings_(findings), code_(code), schema_(schema) {
  for (std::size_t at = 0; at < t_.all().end; ++at) findings_.add_use(use_of_token(t_, at));
  may_assign(t_.all());
}

void QueryWalker::walk(Range range) {
  if (range.empty()) return;
  Tree tree;
  Parser(t_, schema_, findings_.catalog(), tree).expression(range);
  report(tree, range);
}

const Tree& QueryWalker::statement(Range range) {
  tree_ = std::make_shared<Tree>();
  Parser(t_, schema_, findings_.catalog(), *tree_).statement(range);
  report(*tree_, range);
  return *tree_;
}

const Tree& QueryWalker::assignments(Range range) {
  tree_ = std::make_shared<Tree>();
  Parser(t_, schema_, findings_.catalog(), *tree_).set_statement(range);
  report(*tree_, range);
  return *tree_;
}

void QueryWalker::read(const TableName& name) {
  // A temporary table hides a real one from a function, but not from a view.
  if (code_ == nullptr || in_function()) findings_.name(name);
  if (in_function()) findings_.read_in_function(name);
  // Which of a view's tables a write goes to is not worked out.
  if (code_ != nullptr && code_->edits != 0) findings_.write(name, code_->edits);
  findings_.read(name);
}

void QueryWalker::report(const Tree& tree, Range range) {
  if (tree.too_deep)
    findings_.refuse("not_understood", "", "it is nested too deeply; flatten its conditions");
  if (tree.too_deep || tree.lost_tables) {
    findings_.lose_track();
    for (std::size_t at = range.first; at < range.end; ++at) {
      std::size_t end = at;
      if (const std::optional<TableName> name = object_name(end)) findings_.may_read(*name);
    }
    if (code_ != nullptr && code_->edits != 0) findings_.run_unseen();
  }
  for (std::size_t at = range.first; at < range.end; ++at) note_word(at);
  if (may_name_time_type(t_, tree, range)) findings_.result.handles_time = true;
  note_session(range);
  for (const Expression& node : tree.expressions) {
    if (node.op == Expression::Op::call) note_call(node);
    // A plain name that SET assigns may be one of stored code's own.
    if (node.op != Expression::Op::variable || !t_.is(node.tokens.first, Token::Kind::variable)) continue;
    findings_.refuse("variable", "",
                     "it uses a variable, whose value is in no key; pass the value from the app");
    if (among(node.name, "warning_count error_count")) findings_.add(asks_diagnostics);
  }
  for (const FromItem& item : tree.from_items)
    if (!item.name.name.empty()) read(item.name);
}

void QueryWalker::note_call(const Expression& call) {
  const std::size_t open = t_.find_symbol(call.tokens, "("), at = open - 1;
  const auto refuse = [&](std::string_view why) { findings_.refuse_function(t_.text(at), why); };
  if (open == call.tokens.end)
    return refuse(" may give another value each time; pass its value from the app");
  const bool qualified = at > call.tokens.first;
  findings_.call_function({qualified ? t_.catalog_name(at - 2) : schema_, t_.catalog_name(at)}, qualified,
                          t_.is_bare(at));
  if (call.name == "unix_timestamp" && call.operands.empty())
    refuse("() reads the clock; pass the time from the app");
  if (!is_xpath_function(call.name) || call.operands.size() < 2) return;
  const Range path = call.operands[1]->tokens;
  // The shape shows whether a string after one of these functions has a $ in it, as $@name does.
  if (!t_.is_bare(at) || path.size() != 1 || !t_.is(path.first, Token::Kind::string) ||
      t_.text(path.first).find('$') != std::string_view::npos)
    findings_.refuse("variable", t_.text(at),
                     "() may read a user variable, unless its path is a literal without $");
}

// These words mean the same wherever they stand, inside an opaque node too.
void QueryWalker::note_word(std::size_t at) {
  if (t_.dialect().oracle && t_.symbol(at, ":"))
    findings_.refuse("variable", "", "it has a parameter in Oracle's form; use question marks");
  if (t_.dialect().oracle && t_.is_name(at) &&
      among(t_.name(at), "sysdate rownum nextval currval sqlcode sqlerrm"))
    findings_.refuse("function", t_.text(at),
                     " may give another value each time; pass its value from the app");
  if (!t_.is_bare(at)) return;
  const std::string_view word = t_.text(at);
  const auto before = [&](std::string_view keyword, std::string_view next) {
    return same_word(word, keyword) && t_.word(at + 1, next);
  };
  if (before("for", "update share") || before("lock", "in")) {
    findings_.add(locks_rows);
    findings_.refuse("locking", "", "it locks rows, which only the server can do");
  } else if ((before("next", "value") || before("previous", "value")) && t_.word(at + 2, "for")) {
    findings_.refuse("function", "", "it uses a sequence, which gives another value each time");
  } else if (same_word(word, "into") && (!in_function() || t_.word(at + 1, "outfile dumpfile"))) {
    findings_.refuse("into", "", "INTO sends its rows to variables or a file");
  } else if (same_word(word, "sql_no_cache")) {
    findings_.refuse("sql_no_cache", "", "it says SQL_NO_CACHE; remove that to have it cached");
  } else if (before("rows", "examined") || same_word(word, "procedure")) {
    findings_.refuse("function", "", "its result depends on how the server runs it");
  } else if (before("is", "null unknown") || same_word(word, "isnull")) {
    findings_.result.tests_for_null = true;
  } else if (t_.symbol(at - 1, "{")) {
    findings_.result.handles_time = true;  // It may be a literal, as in {t '10:00'}.
  }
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
