#pragma once

// A connection's settings, and how each of the two drivers is told of them.

#include <cstdint>
#include <string>

#include "connectors/connection.h"
#include "connectors/odbc/session.h"

namespace weir::connectors::sqlserver {

enum class Encryption : std::uint8_t { kRequired, kStrict, kOptional };

struct Login {
  std::string host;
  int port = 1433;
  std::string database;  ///< Empty: the login's own.
  std::string user;
  std::string password;
  std::string driver;         ///< A path, or a name in odbcinst.ini.
  bool is_microsoft = false;  ///< Or else it is FreeTDS.
  Encryption encryption = Encryption::kRequired;
  bool trusts_any_certificate = false;
  std::string ca_file;           ///< Empty: the machine's authorities.
  std::string certificate_host;  ///< Empty: `host`.
  Micros connect_timeout = 30 * kMicrosPerSecond;
  Micros query_timeout = 10 * kMicrosPerMinute;
  Location location;

  /// "host:port", for messages.
  [[nodiscard]] std::string Address() const;
};

/// Throws kInvalidProject or kInvalidOption.
Login ReadLogin(const Connection& connection);

/// For one attempt to connect. Throws kInvalidProject if there are no authorities to trust.
odbc::SessionOptions OptionsToConnect(const Login& login, const std::string& database);

}  // namespace weir::connectors::sqlserver
