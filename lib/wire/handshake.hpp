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
  std::uint8_t collation = 0;
  std::string plugin;
};

/// What a client says of itself, in its answer to the greeting or in a change of user.
struct Hello {
  Capabilities capabilities = 0;
  std::string user, schema, plugin;
  std::uint16_t collation = 0;  ///< Zero if a change of user names none.
  std::string proof;            ///< Of its password, by `plugin`.
  std::string attributes;       ///< As they came, with their length.

  /// A first login has one byte for the collation, so encode_hello() names another in place of such a one.
  bool has_wide_collation() const { return collation > UINT8_MAX; }
};

/// The fixed part of a client's answer. On its own, it asks for TLS.
inline constexpr std::size_t hello_prefix_size = 32;

std::optional<Greeting> parse_greeting(std::string_view payload);
/// `payload` is one that parse_greeting accepts.
std::string with_server_capabilities(std::string_view payload, Capabilities capabilities);
/// The same greeting for another connection. `nonce` is as long as the one that it replaces.
std::string with_id_and_nonce(std::string_view payload, std::uint32_t id, std::string_view nonce);

/// Of an answer or a request for TLS. Zero if it is too short.
Capabilities client_capabilities(std::string_view payload);
std::optional<Hello> parse_hello(std::string_view payload);
/// `payload` has at least the fixed part.
std::string with_client_capabilities(std::string_view payload, Capabilities capabilities);

std::optional<Hello> parse_change_user(std::string_view payload, Capabilities capabilities);

/// These two need the capabilities secure_connection and plugin_auth, and a proof under 251 bytes.
std::string encode_hello(const Hello& hello);
std::string encode_change_user(const Hello& hello);

}  // namespace rowstash::wire
