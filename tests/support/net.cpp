#include "support/net.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "support/eventually.hpp"

namespace rowstash::test {
namespace {

sockaddr_in loopback_address(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/// A connected descriptor, or -1.
int connect_to(std::uint16_t port, std::uint8_t host = 1) {
  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address = loopback_address(port);
  const sockaddr_in source{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK - 1 + host)}};
  if ((host == 1 || bind(descriptor, reinterpret_cast<const sockaddr*>(&source), sizeof source) == 0) &&
      connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return descriptor;
  close(descriptor);
  return -1;
}

}  // namespace

std::uint16_t free_port() {
  // The socket stays bound and never listens: that is the reservation.
  const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  sockaddr_in address = loopback_address(0);
  socklen_t size = sizeof address;
  if (bind(holder, reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      getsockname(holder, reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "reserving a port");
  }
  return ntohs(address.sin_port);
}

bool accepts(std::uint16_t port) {
  const int descriptor = connect_to(port);
  return descriptor >= 0 && close(descriptor) == 0;
}

std::string loopback(std::uint16_t port) {
  return "127.0.0.1:" + std::to_string(port);
}

Socket::Socket(std::uint16_t port, std::uint8_t host) : descriptor_(connect_to(port, host)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), loopback(port));
  const timeval limit{.tv_sec = patience.count()};
  setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(descriptor_, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

Socket::~Socket() {
  close(descriptor_);
}

void Socket::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) throw std::system_error(errno, std::generic_category(), "send");
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

std::string Socket::receive(std::size_t size) const {
  std::string bytes;
  char buffer[16384];
  while (bytes.size() < size) {
    const ssize_t got = recv(descriptor_, buffer, std::min(sizeof buffer, size - bytes.size()), 0);
    if (got == 0 || (got < 0 && errno == ECONNRESET)) break;
    if (got < 0) throw std::system_error(errno, std::generic_category(), "recv");
    bytes.append(buffer, static_cast<std::size_t>(got));
  }
  return bytes;
}

HttpReply http_get(std::uint16_t port, const std::string& target) {
  const Socket socket(port);
  socket.send("GET " + target + " HTTP/1.0\r\nHost: " + loopback(port) + "\r\n\r\n");
  const std::string reply = socket.receive_all();
  const std::size_t gap = reply.find("\r\n\r\n");
  if (gap == std::string::npos) throw std::runtime_error("not an HTTP reply: " + reply);
  return {std::stoi(reply.substr(reply.find(' '))), reply.substr(0, gap), reply.substr(gap + 4)};
}

}  // namespace rowstash::test
