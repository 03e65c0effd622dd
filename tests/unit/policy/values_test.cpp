#include "policy/values.hpp"

#include <boost/test/unit_test.hpp>

using namespace rowstash::policy;

BOOST_AUTO_TEST_CASE(durations_are_read_as_people_write_them) {
  // clang-format off
  const std::pair<const char*, std::int64_t> cases[] = {
      {"0", 0}, {"0s", 0}, {"250ms", 250}, {"60s", 60'000}, {"5min", 300'000}, {" 5 Minutes ", 300'000},
      {"10m", 600'000}, {"1.5h", 5'400'000}, {"1h30m", 5'400'000}, {"1h 30m", 5'400'000}, {".5s", 500},
      {"2d", 172'800'000}, {"", -1}, {"60", -1}, {"1h30", -1}, {"-1s", -1}, {"s", -1}, {"1,5s", -1},
      {"1.2.3s", -1}, {"5 months", -1}, {"0.1ms", -1}, {"400d", -1}, {"1e3s", -1}, {"99999999999999999999999s", -1}};
  // clang-format on
  for (const auto& [text, milliseconds] : cases) {
    BOOST_TEST_INFO_SCOPE(text);
    BOOST_TEST(parse_duration(text).value_or(Duration(-1)).count() == milliseconds);
    if (milliseconds >= 0)
      BOOST_CHECK(parse_duration(format_duration(Duration(milliseconds))) == Duration(milliseconds));
  }
  BOOST_TEST(format_duration(Duration(600'000)) == "10m");
  BOOST_TEST(format_duration(Duration(90'000)) == "90s");
}

BOOST_AUTO_TEST_CASE(sizes_are_read_as_people_write_them) {
  constexpr std::size_t refused = 7;
  // clang-format off
  const std::pair<const char*, std::size_t> cases[] = {
      {"0", 0}, {"10 MB", 10 << 20}, {"256mb", 256 << 20}, {"64K", 64 << 10}, {"1.5GiB", 3U << 29}, {"100B", 100},
      {"4096", 4096}, {"256", refused}, {"", refused}, {"-1MB", refused}, {"1,5GB", refused}, {"10 MB 2", refused},
      {"50%", refused}, {"99999999TB", refused}};
  // clang-format on
  for (const auto& [text, bytes] : cases) {
    BOOST_TEST_INFO_SCOPE(text);
    BOOST_TEST(parse_size(text).value_or(refused) == bytes);
  }
}

BOOST_AUTO_TEST_CASE(a_password_may_hold_anything) {
  const std::pair<const char*, MysqlUrl> cases[] = {
      {"mysql://u:p@db", {{"db", 3306}, {"u", "p"}, ""}},
      {"MariaDB://u@10.0.0.1:3310/", {{"10.0.0.1", 3310}, {"u", ""}, ""}},
      {"mysql://u:p@ss@db:1/shop", {{"db", 1}, {"u", "p@ss"}, "shop"}},
      {"mysql://u:a/b#c?d:e,f g+h@db_1", {{"db_1", 3306}, {"u", "a/b#c?d:e,f g+h"}, ""}},
      {"mysql://me%40corp:100%25@[::1]:3307", {{"::1", 3307}, {"me@corp", "100%"}, ""}},
      {" mysql://u:pä@db\r\n", {{"db", 3306}, {"u", "pä"}, ""}},
  };
  for (const auto& [text, expected] : cases) BOOST_TEST((parse_mysql_url(text) == expected), text);
}

BOOST_AUTO_TEST_CASE(redis_urls_name_every_kind_of_deployment) {
  const std::pair<const char*, RedisUrl> cases[] = {
      {"redis://r", {.addresses = {{"r", 6379}}}},
      {"redis://:p@w@r:1/3", {.addresses = {{"r", 1}}, .credentials = {"", "p@w"}, .database = 3}},
      {"valkey://pw@r", {.addresses = {{"r", 6379}}, .credentials = {"", "pw"}}},
      {"rediss://acl:pw@r", {.addresses = {{"r", 6379}}, .credentials = {"acl", "pw"}, .tls = true}},
      {"redis://a:7000, b:7001,[::1]", {.addresses = {{"a", 7000}, {"b", 7001}, {"::1", 6379}}}},
      {"rediss+sentinel://:pw@a,b:2/main/4",
       {.addresses = {{"a", 26379}, {"b", 2}},
        .sentinel_master = "main",
        .credentials = {"", "pw"},
        .database = 4,
        .tls = true}},
  };
  for (const auto& [text, expected] : cases) BOOST_TEST((parse_redis_url(text) == expected), text);
}

BOOST_AUTO_TEST_CASE(a_bad_url_gets_its_cause_and_never_shows_the_password) {
  const std::pair<std::string_view, const char*> cases[] = {
      {"u:hunter2@db", "expected a URL"},
      {"postgres://u:hunter2@db", "must start with mysql://"},
      {"mysql://u:hunter2", "names no account"},
      {"mysql://u:hunter2%zz@db", "%25"},
      {"mysql://u:hunter2@", "host is missing"},
      {"mysql://u:hunter2@db:70000", "up to 65535"},
      {"mysql://u:hunter2@db:port", "a number for the port"},
      {"mysql://u:hunter2@a,b,a:3306", "a host twice"},
      {"mysql://u:hunter2@a,", "host is missing"},
      {"mysql://u:hunter2@/run/mysqld/mysqld.sock", "over TCP"},
      {"mysql://u@db?password=hunter2", "takes no options"},
      {"redis://acl:hunter2", "a number for the port"},
      {"redis://:hunter2@r/cache", "database's number"},
      {"redis://:hunter2@a,b/1", "only database 0"},
      {"redis+sentinel://:hunter2@a", "master's name"},
  };
  for (const auto& [text, cause] : cases) {
    std::string message;
    try {
      text.starts_with("redis") ? void(parse_redis_url(text)) : void(parse_mysql_url(text));
    } catch (const BadValue& error) {
      message = error.what();
    }
    BOOST_TEST_INFO_SCOPE(text << " gave " << message);
    BOOST_TEST(message.find(cause) != std::string::npos);
    BOOST_TEST(message.find("hunter2") == std::string::npos);
  }
}

BOOST_AUTO_TEST_CASE(a_bare_port_listens_on_loopback_only) {
  BOOST_TEST(parse_listen_address("3307").text() == "127.0.0.1:3307");
  BOOST_TEST(parse_listen_address("[::]:80").text() == "[::]:80");
  for (const char* text : {":3307", "0.0.0.0", "::1:80", "http://localhost:80", "70000", "host:"})
    BOOST_CHECK_THROW(parse_listen_address(text), BadValue);
}

BOOST_AUTO_TEST_CASE(listen_takes_several_addresses_and_socket_files) {
  const std::vector<Address> expected{{"127.0.0.1", 1}, {"::1", 2}, {"/run/a.sock"}, {"/etc/b.sock"}, {"/c"}};
  BOOST_CHECK(parse_listen_addresses("1, [::1]:2,/run/a.sock, ./b.sock,unix:/c", "/etc") == expected);
  for (const std::string& text : std::vector<std::string>{"1,", "unix:///a", '/' + std::string(107, 'a')})
    BOOST_CHECK_THROW(parse_listen_addresses(text, "/"), BadValue);
}
