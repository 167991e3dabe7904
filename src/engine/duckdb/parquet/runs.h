#pragma once

// Parquet's mixture of repeated and bit-packed runs, for levels and dictionary indices.

#include <cstdint>
#include <span>
#include <string>

namespace weir::engine::duck::parquet {

/// Requires that each of `values` fits `bits`, which is from 1 to 16.
void AppendRuns(std::string& out, std::span<const std::uint16_t> values, unsigned bits);

}  // namespace weir::engine::duck::parquet
