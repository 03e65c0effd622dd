#include "io/tls_session.hpp"

#include <boost/asio/ssl/context.hpp>

namespace rowstash::io {

TlsSession::TlsSession(const TlsContext& context, const std::string& host)
    : ssl_(SSL_new(context.context->native_handle()), SSL_free) {
  SSL* const ssl = ssl_.get();
  if (ssl == nullptr) throw std::bad_alloc();
  SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_read_ahead(ssl, 1);
  if (context.checks_host) SSL_set1_host(ssl, host.c_str());
  if (!host.empty()) SSL_set_tlsext_host_name(ssl, host.c_str());
  (context.accepts ? SSL_set_accept_state : SSL_set_connect_state)(ssl);
}

void TlsSession::feed(std::string_view bytes) {
  BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
}

bool TlsSession::shake_hands() {
  const int result = SSL_do_handshake(ssl_.get());
  if (result != 1) note_failure(result);
  return result == 1;
}

bool TlsSession::has_input() const {
  return SSL_has_pending(ssl_.get()) != 0 || BIO_ctrl_pending(SSL_get_rbio(ssl_.get())) != 0;
}

std::size_t TlsSession::decrypt(std::span<char> out) {
  std::size_t count = 0;
  if (SSL_read_ex(ssl_.get(), out.data(), out.size(), &count) != 1) note_failure(0);
  return count;
}

void TlsSession::encrypt(std::string_view bytes) {
  std::size_t count = 0;
  if (SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &count) != 1) note_failure(0);
}

void TlsSession::take_output(std::string& out) {
  BIO* const output = SSL_get_wbio(ssl_.get());
  const std::size_t before = out.size(), size = BIO_ctrl_pending(output);
  out.resize(before + size);
  BIO_read(output, out.data() + before, static_cast<int>(size));
}

// The thread's queue of errors may hold another connection's, so the session's own state is asked first.
void TlsSession::note_failure(int result) {
  if (SSL_want_read(ssl_.get())) return;
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  const bool has_ended = SSL_get_error(ssl_.get(), result) == SSL_ERROR_ZERO_RETURN;
  error_ = has_ended || reason == nullptr ? "closed by the other end" : reason;
}

}  // namespace rowstash::io
