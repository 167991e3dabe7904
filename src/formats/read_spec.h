#pragma once

#include <cstdint>
#include <string>

#include "base/types.h"

namespace weir::formats {

enum class Format : std::uint8_t { kCsv, kJson, kParquet };

/// How the bytes of landed files become rows.
struct ReadSpec {
  Format format = Format::kCsv;
  Schema schema;               ///< The columns that come from the files' contents.
  std::string rescued_column;  ///< Empty if there is none.
  std::string corrupt_column;  ///< Empty if there is none.
};

/// Text that is equal for two specs exactly when they read every file alike.
std::string Describe(const ReadSpec& spec);

}  // namespace weir::formats
