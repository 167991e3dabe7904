#pragma once

#include <string>

#include "connectors/sqlserver/login.h"

namespace weir::connectors::sqlserver {

/// A server's section of a freetds.conf, which FreeTDS finds for as long as this object lives.
///
/// FreeTDS checks a certificate only if it has a `ca file`. It takes that from no connection
/// string, but only from the file that the variable FREETDSCONF names. So while any entry lives,
/// the process has an environment in which that names a file in memory, and which lacks the
/// variables that override the file: TDSVER=7.0 would send the password with no encryption. The
/// host is only in the section, so if FreeTDS cannot read that, it connects to nothing.
class FreeTdsEntry {
 public:
  /// Throws kInvalidProject if there are no authorities to trust.
  explicit FreeTdsEntry(const Login& login);
  ~FreeTdsEntry();
  FreeTdsEntry(const FreeTdsEntry&) = delete;
  FreeTdsEntry& operator=(const FreeTdsEntry&) = delete;

  /// For the key `Servername`.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  int authorities_ = -1;
  std::string name_;
};

}  // namespace weir::connectors::sqlserver
