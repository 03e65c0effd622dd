// How caching_sha2_password carries a password over a plain leg: XORed with the nonce, under RSA-OAEP.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rowstash::wire {

std::optional<std::string> encrypt_password(std::string_view password, std::string_view nonce,
                                            std::string_view public_key_pem);

/// The process has one key, which is generated on first use. Thread-safe.
const std::string& own_public_key();
std::optional<std::string> decrypt_password(std::string_view cipher, std::string_view nonce);

}  // namespace rowstash::wire
