// Certificates and trust for one side of TLS connections.
#pragma once

#include <memory>
#include <string>

namespace boost::asio::ssl {
class context;
}

namespace rowstash::io {

/// Cheap to copy, and safe to share between threads. The makers throw an error that names the file.
struct TlsContext {
  enum class Check { nothing, authority, authority_and_host };

  /// With empty names, a self-signed certificate is generated.
  static TlsContext for_accepting(const std::string& certificate_file, const std::string& key_file);
  /// With an empty name, the system's authorities are trusted.
  static TlsContext for_connecting(Check check, const std::string& authority_file);

  std::shared_ptr<boost::asio::ssl::context> context;
  bool accepts = false;
  bool checks_host = false;
};

}  // namespace rowstash::io
