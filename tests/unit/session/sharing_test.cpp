#include <boost/test/unit_test.hpp>

#include "session/statement_shelf.hpp"

namespace rowstash::session {

BOOST_AUTO_TEST_SUITE(sharing)

BOOST_AUTO_TEST_CASE(a_shelved_statement_serves_only_its_like_and_the_oldest_makes_room) {
  const auto statement = [](std::string text, std::string schema = "s", std::string settings = "x") {
    return Prepared{.source = PreparedText{std::move(text), std::move(schema)},
                    .settings = std::make_shared<const Settings>(Settings{.digest = std::move(settings)})};
  };
  StatementShelf shelf;
  const ShelfQuota::Share share = std::make_shared<char>();
  for (std::uint32_t id = 1; id <= StatementShelf::max_statements; ++id)
    BOOST_TEST(
        !shelf.put(statement(std::to_string(id)), {.id = id, .type_history = id == 3 ? "i" : ""}, share));
  BOOST_TEST(shelf.put(statement("new"), {.id = 99}, share).value() == 1U);
  for (const Prepared& other :
       {statement("1"), statement("2", "t"), statement("2", "s", "y"), statement("3")})
    BOOST_TEST(!shelf.take(other, ""));
  BOOST_TEST(shelf.take(statement("2"), "").value().id == 2U);
  BOOST_TEST(!shelf.has("2"));
  BOOST_TEST(shelf.put(statement("2"), {.id = 2, .had_cursor = true}, share).value() == 2U);
  BOOST_TEST(!shelf.has("2"));
}

BOOST_AUTO_TEST_CASE(shelves_together_take_an_eighth_of_the_servers_limit) {
  const cache::Time now = cache::Clock::now();
  ShelfQuota quota;
  BOOST_TEST(!quota.take(now));
  quota.on_server_limit(16);
  ShelfQuota::Share first = quota.take(now);
  const ShelfQuota::Share second = quota.take(now);
  BOOST_TEST((first && second && !quota.take(now) && !quota.is_exceeded(now)));
  first.reset();
  BOOST_TEST(quota.has_room(now));
  quota.on_refused(now);
  BOOST_TEST(
      (quota.is_exceeded(now) && !quota.has_room(now) && quota.has_room(now + std::chrono::minutes(1))));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::session
