#include <boost/test/unit_test.hpp>

#include "io/event.hpp"
#include "io/listener.hpp"
#include "io/stream.hpp"
#include "support/eventually.hpp"
#include "support/net.hpp"

namespace rowstash::io {
namespace {

using namespace std::chrono_literals;

Task<int> at_once(int value) {
  if (value < 0) throw std::range_error("negative");
  co_return value;
}

Task<int> sum_of_ones(int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += co_await at_once(1);
  co_return sum;
}

Task<> note_after(Event& event, std::string& story) {
  co_await event.wait();
  story += "woken ";
}

Task<std::string> set_and_wait() {
  std::string story;
  Event event;
  const bool early = co_await event.wait(Clock::now() + 1ms);
  story += early ? "set " : "timed-out ";
  Loop::current().spawn(note_after(event, story));
  event.set();
  story += "setter ";
  co_await yield();
  co_return story;
}

Task<> hold_for_ever(std::shared_ptr<int> /*held*/) {
  Event nothing;
  co_await nothing.wait();
}

Task<> echo(int descriptor, std::optional<TlsContext> tls) {
  Stream stream(descriptor);
  if (tls) co_await stream.start_tls(*tls);
  for (bool more = true; more;) {
    more = co_await stream.fill();
    const std::string_view input = stream.input();
    co_await stream.write(input);
    stream.consume(input.size());
  }
}

Task<> send_all(Stream& stream, std::string_view bytes) {
  co_await stream.write(bytes);
}

/// Gives what came back, and then why the stream ended.
Task<std::string> round_trip(std::uint16_t port, std::string_view bytes, bool tls) {
  Stream stream;
  co_await stream.connect("127.0.0.1", port);
  const TlsContext context = TlsContext::for_connecting(TlsContext::Check::nothing, "");
  if (tls) co_await stream.start_tls(context);
  Loop::current().spawn(send_all(stream, bytes));
  for (bool more = true; more;) {
    if (stream.input().size() == bytes.size()) stream.close_at(Clock::now() + 1ms);
    more = co_await stream.fill();
  }
  co_return std::string(stream.input()) + stream.error();
}

}  // namespace

BOOST_AUTO_TEST_CASE(tasks_give_values_and_exceptions_on_a_level_stack) {
  Loop loop;
  BOOST_TEST(loop.block_on(sum_of_ones(500'000)) == 500'000);
  BOOST_CHECK_THROW(loop.block_on(at_once(-1)), std::range_error);
}

BOOST_AUTO_TEST_CASE(an_event_wakes_its_waiter_after_the_setter_has_gone_on) {
  BOOST_TEST(Loop().block_on(set_and_wait()) == "timed-out setter woken ");
}

BOOST_AUTO_TEST_CASE(a_gate_is_raised_from_another_thread_and_never_lowered) {
  Gate gate;
  Loop loop;
  BOOST_TEST(!loop.block_on(gate.reach(1, Clock::now() + 1ms)));
  LoopThread other("other");
  loop.post([&] { other.post([&] { gate.raise(5); }); });
  BOOST_TEST(loop.block_on(gate.reach(3, Clock::now() + test::patience)));
  gate.raise(2);
  BOOST_TEST(gate.value() == 5U);
}

BOOST_AUTO_TEST_CASE(a_loop_destroys_the_tasks_that_are_left) {
  const auto held = std::make_shared<int>();
  {
    Loop loop;
    loop.spawn(hold_for_ever(held));
    loop.block_on(yield());
    BOOST_TEST(held.use_count() == 2);
  }
  BOOST_TEST(held.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_stream_reads_while_it_writes_and_says_why_it_ended) {
  std::string bytes;
  for (int i = 0; bytes.size() < (8 << 20); ++i) bytes += std::to_string(i);
  for (const bool tls : {false, true}) {
    const std::uint16_t port = test::free_port();
    Loop loop;
    BOOST_TEST(loop.block_on(round_trip(port, "", false)) == "Connection refused");
    const auto context = tls ? std::optional(TlsContext::for_accepting("", "")) : std::nullopt;
    const Listener listener(
        loop, listen_on_port("127.0.0.1", port),
        [&](int descriptor) { loop.spawn(echo(descriptor, context)); }, "");
    BOOST_CHECK(loop.block_on(round_trip(port, bytes, tls)) == bytes + "timed out");
  }
}

}  // namespace rowstash::io
