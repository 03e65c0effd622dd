#include "sql/shape.hpp"

#include "sql/text.hpp"

namespace rowstash::sql {

bool is_xpath_function(std::string_view word) {
  return same_word(word, "extractvalue") || same_word(word, "updatexml");
}

void write_shape(Scan& scan) {
  std::string& shape = scan.shape;
  shape.clear();
  const char* const text_end = scan.text.data() + scan.text.size();
  std::string_view run;  // Text to be kept as it is, copied in one piece.
  const Token* previous = nullptr;
  bool has_xpath = false;
  for (const Token& token : scan.tokens) {
    has_xpath = has_xpath || is_xpath_function(token.text);
    const bool masked = token.kind == Token::Kind::string || token.kind == Token::Kind::number;
    const bool gap = previous != nullptr && !adjacent(*previous, token);
    previous = &token;
    if (!masked && !run.empty()) {
      const char* const run_end = run.data() + run.size();
      if (!gap || (run_end != text_end && *run_end == ' ' && run_end + 1 == token.text.data())) {
        run = {run.data(), token.text.data() + token.text.size()};
        continue;
      }
    }
    shape.append(run);
    if (gap) shape.push_back(' ');
    run = masked ? std::string_view() : token.text;
    if (token.kind == Token::Kind::number) shape.push_back('?');
    if (token.kind == Token::Kind::string)
      shape.append(has_xpath && token.text.find('$') != std::string_view::npos ? "'$'" : "'?'");
  }
  shape.append(run);
  if (scan.hint_may_set) shape.append(" /*+ SET_VAR */");
  if (!scan.readable) shape.append(" /* unreadable */");
}

void abridge(std::vector<Token>& tokens) {
  const auto in_row = [](const Token& token) {
    return token.kind == Token::Kind::string || token.kind == Token::Kind::number || is_symbol(token, ',') ||
           is_symbol(token, '-') ||
           (token.kind == Token::Kind::word && among(token.text, "null default true false _binary"));
  };
  const auto open = std::find_if_not(tokens.rbegin() + 1, tokens.rend(), in_row);
  if (tokens.rend() - open < 3 || !is_symbol(open[0], '(') || !is_symbol(open[1], ',')) return;
  const bool marked = open[2].text == more_rows_mark;
  tokens.erase((open + (marked ? 2 : 1)).base(), tokens.end());
  if (!marked) tokens.push_back({Token::Kind::symbol, more_rows_mark});
}

bool ends_past_columns(const std::vector<Token>& tokens) {
  std::ptrdiff_t depth = 0;
  bool after_dot = false;
  for (const Token& token : tokens) {
    if (is_symbol(token, '(')) ++depth;
    if (is_symbol(token, ')')) --depth;
    if (depth == 0 && !after_dot && same_word(token.text, "from")) return true;
    after_dot = is_symbol(token, '.');
  }
  return false;
}

bool changes_own_dialect(const std::vector<Token>& tokens) {
  bool starts = true, sets = false, changed = false;
  for (const Token& token : tokens) {
    if (is_symbol(token, ';')) {
      starts = true;
    } else if (starts) {
      if (changed) return true;
      starts = false;
      sets = same_word(token.text, "set");
    } else if (sets && token.kind != Token::Kind::string) {
      const std::string word = lower(token.text);
      changed = changed || among(word, "names charset character char") ||
                word.find("sql_mode") != std::string::npos ||
                word.find("character_set_client") != std::string::npos;
    }
  }
  return false;
}

bool only_chooses_plan(std::string_view hints) {
  constexpr std::string_view plan_hints =
      "bka bnl derived_condition_pushdown group_index hash_join icp index index_merge join_fixed_order "
      "join_index join_order join_prefix join_suffix max_execution_time merge mrr order_index qb_name "
      "range_optimization resource_group rowid_filter semijoin skip_scan split_materialized subquery";
  for (std::size_t open = 0; (open = hints.find('(')) != std::string_view::npos;
       hints.remove_prefix(open + 1)) {
    std::string_view name = trim(hints.substr(0, open));
    name.remove_prefix(name.find_last_of(" \t\r\n),") + 1);
    if (same_word(name.substr(0, 3), "no_")) name.remove_prefix(3);
    if (!among(name, plan_hints)) return false;
  }
  return true;
}

void read_hints(std::string_view comment, Hints& hints) {
  constexpr std::string_view lead = "rowstash:", ttl = "ttl=", max_stale = "max_stale=", between = " \t\r\n,";
  const auto skip_between = [&] {
    comment.remove_prefix(std::min(comment.find_first_not_of(between), comment.size()));
  };
  skip_between();
  if (!same_word(comment.substr(0, lead.size()), lead)) return;
  comment.remove_prefix(lead.size());
  for (skip_between(); !comment.empty(); skip_between()) {
    const std::string_view hint = comment.substr(0, comment.find_first_of(between));
    comment.remove_prefix(hint.size());
    if (hint.size() > ttl.size() && same_word(hint.substr(0, ttl.size()), ttl))
      hints.ttl = hint.substr(ttl.size());
    else if (hint.size() > max_stale.size() && same_word(hint.substr(0, max_stale.size()), max_stale))
      hints.max_stale = hint.substr(max_stale.size());
    else if (same_word(hint, "strict"))
      hints.strict = true;
    else
      hints.skip = true;  // Whatever a misspelt hint meant, the server's answer satisfies it.
  }
}

}  // namespace rowstash::sql
