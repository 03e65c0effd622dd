#include "support/certificates.hpp"

#include "support/process.hpp"

namespace rowstash::test {

Certificates::Certificates(const std::string& names) {
  const CommandLine request{"openssl", "req", "-x509",    "-noenc",
                            "-newkey", "ec",  "-pkeyopt", "ec_paramgen_curve:P-256"};
  const std::string ca_key = folder / "ca-key.pem";
  output_of(request + CommandLine{"-subj", "/CN=Test authority", "-keyout", ca_key, "-out", ca});
  output_of(request + CommandLine{"-subj", "/CN=Test server", "-keyout", key, "-out", certificate} +
            CommandLine{"-CA", ca, "-CAkey", ca_key} +
            CommandLine{"-addext", "subjectAltName=" + names, "-addext", "basicConstraints=CA:FALSE"});
}

const Certificates& server_certificates() {
  static const Certificates certificates;
  return certificates;
}

}  // namespace rowstash::test
