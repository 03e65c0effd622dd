#include <boost/test/unit_test.hpp>

#include "session/left_state.hpp"

namespace rowstash::session {
namespace {

/// "a1" sets the variable a to 1, and "a+" sets it from the state.
SettingsPath path_of(const std::vector<std::string>& steps, bool after_reset = false) {
  SettingsPath path{after_reset};
  for (const std::string& step : steps)
    path.steps.push_back(
        std::make_shared<const SettingStep>(SettingStep{step, {step.substr(0, 1)}, step[1] == '+'}));
  return path;
}

int steps_shared(const std::vector<std::string>& from, const std::vector<std::string>& to) {
  const auto shared = path_of(from).shared_with(path_of(to));
  return shared ? static_cast<int>(*shared) : -1;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sharing)

BOOST_AUTO_TEST_CASE(another_clients_steps_must_all_be_undone) {
  BOOST_TEST(steps_shared({"a1", "b1"}, {"a1", "b1"}) == 2);
  BOOST_TEST(steps_shared({"a1"}, {"a1", "b+"}) == 1);
  BOOST_TEST(steps_shared({"a1", "b1", "c1"}, {"a1", "c1", "b2"}) == 1);
  BOOST_TEST(steps_shared({"a1", "b1"}, {"a1"}) == -1);
  BOOST_TEST(steps_shared({"a1", "b1"}, {"a2", "c1"}) == -1);
  BOOST_TEST(steps_shared({"a1"}, {"a+"}) == -1);
  BOOST_TEST(steps_shared({"a1"}, {"b+", "a1"}) == -1);
  BOOST_TEST(!path_of({}, true).shared_with(path_of({})));
}

BOOST_AUTO_TEST_CASE(a_shelved_statement_serves_only_its_like_and_the_oldest_makes_room) {
  const auto statement = [](std::string text, std::string schema = "s", std::string settings = "x") {
    return Prepared{.source = PreparedText{std::move(text), std::move(schema)},
                    .settings = std::move(settings)};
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
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::session
