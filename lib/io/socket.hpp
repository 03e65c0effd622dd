// Asio's socket, with a read that knows when it has left nothing behind. Only lib/io's sources include it.
//
// Asio tries each read before it waits. Between a reply and the next command that try always fails, and is a
// third of a hit's system calls. Its reactor leaves the try out after an operation that reports the socket
// drained, but no public operation does, so this one is written against the reactor itself. The reactor is
// private to Asio, so any version of Boost that the tests have not run on gets the public read.
#pragma once

#include <netinet/tcp.h>
#include <sys/epoll.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/version.hpp>
#include <cstring>

#ifndef ROWSTASH_USES_REACTOR
#if defined(BOOST_ASIO_HAS_EPOLL) && (BOOST_VERSION / 100 == 1081 || BOOST_VERSION / 100 == 1091)
#define ROWSTASH_USES_REACTOR 1
#else
#define ROWSTASH_USES_REACTOR 0
#endif
#endif

#if ROWSTASH_USES_REACTOR
#include <boost/asio/detail/reactor.hpp>
#endif

namespace rowstash::io {

/// Names the loop's executor, which spares each operation the cost of a type-erased one.
using AsioSocket =
    boost::asio::basic_stream_socket<boost::asio::ip::tcp, boost::asio::io_context::executor_type>;

/// `Owner` has on_read(error, count).
template <typename Owner>
class Socket : public AsioSocket {
 public:
  explicit Socket(boost::asio::io_context& context) : AsioSocket(context.get_executor()) {}

  /// Call it once the socket is open.
  void configure() {
    boost::system::error_code ignored;
    set_option(boost::asio::ip::tcp::no_delay(true), ignored);
    set_option(keep_alive(true), ignored);
    non_blocking(true, ignored);
    const int on = 1;
    setsockopt(native_handle(), IPPROTO_TCP, TCP_INQ, &on, sizeof on);
  }

  /// As async_read_some, one at a time. `owner` must keep this socket alive. For `quick`, see Stream.
#if !ROWSTASH_USES_REACTOR
  void start_read(boost::asio::mutable_buffer buffer, std::shared_ptr<Owner> owner, bool /*quick*/) {
    async_read_some(buffer, [owner = std::move(owner)](const boost::system::error_code& error,
                                                       std::size_t count) { owner->on_read(error, count); });
  }
#else
  void start_read(boost::asio::mutable_buffer buffer, std::shared_ptr<Owner> owner, bool quick) {
    // Without its first try the reactor asks the kernel again, which finds a close that was overlooked.
    const bool try_first = quick || !read_.quick;
    read_.quick = quick;
    read_.descriptor = native_handle();
    read_.watched = impl_.get_implementation().reactor_data_;
    read_.buffer = {buffer.data(), buffer.size()};
    read_.owner = std::move(owner);
    read_.bytes_transferred_ = 0;
    reactor_.start_op(Reactor::read_op, read_.descriptor, impl_.get_implementation().reactor_data_, &read_,
                      false, try_first);
  }

 private:
  using Reactor = boost::asio::detail::reactor;

  struct Read : boost::asio::detail::reactor_op {
    Read() : reactor_op({}, receive, finish) {}

    static status receive(reactor_op* base) {
      Read& read = *static_cast<Read*>(base);
      if (read.quick) {
        const ssize_t count = recv(read.descriptor, read.buffer.iov_base, read.buffer.iov_len, MSG_DONTWAIT);
        return read.conclude(count, count < static_cast<ssize_t>(read.buffer.iov_len));
      }
      // A short read does not prove the socket drained, since the peer's close may be waiting behind the
      // data. TCP_INQ's count of what is left includes that.
      alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
      msghdr message{
          .msg_iov = &read.buffer, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
      const ssize_t count = recvmsg(read.descriptor, &message, MSG_DONTWAIT);
      int left = 1;
      if (const cmsghdr* header = count > 0 ? CMSG_FIRSTHDR(&message) : nullptr)
        std::memcpy(&left, CMSG_DATA(header), sizeof left);
      return read.conclude(count, left == 0);
    }

    status conclude(ssize_t count, bool drained) {
      if (count < 0 && errno == EAGAIN) return not_done;
      if (count <= 0) {
        ec_ = count == 0 ? boost::asio::error::eof
                         : boost::system::error_code(errno, boost::system::system_category());
        return done;
      }
      ec_ = {};
      bytes_transferred_ = static_cast<std::size_t>(count);
      return drained && !is_broken() ? done_and_exhausted : done;
    }

    /// Whether the kernel's last report of the socket had a reset or a timeout, which TCP_INQ does not count.
    /// The kernel makes that report once, so the next read must not wait for another. The reactor keeps it in
    /// a private base of its record of the socket, which only this form of cast reaches.
    bool is_broken() const {
      const auto* record =
          (const boost::asio::detail::operation*)watched;  // NOLINT(*-casting, *-cstyle-cast)
      return (record->*&Read::task_result_ & (EPOLLHUP | EPOLLERR)) != 0;
    }

    /// `scheduler` is null if the loop is being destroyed.
    static void finish(void* scheduler, boost::asio::detail::operation* base,
                       const boost::system::error_code& /*unused*/, std::size_t /*unused*/) {
      Read& read = *static_cast<Read*>(base);
      const std::shared_ptr<Owner> owner = std::move(read.owner);
      if (scheduler != nullptr) owner->on_read(read.ec_, read.bytes_transferred_);
    }

    int descriptor = -1;
    Reactor::per_descriptor_data watched = nullptr;
    bool quick = false;
    iovec buffer{};
    std::shared_ptr<Owner> owner;
  };

  Reactor& reactor_ = boost::asio::use_service<Reactor>(get_executor().context());
  Read read_;
#endif
};

}  // namespace rowstash::io
