#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "sample.hpp"

namespace rowstash::sql {

BOOST_AUTO_TEST_SUITE(catalog)

BOOST_AUTO_TEST_CASE(derives_keys_and_links) {
  const Table& parent = *sample_catalog().table("d", "parent");
  BOOST_TEST(parent.primary_key == std::vector<std::size_t>{0});
  BOOST_TEST((parent.in_foreign_key && !parent.has_triggers));
  BOOST_TEST(listed(parent.delete_cascades) == "child,grandchild,nulled");
  BOOST_TEST(listed(parent.update_cascades) == "nulled");
  BOOST_TEST((parent.column("NAME")->indexed));
  BOOST_TEST((!parent.column("v")->indexed));
  BOOST_TEST(sample_catalog().triggers(*sample_catalog().table("d", "logged")).size() == 3U);
}

BOOST_AUTO_TEST_CASE(loads_are_equal_in_any_order) {
  Definitions again = sample_definitions();
  std::reverse(again.tables.begin(), again.tables.end());
  std::reverse(again.triggers.begin(), again.triggers.end());
  std::reverse(again.routines.begin(), again.routines.end());
  BOOST_TEST((Catalog(again) == sample_catalog()));
  again.tables.front().columns.front().type.is_unsigned = true;
  BOOST_TEST(!(Catalog(again) == sample_catalog()));
}

BOOST_AUTO_TEST_CASE(long_chains_in_ten_thousand_tables_are_followed) {
  constexpr std::size_t count = 10'000;
  const auto numbered = [](char letter, std::size_t i) {
    return TableName{"d", letter + std::to_string(i % count)};
  };
  Definitions all{.server = mariadb_10_11};
  for (std::size_t i = 0; i < count; ++i) {
    all.tables.push_back({.name = numbered('t', i), .engine = "InnoDB"});
    all.foreign_keys.push_back({numbered('t', i + 1), numbered('t', i), ForeignKey::Action::cascade});
    all.views.push_back(
        {numbered('v', i), "select 1 from " + numbered('t', i).name + " join " + numbered('v', i + 1).name});
  }
  const Catalog catalog(std::move(all));
  BOOST_TEST(catalog.table("d", "t0")->delete_cascades.size() == 16U);
  BOOST_TEST(analyzed("SELECT * FROM v0", &catalog).tables.size() == count);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::sql
