#include "session/close_habit.hpp"

#include <boost/test/unit_test.hpp>

namespace rowstash::session {
namespace {

using wire::Command;

void run_without_closing(CloseHabit& habit) {
  habit.on_command(Command::prepare, 30);
  habit.on_command(Command::execute, 20);
}

void run_and_close(CloseHabit& habit, unsigned times) {
  for (unsigned i = 0; i < times; ++i) {
    run_without_closing(habit);
    habit.on_command(Command::close, CloseHabit::close_size);
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_close_is_expected_only_of_a_client_that_has_always_sent_one) {
  CloseHabit habit;
  run_and_close(habit, CloseHabit::closes_to_believe);
  BOOST_TEST(!habit.expects_close());
  habit.on_command(Command::ping, 5);
  run_without_closing(habit);
  BOOST_TEST(habit.expects_close());

  habit.on_command(Command::query, 30);
  run_and_close(habit, CloseHabit::closes_to_believe - 1);
  run_without_closing(habit);
  BOOST_TEST(!habit.expects_close());
}

BOOST_AUTO_TEST_CASE(a_short_command_is_kept_waiting_only_once) {
  CloseHabit habit;
  run_and_close(habit, CloseHabit::closes_to_believe);
  run_without_closing(habit);
  habit.on_command(Command::ping, 5);
  run_and_close(habit, 10 * CloseHabit::closes_to_believe);
  run_without_closing(habit);
  BOOST_TEST(!habit.expects_close());
}

}  // namespace rowstash::session
