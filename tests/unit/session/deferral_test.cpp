// Which commands may be learnt.
#include <boost/test/unit_test.hpp>

#include "talk.hpp"

namespace rowstash::session {

BOOST_AUTO_TEST_SUITE(deferral)

BOOST_AUTO_TEST_CASE(only_what_follows_from_the_state_is_learnt) {
  const std::pair<const char*, Local> cases[] = {
      {"SET /* app */ NAMES 'utf8mb4' COLLATE utf8mb4_bin", Local::set},
      {"SET NAMES utf8mb4, @@SESSION.sql_mode = CONCAT(@@sql_mode, ',X'), wait_timeout = 9;", Local::set},
      {"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", Local::set},
      {"SET autocommit = OFF, sql_notes = ON", Local::set},
      {"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", Local::none},
      {"SET @@tx_isolation = 'READ-COMMITTED'", Local::none},
      {"SET sql_mode = DEFAULT", Local::set},
      {"SET NAMES DEFAULT", Local::set},
      {"SET sql_mode = @@GLOBAL.sql_mode", Local::set},
      {"SET wait_timeout = @@net_read_timeout", Local::set},
      {"SET wait_timeout = RAND() * 9", Local::none},
      {"SET wait_timeout = (SELECT n FROM items)", Local::none},
      {"SET wait_timeout = @mine", Local::none},
      {"SET @sql_mode = 1", Local::none},
      {"SET GLOBAL wait_timeout = 9", Local::none},
      {"SET last_insert_id = 9", Local::none},
      {"SET wait_timeout = @@last_insert_id", Local::none},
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

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::session
