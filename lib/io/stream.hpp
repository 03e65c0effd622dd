// A connection over TCP or a Unix socket, plain or TLS, with its input buffer.
#pragma once

#include <string_view>

#include "io/loop.hpp"
#include "io/tls.hpp"
#include "wire/compression.hpp"

namespace rowstash::io {

/// An idle connection that belongs to no loop.
struct ParkedStream;

/// Belongs to the loop that made it, and must not outlive it. One coroutine may read while another writes.
/// After any failure both give false, and error() says why.
class Stream {
 public:
  Stream();
  /// Takes over a connected socket.
  explicit Stream(int descriptor);
  /// Takes over what park() gave, on any thread.
  explicit Stream(ParkedStream& parked);
  Stream(const Stream&) = delete;
  ~Stream();

  /// Whether it is open both ways, with no input left over and no read under way.
  bool is_idle() const;
  /// Gives up an idle connection that is not compressed, and is closed from then on.
  std::shared_ptr<ParkedStream> park();
  /// Exchanges the connections of two streams that nothing waits on. Each keeps its on_unawaited().
  void swap(Stream& other);

  Task<bool> connect(std::string host, std::uint16_t port);
  /// Input that was read but not consumed counts as the start of the handshake.
  Task<bool> start_tls(TlsContext context, std::string host = {});
  /// From now on input and output travel in MySQL's compressed packets, and so does input that is unconsumed.
  void start_compression(wire::CompressionAlgorithm algorithm);
  bool is_compressed() const;

  /// What was read and not consumed. Its bytes stay in place until the next fill() or watch().
  std::string_view input() const;
  void consume(std::size_t count);
  /// Replaces a part of input() by bytes that are no longer. What is before it moves, and what follows stays.
  void shorten_input(std::string_view part, std::string_view by);

  struct [[nodiscard]] Fill {
    Stream& stream;
    bool quick;

    bool await_ready() const { return !stream.start_fill(quick); }
    void await_suspend(std::coroutine_handle<> reader) { stream.set_reader(reader); }
    bool await_resume() const { return stream.end_fill(); }
  };
  /// Waits for more input. The buffer grows as needed, so the caller bounds what it leaves unconsumed.
  ///
  /// A `quick` fill costs less, but may overlook a close that came right behind its input. That is then found
  /// by the next fill that is not quick, or by notice_close().
  Fill fill(bool quick = false) { return {*this, quick}; }
  /// From now on a fill is woken by so few bytes only after 20 to 40 ms, and that ends this. So does zero. It
  /// has no effect on a stream that is encrypted, compressed or local.
  void sleep_through(std::size_t bytes) {
    if (bytes != 0 || sleeps_through_) set_sleep(bytes);
  }
  /// Wakes a fill that is waiting although the other end has closed. It asks the kernel once for each fill.
  void notice_close();
  /// Reads without waiting, so that on_unawaited() hears of input or of the end. The next fill() gets either.
  void watch();
  void on_unawaited(std::function<void()> handler);
  /// Makes a fill() that is waiting give false, and leaves the stream open.
  void interrupt();

  struct [[nodiscard]] Write {
    Stream& stream;
    std::string_view bytes;

    bool await_ready() { return stream.write_now(bytes); }
    bool await_suspend(std::coroutine_handle<> writer) { return stream.write_later(bytes, writer); }
    bool await_resume() const { return stream.is_open(); }
  };
  /// Sends all of the bytes.
  Write write(std::string_view bytes) { return {*this, bytes}; }
  /// Takes from `bytes` what can be sent without waiting. Gives whether there is no more to do. If there
  /// is, the next write must begin with what is left.
  bool write_now(std::string_view& bytes);
  /// Grows whenever something is written.
  std::uint32_t writes() const { return writes_; }

  /// Whether the other end has closed, even if input is still unread.
  bool peer_left() const;
  /// The same, or whether it has sent something that is not yet read.
  bool peer_stirred() const;
  /// Lets the other end see a close, while what it sends can still be read.
  void end_output();

  /// Closes the stream at that time, which ends whatever waits on it. `never` cancels that.
  void close_at(Time deadline);
  void close(std::string_view reason = "closed");
  bool is_open() const;
  const std::string& error() const;
  /// The other end, as "address:port", or "localhost:0" on a Unix socket.
  std::string peer() const;
  bool is_local() const;
  /// Whether the other end has a loopback address.
  bool is_loopback() const;
  /// What tells a server that another connection stands for this one, in the PROXY protocol.
  std::string proxy_header() const;

 private:
  struct State;
  void set_sleep(std::size_t bytes);
  bool start_fill(bool quick);
  void set_reader(std::coroutine_handle<> reader);
  bool end_fill();
  /// Gives whether the writer must wait.
  bool write_later(std::string_view bytes, std::coroutine_handle<> writer);

  std::shared_ptr<State> state_;
  std::uint32_t writes_ = 0;
  bool sleeps_through_ = false;
};

}  // namespace rowstash::io
