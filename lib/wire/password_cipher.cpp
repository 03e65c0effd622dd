#include "wire/password_cipher.hpp"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <memory>

namespace rowstash::wire {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

EVP_PKEY* own_key() {
  static const Key key(EVP_RSA_gen(2048), EVP_PKEY_free);
  return key.get();
}

std::string xored(std::string_view text, std::string_view nonce) {
  std::string out(text);
  for (std::size_t i = 0; i < out.size() && !nonce.empty(); ++i)
    out[i] = static_cast<char>(out[i] ^ nonce[i % nonce.size()]);
  return out;
}

std::optional<std::string> apply_rsa(EVP_PKEY* key, decltype(&EVP_PKEY_encrypt_init) start,
                                     decltype(&EVP_PKEY_encrypt) run, std::string_view input) {
  if (key == nullptr) return std::nullopt;
  const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> context(EVP_PKEY_CTX_new(key, nullptr),
                                                                            EVP_PKEY_CTX_free);
  std::string out(static_cast<std::size_t>(EVP_PKEY_get_size(key)), '\0');
  std::size_t size = out.size();
  if (start(context.get()) <= 0 || EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_OAEP_PADDING) <= 0 ||
      run(context.get(), reinterpret_cast<unsigned char*>(out.data()), &size,
          reinterpret_cast<const unsigned char*>(input.data()), input.size()) <= 0)
    return std::nullopt;
  out.resize(size);
  return out;
}

}  // namespace

std::optional<std::string> encrypt_password(std::string_view password, std::string_view nonce,
                                            std::string_view public_key_pem) {
  const Bio pem(BIO_new_mem_buf(public_key_pem.data(), static_cast<int>(public_key_pem.size())), BIO_free);
  const Key key(pem ? PEM_read_bio_PUBKEY(pem.get(), nullptr, nullptr, nullptr) : nullptr, EVP_PKEY_free);
  return apply_rsa(key.get(), EVP_PKEY_encrypt_init, EVP_PKEY_encrypt, xored(password, nonce));
}

const std::string& own_public_key() {
  static const std::string text = [] {
    const Bio pem(BIO_new(BIO_s_mem()), BIO_free);
    PEM_write_bio_PUBKEY(pem.get(), own_key());
    char* data = nullptr;
    const auto size = static_cast<std::size_t>(BIO_get_mem_data(pem.get(), &data));
    return std::string(data, size);
  }();
  return text;
}

std::optional<std::string> decrypt_password(std::string_view cipher, std::string_view nonce) {
  const auto mixed = apply_rsa(own_key(), EVP_PKEY_decrypt_init, EVP_PKEY_decrypt, cipher);
  return mixed ? std::optional(xored(*mixed, nonce)) : std::nullopt;
}

}  // namespace rowstash::wire
