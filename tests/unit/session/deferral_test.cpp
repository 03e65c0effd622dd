// Which commands may be learnt, and how small a client's debts stay.
#include <boost/test/unit_test.hpp>

#include "talk.hpp"

namespace rowstash::session {
namespace {

SettingStepPtr step_of(std::vector<std::string> variables, bool reads_state = false) {
  std::string command;
  for (const std::string& name : variables) command += name;
  return std::make_shared<const SettingStep>(SettingStep{command, std::move(variables), reads_state});
}

std::string commands_of(const SettingSteps& steps) {
  std::string text;
  for (const auto& one : steps.all()) text += one.step->command + ';';
  return text;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(deferral)

BOOST_AUTO_TEST_CASE(only_what_follows_from_the_state_is_learnt) {
  const std::pair<const char*, Local> cases[] = {
      {"SET /* app */ NAMES 'utf8mb4' COLLATE utf8mb4_bin", Local::set},
      {"SET NAMES utf8mb4, @@SESSION.sql_mode = CONCAT(@@sql_mode, ',X'), wait_timeout = 9;", Local::set},
      {"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", Local::set},
      {"SET autocommit = OFF, sql_notes = ON", Local::set},
      {"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", Local::none},
      {"SET @@tx_isolation = 'READ-COMMITTED'", Local::none},
      {"SET sql_mode = DEFAULT", Local::none},
      {"SET NAMES DEFAULT", Local::none},
      {"SET sql_mode = @@GLOBAL.sql_mode", Local::none},
      {"SET wait_timeout = @@net_read_timeout", Local::none},
      {"SET wait_timeout = RAND() * 9", Local::none},
      {"SET wait_timeout = (SELECT n FROM items)", Local::none},
      {"SET wait_timeout = @mine", Local::none},
      {"SET @sql_mode = 1", Local::none},
      {"SET GLOBAL wait_timeout = 9", Local::none},
      {"SET insert_id = 9", Local::none},
      {"SET of_a_plugin = 9", Local::none},
      {"SET ROLE reader", Local::none},
      {"SET STATEMENT sql_mode = '' FOR SELECT 1", Local::none},
      {"SET sql_mode = ''; SELECT 1", Local::none},
      {"USE shop", Local::schema},
      {"START TRANSACTION READ ONLY", Local::begin},
      {"START TRANSACTION WITH CONSISTENT SNAPSHOT", Local::none},
      {"ROLLBACK WORK", Local::finish},
      {"COMMIT RELEASE", Local::none},
      {"SELECT 1 FROM DUAL", Local::state_read},
      {"SELECT @@SESSION.sql_mode, DATABASE(), @@GLOBAL.read_only LIMIT 1", Local::state_read},
      {"SELECT @@GLOBAL.gtid_executed", Local::none},
      {"SELECT @@last_insert_id", Local::none},
      {"SELECT @@warning_count", Local::none},
      {"SELECT CURRENT_DATE", Local::none},
      {"SELECT 1 INTO @a", Local::none},
      {"SELECT 1 /* rowstash: skip */", Local::none},
      {"SHOW FULL COLUMNS FROM `items` LIKE 'n'", Local::definition_read},
      {"DESCRIBE shop.items", Local::definition_read},
      {"DESCRIBE SELECT 1", Local::none},
      {"SHOW INDEX FROM items", Local::none},
      {"SHOW TABLES FROM `mysql`", Local::none}};
  for (const auto& [sql, kind] : cases) {
    Talk talk;
    talk.say("SELECT n FROM items");
    talk.say(sql);
    BOOST_TEST((talk.local == kind), sql);
  }
}

BOOST_AUTO_TEST_CASE(a_later_step_undoes_an_earlier_unless_one_between_read_it) {
  SettingSteps steps;
  for (int i = 0; i < 1000; ++i)
    for (const char* name : {"a", "b"}) steps.add(step_of({name}));
  BOOST_TEST(commands_of(steps) == "a;b;");
  steps.add(step_of({"c"}, true));
  steps.add(step_of({"a"}));
  BOOST_TEST(commands_of(steps) == "a;b;c;a;");
  steps.add(step_of({"a", "c"}));
  BOOST_TEST(commands_of(steps) == "b;ac;");
}

BOOST_AUTO_TEST_CASE(steps_that_are_owed_are_never_dropped_for_room) {
  SettingSteps steps;
  while (steps.make_room(0)) steps.add(step_of({"a"}, true));
  BOOST_TEST(steps.all().size() == SettingSteps::max_steps);
  BOOST_TEST(steps.are_complete());
  BOOST_TEST(steps.make_room(steps.latest() - 1));
  BOOST_TEST(steps.all().size() == 1U);
  BOOST_TEST(!steps.are_complete());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::session
