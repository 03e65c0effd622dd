// The packets that open a login.
#pragma once

#include <optional>

#include "wire/bytes.hpp"
#include "wire/protocol.hpp"

namespace rowstash::wire {

struct Greeting {
  std::string version;
  std::uint32_t connection_id = 0;
  Capabilities capabilities = 0;
  std::string nonce;
};

/// What a client says of itself, in its answer to the greeting or in a change of user.
struct Hello {
  Capabilities capabilities = 0;
  std::string user, schema, plugin;
};

/// The fixed part of a client's answer. On its own, it asks for TLS.
inline constexpr std::size_t hello_prefix_size = 32;

std::optional<Greeting> parse_greeting(std::string_view payload);
/// `payload` is one that parse_greeting accepts.
std::string with_server_capabilities(std::string_view payload, Capabilities capabilities);

/// Of an answer or a request for TLS. Zero if it is too short.
Capabilities client_capabilities(std::string_view payload);
std::optional<Hello> parse_hello(std::string_view payload);
/// `payload` has at least the fixed part.
std::string with_client_capabilities(std::string_view payload, Capabilities capabilities);

std::optional<Hello> parse_change_user(std::string_view payload, Capabilities capabilities);

}  // namespace rowstash::wire
