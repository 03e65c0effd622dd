// The header of the PROXY protocol, version 2, which tells a server whose connection it is given.
#pragma once

#include <sys/socket.h>

#include <string>

namespace rowstash::wire {

/// For a client at `source` that has connected to `destination`, over IPv4 or IPv6.
std::string proxy_header(const sockaddr_storage& source, const sockaddr_storage& destination);
/// For a connection that is the proxy's own.
std::string own_proxy_header();

}  // namespace rowstash::wire
