#include "sql/tree.hpp"

#include <array>
#include <boost/test/unit_test.hpp>

#include "sample.hpp"

namespace rowstash::sql {
namespace {

/// In prefix form. A column is "alias.name" once it is resolved, and has its base table's column after ">".
std::string written(const Expression& node, const Scan& scan) {
  using Op = Expression::Op;
  constexpr std::array names = {"opaque",   "",       "",     "",       "output", "*",   "",        "",
                                "subquery", "exists", "row",  "choice", "and",    "or",  "not",     "=",
                                "<>",       "<",      "<=",   ">",      ">=",     "<=>", "between", "in",
                                "like",     "null",   "true", "false",  "minus",  ""};
  if (node.op == Op::literal) return std::string(scan.tokens[node.tokens.first].text);
  std::string text = names.at(static_cast<std::size_t>(node.op));
  if (text.empty()) text = (node.from != nullptr ? node.from->alias + '.' : "") + node.name;
  if (const auto base = base_column(node); base && base->from != node.from)
    text += '>' + base->from->table->name.name + '.' + base->column().name;
  for (const Expression* operand : node.operands)
    text += (operand == node.operands.front() ? '(' : ' ') + written(*operand, scan);
  return node.operands.empty() ? text : text + ')';
}

std::shared_ptr<const Tree> tree_of(const Scan& scan) {
  std::shared_ptr<const Tree> tree = analyze(scan, "d", &sample_catalog()).tree;
  BOOST_REQUIRE_MESSAGE(tree != nullptr, scan.text);
  return tree;
}

std::string condition_of(std::string_view condition, std::string_view sql_mode = "") {
  const std::string text = "SELECT 1 WHERE " + std::string(condition);
  const Scan scan = scanned(text, sql_mode);
  return written(*tree_of(scan)->root->where, scan);
}

std::string times(std::string_view piece, std::size_t count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tree)

BOOST_AUTO_TEST_CASE(groups_operators_as_the_server_does) {
  const Example cases[] = {
      {"a OR b AND c AND NOT d = 1 || e", "or(a and(b c not(=(d 1))) e)"},
      {"a XOR b AND c", "opaque(a and(b c))"},
      {"!a = -b", "=(not(a) minus(b))"},
      {"a | b & c << 1 + 2 * 3 ^ 4 < 5", "<(|(a &(b <<(c +(1 *(2 ^(3 4)))))) 5)"},
      {"a - b - c MOD 2", "-(-(a b) %(c 2))"},
      {"a NOT BETWEEN 1 AND 2 AND b", "and(not(between(a 1 2)) b)"},
      {"a BETWEEN b IN (1) AND c = 1", "opaque(between(a in(b 1) c) 1)"},
      {"a IS NOT NULL AND b IS FALSE", "and(not(null(a)) false(b))"},
      {"a NOT LIKE 'x' ESCAPE '|'", "not(like(a 'x' '|'))"},
      {"(a, b) IN ((1, 2)) AND c IN (SELECT 1)", "and(in(row(a b) row(1 2)) in(c subquery))"},
      {"NOT EXISTS ((SELECT 1) UNION (SELECT 2))", "not(exists)"},
      {"a = b LIKE c", "opaque(=(a b) c)"},
      {"a = _binary 'x' AND b = DATE '2020-01-01'", "and(=(a _binary('x')) =(b date('2020-01-01')))"},
      {"CASE WHEN end AND b THEN end END AND c", "and(opaque(and(end b) end) c)"},
      {"a + INTERVAL 1 AND b DAY AND c", "and(+(a opaque(and(1 b))) c)"},
      {"@x := a AND @@session.Y", "opaque(@ and(a y))"},
      {"a->>'$.b' = c COLLATE x", "=(opaque(a) opaque(c))"},
      {"SUM(a) OVER w > COUNT(*)", ">(opaque(sum(a) opaque) count(*))"},
      {"a = 1 AND b FROBS c OR d", "opaque(and(=(a 1) b) FROBS or(c d))"},
  };
  for (const Example& c : cases) BOOST_TEST(condition_of(c.sql) == c.expected);
  BOOST_TEST(condition_of("NOT a = 1", "HIGH_NOT_PRECEDENCE") == "=(not(a) 1)");
  BOOST_TEST(condition_of("a = b || c", "PIPES_AS_CONCAT") == "=(a opaque(b c))");
}

BOOST_AUTO_TEST_CASE(resolves_names) {
  // Each gives the first item of ORDER BY, or else of the select list.
  const Example cases[] = {
      {"SELECT V FROM t x", "x.V"},
      {"SELECT e.t.v FROM d.t, e.t ORDER BY v", "output>t.v"},
      {"SELECT k AS v FROM t ORDER BY v", "output>t.k"},
      {"SELECT k AS v FROM t ORDER BY t.v", "t.v"},
      {"SELECT k AS v FROM t ORDER BY -v", "minus(opaque(t.v output>t.k))"},
      {"SELECT k AS 'v' FROM t ORDER BY v", "opaque(t.v output>t.k)"},
      {"SELECT v FROM inner_view", "inner_view.v>t.v"},
      {"SELECT b FROM (SELECT k, v FROM t) x (a, b)", "x.b>t.v"},
      {"SELECT x.v FROM (SELECT * FROM (SELECT u.* FROM t, u) y) x", "x.v>u.v"},
      {"WITH c (n) AS (SELECT k FROM u) SELECT b.n FROM c a, c b", "b.n>u.k"},
      {"SELECT v FROM (SELECT v FROM t UNION SELECT v FROM u) x", "x.v"},
      {"SELECT id FROM t JOIN u USING (id)", "t.id"},
      {"SELECT id FROM t RIGHT JOIN u USING (id)", "u.id"},
      {"SELECT id FROM t NATURAL JOIN u", "opaque(t.id u.id)"},
      {"SELECT id FROM (SELECT 'id') x NATURAL JOIN t", "opaque(t.id x.id)"},
      {"SELECT n FROM t, LATERAL (SELECT t.k AS n) x", "x.n>t.k"},
      {"(SELECT k FROM t) ORDER BY v", "t.v"},
      {"SELECT missing FROM t", "missing"},
  };
  for (const Example& c : cases) {
    const Scan scan = scanned(c.sql);
    const auto tree = tree_of(scan);
    const QueryBlock& root = *tree->root;
    BOOST_TEST(written(*(root.order.empty() ? root.items[0].value : root.order[0].value), scan) == c.expected,
               c.sql);
  }
}

BOOST_AUTO_TEST_CASE(a_view_has_the_column_names_of_the_catalog) {
  Definitions all = sample_definitions();
  all.views.push_back(
      {.name = {"d", "swapped"}, .definition = "select k AS k, v AS v from t", .columns = {"v", "k"}});
  const Catalog catalog(all);
  const Analysis analysis = analyzed("SELECT v FROM swapped", &catalog);
  BOOST_TEST(written(*analysis.tree->root->items[0].value, {}) == "swapped.v>t.k");
}

BOOST_AUTO_TEST_CASE(finds_the_clauses) {
  const Scan scan =
      scanned("SELECT DISTINCT v FROM t LEFT JOIN u ON 1 UNION ALL SELECT 1 ORDER BY 1 DESC LIMIT 2, 3");
  const auto tree = tree_of(scan);
  const QueryBlock& root = *tree->root;
  BOOST_REQUIRE(root.parts.size() == 2U);
  BOOST_TEST((!root.distinct && root.parts[0]->distinct && root.parts[1]->limit == nullptr));
  BOOST_TEST((root.parts[0]->joins.at(0).kind == Join::Kind::left));
  BOOST_TEST(root.order.at(0).descending);
  BOOST_TEST(written(*root.offset, scan) + written(*root.limit, scan) == "23");
  BOOST_TEST(scan.tokens[root.order_tokens.first].text == "ORDER");
  BOOST_TEST(root.limit_tokens.end == scan.tokens.size());

  const auto row_by_row = [](std::string_view text) { return tree_of(scanned(text))->root->row_by_row(); };
  BOOST_TEST(row_by_row("SELECT (SELECT MAX(u.v) FROM u) FROM t ORDER BY v LIMIT 1 OFFSET 1"));
  for (const char* text :
       {"SELECT (SELECT MAX(t.v) FROM u) FROM t", "SELECT RANK() OVER () FROM t",
        "SELECT v FROM t ORDER BY COUNT(*)", "SELECT v FROM t FETCH FIRST 1 ROW WITH TIES"})
    BOOST_TEST(!row_by_row(text), text);
}

BOOST_AUTO_TEST_CASE(reads_writes_and_set) {
  Scan scan = scanned("UPDATE t SET v = v + 1, t.k = ? WHERE id = 2 LIMIT 1");
  auto tree = tree_of(scan);
  BOOST_TEST((tree->verb == Tree::Verb::update && tree->root->row_by_row() && !tree->root->has_options));
  BOOST_TEST(written(*tree->assignments.at(0).value, scan) == "+(t.v 1)");
  BOOST_TEST(written(*tree->assignments.at(1).target, scan) == "t.k");
  BOOST_TEST(written(*tree->root->where, scan) == "=(t.id 2)");

  tree =
      tree_of(scan = scanned("INSERT IGNORE t (id, v) VALUES (-1, DEFAULT) ON DUPLICATE KEY UPDATE v = 1"));
  BOOST_TEST((tree->root->has_options && tree->root->other_clauses.size() == 1));
  BOOST_TEST(written(*tree->columns.at(1), scan) + ' ' + written(*tree->rows.at(0), scan) ==
             "t.v row(minus(1) default)");
  BOOST_TEST(analyzed("INSERT t VALUES (1), (2)").tree == nullptr);

  tree = tree_of(scan = scanned("SET NAMES x, GLOBAL A = 1, b = 2, @@session.c := @@c, @d = 4"));
  std::string targets;
  for (const SetItem& item : tree->assignments)
    targets += item.scope + ':' + written(*item.target, scan) + ' ';
  BOOST_TEST(targets == ":opaque global:a global:b session:c :@ ");
}

BOOST_AUTO_TEST_CASE(its_height_and_size_are_bounded) {
  constexpr std::size_t many = 5'000;
  for (const char* piece : {"NOT ", "- ", "CASE ", "@a := ", "SELECT ", "v BETWEEN "})
    BOOST_TEST(analyzed("SELECT v FROM t WHERE " + times(piece, many) + "1").refusal.code == "not_understood",
               piece);
  for (const char* piece : {"v + ", "v = ", "v NOT LIKE ", "v XOR ", "v OR "})
    BOOST_TEST(!analyzed("SELECT v FROM t WHERE " + times(piece, many) + "1").refusal, piece);

  // Each of these doubles at every step.
  std::string tables = "WITH c0 AS (SELECT v FROM t)";
  for (int i = 1; i <= 40; ++i) {
    const std::string last = 'c' + std::to_string(i - 1);
    tables += ", c" + std::to_string(i) + " AS (SELECT 1 FROM " + last + ", " + last + " x)";
  }
  for (const std::string& text :
       {tables + " SELECT 1 FROM c40", times("SELECT *, x.* FROM (", 40) + "TABLE t" + times(") x", 40)}) {
    const Analysis analysis = analyzed(text);
    BOOST_TEST((!analysis.refusal && !analysis.tree->resolved));
    BOOST_TEST(analysis.tree->bytes() < 32U << 20);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::sql
