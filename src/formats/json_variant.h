#pragma once

#include <string>

#include "formats/json_document.h"

namespace weir::formats {

/// `node` as a VARIANT. A number keeps its digits unless it has an exponent or over 38 of them.
/// Throws kVariantDuplicateKey or kLimitExceeded.
std::string JsonToVariant(const JsonNode& node);

}  // namespace weir::formats
