#include "paging/form.hpp"

#include <boost/test/unit_test.hpp>

#include "paging/list_notes.hpp"
#include "sql/analysis.hpp"

using namespace rowstash;
using namespace std::chrono_literals;

namespace {

/// As "rows|order|offset,count|sortable items", or "no".
std::string form_of(std::string_view text, std::span<const wire::Parameter> parameters = {}) {
  sql::Scan scan;
  sql::scan(text, sql::Dialect::of({sql::Flavor::mariadb, 101119}, "", "utf8mb4"), scan);
  const sql::Analysis analysis = sql::analyze(scan, "", nullptr);
  const auto form = analysis.tree ? paging::match_form(*analysis.tree, {scan, parameters}) : std::nullopt;
  if (!form) return "no";
  return std::string(form->rows) + "|" + std::string(form->order) + "|" + std::to_string(form->page.offset) +
         "," + std::to_string(form->page.count) + "|" + std::to_string(form->items.size());
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_page_is_split_into_rows_order_and_window) {
  const std::pair<const char*, const char*> cases[] = {
      {"SELECT a FROM t ORDER BY a LIMIT 5", "SELECT a FROM t |ORDER BY a |0,5|1"},
      {"select a from t order by t.a desc, 2 asc limit 3, 4;",
       "select a from t |order by t.a desc, 2 asc |3,4|2"},
      {"/* x */ SELECT a FROM t ORDER BY `a` LIMIT 4 OFFSET 3 /* y */",
       "SELECT a FROM t |ORDER BY `a` |3,4|1"},
      {"SELECT a FROM (SELECT a FROM t ORDER BY b LIMIT 9) d ORDER BY a LIMIT 1",
       "SELECT a FROM (SELECT a FROM t ORDER BY b LIMIT 9) d |ORDER BY a |0,1|1"},
      {"SELECT a FROM t ORDER BY a + 1 LIMIT 5", "SELECT a FROM t |ORDER BY a + 1 |0,5|0"},
      {"SELECT a FROM t ORDER BY NULL LIMIT 5", "SELECT a FROM t |ORDER BY NULL |0,5|0"},
      {"SELECT a FROM t ORDER BY rank LIMIT 5", "SELECT a FROM t |ORDER BY rank |0,5|0"},
      {"SELECT a FROM t ORDER BY a DESC, (b) LIMIT 5", "SELECT a FROM t |ORDER BY a DESC, (b) |0,5|0"},
      {"SELECT a FROM t ORDER BY 1.0 LIMIT 5", "SELECT a FROM t |ORDER BY 1.0 |0,5|0"},
      {"SELECT a FROM t UNION SELECT 1 ORDER BY a LIMIT 5",
       "SELECT a FROM t UNION SELECT 1 |ORDER BY a |0,5|0"},
  };
  for (const auto& [text, expected] : cases) BOOST_TEST(form_of(text) == expected);
}

BOOST_AUTO_TEST_CASE(other_statements_are_not_pages) {
  for (const char* text : {"",
                           "SELECT a FROM t LIMIT 5",
                           "SELECT a FROM t ORDER BY a",
                           "SELECT a FROM t ORDER BY a LIMIT 0",
                           "SELECT a FROM t ORDER BY a LIMIT",
                           "SELECT a FROM t ORDER BY a LIMIT 1e1",
                           "SELECT a FROM t ORDER BY a LIMIT -1",
                           "SELECT a FROM t ORDER BY a LIMIT (5)",
                           "SELECT a FROM t ORDER BY a LIMIT TRUE",
                           "SELECT a FROM t ORDER BY a LIMIT ?",
                           "SELECT a FROM t ORDER BY a LIMIT 18446744073709551616",
                           "SELECT a FROM t ORDER BY a LIMIT 5 FOR UPDATE",
                           "SELECT a FROM t ORDER BY a LIMIT 5 ROWS EXAMINED 9",
                           "SELECT a FROM t ORDER BY a LIMIT 5; SELECT 1",
                           "SELECT SQL_CALC_FOUND_ROWS a FROM t ORDER BY a LIMIT 5",
                           "SELECT a FROM t ORDER BY a /*! LIMIT 5 */",
                           "SELECT a FROM t /*! ORDER BY a */ LIMIT 5",
                           "(SELECT a FROM t ORDER BY a LIMIT 5)",
                           "SELECT (SELECT a FROM t ORDER BY a) LIMIT 5",
                           "DELETE FROM t ORDER BY a LIMIT 5"})
    BOOST_TEST(form_of(text) == "no", text);
}

BOOST_AUTO_TEST_CASE(a_window_takes_only_integer_arguments_that_are_not_negative) {
  const char* const text = "SELECT a FROM t WHERE b = ? ORDER BY a LIMIT ?, ?";
  const auto tiny = [](std::string_view byte) {
    return wire::Parameter{wire::Type::tiny, false, false, byte};
  };
  const auto with_offset = [&](wire::Parameter offset) {
    return form_of(text, std::vector{tiny("\7"), offset, tiny("\3")});
  };
  BOOST_TEST(with_offset(tiny("\2")) == "SELECT a FROM t WHERE b = ? |ORDER BY a |2,3|1");
  BOOST_TEST(with_offset(tiny("\xFF")) == "no");
  BOOST_TEST(with_offset({wire::Type::string, false, false, "2"}) == "no");
  BOOST_TEST(with_offset({}) == "no");
}

BOOST_AUTO_TEST_CASE(a_list_that_fails_is_cut_shorter_for_a_while) {
  const cache::Time now = cache::Clock::now();
  paging::ListNotes notes;
  for (const std::uint64_t expected : {10'000U, 2500U, 625U, 156U, 0U, 0U}) {
    BOOST_TEST(notes.row_limit(10'000, now) == expected);
    notes.on_failure(now);
  }
  BOOST_TEST(notes.row_limit(10'000, now + 11min) == 10'000U);
}

BOOST_AUTO_TEST_CASE(a_list_that_is_never_used_is_read_once_a_second) {
  const cache::Time now = cache::Clock::now();
  paging::ListNotes notes;
  int reads = 0;
  for (; notes.worth_reading(now); ++reads) notes.on_read(now);
  BOOST_TEST(reads == 8);
  BOOST_TEST(notes.worth_reading(now + 1s));
  notes.on_hit();
  BOOST_TEST(notes.worth_reading(now));
}
