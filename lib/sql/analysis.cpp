#include "sql/analysis.hpp"

#include "sql/footprint.hpp"
#include "sql/parser.hpp"
#include "sql/shape.hpp"
#include "sql/statement.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

void read_code(const Code& code, ServerVersion server, Findings& findings) {
  Scan scan;
  sql::scan(code.text, Dialect::of(server, code.sql_mode, "utf8mb4"), scan);
  const Tokens tokens(scan);
  if (!tokens.readable() || scan.tokens.empty() || scan.dialect.oracle)
    return code.kind == Code::Kind::procedure ? findings.run_opaque() : findings.run_unseen();
  QueryWalker query(tokens, code.schema, findings, &code);
  if (code.kind == Code::Kind::column_default)
    query.note_session(tokens.all());
  else if (code.kind == Code::Kind::query)
    query.walk(tokens.all());
  else
    read_script(query, tokens.all());
  query.finish();
}

/// A read that calls a function is cached only if the function passes the same test as a view.
void read_function(const Code& code, ServerVersion server, Findings& findings) {
  Analysis& result = findings.result;
  const std::string before = result.refusal.reason;
  read_code(code, server, findings);
  if (result.effects != 0 || result.reads_unlisted || findings.writes_anything())
    findings.refuse("stored_function", "",
                    "it sets one of its parameters, a variable of an inner block, or a setting");
  if (result.refusal.reason == before) return;
  const TableName& name = code.function->name;
  result.refusal = {"stored_function",
                    name.schema + '.' + name.name + "() is a stored function, and " + result.refusal.reason,
                    result.refusal.only_drifts};
}

bool is_compound(const Tokens& t, Range statement) {
  return t.word(statement.first, "begin") && statement.size() > (t.word(statement.first + 1, "work") ? 2 : 1);
}

/// Whether each of the query's rows comes from a row of a base table.
bool rows_come_from_tables(const QueryBlock& block, bool may_aggregate) {
  const auto is_table = [](const FromItem* item) { return item->table != nullptr && !item->in_doubt; };
  return !block.from.empty() && std::ranges::all_of(block.from, is_table) &&
         (!may_aggregate || !block.group.empty());
}

/// Whether FOUND_ROWS() may count more than the query's rows. What its subqueries skip makes no difference.
bool may_count_more(const QueryBlock& block) {
  return block.counts_rows || block.offset != nullptr || block.parts.size() > 1 ||
         (block.limit != nullptr && block.limit->op != Expression::Op::literal) ||
         (!block.parts.empty() && may_count_more(*block.parts.front()));
}

}  // namespace

// LOCAL is another word for NO_WRITE_TO_BINLOG, after FLUSH, ANALYZE, OPTIMIZE and REPAIR.
bool mentions_logging(std::string_view text) {
  const std::string words = lower(text);
  const auto has = [&](std::string_view part) { return words.find(part) != std::string::npos; };
  return has("log_bin") || has("binlog") ||
         (has("local") && (has("flush") || has("analyze") || has("optimize") || has("repair")));
}

const Analysis& not_understood() {
  static const Analysis worst{
      .effects = ends_transaction | locks_rows | changes_settings | changes_isolation |
                 sets_next_transaction | hides_tables | locks_tables | takes_named_lock | asks_found_rows |
                 asks_diagnostics | opaque | waits_for_others | merges_tables,
      .refusal = {"not_understood", "it could not be read, or it runs SQL that cannot be seen"},
      .reads_unlisted = true,
      .writes =
          {.everything = true, .definitions = true, .privileges = true, .immediate = true, .merged = true},
      .set_variables = {"*"},
      .session_use = leaves_unknown | shows_variables,
      .sets_globals = true};
  return worst;
}

Analysis analyze(const Scan& scan, std::string_view schema, const Catalog* catalog) {
  const Tokens tokens(scan);
  if (!tokens.readable()) return not_understood();
  Range statement = tokens.all();
  while (!statement.empty() && tokens.symbol(statement.end - 1, ";")) --statement.end;

  Findings findings(catalog);
  Analysis& result = findings.result;
  QueryWalker query(tokens, schema, findings, nullptr);
  const bool several =
      tokens.find_symbol(statement, ";") < statement.end && !is_one_definition(tokens, statement);
  if (several || is_compound(tokens, statement))
    read_script(query, statement);
  else
    result.kind = read_statement(query, statement, true);
  query.finish();
  std::vector<std::string_view> routines;
  while (const std::optional<Code> code = findings.next_code()) {
    (code->function != nullptr ? read_function : read_code)(*code, catalog->server(), findings);
    routines.push_back(code->text);
  }
  if (result.has(opaque) && std::ranges::any_of(routines, mentions_logging)) findings.add(names_log_bin);
  // Stored code that follows DDL may no longer be what the catalog has.
  if (several && result.writes.defines()) findings.add(changes_settings | hides_tables);
  if (scan.hint_may_set && result.tests_for_null)
    findings.refuse("variable", "", "its hint may set sql_auto_is_null, which changes what IS NULL finds");
  findings.finish();

  if (several && !result.has(opaque))
    result.refusal = {"several", "it is several statements at once; send each read by itself"};
  else if (result.kind != Kind::select && result.kind != Kind::found_rows && !result.has(opaque))
    result.refusal = {"not_a_read", "it is not a read"};
  const std::shared_ptr<Tree>& tree = query.tree();
  const bool is_set = !several && tokens.word(0, "set") && !tokens.word(1, "statement");
  if (tree != nullptr && tree->rows.size() <= 1 && (is_set || result.kind != Kind::other)) {
    tree->resolved = tree->resolved && catalog != nullptr;
    if (catalog != nullptr && tree->root != nullptr) resolve(*tree, scan, schema, *catalog);
    result.tree = tree;
  }
  // Under settings that are not known, nothing can be told from the conditions, nor matched by a shortcut.
  if (scan.hint_may_set && tree != nullptr) {
    tree->resolved = false;
    result.wrapped = true;
  }
  if (!result.refusal || result.refusal.only_drifts) {
    result.footprint = std::make_shared<const Footprint>(
        footprint_of(tree, *catalog, result.tables, findings.tables_of_functions(), findings.text_searches));
  }
  result.found_rows_differs =
      result.kind == Kind::select &&
      (tree == nullptr || tree->too_deep || tree->lost_tables || may_count_more(*tree->root));
  result.row_proves_snapshot = result.kind == Kind::select && result.transactional &&
                               !result.has(locks_rows) &&
                               !tokens.has(statement, "rollup cube sets procedure within") &&
                               rows_come_from_tables(*tree->root, findings.aggregates);
  return std::move(result);
}

Operand operand(const Scan& scan, Kind kind) {
  const std::vector<Token>& tokens = scan.tokens;
  const auto first = [&](Token::Kind wanted) {
    return std::find_if(tokens.begin(), tokens.end(),
                        [&](const Token& token) { return token.kind == wanted; });
  };
  Operand operand;
  if (kind == Kind::get_lock || kind == Kind::release_lock) {
    if (const auto name = first(Token::Kind::string); name != tokens.end())
      operand.name = string_value(*name, scan.dialect);
  } else if (kind == Kind::kill) {
    if (const auto id = first(Token::Kind::number); id != tokens.end()) operand.name = id->text;
  } else if ((kind == Kind::prepare || kind == Kind::execute) && tokens.size() > 1) {
    operand.name = lower(name_value(tokens[1], scan.dialect));
    const bool is_literal = kind == Kind::prepare && tokens.size() > 3 &&
                            tokens[3].kind == Token::Kind::string &&
                            std::all_of(tokens.begin() + 4, tokens.end(),
                                        [](const Token& token) { return is_symbol(token, ';'); });
    // The server converts the literal to the connection's character set, which is not known here.
    if (is_literal && (scan.dialect.encoding == Encoding::utf8 || is_ascii(tokens[3].text)))
      operand.source = string_value(tokens[3], scan.dialect);
  }
  return operand;
}

}  // namespace rowstash::sql
