#include <boost/test/unit_test.hpp>

#include "rig.hpp"
#include "support/certificates.hpp"
#include "support/database.hpp"
#include "support/net.hpp"

namespace rowstash::test {
namespace {

using namespace std::chrono_literals;
using Kind = redis::Reply::Kind;

long long info_number(const RedisServer& server, const std::string& name) {
  const std::string info = server.command({"INFO", "everything"}).text;
  const auto at = info.find(name);
  return at == std::string::npos ? 0 : std::stoll(info.substr(at + name.size()));
}

/// Makes the calls in one turn of the loop.
std::vector<std::future<redis::Reply>> call_together(Rig& rig, const redis::RedisCommand& command,
                                                     std::size_t count) {
  std::promise<std::vector<std::future<redis::Reply>>> started;
  auto result = started.get_future();
  rig.post([&] {
    std::vector<std::future<redis::Reply>> replies;
    replies.reserve(count);
    for (std::size_t i = 0; i < count; ++i) replies.push_back(rig.start(rig.client.call(command)));
    std::exchange(started, {}).set_value(std::move(replies));
  });
  return result.get();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(client)

BOOST_AUTO_TEST_CASE(gives_each_kind_of_reply) {
  Rig rig(empty_redis().url());
  const std::string bytes = std::string("a\0\r\n%s", 6) + std::string(3 << 20, 'x');
  BOOST_TEST(rig.call({"SET", "k", bytes}).text == "OK");
  BOOST_CHECK(rig.call({"GET", "k"}).text == bytes);
  BOOST_CHECK(rig.call({"GET", "none"}).kind == Kind::nil);
  BOOST_TEST(rig.call({"DECRBY", "n", "9000000000"}).integer == -9'000'000'000);
  BOOST_TEST(rig.call({"LPOP", "n"}).is_error("WRONGTYPE"));
  const auto nested = rig.call({"EVAL", "return {1, {'a', false, {}}}", "0"});
  BOOST_TEST(nested.elements.at(1).elements.at(0).text == "a");
  BOOST_CHECK(nested.elements.at(1).elements.at(2).kind == Kind::array);

  redis::RedisCommand several("INCR", "m");
  several.then("LPOP").add("m").then("GET").add("m");
  const auto replies = rig.call(several).elements;
  BOOST_TEST_REQUIRE(replies.size() == 3U);
  BOOST_TEST((replies[0].integer == 1 && replies[1].failed() && replies[2].text == "1"));
  BOOST_TEST(rig.client.health().up);
  BOOST_TEST(rig.client.health().errors == 1U);
}

BOOST_AUTO_TEST_CASE(pipelines_a_turns_calls_in_order_from_the_first) {
  const RedisServer& server = empty_redis();
  Rig rig(server.url());
  const redis::Script increment("return redis.call('INCR', KEYS[1])");
  std::int64_t expected = 0;
  for (auto& reply : call_together(rig, redis::RedisCommand(increment, "n"), 500))
    BOOST_TEST_REQUIRE(reply.get().integer == ++expected);
  BOOST_TEST(info_number(server, "total_reads_processed:") < 50);
  BOOST_TEST(info_number(server, "cmdstat_eval:calls=") == 1);

  server.command({"SCRIPT", "FLUSH"});
  BOOST_TEST(rig.call(redis::RedisCommand(increment, "n")).integer == 501);
}

BOOST_AUTO_TEST_CASE(fails_at_once_while_down_and_never_repeats_a_command) {
  const RedisServer& server = empty_redis();
  Rig rig(server.url(), 500ms);
  BOOST_TEST_REQUIRE(rig.recovers());
  server.freeze();
  const auto lost = rig.call({"INCR", "lost"});
  const auto refused = rig.call({"INCR", "refused"});
  const bool was_up = rig.client.health().up;
  server.thaw();
  BOOST_CHECK(lost.kind == Kind::unknown);
  BOOST_CHECK(refused.kind == Kind::unsent);
  BOOST_TEST(refused.text == loopback(server.port()) + ": timed out");
  BOOST_TEST(!was_up);
  BOOST_TEST(eventually([&] { return rig.client.health().up; }));
  BOOST_TEST(server.command({"GET", "lost"}).text == "1");
  BOOST_TEST(server.command({"EXISTS", "refused"}).integer == 0);
}

BOOST_AUTO_TEST_CASE(comes_back_after_starting_without_redis_and_after_a_restart) {
  RedisServer server;
  server.kill();
  Rig rig(server.url());
  BOOST_TEST(rig.call({"PING"}).text.ends_with("Connection refused"));
  BOOST_TEST(!rig.client.health().up);
  server.start();
  BOOST_TEST(rig.recovers());
  server.restart();
  BOOST_TEST(rig.recovers());
  BOOST_TEST(rig.client.health().up);
}

BOOST_AUTO_TEST_CASE(connects_anew_when_the_master_becomes_a_replica) {
  const RedisServer server;
  Rig rig(server.url());
  const std::int64_t connection = rig.call({"CLIENT", "ID"}).integer;
  server.command({"REPLICAOF", "127.0.0.1", std::to_string(free_port())});
  BOOST_TEST(rig.call({"SET", "k", "v"}).is_error("READONLY"));
  BOOST_TEST(rig.call({"CLIENT", "ID"}).integer > connection);
}

BOOST_AUTO_TEST_CASE(a_server_of_another_kind_is_named_as_such) {
  Rig rig("redis://" + loopback(shared_database().port()));
  const redis::Reply reply = rig.call({"PING"});
  BOOST_TEST(reply.text.find("not a reply of Redis") != std::string::npos, reply.text);
}

BOOST_AUTO_TEST_CASE(bounds_what_waits_for_a_redis_that_is_behind) {
  const RedisServer& server = empty_redis();
  Rig rig(server.url());
  BOOST_TEST_REQUIRE(rig.recovers());
  auto replies = call_together(rig, Rig::command_of({"SET", "k", std::string(4 << 20, 'x')}), 10);
  BOOST_CHECK(replies.back().get().kind == Kind::unsent);
  BOOST_TEST(replies[7].get().text == "OK");
  BOOST_TEST(rig.client.health().up);
}

BOOST_AUTO_TEST_CASE(patient_calls_hold_up_no_other) {
  const RedisServer& server = empty_redis();
  Rig rig(server.url(), 300ms);
  BOOST_TEST_REQUIRE(rig.recovers());
  auto patient = rig.start(rig.client.call(Rig::command_of({"BLPOP", "list", "0"}), patience));
  BOOST_TEST_REQUIRE(eventually([&] { return info_number(server, "\nblocked_clients:") == 1; }));
  BOOST_TEST(rig.recovers());

  server.freeze();
  BOOST_TEST(rig.call({"PING"}).failed());
  server.thaw();
  server.command({"RPUSH", "list", "item"});
  BOOST_TEST(patient.get().elements.at(1).text == "item");
}

BOOST_AUTO_TEST_CASE(logs_in_and_chooses_the_database) {
  const RedisServer server({.password = "first"});
  server.command({"ACL", "SETUSER", "cache", "on", ">second", "~rowstash:*", "+@read", "+@write",
                  "+@scripting", "+@connection", "+time", "+info", "+cluster|slots", "+config|get"});
  const std::string place = loopback(server.port());
  BOOST_TEST(Rig("redis://:first@" + place).call({"SET", "k", "v"}).text == "OK");

  Rig user("redis://cache:second@" + place + "/3");
  for (const policy::Layout layout : all_layouts) {
    BOOST_TEST(user.fill(numbered_entry("key", 500), layout));
    BOOST_CHECK(user.read("key", layout) && user.read("key", layout, 500));
  }
  BOOST_TEST(user.call({"GET", "k"}).is_error("NOPERM"));
  BOOST_TEST(info_number(server, "db3:keys=") == 1004);

  const std::pair<std::string, std::string> refusals[] = {
      {"redis://" + place, "NOAUTH"},
      {"redis://:mistaken@" + place, "WRONGPASS"},
      {"redis://:first@" + place + "/99", "out of range"}};
  for (const auto& [url, cause] : refusals) {
    const redis::Reply reply = Rig(url).call({"SET", "refused", "1"});
    BOOST_CHECK(reply.kind == Kind::unsent);
    BOOST_TEST(reply.text.find(cause) != std::string::npos, reply.text);
    BOOST_TEST(reply.text.find("mistaken") == std::string::npos);
  }
  BOOST_TEST(server.command({"EXISTS", "refused"}).integer == 0);
}

BOOST_AUTO_TEST_CASE(checks_the_certificate) {
  const RedisServer server({.password = "word", .tls = true});
  Rig trusting(server.url(), patience, {.redis_ca = server_certificates().ca});
  const cache::Entry entry = numbered_entry("key", 3000);
  BOOST_TEST_REQUIRE(trusting.fill(entry, policy::Layout::string));
  BOOST_CHECK(trusting.read("key", policy::Layout::string)->result == entry.result);
  BOOST_TEST(Rig(server.url()).call({"PING"}).text.find("certificate verify failed") != std::string::npos);

  const Certificates other("DNS:cache.example");
  const RedisServer misnamed(
      {.flags = {"--tls-cert-file", other.certificate, "--tls-key-file", other.key}, .tls = true});
  BOOST_CHECK(Rig(misnamed.url(), patience, {.redis_ca = other.ca}).call({"PING"}).kind == Kind::unsent);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
