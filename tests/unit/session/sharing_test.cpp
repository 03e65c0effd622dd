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
  for (std::uint32_t id = 1; id <= StatementShelf::max_statements; ++id)
    BOOST_TEST(!shelf.put(statement(std::to_string(id)), {.id = id, .type_history = id == 3 ? "i" : ""}));
  BOOST_TEST(shelf.put(statement("new"), {.id = 99}).value() == 1U);
  for (const Prepared& other :
       {statement("1"), statement("2", "t"), statement("2", "s", "y"), statement("3")})
    BOOST_TEST(!shelf.take(other, ""));
  BOOST_TEST(shelf.take(statement("2"), "").value().id == 2U);
  BOOST_TEST(!shelf.has("2"));
  BOOST_TEST(shelf.put(statement("2"), {.id = 2, .had_cursor = true}).value() == 2U);
  BOOST_TEST(!shelf.has("2"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::session
