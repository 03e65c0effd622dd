// One TLS connection's cipher, as bytes in and bytes out. Stream does its I/O, as for a plain connection.
#pragma once

#include <span>
#include <string>

#include "io/tls.hpp"

struct ssl_st;

namespace rowstash::io {

class TlsSession {
 public:
  /// `host` is the other end's name, for the side that connects.
  TlsSession(const TlsContext& context, const std::string& host);

  /// Takes what has come from the other end.
  void feed(std::string_view bytes);
  /// Gives whether the handshake is over. If not, and without an error(), it needs more to be fed.
  bool shake_hands();
  /// Whether decrypt() may have more to give.
  bool has_input() const;
  /// Gives how much it has put there: nothing if a record is not whole, or after an error().
  std::size_t decrypt(std::span<char> out);
  void encrypt(std::string_view bytes);
  /// Appends what is to go to the other end.
  void take_output(std::string& out);
  const std::string& error() const { return error_; }

 private:
  void note_failure(int result);

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::string error_;
};

}  // namespace rowstash::io
