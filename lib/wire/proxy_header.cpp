#include "wire/proxy_header.hpp"

#include <netinet/in.h>

#include <cstdint>

namespace rowstash::wire {
namespace {

enum class ProxyCommand : char { local = 0x20, proxy = 0x21 };
enum class ProxyFamily : char { unknown = 0, ipv4 = 0x11, ipv6 = 0x21 };

// A signature, the command, the family, the size of the rest in network order, and the rest.
std::string make_proxy_header(ProxyCommand command, ProxyFamily family, const std::string& addresses) {
  return std::string("\r\n\r\n\0\r\nQUIT\n", 12) + static_cast<char>(command) + static_cast<char>(family) +
         static_cast<char>(addresses.size() >> 8) + static_cast<char>(addresses.size() & 0xFF) + addresses;
}

template <typename Field>
std::string as_stored(const Field& field) {
  return {reinterpret_cast<const char*>(&field), sizeof field};
}

}  // namespace

// Both addresses come before both ports.
std::string proxy_header(const sockaddr_storage& source, const sockaddr_storage& destination) {
  constexpr std::size_t mapped_prefix_size = 12;
  if (source.ss_family == AF_INET) {
    const auto &from = reinterpret_cast<const sockaddr_in&>(source),
               &to = reinterpret_cast<const sockaddr_in&>(destination);
    return make_proxy_header(ProxyCommand::proxy, ProxyFamily::ipv4,
                             as_stored(from.sin_addr) + as_stored(to.sin_addr) + as_stored(from.sin_port) +
                                 as_stored(to.sin_port));
  }
  const auto &from = reinterpret_cast<const sockaddr_in6&>(source),
             &to = reinterpret_cast<const sockaddr_in6&>(destination);
  // A socket that listens on both families shows an IPv4 client as ::ffff:a.b.c.d.
  const bool is_mapped = IN6_IS_ADDR_V4MAPPED(&from.sin6_addr);
  const std::size_t skipped = is_mapped ? mapped_prefix_size : 0;
  return make_proxy_header(ProxyCommand::proxy, is_mapped ? ProxyFamily::ipv4 : ProxyFamily::ipv6,
                           as_stored(from.sin6_addr).substr(skipped) +
                               as_stored(to.sin6_addr).substr(skipped) + as_stored(from.sin6_port) +
                               as_stored(to.sin6_port));
}

std::string own_proxy_header() {
  return make_proxy_header(ProxyCommand::local, ProxyFamily::unknown, "");
}

}  // namespace rowstash::wire
