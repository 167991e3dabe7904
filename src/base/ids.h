#pragma once

#include <string>
#include <string_view>

namespace weir {

/// A random (version 4) UUID in its usual 36 characters.
std::string NewUuid();

/// The SHA-256 of `bytes`, in lower-case hexadecimal.
std::string Sha256Hex(std::string_view bytes);

}  // namespace weir
