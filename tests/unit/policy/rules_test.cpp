#include "policy/rules.hpp"

#include <boost/test/unit_test.hpp>

#include "load_text.hpp"

using namespace rowstash;
using namespace std::chrono_literals;

namespace {

const char* const sample_rules = R"(
[[rule]]
tables = ["*.secrets"]
ttl = "0s"
[[rule]]
tables = ["shop.products", "shop.price_*", "top_view"]
ttl = "10m"
layout = "hash"
[[rule]]
users = ["report*", "bob@10.%"]
schemas = "stats"
paging = true
[[rule]]
match = '(?i)\bcount\(.*GROUP'
transactions = "relaxed"
[cache]
ttl = "30s"
layout = "packed"
)";

struct SampleRead {
  std::vector<sql::TableName> tables, named;
  std::string_view text = "SELECT 1", user = "app", schema;
  sql::Hints hints;
};

policy::Policy policy_of(const SampleRead& read) {
  static const policy::Config config = test::load_text(sample_rules);
  sql::Scan scan;
  scan.trimmed = read.text;
  scan.hints = read.hints;
  sql::Analysis analysis;
  analysis.tables = read.tables;
  analysis.named = read.named;
  return policy::choose(config, scan, analysis, read.user, read.schema);
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_first_rule_whose_conditions_all_hold_wins) {
  const std::pair<SampleRead, std::size_t> cases[] = {
      {{.tables = {{"shop", "orders"}}}, 0},
      {{.tables = {{"shop", "products"}}}, 2},
      {{.tables = {{"Shop", "PRICE_eu"}}}, 2},
      {{.tables = {{"shop2", "products"}}}, 0},
      {{.tables = {{"shop", "orders"}, {"shop", "products"}}}, 2},
      {{.tables = {{"hr", "secrets"}, {"shop", "products"}}}, 1},
      {{.tables = {{"shop", "orders"}}, .named = {{"any", "top_view"}}}, 2},
      {{.user = "reporter", .schema = "stats"}, 3},
      {{.user = "reporter@%", .schema = "stats"}, 3},
      {{.user = "bob@10.%", .schema = "stats"}, 3},
      {{.user = "bob@%", .schema = "stats"}, 0},
      {{.user = "reporter", .schema = "shop"}, 0},
      {{.text = "select COUNT(*)\nfrom t\ngroup by a"}, 4},
      {{.text = "select discount(1) group"}, 0},
  };
  for (const auto& entry : cases) {
    BOOST_TEST_INFO("case " << &entry - cases);
    BOOST_TEST(policy_of(entry.first).rule == entry.second);
  }
}

BOOST_AUTO_TEST_CASE(the_defaults_fill_in_what_a_rule_leaves_out) {
  const policy::Policy products = policy_of({.tables = {{"shop", "products"}}});
  BOOST_CHECK(products.ttl == 10min && products.layout == policy::Layout::hash && !products.paging);
  const policy::Policy reports = policy_of({.user = "report", .schema = "stats"});
  BOOST_CHECK(reports.ttl == 30s && reports.layout == policy::Layout::packed && reports.paging);
}

BOOST_AUTO_TEST_CASE(a_hint_sets_the_ttl_and_nothing_else) {
  using Hint = policy::Policy::Hint;
  const policy::Policy hinted = policy_of({.tables = {{"shop", "products"}}, .hints = {.ttl = "5s"}});
  BOOST_CHECK(hinted.ttl == 5s && hinted.layout == policy::Layout::hash && hinted.hint == Hint::ttl);
  const policy::Policy skipped = policy_of({.hints = {.skip = true, .ttl = "5s"}});
  BOOST_CHECK(skipped.ttl == 0s && skipped.hint == Hint::skip);
  const policy::Policy garbled = policy_of({.hints = {.ttl = "soon"}});
  BOOST_CHECK(garbled.ttl == 0s && garbled.hint == Hint::unreadable);
}

BOOST_AUTO_TEST_CASE(patterns_match_whole_names) {
  using policy::matches_pattern;
  BOOST_TEST(matches_pattern("*", ""));
  BOOST_TEST(matches_pattern("a*b*c", "aXbXbc"));
  BOOST_TEST(matches_pattern("caf?", "café"));
  BOOST_TEST(!matches_pattern("a?", "a"));
  BOOST_TEST(!matches_pattern("a_b", "aXb"));
  BOOST_TEST(!matches_pattern("price", "prices"));
  BOOST_TEST(!matches_pattern("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(64, 'a')));
}

BOOST_AUTO_TEST_CASE(admins_are_named_exactly) {
  const policy::Config config = test::load_text(R"(admins = ["root", "ops@localhost"])");
  for (const char* account : {"root@%", "root@localhost", "ops@localhost"})
    BOOST_TEST(policy::is_admin(config, account), account);
  for (const char* account : {"Root@%", "ops@%", "root@x@%", "ops@localhost@%", "@localhost", ""})
    BOOST_TEST(!policy::is_admin(config, account), account);
  BOOST_TEST(!policy::is_admin(test::load_text(""), "root@localhost"));
}

BOOST_AUTO_TEST_CASE(a_sections_own_choice_of_freshness_wins_over_an_inherited_one) {
  const policy::Config strict = test::load_text("[cache]\nstrict = true\n[[rule]]\nmax_stale = '5m'\n");
  const policy::Policy& relaxed = strict.rules.at(0).policy;
  BOOST_TEST((!relaxed.strict && relaxed.max_stale == 5min && relaxed.ttl == 5min && strict.has_max_stale));

  const policy::Config stale =
      test::load_text("[cache]\nmax_stale = '9s'\n[[rule]]\nstrict = true\n[[rule]]\nttl = '2s'\n");
  BOOST_TEST((stale.rules.at(0).policy.max_stale == 0s && stale.rules.at(1).policy.max_stale == 2s));

  for (const std::string other : {"strict = true", "ttl = '1s'"}) {
    const auto names_both = [&](const policy::ConfigError& error) {
      const std::string_view message = error.what();
      return message.find("max_stale") != std::string_view::npos &&
             message.find(other.substr(0, 3)) != std::string_view::npos;
    };
    BOOST_CHECK_EXCEPTION(test::load_text("[[rule]]\nmax_stale = '2s'\n" + other), policy::ConfigError,
                          names_both);
  }
}

BOOST_AUTO_TEST_CASE(if_down_gives_way_to_strict_and_is_refused_beside_it) {
  const policy::Config config =
      test::load_text("[cache]\nif_down = '1m'\n[[rule]]\nstrict = true\n[[rule]]\nif_down = '1h'\n");
  BOOST_TEST((config.rules.at(0).policy.if_down == 0s && config.longest_if_down == 1h));
  for (const auto& [text, other] : {std::pair{"[cache]\nstrict = true\nif_down = '1m'", "strict"},
                                    {"[cache]\nstrict = true\n[[rule]]\nif_down = '1m'", "strict"},
                                    {"[[rule]]\nttl = '0s'\nif_down = '1m'", "ttl"}}) {
    const auto names_both = [other = other](const policy::ConfigError& error) {
      const std::string_view message = error.what();
      return message.find("if_down") != std::string_view::npos &&
             message.find(other) != std::string_view::npos;
    };
    BOOST_CHECK_EXCEPTION(test::load_text(text), policy::ConfigError, names_both);
  }
}

BOOST_AUTO_TEST_CASE(hints_choose_freshness_unless_they_contradict_each_other) {
  const policy::Policy stale = policy_of({.hints = {.max_stale = "2m"}});
  BOOST_TEST((stale.max_stale == 2min && stale.ttl == 2min));
  BOOST_TEST(policy_of({.hints = {.strict = true}}).strict);
  for (const sql::Hints hints : {sql::Hints{.max_stale = "2m", .strict = true},
                                 sql::Hints{.max_stale = "soon"}, sql::Hints{.ttl = "1s", .max_stale = "2m"}})
    BOOST_TEST(policy_of({.hints = hints}).ttl.count() == 0);
}
