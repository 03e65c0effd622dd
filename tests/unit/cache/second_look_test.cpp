#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

#include "cache/tags.hpp"
#include "written_shop.hpp"

namespace rowstash::test {
namespace {

using cache::Verdict;

/// A read, its result, a write to `items`, and whether the entry outlives it.
struct Trial {
  const char *sql, *rows, *before, *after;
  bool stands;
};

void run_trials(std::initializer_list<Trial> trials) {
  for (const Trial& trial : trials) {
    WrittenShop shop;
    shop.cache(trial.sql, trial.rows);
    shop.write("items", trial.before, trial.after);
    BOOST_TEST((shop.verdict() == Verdict::serve) == trial.stands,
               trial.sql << " after " << trial.before << " -> " << trial.after << ": " << shop.why);
  }
}

const std::string low_scores = "SELECT COUNT(*) FROM items WHERE score < 10";
const std::string owned_items =
    "SELECT COUNT(*) FROM items i JOIN users u ON u.id = i.owner WHERE i.score = 5";

void raise_high_scores(WrittenShop& shop, int count) {
  for (int i = 0; i < count; ++i)
    shop.write("items", fmt::format("1,1,{},a,0,-", 50 + i), fmt::format("1,1,{},a,0,-", 51 + i));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(second_look)

BOOST_AUTO_TEST_CASE(an_update_of_other_columns_is_harmless) {
  const char *const before = "1,1,5,a,0,-", *const viewed = "1,1,5,a,1,-";
  run_trials({{"SELECT name FROM items WHERE id = 1", "a", before, viewed, true},
              {"SELECT COUNT(*) FROM items", "1", before, viewed, true},
              {"SELECT COUNT(*) FROM items", "1", before, "", false},
              {"SELECT views FROM items WHERE id = 1", "0", before, viewed, false},
              {"SELECT * FROM items WHERE id = 1", "1,1,5,a,0,-", before, viewed, false},
              {"SELECT name FROM items WHERE id = 1", "a", before, "1,1,5,A,0,-", false},
              {"SELECT name FROM items WHERE id = 1", "a", "1,?,?,?,?,?", "?,?,?,?,1,?", false}});
}

BOOST_AUTO_TEST_CASE(a_row_that_meets_no_condition_is_harmless) {
  const std::pair<const char*, bool> conditions[] = {{"score > 5", true},
                                                     {"score >= 5", false},
                                                     {"score IN (1, 2)", true},
                                                     {"score NOT IN (1, NULL)", true},
                                                     {"score NOT IN (1, 2)", false},
                                                     {"score BETWEEN 6 AND 9", true},
                                                     {"owner = 1", true},
                                                     {"NOT owner = 1", true},
                                                     {"owner IS NULL", false},
                                                     {"owner <=> 1", true},
                                                     {"NOT owner <=> 1", false},
                                                     {"score = 4 OR views", true},
                                                     {"score = 4 OR NOT views", false},
                                                     {"name LIKE 'x%'", true},
                                                     {"name LIKE '%N_T'", false},
                                                     {"name NOT LIKE 'w%'", true},
                                                     {"name = 'WALNUT '", false},
                                                     {"name = 'wälnut'", false},
                                                     {"LOWER(name) = 'oak'", true},
                                                     {"score * 2 + 1 = 12", true},
                                                     {"score & 2", true},
                                                     {"score % 2", false},
                                                     {"COALESCE(owner, 3) = 3", false},
                                                     {"COALESCE(owner, 3) = 4", true},
                                                     {"YEAR(made) = 2023", true},
                                                     {"made < '2024-02-29'", true},
                                                     {"made < '2024-02-29 00:00:01'", false},
                                                     {"SOUNDEX(name) = 'x'", false},
                                                     {"SOUNDEX(name) = 'x' AND score = 4", true},
                                                     {"score = 4 AND name = 0", false},
                                                     {"score = 4 AND 1 / views", false}};
  for (const auto& [condition, stands] : conditions)
    run_trials({{("SELECT COUNT(*) FROM items WHERE " + std::string(condition)).c_str(), "0", "",
                 "1,-,5,Walnut,0,2024-02-29", stands}});
  run_trials(
      {{low_scores.c_str(), "1", "1,1,5,a,0,-", "1,1,50,a,0,-", false},
       {low_scores.c_str(), "1", "1,1,50,a,0,-", "1,1,5,a,0,-", false},
       {low_scores.c_str(), "1", "1,1,?,a,0,-", "", false},
       {"SELECT COUNT(*) FROM items i LEFT JOIN users u ON i.score = 1", "1", "", "1,1,5,a,0,-", false},
       {"SELECT COUNT(*) FROM (SELECT score FROM items ORDER BY id LIMIT 2) t WHERE score = 1", "1", "",
        "1,1,5,a,0,-", false}});
}

BOOST_AUTO_TEST_CASE(a_row_that_sorts_after_a_full_result_is_harmless) {
  const char *const top = "SELECT id, score FROM items ORDER BY score DESC, id LIMIT 2", *const rows =
                                                                                             "1,90;5,80";
  const char* const by_name = "SELECT name FROM items ORDER BY 1 LIMIT 1";
  run_trials(
      {{top, rows, "", "2,1,79,a,0,-", true},
       {top, rows, "", "6,1,80,a,0,-", true},
       {top, rows, "", "2,1,-,a,0,-", true},
       {top, rows, "", "4,1,80,a,0,-", false},
       {top, rows, "5,1,80,a,0,-", "", false},
       {top, rows, "7,1,1,a,0,-", "7,1,99,a,0,-", false},
       {top, "1,90", "", "2,1,1,a,0,-", false},
       {by_name, "Oak", "", "2,1,1,pine,0,-", true},
       {by_name, "Oak", "", "2,1,1,oak,0,-", false},
       {by_name, "Oak", "", "2,1,1,-,0,-", false},
       {by_name, "?ak", "", "2,1,1,pine,0,-", false},
       {"SELECT id FROM items ORDER BY score DESC LIMIT 1", "1", "", "2,1,1,a,0,-", false},
       {"SELECT SQL_CALC_FOUND_ROWS id FROM items ORDER BY id LIMIT 1", "1", "", "2,1,1,a,0,-", false}});

  WrittenShop shop;
  shop.conventions.sorts_whole = false;
  shop.cache(by_name, "Oak");
  shop.write("items", "", "2,1,1,Oaks,0,-");
  BOOST_CHECK(shop.verdict() == Verdict::changed);
}

BOOST_AUTO_TEST_CASE(an_update_of_what_is_only_shown_is_harmless_in_an_absent_row) {
  const char* const odd = "SELECT id, views FROM items WHERE CRC32(score) > 9 ORDER BY id";
  run_trials({{odd, "1,0;3,0", "2,1,5,a,0,-", "2,1,5,a,1,-", true},
              {odd, "1,0;3,0", "3,1,5,a,0,-", "3,1,5,a,1,-", false},
              {odd, "1,0;3,0", "2,1,5,a,0,-", "2,1,6,a,1,-", false},
              {"SELECT score, views FROM items WHERE CRC32(score) > 9 ORDER BY id", "1,0", "2,1,5,a,0,-",
               "2,1,5,a,1,-", false}});
}

BOOST_FIXTURE_TEST_CASE(a_row_with_no_partner_is_harmless_once_the_log_has_passed_the_probe, WrittenShop) {
  cache(owned_items, "1");
  write("users", "", "8,new,1");
  BOOST_CHECK(verdict() == Verdict::unproven);
  answer_probe("7;9");
  BOOST_CHECK(verdict() == Verdict::unsynced);
  BOOST_TEST(!is_quick());
  ledger.set_synced(now + std::chrono::seconds(1));
  BOOST_CHECK(verdict() == Verdict::serve);
  write("users", "", "9,late,1");
  BOOST_CHECK(verdict() == Verdict::changed);
  BOOST_TEST(why.ends_with("its id may have a partner in the join"));
}

BOOST_FIXTURE_TEST_CASE(a_near_row_that_left_before_the_probe_still_counts, WrittenShop) {
  cache(owned_items, "0");
  write("users", "", "8,new,1");
  BOOST_CHECK(verdict() == Verdict::unproven);
  answer_probe("7");
  write("items", "1,8,5,a,0,-", "");
  ledger.set_synced(now + std::chrono::seconds(1));
  BOOST_CHECK(verdict() == Verdict::changed);
}

BOOST_FIXTURE_TEST_CASE(the_server_is_asked_for_a_constant_that_only_it_can_tell, WrittenShop) {
  cache("SELECT COUNT(*) FROM items WHERE made > DATE_SUB('2024-03-31', INTERVAL 1 MONTH)", "0");
  write("items", "", "1,1,5,a,0,2024-02-29");
  BOOST_CHECK(verdict() == Verdict::unproven);
  answer_probe("2024-02-29,4");
  BOOST_CHECK(verdict() == Verdict::serve);
  write("items", "", "2,1,5,a,0,2024-03-01");
  BOOST_CHECK(verdict() == Verdict::changed);
}

BOOST_FIXTURE_TEST_CASE(a_counter_and_other_keys_leave_hits_quick, WrittenShop) {
  for (const char* sql :
       {"SELECT SUM(score) FROM items", "SELECT views FROM items WHERE owner = 1 AND name = 'b'"}) {
    cache(sql, "5");
    write("items", "1,1,5,a,0,-", "1,1,5,a,1,-");
    BOOST_TEST(is_quick(), sql);
  }
  write("items", "1,1,5,a,0,-", "1,1,5,B,0,-");
  BOOST_CHECK(verdict() == Verdict::changed);
}

BOOST_FIXTURE_TEST_CASE(a_change_is_looked_at_once, WrittenShop) {
  cache(low_scores, "0");
  raise_high_scores(*this, 1);
  BOOST_TEST(!is_quick());
  BOOST_CHECK(verdict() == Verdict::serve);
  BOOST_TEST(is_quick());

  // The rest of a transaction that is half read may have this position too.
  raise_high_scores(*this, 1);
  ledger.history().set_complete(position - 2);
  BOOST_CHECK(verdict() == Verdict::serve);
  BOOST_TEST(!is_quick());
}

BOOST_FIXTURE_TEST_CASE(an_entry_equals_an_older_snapshot_across_harmless_changes, WrittenShop) {
  ledger.set_synced(now + std::chrono::seconds(1));
  const cache::Stamp oldest{1, position};
  write("items", "", "2,1,5,a,0,-");
  snapshot = {1, position};
  raise_high_scores(*this, 1);
  cache(low_scores, "1");
  BOOST_CHECK(verdict() == Verdict::serve);
  snapshot = oldest;
  BOOST_CHECK(verdict() == Verdict::other_snapshot);
}

BOOST_FIXTURE_TEST_CASE(only_the_rule_of_columns_holds_for_a_result_with_warnings, WrittenShop) {
  cache("SELECT score FROM items WHERE id = 1 AND score < 10", "");
  entry.result.warnings = 1;
  write("items", "1,1,50,a,0,-", "1,1,50,a,1,-");
  BOOST_CHECK(verdict() == Verdict::serve);
  raise_high_scores(*this, 1);
  BOOST_CHECK(verdict() == Verdict::changed);
}

BOOST_AUTO_TEST_CASE(only_the_rule_of_columns_holds_where_another_table_may_bring_warnings) {
  const std::string joined = "SELECT COUNT(*) FROM items i JOIN users u WHERE i.score = 1 AND u.name = ";
  for (const auto& [other, stands] : {std::pair{"'1'", true},
                                      {"1", false},
                                      {"u.id", false},
                                      {"'a' AND u.id = '1'", true},
                                      {"'a' AND u.id = 'one'", false},
                                      {"'a' AND u.id = x'01'", true},
                                      {"'a' AND u.id BETWEEN x'01' AND 1", false}})
    run_trials({{(joined + other).c_str(), "0", "", "1,1,5,a,0,-", stands}});
}

BOOST_AUTO_TEST_CASE(a_conversion_is_found_through_expressions_rows_and_subqueries) {
  const std::string joined = "SELECT COUNT(*) FROM items i JOIN users u WHERE i.score = 1 AND ";
  for (const auto& [condition, stands] :
       {std::pair{"u.id + 1 = '9:00'", false},
        {"u.id + 1 = '9'", true},
        {"LOWER(u.name) = 1", false},
        {"LOWER(u.name) = 'a'", true},
        {"COALESCE(u.name, 0) = u.id", false},
        {"COALESCE(u.active, '') = ''", true},
        {"COALESCE(u.active, '1x') < 1", false},
        {"DATE(i.made) = u.name", false},
        {"u.name = FLOOR(1.5)", false},
        {"u.name = CAST(1 AS DOUBLE)", false},
        {"u.name = CAST(1 AS CHAR)", true},
        {"CAST(u.name AS SIGNED) > 1", false},
        {"CAST(u.id AS SIGNED) > 1", true},
        {"u.name = ANY (SELECT id FROM users)", false},
        {"i.made + INTERVAL u.id DAY > '2024-02-29'", true},
        {"(u.id, u.name) = (1, 2)", false},
        {"(u.id, u.name) = (1, 'a')", true},
        {"u.id IN (SELECT name FROM users)", false},
        {"u.id IN (SELECT id FROM users UNION SELECT name FROM users)", false},
        {"u.id IN (SELECT id FROM users UNION SELECT 7)", true}})
    run_trials({{(joined + condition).c_str(), "0", "", "1,1,5,a,0,-", stands}});
}

BOOST_AUTO_TEST_CASE(only_the_rule_of_columns_holds_where_arithmetic_on_another_table_may_fail) {
  const std::string joined =
      "SELECT SUM(i.score / i.views) FROM items i JOIN users u ON i.score = 1 AND 0 < ";
  for (const auto& [term, stands] : {std::pair{"u.id * u.active - 1", true},
                                     {"u.id * u.active * u.id", false},
                                     {"u.id + 9223372036854775800", false},
                                     {"u.id % 10", true},
                                     {"10 % u.id", false},
                                     {"u.id / 0", false},
                                     {"u.name + 0", false},
                                     {"u.name + INTERVAL(1, 2)", false}})
    run_trials({{(joined + term).c_str(), "0", "", "1,1,5,a,1,-", stands}});
}

BOOST_AUTO_TEST_CASE(a_null_date_may_equal_a_day_that_does_not_exist) {
  for (const auto& [test, stands] : {std::pair{"= '2024-02-29'", true},
                                     {"= '0000-00-00'", true},
                                     {"> '2024-02-30'", true},
                                     {"= '2024-02-30'", false},
                                     {"IN ('2024-2-30')", false},
                                     {"= '20240230'", false},
                                     {"BETWEEN 20240230 AND 20240230", false}})
    run_trials(
        {{(std::string("SELECT id FROM items WHERE made ") + test).c_str(), "", "", "1,1,5,a,0,-", stands}});
}

BOOST_AUTO_TEST_CASE(a_row_that_overflows_a_condition_is_not_harmless) {
  const char* sql = "SELECT name FROM items WHERE score + 9223372036854775800 > 0 AND owner > 1";
  run_trials({{sql, "", "", "1,1,5,a,0,-", true}, {sql, "", "", "1,1,50,a,0,-", false}});
}

BOOST_FIXTURE_TEST_CASE(a_long_value_is_kept_as_changed_or_not, WrittenShop) {
  const std::string start = "1,1,5," + std::string(280, 'x');
  cache("SELECT name FROM items WHERE id = 1 AND name <> 'a'", "x");
  write("items", start + ",0,-", start + ",1,-");
  BOOST_CHECK(verdict() == Verdict::serve);
  write("items", start + ",0,-", start + "y,0,-");
  BOOST_CHECK(verdict() == Verdict::changed);
}

BOOST_FIXTURE_TEST_CASE(the_reason_names_the_change_and_the_part_of_the_statement, WrittenShop) {
  cache("SELECT id, score FROM items WHERE owner > 0 ORDER BY score LIMIT 1", "1,5");
  write("items", "2,1,77,a,0,-", "2,1,4,a,1,-");
  verdict();
  BOOST_TEST(why ==
             "an update of score, views in shop.items: the row meets owner > 0, and by ORDER BY the row may "
             "come within the LIMIT");
  cache("SELECT id FROM items WHERE name = 'café'", "1");
  write("items", "2,1,77,cafe,0,-", "");
  verdict();
  BOOST_TEST(why == "a delete from shop.items: only the server can tell whether the row meets name = 'café'");
}

BOOST_AUTO_TEST_CASE(what_the_history_cannot_tell_is_stale) {
  using Obstacle = cache::Culprit::Obstacle;
  const auto obstacle_after = [](std::size_t history_bytes, const std::function<void(WrittenShop&)>& more) {
    WrittenShop shop(history_bytes);
    shop.cache(low_scores, "0");
    raise_high_scores(shop, 1);
    more(shop);
    BOOST_CHECK(shop.verdict() == Verdict::changed);
    return shop.look.value_or(cache::Look{}).culprit.obstacle;
  };
  const auto many = [](WrittenShop& shop) { raise_high_scores(shop, 2000); };
  BOOST_CHECK(obstacle_after(0, [](WrittenShop& /*shop*/) {}) == Obstacle::not_kept);
  BOOST_CHECK(obstacle_after(64 << 10, many) == Obstacle::overrun);
  BOOST_CHECK(obstacle_after(64 << 20, many) == Obstacle::too_costly);
  BOOST_CHECK(obstacle_after(1 << 20, [](WrittenShop& shop) {
                shop.ledger.touch(cache::bulk_tag({"shop", "items"}), ++shop.position);
              }) == Obstacle::without_rows);
  BOOST_CHECK(obstacle_after(1 << 20, [](WrittenShop& shop) {
                shop.ledger.touch_everything(++shop.position);
              }) == Obstacle::everything);

  WrittenShop shop(64 << 20);
  shop.cache(low_scores, "0");
  shop.entry.cost = std::chrono::milliseconds(5);
  many(shop);
  BOOST_CHECK(shop.verdict() == Verdict::serve);
}

BOOST_AUTO_TEST_CASE(a_busy_table_keeps_within_the_bound_and_leaves_others_their_rows) {
  constexpr std::size_t bound = 64 << 10;
  WrittenShop shop(bound);
  shop.cache(low_scores, "0");
  raise_high_scores(shop, 500);
  BOOST_TEST(shop.ledger.history().usage().bytes < bound / 8);
  shop.verdict();
  shop.cache("SELECT COUNT(*) FROM users WHERE active = 1", "0");
  shop.write("users", "", "1,a,0");
  raise_high_scores(shop, 5000);
  const cache::History::Usage usage = shop.ledger.history().usage();
  BOOST_TEST((usage.bytes > bound / 2 && usage.bytes <= bound));
  BOOST_TEST(usage.rows + usage.dropped == 5501U);
  BOOST_CHECK(shop.verdict() == Verdict::serve);
}

BOOST_FIXTURE_TEST_CASE(an_entry_answers_a_later_bound_that_all_its_rows_meet, WrittenShop) {
  const auto since = [](const char* day) {
    return fmt::format("SELECT id, made FROM items WHERE made > '2024-01-{}'", day);
  };
  cache(since("10"), "1,2024-01-20");
  entry.bound = std::make_shared<const sql::Value>(sql::Value::parse_date("2024-01-10"));
  BOOST_CHECK(verdict(since("19")) == Verdict::serve);
  for (const char* day : {"09", "20", "32"}) BOOST_CHECK(verdict(since(day)) == Verdict::other_key);
  // It would be harmless to this statement, but not to one with an earlier bound.
  write("items", "", "2,1,5,a,0,2024-01-15");
  BOOST_CHECK(verdict(since("19")) == Verdict::changed);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
