#include "rows/ordered.hpp"

#include <boost/test/unit_test.hpp>
#include <random>
#include <set>

namespace rowstash::rows {
namespace {

struct Named : Counted<Named> {
  explicit Named(std::string text) : name(std::move(text)) {}
  std::string_view id() const { return name; }
  std::string name;
};

using Pairs = std::vector<std::pair<double, std::string>>;

Pairs between(const Ordered<Named>& items, double least, double most, bool backwards) {
  Pairs found;
  const auto add = [&](const Ordered<Named>::Item& item) {
    found.emplace_back(item.key, item.held->name);
    return true;
  };
  backwards ? items.for_each_backwards(least, most, add) : items.for_each(least, most, add);
  if (backwards) std::ranges::reverse(found);
  return found;
}

}  // namespace

BOOST_AUTO_TEST_CASE(it_is_a_sorted_set_whose_copies_do_not_change_with_it) {
  std::minstd_rand random(1);
  Ordered<Named> items, copy;
  std::set<std::pair<double, std::string>> model, copied;
  for (int step = 0; step < 30'000; ++step) {
    const auto key = static_cast<double>(step < 1000 ? step / 10 : random() % 100);
    const std::string name = std::to_string(random() % 30);
    if (step > 1000 && random() % 100 < (step / 5000 % 2 == 0 ? 20U : 95U)) {
      items.erase(key, name);
      model.erase({key, name});
    } else {
      BOOST_TEST_REQUIRE((items.put(key, new Named(name)) == nullptr) == model.emplace(key, name).second);
    }
    if (step % 100 != 0) continue;
    const double most = key + static_cast<double>(random() % 40);
    const Pairs expected(model.lower_bound({key, ""}), model.lower_bound({most + 1, ""}));
    BOOST_TEST_REQUIRE((between(items, key, most, step % 200 == 0) == expected));
    BOOST_TEST_REQUIRE((items.count(key, most) == 0) == expected.empty());
    BOOST_TEST_REQUIRE((between(copy, 0, 100, false) == Pairs(copied.begin(), copied.end())));
    BOOST_TEST_REQUIRE(items.size() == model.size());
    copy = items;
    copied = model;
  }
}

}  // namespace rowstash::rows
