// The half of QueryWalker that reads FROM clauses.
#include "sql/query.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {

bool QueryWalker::is_set_operator(std::size_t at) const {
  return (t_.word(at, "union except intersect") || (t_.dialect().oracle && t_.word(at, "minus"))) &&
         (t_.word(at + 1, "all distinct select values table with") || t_.symbol(at + 1, "("));
}

// A word that either server allows as a name counts only where a name could not stand.
bool QueryWalker::ends_clause(std::size_t at) const {
  if (!t_.is_bare(at)) return false;
  return t_.word(at, "where group having order limit fetch lock into procedure select set") ||
         is_set_operator(at) || (t_.word(at, "for") && t_.word(at + 1, "update share portion")) ||
         (t_.word(at, "on") && t_.word(at + 1, "duplicate") && t_.word(at + 2, "key")) ||
         (t_.word(at, "window") && t_.is_name(at + 1) && t_.word(at + 2, "as")) ||
         (t_.word(at, "offset") && t_.is_value(at + 1)) ||
         (t_.word(at, "returning") && t_.dialect().server.flavor == Flavor::mariadb);
}

bool QueryWalker::opens_query(std::size_t open) const {
  // "((SELECT 1) UNION ...)" does, and "((SELECT 1) a JOIN ...)" does not.
  for (; t_.symbol(open + 1, "("); ++open) {
    const std::size_t after = t_.next(open + 1);
    if (!t_.symbol(after, ")") && !ends_clause(after)) return false;
  }
  return t_.word(open + 1, "select with values table");
}

std::optional<QueryWalker::Join> QueryWalker::join_at(std::size_t at) const {
  Join join;
  join.natural = t_.word(at, "natural");
  if (join.natural) ++at;
  join.left = t_.word(at, "left");
  join.right = t_.word(at, "right");
  if (join.left || join.right || t_.word(at, "inner cross")) ++at;
  if (t_.word(at, "outer")) ++at;
  join.end = at + 1;
  return t_.word(at, "join straight_join") ? std::optional(join) : std::nullopt;
}

std::size_t QueryWalker::from_clause(Range range, Block& block) {
  std::size_t at = range.first;
  if (!t_.too_deep()) {
    at = joined_tables(range, block);
    while (at < range.end && t_.symbol(at, ",")) at = joined_tables({at + 1, range.end}, block);
    if (at >= range.end) return range.end;
    if (ends_clause(at) || t_.word(at, "using")) return at;
  }
  findings_.lose_track();
  block.incomplete = true;
  if (code_ != nullptr && code_->edits != 0) findings_.run_unseen();
  return at;
}

std::size_t QueryWalker::joined_tables(Range range, Block& block) {
  const std::size_t first = block.sources.size();
  std::size_t at = table_factor(range, block);
  bool lacked_condition = false;
  while (at < range.end) {
    const std::size_t split = block.sources.size();
    const std::optional<Join> join = join_at(at);
    if (join) at = table_factor({join->end, range.end}, block);
    const Range visible{first, block.sources.size()};
    Condition condition{.visible = visible, .filtered = visible, .using_split = split};
    if (join && join->left) condition.filtered.first = split;
    if (join && join->right) condition.filtered.end = split;
    // Only after a join is USING a condition, and not the table list of a DELETE.
    const std::size_t end = join || lacked_condition ? join_condition({at, range.end}, condition, block) : at;
    if (!join && end == at) break;
    // "a JOIN b JOIN c ON x ON y" nests to the right.
    if (!join || (join->right && lacked_condition)) block.joins_in_doubt = true;
    if (join && join->natural) block.merges_columns = true;
    lacked_condition = lacked_condition || end == at;
    at = end;
  }
  return at;
}

std::size_t QueryWalker::join_condition(Range range, Condition condition, Block& block) {
  const std::size_t at = range.first;
  if (range.empty() || ends_clause(at)) return at;
  if (t_.word(at, "using") && t_.symbol(at + 1, "(")) {
    condition.tokens = t_.inside(at + 1);
    block.merges_columns = true;
    block.conditions.push_back(condition);
    return t_.next(at + 1);
  }
  if (!t_.word(at, "on")) return at;
  const std::size_t end = t_.find_if({at + 1, range.end}, [&](std::size_t i) {
    return t_.symbol(i, ",") || t_.word(i, "on using") || ends_clause(i) || join_at(i).has_value();
  });
  if (t_.word(end - 1, "full")) block.joins_in_doubt = true;
  condition.tokens = {at + 1, end};
  condition.using_split = 0;
  block.conditions.push_back(condition);
  walk(condition.tokens);
  return end;
}

std::size_t QueryWalker::table_factor(Range range, Block& block) {
  std::size_t at = range.first;
  if (range.empty()) return range.end;
  if (t_.word(at, "dual")) return at + 1;
  if (t_.word(at, "lateral") && t_.symbol(at + 1, "(")) ++at;
  if (t_.word(at, "json_table") && t_.symbol(at + 1, "(")) {
    // Its columns are made from its first argument, and their list holds only types and literals.
    const Range arguments = t_.inside(at + 1);
    walk({arguments.first, t_.find_symbol(arguments, ",")});
    return alias({t_.next(at + 1), range.end}, block.sources.emplace_back());
  }
  if (t_.symbol(at, "(") && !opens_query(at)) {
    const Range nested = t_.inside(at);
    const std::size_t end = from_clause(nested, block);
    if (end < nested.end) {
      findings_.lose_track();
      block.incomplete = true;
      walk({end, nested.end});
    }
    return t_.next(at);
  }
  Source source;
  if (t_.symbol(at, "(")) {
    walk(t_.inside(at));
    at = alias({t_.next(at), range.end}, source);
    if (at < range.end && t_.symbol(at, "(")) at = t_.next(at);
  } else {
    at = alias({named_table({at, range.end}, source), range.end}, source);
    while (t_.word(at, "use ignore force") && t_.word(at + 1, "index key")) {
      const std::size_t list = t_.skip(at + 2, "for join order group by");
      if (list >= range.end || !t_.symbol(list, "(")) break;
      at = t_.next(list);
      if (t_.symbol(at, ",") && t_.word(at + 1, "use ignore force")) ++at;
    }
  }
  if (same_word(source.alias, "full")) block.joins_in_doubt = true;
  block.sources.push_back(std::move(source));
  return at;
}

std::size_t QueryWalker::named_table(Range range, Source& source) {
  std::size_t at = range.first;
  const std::optional<TableName> name = range.empty() || ends_clause(at) ? std::nullopt : object_name(at);
  if (!name) {
    findings_.lose_track();
    return std::min(at, range.end);
  }
  source.alias = t_.name(at - 1);
  // The servers differ on a common table's scope and on the case of its name, so a table that it may hide
  // counts as read, by every row.
  const auto is_common = [&](auto same) {
    return at == range.first + 1 && std::any_of(common_tables_.begin(), common_tables_.end(), same);
  };
  const bool surely = is_common([&](const std::string& common) { return common == source.alias; });
  const bool maybe = is_common([&](const std::string& common) {
    return same_word(common, source.alias) || (!is_ascii(common) && !is_ascii(source.alias));
  });
  if (surely && !findings_.knows(*name)) return at;
  source.name = *name;
  const Table* table = read(*name);
  if (!maybe) source.table = table;
  if (maybe && table != nullptr) findings_.result.dependencies.push_back({table->name});
  return t_.word(at, "partition") && t_.symbol(at + 1, "(") && at + 1 < range.end ? t_.next(at + 1) : at;
}

std::size_t QueryWalker::alias(Range range, Source& source) const {
  std::size_t at = range.first;
  if (range.empty()) return range.end;
  if (t_.word(at, "as") || t_.symbol(at, "=")) ++at;
  if (at >= range.end || !t_.is_name(at) || ends_clause(at) || join_at(at) ||
      t_.word(at, "on using use ignore force for with"))
    return range.first;
  source.alias = t_.name(at);
  return at + 1;
}

}  // namespace rowstash::sql
