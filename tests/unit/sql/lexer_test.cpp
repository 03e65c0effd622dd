#include <boost/test/unit_test.hpp>

#include "sample.hpp"

namespace rowstash::sql {
namespace {

struct Lexed {
  std::string_view sql, tokens, sql_mode, character_set = "utf8mb4";
  ServerVersion server = mariadb_10_11;
};

/// Each token after the first letter of its kind, with bars between them.
std::string tokens_of(const Scan& scan) {
  if (!scan.readable) return "unreadable";
  std::string all;
  for (const Token& token : scan.tokens)
    all.append(all.empty() ? "" : "|").append(1, "wqsnpv_"[static_cast<int>(token.kind)]).append(token.text);
  return all;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(lexer)

BOOST_AUTO_TEST_CASE(splits_as_the_server_does) {
  using namespace std::string_view_literals;
  const Lexed cases[] = {
      {"a<=>?,b->>'x'||@v.w:=@@s.y", "wa|_<=>|p?|_,|wb|_->>|s'x'|_|||v@v.w|_:=|v@@s|_.|wy"},
      {"1 1.5 .5 1. 1e3 1.5e-3 0x1F x'1F' b'1' 0b1 \\N",
       "n1|n1.5|n.5|n1.|n1e3|n1.5e-3|n0x1F|nx'1F'|nb'1'|n0b1|n\\N"},
      {"1a 1e 0xZ t.1e3 $a", "w1a|w1e|w0xZ|wt|_.|w1e3|w$a"},
      {"1e0FROM 1.0FROM \\NFROM", "n1e0|wFROM|n1.0|wFROM|n\\N|wFROM"},
      {"1.e(2)", "unreadable"},
      {R"('a''b' 'a\'b' "a""b" `a``b` `a\`)", R"(s'a''b'|s'a\'b'|s"a""b"|q`a``b`|q`a\`)"},
      {R"('a\' b)", "unreadable"},
      {R"('a\' b)", R"(s'a\'|wb)", "NO_BACKSLASH_ESCAPES"},
      {R"("a\" b)", R"(q"a\"|wb)", "PIPES_AS_CONCAT,ANSI_QUOTES"},
      {"[a]]b]", "q[a]]b]", "MSSQL"},
      {"'\xBF\\' a", "s'\xBF\\'|wa", "", "gbk"},
      {"'\xBF\\' a", "s'\xBF\\'|wa", "", "gb18030"},
      {"'\xA5\\' a", "s'\xA5\\'|wa", "", "big5"},
      {"'\x95\\' a", "s'\x95\\'|wa", "", "sjis"},
      {"'\xBF\\' a", "unreadable", "", "sjis"},
      {"'\xBF\\' a", "unreadable", "", "latin1"},
      {"'\\\xBF' a", "s'\\\xBF'|wa", "", "gbk"},
      {"`\xBF`` \xBF`", "q`\xBF``|w\xBF`", "", "gbk"},
      {"FROM\xA0t", "unreadable", "", "latin1"},
      {"a[", "unreadable", "", "swe7"},
      {"a -- b\nc --d # e\nf /* g /* */ h --", "wa|wc|_-|_-|wd|wf|wh"},
      {"a /* b", "unreadable"},
      {"a /*! b", "unreadable"},
      {"a\0"sv, "wa"},
      {"a # \0 b"sv, "unreadable"},
      {"/*! a */ /*!40000 b /* c */ d*/ /*!1 */", "wa|wb|wd|n1"},
      {"/*!50700 a */ /*M!50700 b */ /*!101119 c */ /*M!101120 d /* e */ f */ g", "wb|wc|wg"},
      {"/*!50700 a */ /*M!50700 b */ /*!80403 c */ /*!080000 d */ /*!100000 e */", "wa|wd", "", "utf8mb4",
       mysql_8_4},
      {"/*!40000 '*/' */", "s'*/'"},
  };
  for (const Lexed& c : cases)
    BOOST_TEST(tokens_of(scanned(c.sql, c.sql_mode, c.server, c.character_set)) == c.tokens,
               c.sql << " gave " << tokens_of(scanned(c.sql, c.sql_mode, c.server, c.character_set)));
}

BOOST_AUTO_TEST_CASE(a_shape_holds_no_literal_or_comment) {
  const Example cases[] = {
      {" SELECT  a,\n b /* secret */ FROM t WHERE id=12 AND n IN ('x', \"y\", x'1F', ?) ",
       "SELECT a, b FROM t WHERE id=? AND n IN ('?', '?', ?, ?)"},
      {"SET PASSWORD FOR 'u'@'h' = 'secret", "SET PASSWORD FOR '?'@'?' = /* unreadable */"},
      {"SELECT/*!40001 SQL_NO_CACHE*/`a b`.c", "SELECT SQL_NO_CACHE `a b`.c"},
      {"SELECT 1; # note", "SELECT ?; /* empty */"},
  };
  for (const Example& c : cases) BOOST_TEST(scanned(c.sql).shape == c.expected);
}

BOOST_AUTO_TEST_CASE(trims_only_comments_that_name_no_column) {
  const Example cases[] = {
      {"/* a */ -- b\n SELECT v /* c */ FROM t /* d */ # e", "SELECT v /* c */ FROM t"},
      {"SELECT v FROM t /* d */;", "SELECT v FROM t"},
      {"SELECT v FROM t; ", "SELECT v FROM t;"},
      {"SELECT v FROM t; /* d */", "SELECT v FROM t; /* d */"},
      {"/* a */ SELECT (SELECT v FROM t) /* d */", "SELECT (SELECT v FROM t) /* d */"},
      {"/*!40000 SELECT v FROM t */ /*!99999 x */", "/*!40000 SELECT v FROM t */ /*!99999 x */"},
      {"/* alone */", "/* alone */"},
  };
  for (const Example& c : cases) BOOST_TEST(scanned(c.sql).trimmed == c.expected);
}

BOOST_AUTO_TEST_CASE(reads_hints) {
  const Example cases[] = {{"/* rowstash: skip */ SELECT 1", "skip"},
                           {"SELECT 1 /*Rowstash:ttl=30s*/", "30s"},
                           {"SELECT /* rowstash: ttl=1m, skip */ 1", "skip1m"},
                           {"SELECT /* rowstash: tll=1m */ 1", "skip"},
                           {"SELECT '/* rowstash: skip */' /* see rowstash: skip */", ""}};
  for (const Example& c : cases) {
    const Hints hints = scanned(c.sql).hints;
    BOOST_TEST((hints.skip ? "skip" : "") + std::string(hints.ttl) == c.expected);
  }
}

BOOST_AUTO_TEST_CASE(knows_when_the_dialect_matters) {
  for (const char* text : {"'a\\b'", "\"a\"", "é", "`é`", "'é\\''", "[a]"})
    BOOST_TEST(scanned(text).dialect_matters, text);
  for (const char* text : {"a || 'b\"é' /* \\\"é */", "`a\\`"})
    BOOST_TEST(!scanned(text).dialect_matters, text);
  BOOST_TEST(!scanned("SET sql_mode = 'NO_BACKSLASH_ESCAPES'; SELECT 'a\\'; DELETE FROM t; -- '").readable);
  BOOST_TEST(scanned("SET sql_mode = ''; SELECT 'a'").readable);
  BOOST_TEST(scanned("SET sql_mode = \"\";").readable);
}

BOOST_AUTO_TEST_CASE(undoes_quoting) {
  const Scan scan = scanned(R"('a''b\'\n\%\q' `a``b` word)");
  BOOST_TEST(string_value(scan.tokens[0], scan.dialect) == "a'b'\n\\%q");
  BOOST_TEST(name_value(scan.tokens[1], scan.dialect) == "a`b");
  BOOST_TEST(name_value(scan.tokens[2], scan.dialect) == "word");
  const Scan gbk = scanned("'\xBF\\n'", "", mariadb_10_11, "gbk");
  BOOST_TEST(string_value(gbk.tokens[0], gbk.dialect) == "\xBF\\n");
}

BOOST_AUTO_TEST_CASE(a_reused_scan_keeps_nothing) {
  Scan reused = scanned("/* rowstash: skip */ \"a");
  scan("b", reused.dialect, reused);
  BOOST_TEST((reused.readable && !reused.hints.skip && !reused.dialect_matters && reused.shape == "b"));
}

BOOST_AUTO_TEST_CASE(cuts_only_outer_comments_that_mean_nothing) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {" a ", " a "},
      {"/* x */ /**/a b\n", "a b"},
      {"a /* x */ b /*y='1'*/ ", "a /* x */ b|"},
      {"/*!50000 x */ a /*+ y */", "/*!50000 x */ a /*+ y */"},
      {"/* x */ /*M! y */ a", "/*M! y */ a"},
      {"/* rowstash: skip */ a /* ROWSTASH: ttl=1s */", "/* rowstash: skip */ a /* ROWSTASH: ttl=1s */"},
      {"/* x /* y */ a", "/* x /* y */ a"},
      {"/*/", "/*/"},
      {"a * b */", "a * b */"},
  };
  for (const auto& [text, expected] : cases) {
    const Uncommented cut = without_outer_comments(text);
    BOOST_TEST(std::string(cut.text) + (cut.had_trailing ? "|" : "") == expected);
  }
  for (const std::string_view text : {"SELECT a FROM t", "SELECT a FROM t WHERE (b = 'x')"})
    BOOST_TEST(may_be_followed_by_comment(scanned(text)), text);
  for (const std::string_view text : {"SELECT 1 + 1", "SELECT a FROM t;", "SELECT a FROM t WHERE b = 'x",
                                      "SELECT a FROM t /*!50000 WHERE b */", "SELECT a FROM t WHERE b = 1 /"})
    BOOST_TEST(!may_be_followed_by_comment(scanned(text)), text);
}

BOOST_AUTO_TEST_CASE(parses_versions) {
  BOOST_TEST((ServerVersion::parse("5.5.5-10.11.19-MariaDB-0+deb12u1") == mariadb_10_11));
  BOOST_TEST((ServerVersion::parse("10.11.19-MariaDB-log") == mariadb_10_11));
  BOOST_TEST((ServerVersion::parse("8.4.2") == mysql_8_4));
  BOOST_TEST(ServerVersion::parse("").number == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::sql
