#include <boost/test/unit_test.hpp>

#include "sample.hpp"

namespace rowstash::sql {
namespace {

std::string repeated(std::string_view piece, std::size_t times) {
  std::string text;
  for (std::size_t i = 0; i < times; ++i) text += piece;
  return text;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(limits)

BOOST_AUTO_TEST_CASE(deep_nesting_is_refused_but_its_writes_are_found) {
  const auto nested = [](std::string_view inner, std::size_t depth) {
    return repeated("(", depth).append(inner) + repeated(")", depth);
  };
  BOOST_TEST(!analyzed("SELECT v FROM t WHERE " + nested("id = 1", 60)).refusal);
  const Analysis read = analyzed("SELECT v FROM u WHERE " + nested("bump()", 50'000) + " FOR UPDATE");
  BOOST_TEST(read.refusal.code == "not_understood");
  BOOST_TEST(writes_of(read) == "t");
  BOOST_TEST(effects_of(read) == "locks_rows");
  BOOST_TEST(writes_of(analyzed("WITH c AS " + nested("SELECT bump()", 1000) + " DELETE FROM u")) == "t,u");
  BOOST_TEST(writes_of(analyzed("INSERT INTO u VALUES " + nested("1", 1000))) == "u");
}

BOOST_AUTO_TEST_CASE(a_huge_insert_is_read_in_bounded_memory) {
  const std::string text =
      "INSERT INTO u VALUES (0)" + repeated(",(1,'a',NULL)", abridge_after_tokens / 4) + ",(bump()),(2)";
  const Scan scan = scanned(text);
  BOOST_TEST(scan.tokens.size() < abridge_after_tokens + 20);
  BOOST_TEST(writes_of(analyze(scan, "d", &sample_catalog())) == "t,u");
  BOOST_TEST(!scanned(repeated("+", max_tokens + 1)).readable);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::sql
