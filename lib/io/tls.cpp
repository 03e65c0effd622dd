#include "io/tls.hpp"

#include <fmt/core.h>
#include <openssl/x509.h>

#include <boost/asio/ssl/context.hpp>
#include <ctime>

namespace rowstash::io {
namespace {

namespace ssl = boost::asio::ssl;

std::shared_ptr<ssl::context> modern_context(ssl::context::method method) {
  auto context = std::make_shared<ssl::context>(method);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  return context;
}

void require_loaded(const boost::system::error_code& error, std::string_view what, const std::string& file) {
  if (error) throw std::runtime_error(fmt::format("cannot use {} as {}: {}", file, what, error.message()));
}

void use_generated_certificate(SSL_CTX* context) {
  constexpr long day = 24L * 60 * 60;
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(X509_new(), X509_free);
  X509_set_version(certificate.get(), X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate.get()), std::time(nullptr));
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), -day);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3650 * day);
  X509_NAME* name = X509_get_subject_name(certificate.get());
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>("Rowstash"), -1,
                             -1, 0);
  X509_set_issuer_name(certificate.get(), name);
  X509_set_pubkey(certificate.get(), key.get());
  if (X509_sign(certificate.get(), key.get(), EVP_sha256()) == 0 ||
      SSL_CTX_use_certificate(context, certificate.get()) != 1 ||
      SSL_CTX_use_PrivateKey(context, key.get()) != 1)
    throw std::runtime_error("OpenSSL could not generate a certificate");
}

}  // namespace

TlsContext TlsContext::for_accepting(const std::string& certificate_file, const std::string& key_file) {
  const auto context = modern_context(ssl::context::tls_server);
  if (certificate_file.empty()) {
    use_generated_certificate(context->native_handle());
  } else {
    boost::system::error_code error;
    context->use_certificate_chain_file(certificate_file, error);
    require_loaded(error, "a certificate", certificate_file);
    context->use_private_key_file(key_file, ssl::context::pem, error);
    require_loaded(error, "the certificate's key", key_file);
    if (SSL_CTX_check_private_key(context->native_handle()) != 1)
      throw std::runtime_error(fmt::format("{} is not the key of {}", key_file, certificate_file));
  }
  return {.context = context, .accepts = true};
}

TlsContext TlsContext::for_connecting(Check check, const std::string& authority_file) {
  const auto context = modern_context(ssl::context::tls_client);
  if (check != Check::nothing) {
    context->set_verify_mode(ssl::verify_peer);
    boost::system::error_code error;
    if (authority_file.empty())
      context->set_default_verify_paths();
    else
      context->load_verify_file(authority_file, error);
    require_loaded(error, "a certificate authority", authority_file);
  }
  return {.context = context, .checks_host = check == Check::authority_and_host};
}

}  // namespace rowstash::io
