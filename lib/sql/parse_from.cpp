// The part of Parser that reads FROM clauses.
#include "sql/parser.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {

std::optional<Join> Parser::join_words(std::size_t& at) const {
  std::size_t next = at;
  Join join{.natural = t_.word(next, "natural")};
  if (join.natural) ++next;
  if (t_.word(next, "left right")) join.kind = t_.word(next, "left") ? Join::Kind::left : Join::Kind::right;
  if (t_.word(next, "left right inner cross")) ++next;
  if (t_.word(next, "outer")) ++next;
  if (!t_.word(next, "join straight_join")) return std::nullopt;
  at = next + 1;
  return join;
}

void Parser::from_clause(Range& in, QueryBlock& block) {
  const Nesting nesting(depth_);
  if (depth_ > Tree::max_depth) {
    block.other_clauses.push_back(too_deep(in));
  } else {
    joined_tables(in, block);
    while (!in.empty() && t_.symbol(in.first, ",")) joined_tables(in = {in.first + 1, in.end}, block);
    in.first = std::min(in.first, in.end);
    if (in.empty() || t_.starts_clause(in.first) || t_.word(in.first, "using")) return;
  }
  tree_.lost_tables = block.incomplete = true;
}

void Parser::joined_tables(Range& in, QueryBlock& block) {
  const std::size_t first = block.from.size();
  table_factor(in, block);
  for (bool lacked_condition = false; !in.empty();) {
    const std::size_t split = block.from.size();
    const std::optional<Join> words = join_words(in.first);
    if (!words && !lacked_condition) break;
    if (words) table_factor(in, block);
    Join join = words.value_or(Join{});
    join.first = first;
    join.split = split;
    join.end = block.from.size();
    const bool has_condition = join_condition(in, join, block);
    if (!words && !has_condition) break;
    // "a JOIN b JOIN c ON x ON y" nests to the right.
    if (!words || (join.kind == Join::Kind::right && lacked_condition)) block.joins_in_doubt = true;
    lacked_condition = lacked_condition || !has_condition;
    block.joins.push_back(std::move(join));
  }
}

bool Parser::join_condition(Range& in, Join& join, QueryBlock& block) {
  const std::size_t at = in.first;
  if (in.size() < 2 || t_.starts_clause(at)) return false;
  if (t_.word(at, "using") && t_.symbol(at + 1, "(")) {
    join.using_columns = names(t_.inside(at + 1));
    in.first = t_.next(at + 1);
    return true;
  }
  if (!t_.word(at, "on")) return false;
  in.first = t_.find_if({at + 1, in.end}, [&](std::size_t i) {
    return t_.symbol(i, ",") || t_.word(i, "on using") || t_.starts_clause(i) || join_words(i).has_value();
  });
  if (t_.word(in.first - 1, "full")) block.joins_in_doubt = true;
  join.on = expression({at + 1, in.first});
  return true;
}

FromItem& Parser::new_item(std::size_t at, QueryBlock& block) {
  return *block.from.emplace_back(
      &tree_.from_items.emplace_back(FromItem{.tokens = {at, at}, .block = &block}));
}

void Parser::table_factor(Range& in, QueryBlock& block) {
  if (in.empty()) return;
  const std::size_t at = in.first;
  if (t_.word(at, "dual")) {
    ++in.first;
    return;
  }
  const bool has_word = t_.word(at, "lateral json_table") && t_.symbol(at + 1, "(");
  const std::size_t open = has_word ? at + 1 : at;
  const bool is_named = !t_.symbol(open, "(");
  if (!is_named) in.first = t_.next(open);
  if (!is_named && !has_word && !t_.opens_query(open)) {
    Range nested = t_.inside(open);
    from_clause(nested, block);
    if (nested.empty()) return;
    tree_.lost_tables = block.incomplete = true;
    return block.other_clauses.push_back(expression(nested));
  }
  FromItem& item = is_named ? named_table(in, block) : new_item(at, block);
  item.lateral = has_word;
  if (has_word && t_.word(at, "json_table")) {
    // Its columns are made from its first argument, and their list holds only types and literals.
    item.argument = expression({open + 1, t_.find_symbol(t_.inside(open), ",")});
    item.in_doubt = true;
  } else if (!is_named) {
    item.query = query(t_.inside(open));
  }
  alias(in, item);
  if (!is_named && !in.empty() && t_.symbol(in.first, "(")) {
    item.column_names = names(t_.inside(in.first));
    in.first = t_.next(in.first);
  }
  while (t_.word(in.first, "use ignore force") && t_.word(in.first + 1, "index key")) {
    const std::size_t list = t_.skip(in.first + 2, "for join order group by");
    if (list >= in.end || !t_.symbol(list, "(")) break;
    item.has_options = true;
    in.first = t_.next(list);
    if (t_.symbol(in.first, ",") && t_.word(in.first + 1, "use ignore force")) ++in.first;
  }
  item.tokens.end = in.first;
  if (same_word(item.alias, "full")) block.joins_in_doubt = true;
}

FromItem& Parser::named_table(Range& in, QueryBlock& block) {
  FromItem& item = new_item(in.first, block);
  const auto name =
      in.empty() || t_.starts_clause(in.first) ? std::nullopt : t_.object_name(in.first, schema_);
  if (!name) {
    tree_.lost_tables = block.incomplete = item.in_doubt = true;
    return item;
  }
  item.name = *name;
  item.alias = t_.name(in.first - 1);
  if (in.first == item.tokens.first + 1) use_common_table(item);
  if (in.size() > 1 && t_.word(in.first, "partition") && t_.symbol(in.first + 1, "(")) {
    item.has_options = true;
    in.first = t_.next(in.first + 1);
  }
  item.tokens.end = in.first;
  return item;
}

// The servers differ on a common table's scope and on the case of its name, so a table that it may hide
// counts as read too.
void Parser::use_common_table(FromItem& item) {
  const auto may_mean = [&](const InScope& table) {
    return same_word(table.name, item.alias) || (!is_ascii(table.name) && !is_ascii(item.alias));
  };
  const auto meant = std::find_if(common_tables_.rbegin(), common_tables_.rend(), may_mean);
  if (meant == common_tables_.rend()) return;
  const TableName& name = item.name;
  const bool hides = catalog_ != nullptr && (catalog_->table(name.schema, name.name) != nullptr ||
                                             catalog_->view(name.schema, name.name) != nullptr);
  if (!hides && std::ranges::count(common_tables_, item.alias, &InScope::name) != 0) item.name = {};
  item.in_doubt = !item.name.name.empty() || meant->owner->recursive;
  if (std::ranges::count_if(common_tables_, may_mean) > 1) tree_.resolved = false;
  if (meant->owner->recursive) return;
  item.column_names = names(meant->columns);
  item.query = std::exchange(meant->unused, nullptr);
  if (item.query != nullptr) return;
  if ((copied_tokens_ += meant->body.size()) > max_copies) {
    tree_.resolved = false;
    item.in_doubt = true;
    return;
  }
  // The copy sees only the names that the original saw.
  const std::vector<InScope> later(std::prev(meant.base()), common_tables_.end());
  common_tables_.resize(common_tables_.size() - later.size());
  item.query = query(later.front().body);
  later.front().owner->with.push_back({later.front().name, item.query});
  common_tables_.insert(common_tables_.end(), later.begin(), later.end());
}

void Parser::alias(Range& in, FromItem& item) const {
  std::size_t at = in.first;
  if (t_.word(at, "as") || t_.symbol(at, "=")) ++at;
  if (at >= in.end || !t_.is_name(at) || t_.starts_clause(at) || join_words(at) ||
      t_.word(at, "on using use ignore force for with"))
    return;
  item.alias = t_.name(at);
  in.first = at + 1;
}

std::vector<std::string> Parser::names(Range list) const {
  std::vector<std::string> found;
  for (const Range name : t_.split(list)) found.push_back(t_.is_name(name.first) ? t_.name(name.first) : "");
  return found;
}

}  // namespace rowstash::sql
