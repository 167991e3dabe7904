#pragma once

// Java's key and trust stores, of which librdkafka reads only some.

#include <string>

#include "base/error.h"

namespace weir::connectors::kafka {

struct KeyStore {
  std::string path;  ///< Absolute. Empty if there is none.
  std::string password;
  std::string key_password;  ///< Empty: the store's.
  Location location;
};

/// As PEM text.
struct StoreContents {
  std::string certificates;  ///< Those that it trusts, and then any others.
  std::string key;           ///< Its first private key, if it has one.
  std::string chain;         ///< The certificates of that key.
};

/// Tells JKS, PKCS #12 and PEM apart by their bytes. Throws kInvalidOption.
StoreContents ReadKeyStore(const KeyStore& store);

}  // namespace weir::connectors::kafka
