#include "connectors/trust.h"

#include <unistd.h>

#include <cstdlib>

namespace weir::connectors {

std::string SystemAuthorities() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets variables while threads run.
  const char* chosen = std::getenv("SSL_CERT_FILE");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return "";
}

}  // namespace weir::connectors
