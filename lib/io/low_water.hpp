// Keeps a few bytes of input from waking a socket's reader, for a while. Only lib/io's sources include it.
#pragma once

#include <boost/asio/steady_timer.hpp>

#include "io/socket.hpp"

namespace rowstash::io {

/// The timer is not set anew for each wait, as that would cost what is saved.
class LowWater : public std::enable_shared_from_this<LowWater> {
 public:
  /// The socket must outlive it.
  explicit LowWater(AsioSocket& socket) : socket_(socket), timer_(socket.get_executor()) {}

  /// Call it before each wait.
  void sleep_through(std::size_t bytes) {
    is_new_wait_ = true;
    set(bytes);
    if (bytes != 0 && !is_timing_) start_timer();
  }

 private:
  // Lowering the mark has the kernel report what is there already.
  void set(std::size_t bytes) {
    boost::system::error_code ignored;
    if (std::exchange(bytes_, bytes) != bytes)
      socket_.set_option(AsioSocket::receive_low_watermark(static_cast<int>(bytes) + 1), ignored);
  }

  void start_timer() {
    is_timing_ = true;
    is_new_wait_ = false;
    timer_.expires_after(std::chrono::milliseconds(20));
    timer_.async_wait([weak = weak_from_this()](const boost::system::error_code& /*cancelled*/) {
      if (const auto self = weak.lock()) self->on_timer();
    });
  }

  void on_timer() {
    is_timing_ = false;
    if (is_new_wait_ && bytes_ != 0) return start_timer();
    set(0);
  }

  AsioSocket& socket_;
  boost::asio::steady_timer timer_;
  std::size_t bytes_ = 0;
  bool is_timing_ = false;
  bool is_new_wait_ = false;  ///< One has begun since the timer was started.
};

}  // namespace rowstash::io
