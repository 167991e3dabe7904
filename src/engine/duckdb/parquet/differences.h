#pragma once

// Parquet's DELTA_BINARY_PACKED and DELTA_LENGTH_BYTE_ARRAY. Values that have no dictionary take
// no more room in them than when they are plain and compressed, and about half the time to read.

#include <string>
#include <string_view>

namespace weir::engine::duck::parquet {

/// Sets `out` to the 64-bit integers of `plain`. False if they are too few or too far apart to
/// gain.
bool PackDifferences(std::string_view plain, std::string& out);
/// The same for text or bytes, whose lengths come first.
bool PackLengths(std::string_view plain, std::string& out);

}  // namespace weir::engine::duck::parquet
