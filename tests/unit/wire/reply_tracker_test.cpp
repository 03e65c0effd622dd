#include "wire/reply_tracker.hpp"

#include <boost/test/unit_test.hpp>

#include "samples.hpp"

namespace rowstash::wire {
namespace {

using Packets = std::vector<std::string>;

Packets operator+(Packets first, const Packets& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct Exchange {
  const char* name;
  std::string command;
  Packets reply;
  std::uint32_t results = 1;
  std::uint64_t rows = 0;
  std::uint16_t error = 0;
};

std::vector<Exchange> exchanges(Capabilities capabilities) {
  const std::string eof = eof_packet(capabilities);
  const Packets after_definitions = capabilities == modern ? Packets{} : Packets{eof};
  const Packets head = Packets{"\1", column_packet} + after_definitions;
  const std::string execute = "\x17\1\0\0\0\0"s, open_cursor = "\x17\1\0\0\0\1"s;
  const auto prepared = [](char columns, char parameters) {
    return Packets{"\0\7\0\0\0"s + columns + '\0' + parameters + "\0\0\0\0"s};
  };
  return {
      {"OK", "\3", {ok_packet()}},
      {"error", "\3", {error_packet}, 0, 0, 1146},
      {"no rows", "\3", result_packets(capabilities, {})},
      {"rows that start like an OK or a request for a file", "\3",
       result_packets(capabilities, {"\0"s, "\xFB", "\1a"}), 1, 3},
      {"an error among rows", "\3", head + Packets{"\1a", error_packet}, 0, 1, 1146},
      {"an error among definitions", "\3", {"\2", column_packet, error_packet}, 0, 0, 1146},
      {"a progress report", "\3", {"\xFF\xFF\xFF\1\1\1\0\0\0\0"s, ok_packet()}},
      {"several results", "\3",
       result_packets(capabilities, {"\1a"}, 0xA) + Packets{ok_packet(0xA)} +
           result_packets(capabilities, {"\1b"}),
       3, 2},
      {"an error after a result", "\3", {ok_packet(0xA), error_packet}, 1, 0, 1146},
      {"a prepare of nothing", "\x16", prepared(0, 0), 0},
      {"a prepare with parameters", "\x16",
       prepared(0, 2) + Packets{column_packet, column_packet} + after_definitions, 0},
      {"a prepare with both", "\x16",
       prepared(1, 1) + Packets{column_packet} + after_definitions + Packets{column_packet} +
           after_definitions,
       0},
      {"a prepare that fails", "\x16", {error_packet}, 0, 0, 1146},
      {"an execute", execute, result_packets(capabilities, {"\0\0\1\0\0\0"s}), 1, 1},
      {"a cursor", open_cursor, {"\1", column_packet, eof_packet(capabilities, 0x42)}},
      {"a cursor that the server did without", open_cursor, result_packets(capabilities, {"\0\0\1\0\0\0"s}),
       1, 1},
      {"a fetch", "\x1C", {"\0\0\1\0\0\0"s, eof}, 1, 1},
      {"a field list", "\4t", {column_packet, eof}, 1, 1},
      {"statistics", "\x09", {"Uptime: 1"}, 0},
      {"an option", "\x1B", {eof}},
      {"a close", "\x19", {}, 0},
      {"long data", "\x18", {}, 0},
  };
}

/// Offers the bytes as they would arrive, and gives how many were taken.
std::size_t feed_in_pieces(ReplyTracker& tracker, std::string_view bytes, std::size_t piece) {
  std::size_t taken = 0;
  for (std::size_t arrived = 0; arrived < bytes.size() && !tracker.done();) {
    arrived = std::min(arrived + piece, bytes.size());
    taken += tracker.feed(bytes.substr(taken, arrived - taken));
  }
  return taken;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(reply_tracker)

BOOST_AUTO_TEST_CASE(finds_the_end_however_the_bytes_arrive) {
  for (const Capabilities capabilities : {classic, modern}) {
    for (const Exchange& exchange : exchanges(capabilities)) {
      for (const std::size_t piece : {1U, 2U, 3U, 5U, 11U, 4096U}) {
        BOOST_TEST_INFO_SCOPE(exchange.name << ", capabilities " << capabilities << ", in pieces of "
                                            << piece);
        const std::string reply = framed(exchange.reply);
        ReplyTracker tracker(exchange.command, capabilities);
        BOOST_TEST(feed_in_pieces(tracker, reply + framed({ok_packet()}), piece) == reply.size());
        BOOST_TEST(tracker.done());
        BOOST_TEST(tracker.outcome().results == exchange.results);
        BOOST_TEST(tracker.outcome().rows == exchange.rows);
        BOOST_TEST(tracker.outcome().error == exchange.error);
        BOOST_TEST(tracker.outcome().status.has_value() == (exchange.results != 0 && exchange.error == 0));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(what_follows_a_full_frame_is_not_a_packet) {
  for (const std::string& tail : {""s, eof_packet(modern), error_packet}) {
    const std::string reply = framed(result_packets(modern, {std::string(full_frame, '\xFE'), tail, "\1a"}));
    ReplyTracker tracker("\3", modern);
    BOOST_TEST(feed_in_pieces(tracker, reply, 65536) == reply.size());
    BOOST_TEST((tracker.done() && tracker.outcome().rows == 2 && tracker.outcome().error == 0));
  }
}

BOOST_AUTO_TEST_CASE(waits_for_a_file) {
  ReplyTracker tracker("\3", classic);
  tracker.feed(framed({"\xFBrows.csv"}));
  BOOST_TEST((tracker.wants_file() && !tracker.done()));
  tracker.file_sent();
  tracker.feed(framed({ok_packet()}));
  BOOST_TEST(tracker.done());
}

BOOST_AUTO_TEST_CASE(notices_what_no_server_sends) {
  const std::pair<std::string, std::string> cases[] = {
      {"\3", ""}, {"\3", "\0\0"s}, {"\3", "\xFC"}, {"\x16", "\0\7"s}};
  for (const auto& [command, payload] : cases) {
    ReplyTracker tracker(command, classic);
    tracker.feed(framed({payload}));
    BOOST_TEST((tracker.malformed() && !tracker.done()));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::wire
