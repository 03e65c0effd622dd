// The half of QueryWalker that reads expressions, WITH and SELECT.
#include "sql/query.hpp"

#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

constexpr std::size_t most_common_tables = 256;

/// Functions that need no parentheses.
constexpr std::string_view bare_functions =
    "current_date current_time current_timestamp current_user current_role localtime localtimestamp utc_date "
    "utc_time utc_timestamp";

}  // namespace

std::string QueryWalker::catalog_name(std::size_t at) const {
  std::string name = t_.name(at);
  // Bytes in another character set could spell some other name in UTF-8. No name in the catalog has a NUL.
  if (t_.dialect().encoding != Encoding::utf8 && !is_ascii(name)) name.push_back('\0');
  return name;
}

std::optional<TableName> QueryWalker::object_name(std::size_t& at) const {
  if (!t_.is_name(at)) return std::nullopt;
  if (!t_.symbol(at + 1, ".")) return TableName{schema_, catalog_name(at++)};
  if (!t_.is_name(at + 2)) return std::nullopt;
  at += 3;
  return TableName{catalog_name(at - 3), catalog_name(at - 1)};
}

const Table* QueryWalker::read(const TableName& name) {
  if (code_ == nullptr) findings_.name(name);
  // Which of a view's tables a write goes to is not worked out.
  if (code_ != nullptr && code_->edits != 0) findings_.write(name, code_->edits);
  return findings_.read(name);
}

void QueryWalker::walk(Range range) {
  if (t_.too_deep()) {
    findings_.refuse("not_understood", "", "its parentheses are nested too deeply; flatten its conditions");
    findings_.lose_track();
    if (code_ != nullptr && code_->edits != 0) findings_.run_unseen();
    for (std::size_t at = range.first; at < range.end; ++at) note(at);
    return;
  }
  const std::size_t outer_names = common_tables_.size();
  bool selected = false;
  for (std::size_t at = range.first; at < range.end;) {
    const Range rest{at, range.end};
    if (t_.symbol(at, "(")) {
      walk(t_.inside(at));
      at = t_.next(at);
    } else if (!t_.word(at, "select with table from join")) {
      note(at++);
    } else if (t_.word(at, "select")) {
      selected = true;
      at = select(rest);
    } else if (t_.word(at, "with")) {
      at = std::max(with_clause(rest), at + 1);
    } else if (t_.word(at, "table")) {
      at = table_statement(rest);
    } else {
      // Outside a SELECT, FROM belongs to a function such as TRIM.
      if (selected || t_.word(at, "join")) findings_.lose_track();
      ++at;
    }
  }
  common_tables_.resize(outer_names);
}

void QueryWalker::note(std::size_t at) {
  if (t_.is_name(at)) {
    if (t_.symbol(at + 1, "(")) note_call(at);
    if (t_.is_bare(at)) note_word(at);
    if (t_.dialect().oracle && among(t_.name(at), "sysdate rownum nextval currval sqlcode sqlerrm"))
      findings_.refuse("function", t_.text(at),
                       " may give another value each time; pass its value from the app");
  } else if (t_.is(at, Token::Kind::variable)) {
    findings_.refuse("variable", "",
                     "it uses a variable, whose value is in no key; pass the value from the app");
    if (!t_.text(at).starts_with("@@")) return;
    const std::size_t last = t_.symbol(at + 1, ".") ? at + 2 : t_.text(at) == "@@" ? at + 1 : at;
    const std::string name = t_.is_name(last) ? t_.name(last) : std::string(t_.text(at).substr(2));
    if (among(name, "warning_count error_count")) findings_.add(asks_diagnostics);
  } else if (t_.symbol(at, ":") && t_.dialect().oracle) {
    findings_.refuse("variable", "", "it has a parameter in Oracle's form; use question marks");
  }
}

void QueryWalker::note_call(std::size_t at) {
  if (at > 0 && t_.word(at - 1, "as")) return;  // A type, or an alias with its columns.
  const bool qualified = at >= 2 && t_.symbol(at - 1, ".") && t_.is_name(at - 2);
  const TableName name{qualified ? catalog_name(at - 2) : schema_, catalog_name(at)};
  findings_.call_function(name, qualified, t_.is_bare(at));
  if (same_word(name.name, "unix_timestamp") && t_.symbol(at + 2, ")"))
    findings_.refuse("function", name.name, "() reads the clock; pass the time from the app");
}

void QueryWalker::note_word(std::size_t at) {
  const std::string_view word = t_.text(at);
  const auto before = [&](std::string_view keyword, std::string_view next) {
    return same_word(word, keyword) && t_.word(at + 1, next);
  };
  if (among(word, bare_functions)) {
    findings_.refuse("function", word, " may give another value each time; pass its value from the app");
  } else if (before("for", "update share") || before("lock", "in")) {
    findings_.add(locks_rows);
    findings_.refuse("locking", "", "it locks rows, which only the server can do");
  } else if ((before("next", "value") || before("previous", "value")) && t_.word(at + 2, "for")) {
    findings_.refuse("function", "", "it uses a sequence, which gives another value each time");
  } else if (same_word(word, "into")) {
    findings_.refuse("into", "", "INTO sends its rows to variables or a file");
  } else if (same_word(word, "sql_no_cache")) {
    findings_.refuse("sql_no_cache", "", "it says SQL_NO_CACHE; remove that to have it cached");
  } else if (before("rows", "examined") || same_word(word, "procedure")) {
    findings_.refuse("function", "", "its result depends on how the server runs it");
  } else if (before("is", "null unknown") || same_word(word, "isnull")) {
    findings_.result.tests_for_null = true;
  } else if (same_word(word, "time") || (at > 0 && t_.symbol(at - 1, "{"))) {
    findings_.result.handles_time = true;  // A type, a function or a literal, as in {t '10:00'}.
  } else if (among(word, "sql_calc_found_rows offset fetch") || is_set_operator(at) ||
             (same_word(word, "limit") && t_.symbol(at + 2, ","))) {
    findings_.result.found_rows_differs = true;
  }
}

std::size_t QueryWalker::with_clause(Range range) {
  if (!t_.word(range.first, "with")) return range.first;
  const bool recursive = t_.word(range.first + 1, "recursive");
  std::size_t end = range.first;
  for (std::size_t at = range.first + (recursive ? 2 : 1); t_.is_name(at); at = end + 1) {
    const std::size_t as = t_.symbol(at + 1, "(") ? t_.next(at + 1) : at + 1;
    if (as + 1 >= range.end || !t_.word(as, "as") || !t_.symbol(as + 1, "(")) break;
    // A name that is not kept is looked for in the catalog, which at worst refuses the read.
    const auto declare = [&] {
      if (common_tables_.size() < most_common_tables) common_tables_.push_back(t_.name(at));
    };
    if (recursive) declare();
    walk(t_.inside(as + 1));
    if (!recursive) declare();
    end = t_.next(as + 1);
    if (t_.word(end, "cycle")) end = std::min(t_.find({end, range.end}, "restrict") + 1, range.end);
    if (end >= range.end || !t_.symbol(end, ",")) break;
  }
  return end;
}

std::size_t QueryWalker::select(Range range) {
  std::size_t at = t_.find_if({range.first + 1, range.end},
                              [&](std::size_t i) { return t_.word(i, "from select") || is_set_operator(i); });
  walk({range.first + 1, at});
  if (at == range.end || !t_.word(at, "from")) return at;

  Block block;
  at = from_clause({at + 1, range.end}, block);
  if (at < range.end && t_.word(at, "where")) {
    const Range where{at + 1, t_.find_if({at + 1, range.end}, [&](std::size_t i) { return ends_clause(i); })};
    const Range all{0, block.sources.size()};
    block.conditions.push_back({where, all, all});
    walk(where);
    at = where.end;
  }
  if (range.first == 0)
    first_select_is_plain_ =
        !block.sources.empty() && std::all_of(block.sources.begin(), block.sources.end(),
                                              [](const Source& source) { return source.table != nullptr; });
  depend_on(block);
  return at;
}

std::size_t QueryWalker::table_statement(Range range) {
  Block block{.sources = {Source{}}};
  const std::size_t end = named_table({range.first + 1, range.end}, block.sources.front());
  depend_on(block);
  return end;
}

void QueryWalker::depend_on(const Block& block) {
  // A pin is a position in the client's own statement.
  if (!findings_.result.refusal) add_dependencies(t_, block, code_ == nullptr, findings_.result.dependencies);
}

bool QueryWalker::rows_come_from_tables(Range range) const {
  if (!first_select_is_plain_ ||
      t_.find_if(range, [&](std::size_t at) { return is_set_operator(at); }) < range.end)
    return false;
  return !t_.has(range, "rollup cube sets procedure") && (!findings_.aggregates || t_.has(range, "group")) &&
         !t_.has(range, "within");
}

}  // namespace rowstash::sql
