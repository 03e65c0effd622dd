// The part of Parser that reads queries and their clauses, other than FROM.
#include "sql/parser.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

constexpr std::size_t most_common_tables = 256;

constexpr std::string_view select_options =
    "all distinct distinctrow high_priority straight_join sql_small_result sql_big_result sql_buffer_result "
    "sql_cache sql_no_cache sql_calc_found_rows unique";

}  // namespace

QueryBlock& Parser::new_block(Range tokens) {
  return tree_.blocks.emplace_back(QueryBlock{.tokens = tokens, .text = text_});
}

QueryBlock* Parser::query(Range range) {
  const Nesting nesting(depth_);
  QueryBlock& block = new_block(range);
  if (depth_ > Tree::max_depth) {
    block.incomplete = true;
    block.other_clauses.push_back(too_deep(range));
    return &block;
  }
  const std::size_t outer_names = common_tables_.size();
  with_clause(range, block);
  set_operation(range, block);
  common_tables_.resize(outer_names);
  return &block;
}

void Parser::with_clause(Range& in, QueryBlock& block) {
  if (!t_.word(in.first, "with")) return;
  block.recursive = t_.word(in.first + 1, "recursive");
  std::vector<InScope> declared;
  for (std::size_t at = in.first + (block.recursive ? 2 : 1); t_.is_name(at); at = in.first + 1) {
    const bool has_columns = t_.symbol(at + 1, "(");
    const std::size_t as = has_columns ? t_.next(at + 1) : at + 1;
    if (as + 1 >= in.end || !t_.word(as, "as") || !t_.symbol(as + 1, "(")) break;
    declared.push_back({t_.name(at), &block, has_columns ? t_.inside(at + 1) : Range{}, t_.inside(as + 1)});
    in.first = t_.next(as + 1);
    if (t_.word(in.first, "cycle")) in.first = std::min(t_.find(in, "restrict") + 1, in.end);
    if (in.empty() || !t_.symbol(in.first, ",")) break;
  }
  // A name that is not kept is looked for in the catalog, where it could find some other table.
  if (common_tables_.size() + declared.size() > most_common_tables) tree_.lost_tables = true;
  const auto declare = [&](const InScope& table) {
    if (common_tables_.size() < most_common_tables) common_tables_.push_back(table);
  };
  if (block.recursive) std::ranges::for_each(declared, declare);
  for (InScope& table : declared) {
    table.unused = query(table.body);
    block.with.push_back({table.name, table.unused});
    if (!block.recursive) declare(table);
  }
}

void Parser::set_operation(Range range, QueryBlock& block) {
  const auto next_operator = [&] {
    return t_.find_if(range, [&](std::size_t at) { return t_.is_set_operator(at); });
  };
  if (next_operator() == range.end) return simple_query(range, block);
  while (!range.empty()) {
    const Range part{range.first, next_operator()};
    if (t_.word(part.first, "with")) {
      block.parts.push_back(query(part));
    } else {
      block.parts.push_back(&new_block(part));
      simple_query(part, *block.parts.back());
    }
    if (part.end < range.end && !(t_.word(part.end, "union") && t_.word(part.end + 1, "all")))
      block.distinct = true;
    range.first = part.end + (t_.word(part.end + 1, "all distinct") ? 2 : 1);
  }
  // These clauses of the last part are the whole's.
  QueryBlock& last = *block.parts.back();
  std::swap(block.order, last.order);
  std::swap(block.order_tokens, last.order_tokens);
  std::swap(block.limit, last.limit);
  std::swap(block.offset, last.offset);
  std::swap(block.limit_tokens, last.limit_tokens);
}

void Parser::simple_query(Range in, QueryBlock& block) {
  if (in.empty()) return;
  const std::size_t at = in.first++;
  const auto list_end = [&] {
    return t_.find_if(in, [&](std::size_t i) { return t_.word(i, "from") || t_.starts_clause(i); });
  };
  if (t_.symbol(at, "(")) {
    block.parts.push_back(query(t_.inside(at)));
    in.first = t_.next(at);
  } else if (t_.word(at, "select")) {
    for (; !in.empty() && t_.word(in.first, select_options); ++in.first) {
      block.has_options = true;
      block.distinct = block.distinct || t_.word(in.first, "distinct distinctrow unique");
      block.counts_rows = block.counts_rows || t_.word(in.first, "sql_calc_found_rows");
    }
    block.item_tokens = {in.first, list_end()};
    for (const Range item : t_.split(block.item_tokens)) block.items.push_back(select_item(item));
    in.first = block.item_tokens.end;
  } else if (t_.word(at, "table")) {
    block.items.push_back({node(Op::star, {at, at + 1}), {at, at + 1}});
    block.from_tokens = named_table(in, block).tokens;
  } else {
    // VALUES, whose columns are not told apart; or no query at all.
    const Range rows{t_.word(at, "values") ? at + 1 : at, list_end()};
    block.items.push_back({node(Op::opaque, rows, {expression(rows)}), rows});
    block.outputs_in_order = false;
    in.first = rows.end;
  }
  clauses(in, block, true);
}

SelectItem Parser::select_item(Range range) {
  const auto is_alias = [&](std::size_t at) { return t_.is_name(at) || t_.is(at, Token::Kind::string); };
  Range in = range;
  bool has_alias = range.size() > 2 && t_.word(range.end - 2, "as") && is_alias(range.end - 1);
  if (has_alias) in.end -= 2;
  Expression* value = operation(in, 1);
  if (value != nullptr && !has_alias && in.size() == 1 && is_alias(in.first)) {
    has_alias = true;
  } else if (value == nullptr) {
    value = expression(in);
  } else if (!in.empty()) {
    value = node(Op::opaque, {range.first, in.end}, {value, expression(in)});
  }
  if (has_alias) return {value, range, t_.is_name(range.end - 1) ? t_.name(range.end - 1) : ""};
  return {value, range, value->op == Op::column ? value->name : ""};
}

void Parser::clauses(Range in, QueryBlock& block, bool selects) {
  while (!in.empty()) {
    const std::size_t at = in.first;
    if (selects && t_.word(at, "from")) {
      if (!block.from.empty() || !block.parts.empty()) tree_.lost_tables = true;
      from_clause(in = {at + 1, in.end}, block);
      block.from_tokens = {at + 1, in.first};
      continue;
    }
    // A query that follows with no operator before it takes all the rest.
    in.first = t_.word(at, "select") ? in.end : t_.find_if({t_.next(at), in.end}, [&](std::size_t i) {
      return t_.starts_clause(i) || (selects && t_.word(i, "from"));
    });
    if (!selects && t_.word(at, "set"))
      assignments({at + 1, in.first});
    else if (!known_clause({at, in.first}, block))
      block.other_clauses.push_back(node(Op::opaque, {at, in.first}, {expression({at, in.first})}));
  }
}

bool Parser::known_clause(Range clause, QueryBlock& block) {
  const std::size_t at = clause.first;
  const Range body{at + 1, clause.end}, list{at + 2, clause.end};
  if (t_.word(at, "where") && block.where == nullptr) {
    block.where = expression(body);
  } else if (t_.word(at, "having") && block.having == nullptr) {
    block.having = expression(body);
  } else if (t_.word(at, "group") && t_.word(at + 1, "by")) {
    for (const SortItem& item : sort_items(list)) block.group.push_back(item.value);
  } else if (t_.word(at, "order") && t_.word(at + 1, "by") && block.order.empty()) {
    block.order = sort_items(list);
    block.order_tokens = clause;
  } else if (t_.word(at, "limit") && block.limit == nullptr) {
    const std::size_t comma = t_.find_symbol(body, ",");
    if (comma < body.end) block.offset = expression({body.first, comma});
    block.limit = expression({comma < body.end ? comma + 1 : body.first, body.end});
    block.limit_tokens = clause;
  } else if (t_.word(at, "offset") && block.limit_tokens.end == at && block.offset == nullptr) {
    block.offset = expression(body);
    block.limit_tokens.end = clause.end;
  } else {
    if (t_.word(at, "offset fetch") && block.limit == nullptr) block.limit = node(Op::opaque, clause);
    return false;
  }
  return true;
}

std::vector<SortItem> Parser::sort_items(Range range) {
  std::vector<SortItem> items;
  for (Range item : t_.split(range)) {
    const bool directed = item.size() > 1 && t_.word(item.end - 1, "asc desc");
    if (directed) --item.end;
    items.push_back({expression(item), directed && t_.word(item.end, "desc")});
  }
  return items;
}

}  // namespace rowstash::sql
