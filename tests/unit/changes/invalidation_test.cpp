#include "changes/invalidation.hpp"

#include <boost/test/unit_test.hpp>

#include "changes/binlog/dump.hpp"
#include "changes/binlog/notices.hpp"
#include "changes/in_flight.hpp"
#include "changes/polls.hpp"

namespace rowstash::changes {

BOOST_AUTO_TEST_SUITE(change)

BOOST_AUTO_TEST_CASE(survives_the_stream_and_damage_widens_it) {
  const auto change = Invalidation::of({.tables = {{"shop", "a"}, {"shop", "b"}},
                                        .redefined = {{{"shop", "v"}, sql::Redefinition::Kind::rerouted}},
                                        .accounts = {"app"}},
                                       {7, 9});
  const auto bytes = change.encode();
  BOOST_CHECK(Invalidation::decode(bytes) == change);
  BOOST_CHECK(Invalidation::decode(bytes.substr(0, bytes.size() - 1)) == Invalidation::unknown());
  BOOST_CHECK(Invalidation::decode("") == Invalidation::unknown());
}

BOOST_AUTO_TEST_CASE(merged_changes_keep_the_oldest_knowledge) {
  Invalidation merged;
  merged.add(Invalidation::of({.tables = {{"shop", "a"}}}, {7, 9}));
  merged.add(Invalidation::of({}, {7, 1}));
  merged.add(Invalidation::of({.tables = {{"shop", "a"}}}, {7, 5}));
  BOOST_CHECK(merged == Invalidation::of({.tables = {{"shop", "a"}}}, {7, 5}));
  merged.add(Invalidation::of({.tables = {{"shop", "a"}}}, {8, 6}));
  BOOST_TEST(merged.writes.everything);
}

BOOST_AUTO_TEST_CASE(too_many_tables_are_everything) {
  Invalidation merged;
  for (std::size_t i = 0; i <= Invalidation::max_names; ++i)
    merged.add(Invalidation::of({.tables = {{"shop", std::to_string(i)}}}, {7, 9}));
  BOOST_TEST(merged.writes.everything);
  BOOST_TEST(merged.writes.tables.empty());
}

BOOST_AUTO_TEST_CASE(tickets_end_in_order) {
  const cache::Time now;
  InFlight writes;
  const auto first = writes.add({1, 2}, now);
  const auto second = writes.add({1, 3}, now);
  BOOST_TEST(writes.remove(second).position == 3U);
  BOOST_TEST(writes.ended() < first);
  BOOST_TEST(!writes.has_long_write(now + brief_write));
  BOOST_TEST(writes.has_long_write(now + 2 * brief_write));
  writes.remove(first);
  BOOST_TEST(writes.ended() == second);
}

BOOST_AUTO_TEST_CASE(a_wait_that_runs_out_stops_hits_until_its_poll) {
  cache::Ledger ledger(std::chrono::seconds(1), 16);
  ledger.confirm(cache::Time::max());
  const auto serves = [&] { return ledger.current(io::Clock::now()); };
  Polls polls(ledger, cache::HitPause::change);
  io::Loop loop;
  loop.block_on(polls.pass_or_pause_hits(3, io::Clock::now()));
  polls.pause_hits_until(2);
  polls.pass(2);
  BOOST_TEST(!serves());
  polls.pass(4);
  BOOST_TEST(serves());
  loop.block_on(polls.pass_or_pause_hits(4, io::Clock::now()));
  BOOST_TEST(serves());
}

BOOST_AUTO_TEST_CASE(positions_follow_the_log) {
  BOOST_CHECK(position_of("my.host-bin.000012", 345) == position_of(12, 345));
  BOOST_CHECK(position_of("binlog.1000000", 4) > position_of("binlog.999999", std::uint64_t{5} << 32));
  for (const auto* const name : {"", "binlog", "binlog.", "binlog.12x", "binlog.999999999999"})
    BOOST_TEST(!position_of(name, 4), name);
}

BOOST_AUTO_TEST_CASE(a_log_inside_innodb_is_named_as_the_cause) {
  BOOST_TEST(log_name_fault("my.host-bin.000012") == "");
  BOOST_TEST(log_name_fault("binlog-000012.ibb").find("binlog_storage_engine") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_notice_is_newer_than_every_stamp_before_it_and_older_than_the_next_write) {
  NoticePositions positions;
  BOOST_TEST(positions.add(1000) == 1001U);
  BOOST_TEST(positions.add(900) == 1002U);
  BOOST_TEST((positions.stamp(999) == 999 && positions.stamp(1000) == 1002 && positions.stamp(2000) == 2000));
  while (positions.has_room(1000)) positions.add(1000);
  BOOST_TEST(positions.stamp(1000) == 1000 + NoticePositions::room);
  BOOST_TEST(positions.past_stamps(1022) > positions.stamp(1000));
  BOOST_TEST(positions.add(1000) > positions.stamp(1000));
  BOOST_TEST(positions.has_room(2000));
}

BOOST_AUTO_TEST_CASE(reading_back_is_bounded) {
  const auto start_for = [](const std::vector<std::uint64_t>& sizes,
                            const std::vector<cache::Position>& marks) {
    std::vector<FilePosition> files;
    files.reserve(sizes.size());
    for (const auto size : sizes) files.push_back({"", position_of(files.size() + 1, size)});
    return choose_read_back(files, marks, files.back().position);
  };
  constexpr auto large = 2 * max_read_back;
  BOOST_TEST(start_for({900, 500}, {}) == position_of(1, 4));
  BOOST_TEST(start_for({large, 500}, {}) == position_of(2, 4));
  BOOST_TEST(start_for({large}, {}) == position_of(1, large));
  BOOST_TEST(start_for({large, 500}, {position_of(1, 50), position_of(1, large - 9)}) ==
             position_of(1, large - 9));
  BOOST_TEST(start_for({500}, {position_of(0, 50), position_of(1, 600)}) == position_of(1, 4));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::changes
