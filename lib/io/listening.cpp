#include "io/listening.hpp"

#include <sys/stat.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <filesystem>

namespace rowstash::io {
namespace {

using LocalEndpoint = boost::asio::local::stream_protocol::endpoint;

template <typename Endpoint>
Handle listen_on(const Endpoint& endpoint) {
  Handle socket(::socket(endpoint.protocol().family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (!socket || setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(socket.get(), endpoint.data(), static_cast<socklen_t>(endpoint.size())) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0)
    throw std::system_error(errno, std::generic_category());
  return socket;
}

}  // namespace

Handle::~Handle() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Handle listen_on_port(const std::string& host, std::uint16_t port) {
  boost::asio::io_context context;
  boost::system::error_code error;
  const auto found = boost::asio::ip::tcp::resolver(context).resolve(host, std::to_string(port), error);
  if (error) throw std::system_error(error);
  return listen_on(found.begin()->endpoint());
}

Handle listen_on_path(const std::string& path) {
  if (path.starts_with('\0')) return listen_on(LocalEndpoint(path));
  std::error_code ignored;
  if (std::filesystem::is_socket(path, ignored) && !connect_to_path(path, SOCK_STREAM))
    ::unlink(path.c_str());
  Handle socket = listen_on(LocalEndpoint(path));
  ::chmod(path.c_str(), 0777);
  return socket;
}

Handle connect_to_path(const std::string& path, int type) {
  const LocalEndpoint endpoint(path);
  Handle socket(::socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
  if (::connect(socket.get(), endpoint.data(), static_cast<socklen_t>(endpoint.size())) != 0) return {};
  return socket;
}

}  // namespace rowstash::io
