// How mysql_native_password and caching_sha2_password prove a password without sending it.
#pragma once

#include <string>
#include <string_view>

namespace rowstash::wire {

inline constexpr std::string_view native_password = "mysql_native_password";
inline constexpr std::string_view caching_sha2 = "caching_sha2_password";

/// What the two sides of caching_sha2_password say after the proof.
inline constexpr std::string_view fast_auth_done = "\x01\x03";
inline constexpr std::string_view full_auth_needed = "\x01\x04";
inline constexpr std::string_view key_request = "\x02";

inline constexpr std::size_t nonce_size = 20;

inline bool has_password_proof(std::string_view plugin) {
  return plugin == native_password || plugin == caching_sha2;
}

/// Printable, as the servers' are. Throws if the system has no randomness.
std::string make_nonce();
/// By one of the two plugins. That of an empty password is empty.
std::string password_proof(std::string_view plugin, std::string_view password, std::string_view nonce);
/// The time that it takes does not depend on how much of the proof is right.
bool proves_password(std::string_view proof, std::string_view plugin, std::string_view password,
                     std::string_view nonce);

}  // namespace rowstash::wire
