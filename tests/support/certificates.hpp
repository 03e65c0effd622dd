// Throwaway TLS certificates.
#pragma once

#include <string>

#include "support/files.hpp"

namespace rowstash::test {

/// A new authority and a certificate that it signed, as paths of PEM files.
struct Certificates {
  /// `names` are the certificate's subject alternative names.
  explicit Certificates(const std::string& names = "IP:127.0.0.1,DNS:localhost");

  TempFolder folder;
  std::string ca = folder / "ca.pem";
  std::string certificate = folder / "certificate.pem";
  std::string key = folder / "key.pem";
};

/// The ones that this program's MySQL and Redis servers use.
const Certificates& server_certificates();

}  // namespace rowstash::test
