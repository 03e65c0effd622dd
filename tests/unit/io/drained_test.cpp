// A stream makes no read that it knows would find nothing, and must still miss nothing.
#include <sys/socket.h>

#include <boost/test/unit_test.hpp>

#include "io/listener.hpp"
#include "io/stream.hpp"
#include "support/eventually.hpp"
#include "support/net.hpp"

namespace rowstash::io {
namespace {

struct Drained {
  std::size_t bytes = 0;
  std::string end;
};

enum class Haste : std::uint8_t { never, while_data_comes, always };

enum class Leaving : std::uint8_t { close, reset };

/// All that the peer sends, and its close, has arrived and been announced before the first read.
Task<Drained> read_what_waits(std::size_t size, Haste haste, Leaving leaving) {
  const std::uint16_t port = test::free_port();
  int accepted = -1;
  const Listener listener(
      Loop::current(), listen_on_port("127.0.0.1", port),
      [&](int descriptor) {
        const linger at_once{.l_onoff = leaving == Leaving::reset ? 1 : 0};
        setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
        accepted = descriptor;
      },
      "");
  Stream stream;
  stream.close_at(Clock::now() + test::patience);
  co_await stream.connect("127.0.0.1", port);
  while (stream.is_open() && accepted < 0) co_await sleep(std::chrono::milliseconds(1));
  refuse(accepted, std::string(size, 'x'));
  while (!stream.peer_left()) co_await sleep(std::chrono::milliseconds(1));
  co_await sleep(std::chrono::milliseconds(1));

  Drained drained;
  for (bool more = true; more;) {
    const bool data_comes = drained.bytes < size;
    if (haste == Haste::always && !data_comes && leaving == Leaving::close)
      Loop::current().post([&stream] { stream.notice_close(); });
    more = co_await stream.fill(haste == Haste::always || (haste == Haste::while_data_comes && data_comes));
    drained.bytes += stream.input().size();
    stream.consume(stream.input().size());
  }
  drained.end = stream.error();
  co_await yield();
  co_return drained;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_close_that_waits_behind_the_data_is_seen) {
  for (const Haste haste : {Haste::never, Haste::while_data_comes, Haste::always}) {
    for (const std::size_t size : {0, 1, 4095, 4096, 4097, 12'000}) {
      Loop loop;
      const Drained drained = loop.block_on(read_what_waits(size, haste, Leaving::close));
      BOOST_TEST(drained.bytes == size);
      BOOST_TEST(drained.end == "closed by the other end");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_reset_that_waits_behind_the_data_is_seen) {
  for (const Haste haste : {Haste::never, Haste::while_data_comes, Haste::always}) {
    for (const std::size_t size : {0, 1, 4095, 4096, 4097, 12'000}) {
      Loop loop;
      const Drained drained = loop.block_on(read_what_waits(size, haste, Leaving::reset));
      BOOST_TEST(drained.bytes == size);
      BOOST_TEST_REQUIRE(drained.end == "Connection reset by peer");
    }
  }
}

}  // namespace rowstash::io
