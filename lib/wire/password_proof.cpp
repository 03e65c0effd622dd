#include "wire/password_proof.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <stdexcept>

namespace rowstash::wire {
namespace {

std::string hashed(const EVP_MD* algorithm, std::string_view bytes) {
  std::string out(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  if (EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(out.data()), &size, algorithm,
                 nullptr) != 1)
    throw std::runtime_error("OpenSSL could not hash a password");
  out.resize(size);
  return out;
}

bool same_bytes(std::string_view one, std::string_view other) {
  return one.size() == other.size() && CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

}  // namespace

std::string make_nonce() {
  std::string nonce(nonce_size, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(nonce.data()), nonce_size) != 1)
    throw std::runtime_error("OpenSSL could not make a nonce");
  for (char& byte : nonce) byte = static_cast<char>('0' + (byte & 0x3F));
  return nonce;
}

// The password's hash, XORed with a hash of the nonce and of that hash's hash.
std::string password_proof(std::string_view plugin, std::string_view password, std::string_view nonce) {
  if (password.empty()) return {};
  const bool native = plugin == native_password;
  // Looking an algorithm up costs more than using it.
  static const EVP_MD* const sha1 = EVP_MD_fetch(nullptr, "SHA1", nullptr);
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  const EVP_MD* const algorithm = native ? sha1 : sha256;
  std::string proof = hashed(algorithm, password);
  std::string salted = hashed(algorithm, proof);
  salted.insert(native ? 0 : salted.size(), nonce);
  const std::string mask = hashed(algorithm, salted);
  for (std::size_t i = 0; i < proof.size(); ++i) proof[i] = static_cast<char>(proof[i] ^ mask[i]);
  return proof;
}

bool proves_password(std::string_view proof, std::string_view plugin, std::string_view password,
                     std::string_view nonce) {
  if (password.empty()) return proof.empty() || proof == std::string_view("\0", 1);
  if (same_bytes(proof, password_proof(plugin, password, nonce))) return true;
  // After a switch of plugin, some drivers take the zero that ends the nonce for a part of it.
  return plugin == caching_sha2 &&
         same_bytes(proof, password_proof(plugin, password, std::string(nonce) + '\0'));
}

}  // namespace rowstash::wire
