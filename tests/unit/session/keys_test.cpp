// Which connections share a result, and what the server gets of prepared statements that hit.
#include <boost/test/unit_test.hpp>
#include <set>

#include "cache/definition_tags.hpp"
#include "talk.hpp"

namespace rowstash::session {
namespace {

using namespace std::string_literals;
using namespace std::chrono_literals;

const std::string all_items = "SELECT n FROM items";
const std::string prepare_item = "\x16SELECT n FROM items WHERE id = ?";

/// With one parameter of one byte. `types` may be empty.
std::string execute_with(const std::string& types, char value, char flags = 0,
                         const std::string& id = "\1\0\0\0"s) {
  return "\x17" + id + flags + "\1\0\0\0\0"s + (types.empty() ? '\0' : '\1') + types + value;
}

const std::string tiny_type = "\1\0"s;

}  // namespace

BOOST_AUTO_TEST_SUITE(keys)

BOOST_AUTO_TEST_CASE(a_key_holds_the_settings_and_not_their_history) {
  const std::string usual = Talk().key_of(all_items);
  std::set<std::string> keys = {usual};
  for (const char* name :
       {"CURRENT_USER()", "CURRENT_ROLE()", "collation_connection", "time_zone", "sql_select_limit",
        "lc_time_names", "div_precision_increment", "group_concat_max_len", "timestamp"}) {
    Talk talk;
    talk.variables[name] = "other";
    BOOST_TEST(keys.insert(talk.key_of(all_items)).second, name);
    talk.variables[name] = Talk().variables.contains(name) ? Talk().variables[name] : "0";
    talk.say("SET NAMES utf8mb4");
    BOOST_TEST(talk.key_of(all_items) == usual, name);
  }
  for (const char* name : {"FOUND_ROWS()", "wait_timeout", "sql_log_bin"}) {
    Talk talk;
    talk.variables[name] = "7";
    BOOST_TEST(talk.key_of(all_items) == usual, name);
  }
}

BOOST_AUTO_TEST_CASE(a_variable_that_is_not_known_counts_once_it_is_set) {
  Talk talk;
  const std::string usual = talk.key_of(all_items);
  talk.say("SET net_read_timeout = 9");
  BOOST_TEST(talk.key_of(all_items) == usual);
  talk.say("SET @@SESSION.of_a_plugin = 0");
  const std::string once_set = talk.key_of(all_items);
  talk.variables["of_a_plugin"] = "1";
  talk.say("SET of_a_plugin = 1");
  BOOST_TEST(once_set != usual);
  BOOST_TEST(talk.key_of(all_items) != once_set);
}

BOOST_AUTO_TEST_CASE(a_connection_older_than_a_privilege_change_shares_less) {
  cache::Ledger ledger(1s, 16);
  const cache::Time now = cache::Clock::now();
  const auto peer_group = [](const Privileges& privileges) {
    std::string key;
    privileges.put_peer_group(key);
    return key;
  };
  const auto login = [&](std::string_view account, cache::Time when) {
    Privileges privileges(ledger, when, when + 1ms);
    privileges.set_account(account, "NONE", true);
    return privileges;
  };
  Privileges old = login("app@%", now - 10s), as_old = login("app@%", now - 5s);
  const Privileges racing = login("app@%", now - 500ms), unconcerned = login("other@%", now - 10s);
  const std::string current = peer_group(old);
  BOOST_TEST(peer_group(racing) == current);

  const cache::Tag changed[] = {cache::account_tag("app")};
  ledger.privileges().note(changed, now);
  BOOST_TEST(
      (peer_group(login("App@localhost", now + 1ms)) == current && peer_group(unconcerned) == current));
  BOOST_TEST((peer_group(old) != current && peer_group(old) == peer_group(as_old)));
  BOOST_TEST((peer_group(racing) != current && peer_group(racing) != peer_group(old)));

  using Occasion = Privileges::Occasion;
  const auto still_share = [&](Occasion occasion, cache::Time when) {
    old.on_reread(occasion, when, when);
    const bool before = peer_group(old) == peer_group(as_old);
    as_old.on_reread(occasion, when + 1s, when + 1s);
    return std::pair(before, peer_group(old) == peer_group(as_old));
  };
  BOOST_CHECK(still_share(Occasion::schema, now + 5s) == std::pair(false, true));
  BOOST_CHECK(still_share(Occasion::schema, now + 7s) == std::pair(true, true));
  BOOST_CHECK(still_share(Occasion::unknown, now + 9s) == std::pair(false, false));

  const Privileges early = login("app@%", now - 10s), later = login("app@%", now + 10s);
  for (int change = 1; change <= 100; ++change) ledger.privileges().note(changed, now + change * 1min);
  BOOST_TEST((peer_group(early) != peer_group(later) && peer_group(unconcerned) == current));
}

BOOST_FIXTURE_TEST_CASE(types_that_a_hit_swallowed_reach_the_server_later, Talk) {
  BOOST_TEST(send(prepare_item) == "probe sent");
  BOOST_TEST(send(execute_with(tiny_type, 1)) == "hit");
  const std::string first = key;
  BOOST_TEST((send(execute_with("", 1)) == "hit" && key == first));
  BOOST_TEST((send(execute_with("", 2)) == "hit" && key != first));
  say("LOCK TABLES items READ");
  BOOST_TEST(send(execute_with("", 3)) == "holds_lock");
  BOOST_TEST(sent.back() == execute_with(tiny_type, 3));
  send(execute_with("", 4));
  BOOST_TEST(sent.back() == execute_with("", 4));
}

BOOST_FIXTURE_TEST_CASE(a_close_after_a_hit_is_not_put_off, Talk) {
  send(prepare_item);
  BOOST_TEST(send(execute_with(tiny_type, 1, 0, "\xFF\xFF\xFF\xFF")) == "hit");
  send(wire::encode_close(1));
  BOOST_TEST(sent == std::vector{wire::encode_close(1)});
  BOOST_TEST(send(execute_with(tiny_type, 1)) == "sent");
}

BOOST_FIXTURE_TEST_CASE(cursors_long_data_and_new_settings_go_to_the_server, Talk) {
  send(prepare_item);
  BOOST_TEST(send(execute_with(tiny_type, 1, 1)) == "prepared");
  BOOST_TEST(send(execute_with("", 1)) == "prepared");  // It closes the cursor.
  BOOST_TEST(send(execute_with("", 1)) == "hit");
  send("\x18\1\0\0\0\0\0data"s);
  BOOST_TEST(send(execute_with("", 1)) == "prepared");
  BOOST_TEST(send(execute_with("", 1)) == "hit");
  variables["time_zone"] = "+01:00";
  say("SET time_zone = '+01:00'");
  BOOST_TEST(send(execute_with("", 1)) == "probe prepared");
}

BOOST_AUTO_TEST_CASE(only_mysql_remembers_earlier_types) {
  for (const sql::Flavor flavor : {sql::Flavor::mariadb, sql::Flavor::mysql}) {
    Talk talk(flavor);
    talk.send(prepare_item);
    talk.send(execute_with(tiny_type, 1));
    const std::string before = talk.key;
    talk.send(execute_with("\xFE\0"s, 0));
    talk.send(execute_with(tiny_type, 1));
    BOOST_TEST((talk.key == before) == (flavor == sql::Flavor::mariadb));
  }
}

BOOST_AUTO_TEST_CASE(the_table_of_shapes_is_bounded_and_keeps_those_in_use) {
  Shapes shapes;
  const auto find = [&](const std::string& text) {
    sql::Scan scan;
    sql::scan(text, {}, scan);
    return shapes.find(scan, "shop");
  };
  const ShapePtr hot = find("SELECT n FROM items WHERE id = 0");
  for (std::size_t i = 0; i < 3 * Shapes::max_shapes; ++i) {
    find("SELECT c" + std::to_string(i));
    if (i % 100 == 0) BOOST_REQUIRE(find("SELECT n FROM items WHERE id = " + std::to_string(i)) == hot);
  }
  std::size_t count = 0;
  shapes.for_each([&](const Shape& /*shape*/) { ++count; });
  BOOST_TEST(count <= Shapes::max_shapes);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::session
