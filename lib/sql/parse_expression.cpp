// The part of Parser that reads expressions, by precedence climbing.
#include "sql/parser.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {

enum Parser::Precedence : int {
  no_operator,
  of_or,
  of_xor,
  of_and,
  of_not,
  of_comparison,
  of_bit_or,
  of_bit_and,
  of_shift,
  of_sum,
  of_product,
  of_bit_xor,
  of_concatenation,
  of_sign,
  of_suffix,
};

namespace {

/// A longer run of operators is one opaque node, so that a tree is never much higher than the parser
/// recursed.
constexpr int longest_run = 8;

constexpr std::string_view functions_without_parentheses =
    "current_date current_time current_timestamp current_user current_role localtime localtimestamp utc_date "
    "utc_time utc_timestamp default";

Expression::Op comparison_of(std::string_view sign) {
  using Op = Expression::Op;
  constexpr std::pair<std::string_view, Op> signs[] = {
      {"=", Op::equal},    {"<>", Op::not_equal}, {"!=", Op::not_equal}, {"<", Op::less},
      {"<=", Op::at_most}, {">", Op::greater},    {">=", Op::at_least},  {"<=>", Op::same}};
  for (const auto& known : signs)
    if (sign == known.first) return known.second;
  return Op::opaque;
}

}  // namespace

Expression* Parser::node(Op op, Range tokens, std::vector<Expression*> operands, std::string name) {
  return &tree_.expressions.emplace_back(Expression{op, tokens, text_, std::move(name), std::move(operands)});
}

// Calls are still found, since a stored function may write.
Expression* Parser::too_deep(Range& in) {
  tree_.too_deep = true;
  Expression* rest = node(Op::opaque, in);
  for (; !in.empty(); ++in.first) {
    const std::size_t at = in.first;
    if (!t_.is_name(at) || !t_.symbol(at + 1, "(") || t_.word(at - 1, "as")) continue;
    const std::size_t first = t_.symbol(at - 1, ".") && t_.is_name(at - 2) ? at - 2 : at;
    rest->operands.push_back(node(Op::call, {first, t_.next(at + 1)}, {}, lower(t_.name(at))));
  }
  return rest;
}

Expression* Parser::expression(Range range) {
  std::vector<Expression*> pieces;
  for (Range in = range; !in.empty();) {
    const bool is_first = in.first == range.first;
    const bool opens_part =
        t_.symbol(in.first, "(") && t_.is_set_operator(t_.next(in.first)) && t_.opens_query(in.first);
    if (opens_part || t_.starts_query(in.first)) {
      pieces.push_back(subquery(in));
      break;
    }
    if (Expression* piece = operation(in, of_or)) {
      if (is_first && in.empty()) return piece;
      pieces.push_back(piece);
    } else if (t_.word(in.first++, "join")) {
      tree_.lost_tables = true;
    }
  }
  return node(Op::opaque, range, std::move(pieces));
}

int Parser::precedence_at(std::size_t at) const {
  if (t_.is(at, Token::Kind::symbol)) {
    const std::string_view sign = t_.text(at);
    if (sign == ",") return no_operator;
    if (sign == "||") return t_.dialect().pipes_concatenate ? of_concatenation : of_or;
    if (comparison_of(sign) != Op::opaque) return of_comparison;
    constexpr std::pair<std::string_view, int> signs[] = {
        {"&&", of_and},  {"|", of_bit_or},      {"&", of_bit_and}, {"<< >>", of_shift},
        {"+ -", of_sum}, {"* / %", of_product}, {"^", of_bit_xor}, {"-> ->>", of_suffix}};
    for (const auto& known : signs)
      if (among(sign, known.first)) return known.second;
    return no_operator;
  }
  if (t_.word(at, "and")) return of_and;
  if (t_.word(at, "or")) return of_or;
  if (t_.word(at, "xor")) return of_xor;
  if (t_.word(at, "div mod")) return of_product;
  if (t_.word(at, "collate")) return of_suffix;
  const bool compares = t_.word(t_.word(at, "not") ? at + 1 : at, "in between like regexp rlike") ||
                        t_.word(at, "is") || (t_.word(at, "sounds") && t_.word(at + 1, "like")) ||
                        (t_.word(at, "member") && t_.word(at + 1, "of"));
  return compares ? of_comparison : no_operator;
}

bool Parser::add_operand(Expression& to, Range& in, int weakest) {
  Expression* operand = operation(in, weakest);
  if (operand != nullptr)
    to.operands.push_back(operand);
  else
    to.op = Op::opaque;
  to.tokens.end = in.first;
  return operand != nullptr;
}

Expression* Parser::operation(Range& in, int weakest) {
  if (in.empty()) return nullptr;
  const Nesting nesting(depth_);
  if (depth_ > Tree::max_depth) return too_deep(in);
  const std::size_t start = in.first;
  Expression* left = prefix(in);
  int last = t_.word(start, "not") && !t_.dialect().high_not ? of_not : no_operator, run = 0;
  while (left != nullptr && !in.empty()) {
    const int precedence = precedence_at(in.first);
    // A stronger operator after a weaker one, as in `a IS NULL + 1`, is of no grammar that is known here.
    if (precedence < weakest || (last != no_operator && precedence > last)) break;
    if (precedence == last && (last == of_and || last == of_or)) {
      ++in.first;
      add_operand(*left, in, precedence + 1);
      continue;
    }
    // Past the longest run, an empty node stands in for the left side, which takes in what is made.
    const bool too_long = ++run > longest_run && precedence != of_and && precedence != of_or;
    Expression* const first = too_long ? node(Op::opaque, left->tokens) : left;
    Expression* made = nullptr;
    if (precedence == of_comparison) {
      made = comparison(in, first);
      // The servers differ on how they group `a = b LIKE c` and the like.
      if (last == of_comparison) made->op = Op::opaque;
    } else {
      const std::string sign = lower(t_.text(in.first++));
      const bool computes = precedence > of_comparison && precedence < of_concatenation;
      const Op op = precedence == of_and ? Op::all : precedence == of_or ? Op::any : Op::opaque;
      made = node(computes ? Op::arithmetic : op, {}, {first}, sign == "mod" ? "%" : sign);
      if (precedence != of_suffix)
        add_operand(*made, in, precedence + 1);
      else if (!in.empty() && !t_.symbol(in.first, "("))
        ++in.first;
    }
    made->tokens = {start, in.first};
    if (too_long) {
      left->op = Op::opaque;
      left->operands.push_back(made);
      left->tokens = made->tokens;
    } else {
      left = made;
    }
    last = precedence;
  }
  return left;
}

Expression* Parser::comparison(Range& in, Expression* left) {
  Expression* made = node(Op::opaque, {}, {left});
  const auto accept = [&](std::string_view words) {
    const bool found = !in.empty() && t_.word(in.first, words);
    in.first += found ? 1 : 0;
    return found;
  };
  bool negated = accept("not");
  if (accept("is")) {
    negated = accept("not");
    if (accept("null unknown"))
      made->op = Op::is_null;
    else if (accept("true false"))
      made->op = t_.word(in.first - 1, "true") ? Op::is_true : Op::is_false;
  } else if (accept("between")) {
    made->op = Op::between;
    if (!add_operand(*made, in, of_comparison) || !accept("and")) made->op = Op::opaque;
    add_operand(*made, in, of_bit_or);
  } else if (accept("in")) {
    if (!in.empty() && t_.symbol(in.first, "(")) {
      made->op = Op::in;
      for (Expression* value : list(in.first)) made->operands.push_back(value);
      in.first = t_.next(in.first);
    }
  } else if (accept("like")) {
    made->op = Op::like;
    if (add_operand(*made, in, of_bit_or) && accept("escape")) add_operand(*made, in, of_bit_or);
  } else if (!in.empty()) {
    if (accept("sounds member"))
      accept("like of");
    else
      made->op = comparison_of(t_.text(in.first++));
    if (t_.word(in.first, "any some all") && t_.symbol(in.first + 1, "(")) {
      made->op = Op::opaque;
      made->name = "quantified";
    }
    add_operand(*made, in, of_bit_or);
  }
  made->tokens = {left->tokens.first, in.first};
  return negated ? node(Op::negation, {}, {made}) : made;
}

Expression* Parser::prefix(Range& in) {
  const std::size_t at = in.first;
  const bool is_not = t_.word(at, "not");
  // INTERVAL(a, b) is a function.
  const bool is_interval =
      t_.word(at, "interval") &&
      !(t_.symbol(at + 1, "(") && t_.find_symbol(t_.inside(at + 1), ",") < t_.inside(at + 1).end);
  Expression* made = nullptr;
  if (is_not || t_.symbol(at, "!")) {
    made = node(Op::negation, in);
    add_operand(*made, in = {at + 1, in.end}, is_not && !t_.dialect().high_not ? of_not : of_sign);
  } else if (t_.symbol(at, "-") || t_.symbol(at, "+") || t_.symbol(at, "~") || t_.word(at, "binary")) {
    made = node(t_.symbol(at, "-") ? Op::minus : Op::opaque, in);
    add_operand(*made, in = {at + 1, in.end}, of_sign);
  } else if (is_interval || (t_.symbol(at, "{") && in.size() > 2 && t_.is_name(at + 1))) {
    // Each ends with one more token: the unit, or the closing brace of an ODBC escape.
    made = node(Op::opaque, in, {}, is_interval ? "interval" : "");
    add_operand(*made, in = {at + (is_interval ? 1 : 2), in.end}, of_or);
    if (!in.empty() && (is_interval ? t_.is_name(in.first) : t_.symbol(in.first, "}")))
      made->tokens.end = ++in.first;
  }
  return made != nullptr ? made : primary(in);
}

Expression* Parser::subquery(Range range) {
  QueryBlock* block = query(range);
  Expression* made = node(Op::subquery, range);
  made->query = block;
  return made;
}

std::vector<Expression*> Parser::list(std::size_t open) {
  if (t_.opens_query(open)) return {subquery(t_.inside(open))};
  std::vector<Expression*> items;
  for (const Range item : t_.split(t_.inside(open))) items.push_back(expression(item));
  return items;
}

Expression* Parser::primary(Range& in) {
  const std::size_t at = in.first;
  if (t_.symbol(at, "(")) {
    in.first = t_.next(at);
    std::vector<Expression*> items = list(at);
    return items.size() == 1 ? items.front() : node(Op::row, {at, in.first}, std::move(items));
  }
  if (t_.is_value(at) || t_.word(at, "null true false")) {
    // Strings side by side are one.
    do ++in.first;
    while (!in.empty() && t_.is(at, Token::Kind::string) && t_.is(in.first, Token::Kind::string));
    return node(in.first == at + 1 ? Op::literal : Op::opaque, {at, in.first});
  }
  if (t_.symbol(at, "*")) return node(Op::star, {at, ++in.first});
  if (t_.is(at, Token::Kind::variable)) {
    Expression* made = variable(in);
    if (in.empty() || !t_.symbol(in.first, ":=")) return made;
    made = node(Op::opaque, made->tokens, {made});
    add_operand(*made, in = {in.first + 1, in.end}, of_or);
    return made;
  }
  if (t_.word(at, "case")) return case_expression(in);
  return t_.is_name(at) && !t_.starts_query(at) && !t_.word(at, "from join as") ? named(in) : nullptr;
}

Expression* Parser::case_expression(Range& in) {
  Expression* made = node(Op::opaque, in);
  ++in.first;
  // A column may be called "end", so that word closes it only after a result.
  for (bool has_result = false; !in.empty();) {
    if (has_result && t_.word(in.first, "end")) {
      made->tokens.end = ++in.first;
      made->name = "case";
      break;
    }
    has_result = t_.word(in.first, "then else");
    if (has_result || t_.word(in.first, "when")) ++in.first;
    if (!add_operand(*made, in, of_or)) break;
  }
  return made;
}

Expression* Parser::named(Range& in) {
  const std::size_t at = in.first;
  if (t_.word(at - 1, "as")) {  // A type, or an alias with its columns.
    Expression* made = node(Op::opaque, {at, ++in.first});
    if (in.empty() || !t_.symbol(in.first, "(")) return made;
    made->operands = list(in.first);
    made->tokens.end = in.first = t_.next(in.first);
    return made;
  }
  std::size_t last = at;
  while (last + 2 < in.end && t_.symbol(last + 1, ".") && t_.is_name(last + 2)) last += 2;
  in.first = last + 1;
  if (in.size() >= 2 && t_.symbol(in.first, ".") && t_.symbol(in.first + 1, "*"))
    return node(Op::star, {at, in.first += 2});
  if (!in.empty() && t_.symbol(in.first, "(")) return call(in = {at, in.end}, last + 1);
  if (t_.word(at, functions_without_parentheses))
    return node(Op::call, {at, in.first}, {}, lower(t_.text(at)));

  const bool before_literal = last == at && t_.is_bare(at) && !in.empty() && t_.is_value(in.first);
  const bool known =
      before_literal && (t_.word(at, "date time timestamp _binary _utf8 _utf8mb3 _utf8mb4 _latin1 _ascii") ||
                         (t_.word(at, "n") && t_.adjacent(at)));
  if (known) {
    Expression* literal = primary(in);
    return node(literal->op == Op::literal ? Op::prefixed : Op::opaque, {at, in.first}, {literal},
                lower(t_.text(at)));
  }
  Expression* column = node(Op::column, {at, in.first}, {}, t_.name(last));
  if (!before_literal || !column->name.starts_with('_')) return column;
  // It is either a character set and a string, or a column and its alias.
  Expression* literal = primary(in);
  return node(Op::opaque, {at, in.first}, {column, literal});
}

Expression* Parser::call(Range& in, std::size_t open) {
  const std::size_t at = in.first;
  in.first = t_.next(open);
  if (t_.word(at, "exists") && t_.opens_query(open)) {
    Expression* made = subquery(t_.inside(open));
    made->op = Op::exists;
    made->tokens = {at, in.first};
    return made;
  }
  Expression* made =
      node(t_.word(at, "row") ? Op::row : Op::call, {at, in.first}, list(open), lower(t_.name(open - 1)));
  if (made->name == "cast" && made->operands.size() == 1) name_cast(*made->operands[0]);
  if (t_.word(at, "match") && in.size() > 2 && t_.word(in.first, "against") && t_.symbol(in.first + 1, "(")) {
    Expression* against = call(in, in.first + 1);
    const bool is_boolean = t_.word(in.first - 3, "boolean") && t_.word(in.first - 2, "mode");
    return node(Op::opaque, {at, in.first}, {made, against}, is_boolean ? "boolean search" : "");
  }
  std::vector<Expression*> window{made};
  std::size_t next = in.first;
  if (t_.word(next, "respect ignore") && t_.word(next + 1, "nulls")) next += 2;
  if (next + 2 < in.end && t_.word(next, "within") && t_.word(next + 1, "group") &&
      t_.symbol(next + 2, "(")) {
    window.push_back(expression(t_.inside(next + 2)));
    in.first = next = t_.next(next + 2);
  }
  if (next + 1 < in.end && t_.word(next, "over") && (t_.symbol(next + 1, "(") || t_.is_name(next + 1))) {
    window.push_back(expression(t_.symbol(next + 1, "(") ? t_.inside(next + 1) : Range{}));
    in.first = t_.next(next + 1);
  }
  return window.size() == 1 ? made : node(Op::opaque, {at, in.first}, std::move(window), "over");
}

void Parser::name_cast(Expression& argument) const {
  if (argument.op != Op::opaque || argument.operands.size() < 2) return;
  const Range type = argument.operands[1]->tokens;
  if (!t_.word(type.first - 1, "as") || !t_.is_bare(type.first)) return;
  const bool adds_word = t_.word(type.first, "signed unsigned") && t_.word(type.end, "integer int");
  if (type.end + (adds_word ? 1 : 0) == argument.tokens.end &&
      (type.size() == 1 || t_.word(type.first, "decimal")))
    argument.name = "as_" + lower(t_.text(type.first));
}

Expression* Parser::variable(Range& in) {
  const std::size_t at = in.first++;
  const std::string_view text = t_.text(at);
  std::string name = text.starts_with("@@") ? std::string(text.substr(2)) : "@";
  if ((text == "@" || text == "@@") && !in.empty() &&
      (t_.is_name(in.first) || t_.is(in.first, Token::Kind::string))) {
    if (text == "@@" && t_.is_name(in.first)) name = t_.name(in.first);
    ++in.first;
  }
  if (name != "@" && in.size() >= 2 && t_.symbol(in.first, ".") && t_.is_name(in.first + 1)) {
    name = t_.name(in.first + 1);
    in.first += 2;
  }
  return node(Op::variable, {at, in.first}, {}, lower(name));
}

}  // namespace rowstash::sql
