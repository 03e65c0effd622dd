// Where a server or a listener is.
#pragma once

#include <cstdint>
#include <string>

namespace rowstash::policy {

struct Address {
  std::string host;  ///< Or, in `listen`, the absolute path of a Unix socket.
  std::uint16_t port = 0;

  bool is_socket_file() const { return host.starts_with('/'); }
  std::string text() const;
  bool operator==(const Address&) const = default;
};

}  // namespace rowstash::policy
