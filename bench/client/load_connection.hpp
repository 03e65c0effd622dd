// One connection of the benchmark's client: TCP or TLS, mysql_native_password, one command at a time.
#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "wire/reply_tracker.hpp"

struct ssl_st;

namespace rowstash::bench {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Endpoint {
  std::string host = "127.0.0.1";  ///< An IPv4 address.
  std::uint16_t port = 0;
  std::string user, password, schema;
  bool tls = false;
};

/// Owns a file descriptor. Throws std::system_error, naming `what`, if it is given a failure.
class Descriptor {
 public:
  Descriptor(int descriptor, const char* what);
  Descriptor(const Descriptor&) = delete;
  ~Descriptor();
  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

/// Borrows its connection's buffer, until the next command.
struct RawReply {
  std::string_view bytes;
  std::uint64_t row_count = 0;

  /// The frames of a result's rows, and nothing else.
  std::string_view rows() const;
  /// The cells of a text result. NULL is empty.
  std::vector<std::vector<std::string>> table() const;
  /// The first cell of a text result, as an integer.
  std::int64_t number() const;
};

/// Its socket blocks, so an event loop calls receive() only when there is input. Any error, of the
/// connection or from the server, throws: a benchmark that meets one has measured nothing.
class LoadConnection {
 public:
  /// `narrow` has the small segments and window of a distant client, so the kernel buffers little for it.
  enum class Path : std::uint8_t { loopback, narrow };

  /// Connects. The login goes on in receive(). The endpoint must outlive it.
  explicit LoadConnection(const Endpoint& endpoint, Path path = Path::loopback);

  int descriptor() const { return socket_.get(); }
  std::string_view greeting() const { return greeting_; }

  /// Sends a command, of any length below a full frame.
  void send(std::string_view payload);
  /// That which was last prepared.
  void close_statement();
  /// Reads once. Gives whether the login, or the reply, is now complete.
  bool receive();
  RawReply reply() const { return {{buffer_.data(), filled_}, tracker_.outcome().rows}; }
  /// Receives until the login or the reply is complete.
  RawReply wait();

  /// These wait, first for the login if need be. An execute goes to the statement last prepared.
  RawReply command(std::string_view payload);
  RawReply query(std::string_view sql);

 private:
  enum class State : std::uint8_t { greeting, login, ready, replying };

  void on_login_packet(const wire::Frame& frame);
  void start_tls();
  void write(std::uint8_t sequence, std::string_view payload);

  const Endpoint& endpoint_;
  Descriptor socket_;
  std::shared_ptr<ssl_st> tls_;
  State state_ = State::greeting;
  wire::ReplyTracker tracker_;
  std::uint32_t statement_id_ = 0;
  std::string greeting_, output_;
  std::vector<char> buffer_;
  std::size_t filled_ = 0, tracked_ = 0;
};

/// Payloads of commands.
std::string query_command(std::string_view sql);
std::string prepare_command(std::string_view sql);
std::string execute_command(const std::vector<std::int64_t>& arguments);

}  // namespace rowstash::bench
