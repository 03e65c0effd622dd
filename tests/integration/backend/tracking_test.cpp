// A connection whose tracking is hidden gives the same bytes as one that has none.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

#include "backend/logins.hpp"
#include "support/database.hpp"
#include "support/eventually.hpp"
#include "wire/commands.hpp"

namespace rowstash::backend {
namespace {

namespace capability = wire::capability;
using test::Flavor;

struct Received {
  std::string bytes;
  wire::Outcome outcome;
};

/// Each starts with a new schema, so that the same statements get the same answers.
class Leg {
 public:
  Leg(io::Loop& loop, const test::Database& database, wire::Capabilities capabilities, bool is_tracked)
      : loop_(loop) {
    database.fresh_schema("tracking")
        .query(
            "CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, v INT); CREATE TABLE watched (v INT);"
            "CREATE TRIGGER noted AFTER INSERT ON watched FOR EACH ROW SET @noted = NEW.v;"
            "CREATE FUNCTION plain() RETURNS INT DETERMINISTIC RETURN 1;"
            "CREATE FUNCTION sets() RETURNS INT DETERMINISTIC BEGIN SET @inner = 1; RETURN 1; END;"
            "CREATE PROCEDURE reads_rows() SELECT v FROM t;"
            "CREATE PROCEDURE makes() BEGIN CREATE TEMPORARY TABLE made (v INT); SELECT 1; DO 1; END");
    loop.block_on(open(database, capabilities, is_tracked));
  }

  Received run(std::string payload) { return loop_.block_on(exchange(std::move(payload))); }
  Received query(const std::string& sql) { return run(wire::encode_query(sql, server_->capabilities)); }

  std::string login_reply;

 private:
  io::Task<> open(const test::Database& database, wire::Capabilities capabilities, bool is_tracked) {
    server_ = std::make_unique<ServerConnection>();
    server_->capabilities = capabilities;
    wire::Hello hello{.capabilities = capabilities | (is_tracked ? capability::session_track : 0),
                      .user = "app",
                      .schema = "tracking"};
    wire::AccountLogin login(std::move(hello), test::account_password, wire::Login::Use::never);
    const Destination destination{.address = {"127.0.0.1", database.port()}, .login_timeout = test::patience};
    const LoginEnd end = co_await log_in_as(server_->stream, login, destination);
    BOOST_TEST_REQUIRE(end.accepted());
    const bool is_mariadb = database.flavor() == Flavor::mariadb;
    if (is_tracked) server_->hidden = {(capabilities & capability::session_track) == 0, true, is_mariadb};
    login_reply = wire::read_tracking(end.reply, capabilities, server_->hidden).shown;
    std::string sql = fmt::format(
        "SET session_track_state_change = {}, session_track_system_variables = 'autocommit,time_zone{}'",
        is_tracked, is_tracked && is_mariadb ? ",last_gtid" : "");
    const OwnReply reply = co_await server_->ask(wire::encode_query(sql, capabilities));
    BOOST_TEST_REQUIRE(reply.outcome.error == 0);
  }

  // The reply is passed on in parts, as the relay does it.
  io::Task<Received> exchange(std::string payload) {
    server_->queue(payload);
    co_await server_->flush();
    IncomingReply reply{wire::ReplyTracker(payload, server_->capabilities)};
    Received received;
    for (; !reply.tracker.done(); server_->drop(reply)) {
      co_await server_->receive(reply, 0);
      received.bytes += server_->held(reply);
    }
    received.outcome = reply.tracker.outcome();
    co_return received;
  }

  io::Loop& loop_;
  std::unique_ptr<ServerConnection> server_;
};

struct Step {
  std::string sql;
  std::optional<bool> changes_state;  ///< Nothing where the servers or the protocols differ.
  bool commits_write = false;
};

const std::vector<Step> steps = {
    {"SELECT v FROM t", false},
    {"INSERT INTO t (v) VALUES (1), (2)", false, true},
    {"UPDATE t SET v = v + 1", false, true},
    {"SET @a = 1", true},
    {"DO 1", false},
    {"SET time_zone = '+01:00'", true},
    {"SET autocommit = 0", true},
    {"INSERT INTO t (v) VALUES (3)", false},
    {"SAVEPOINT s", false},
    {"COMMIT", false, true},
    {"SET autocommit = 1", true},
    {"START TRANSACTION", false},
    {"SELECT v FROM t FOR UPDATE", false},
    {"ROLLBACK", false},
    {"INSERT INTO watched VALUES (1), (2)", true, true},
    {"SELECT plain()", false},
    {"DO 2", false},
    {"SELECT sets()"},
    {"DO 3"},
    {"DO 4", false},
    {"SELECT @b := 1"},
    {"SELECT 1 INTO @c"},
    {"CALL reads_rows()", false},
    {"CALL makes()", true},
    {"DROP TEMPORARY TABLE made", true},
    {"SET @d = 1; SELECT v FROM t; UPDATE t SET v = 0; SET @e = 1; SELECT REPEAT('x', 99999); DO 1", true},
    {"DO 5", false},
    {"SET @f = 1, @g = (SELECT v FROM t)"},
    {"DO 6"},
    {"USE tracking", true},
    {"CREATE TABLE more (v INT)", false, true},
    {"INSERT INTO t (v) VALUES (4) RETURNING id"},
    {"DO 7", false},
    {"LOCK TABLES t READ", false},
    {"UNLOCK TABLES", false},
};

std::vector<Received> play(Leg& leg, wire::Capabilities capabilities, bool prepares) {
  std::vector<Received> replies;
  for (const Step& step : steps) {
    if (!prepares) {
      replies.push_back(leg.query(step.sql));
      continue;
    }
    Received prepared = leg.run(static_cast<char>(wire::Command::prepare) + step.sql);
    const std::uint32_t id = prepared.outcome.statement_id;
    wire::set_prepared_id(prepared.bytes, 0);
    replies.push_back(id == 0 ? leg.query(step.sql) : leg.run(wire::encode_execute(id, {}, capabilities)));
    replies.back().bytes.insert(0, prepared.bytes);
    BOOST_TEST(!prepared.outcome.state_changed);
    leg.run(wire::encode_close(id));
  }
  return replies;
}

void compare(const test::Database& database, wire::Capabilities capabilities, bool prepares) {
  io::Loop loop;
  Leg plain(loop, database, capabilities, false);
  const std::vector<Received> expected = play(plain, capabilities, prepares);
  Leg tracked(loop, database, capabilities, true);
  const std::vector<Received> got = play(tracked, capabilities, prepares);
  BOOST_TEST(tracked.login_reply == plain.login_reply);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    BOOST_TEST_INFO_SCOPE(steps[i].sql);
    const wire::Outcome& outcome = got[i].outcome;
    BOOST_TEST(fmt::format("{:?}", got[i].bytes) == fmt::format("{:?}", expected[i].bytes));
    BOOST_TEST((outcome.status == expected[i].outcome.status));
    if (steps[i].changes_state) BOOST_TEST(outcome.state_changed == *steps[i].changes_state);
    if (database.flavor() == Flavor::mariadb && steps[i].commits_write)
      BOOST_TEST(outcome.last_gtid.starts_with("0-"));
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(hidden_tracking_leaves_the_bytes_of_a_connection_without_it) {
  constexpr wire::Capabilities several_results = 3 << 17;
  constexpr wire::Capabilities always =
      capability::protocol_41 | capability::multi_statements | several_results;
  for (const Flavor flavor : test::flavors()) {
    for (const wire::Capabilities eof : {wire::Capabilities{}, capability::deprecate_eof}) {
      for (const wire::Capabilities track : {wire::Capabilities{}, capability::session_track}) {
        for (const bool prepares : {false, true}) {
          BOOST_TEST_INFO_SCOPE(fmt::format("flavor {}, capabilities {:x}, prepared {}",
                                            static_cast<int>(flavor), eof | track, prepares));
          compare(test::shared_database(flavor), always | eof | track, prepares);
        }
      }
    }
  }
}

}  // namespace rowstash::backend
