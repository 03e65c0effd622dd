// Loopback ports, and a blocking socket for tests that speak a protocol by hand.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace rowstash::test {

/// A port of 127.0.0.1 that the kernel will give to nobody else while this program runs, so a server
/// can be restarted on it. Whoever listens on it must set SO_REUSEADDR, as servers do.
std::uint16_t free_port();

bool accepts(std::uint16_t port);

/// "127.0.0.1:PORT".
std::string loopback(std::uint16_t port);

/// A connection to 127.0.0.1. Throws if it is refused, or if a read gets nothing within `patience`.
class Socket {
 public:
  /// It comes from the address 127.0.0.`host`, which a server takes for another host.
  explicit Socket(std::uint16_t port, std::uint8_t host = 1);
  ~Socket();
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  void send(std::string_view bytes) const;
  /// `size` bytes, or fewer if the peer closed or reset the connection.
  std::string receive(std::size_t size) const;
  std::string receive_all() const { return receive(std::string::npos); }
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

struct HttpReply {
  int status = 0;
  std::string headers, body;
};

HttpReply http_get(std::uint16_t port, const std::string& target);

}  // namespace rowstash::test
