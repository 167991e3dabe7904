#pragma once

// Neighbouring 64-bit integers mostly share their high bytes. zstd finds little else in them, and
// searches ten times as long as it takes to write down just that, in a standard frame (RFC 8878).

#include <cstddef>
#include <string>
#include <string_view>

namespace weir::engine::duck::parquet {

/// Sets `frame` to a zstd frame of `page`, which ends in `count` 64-bit integers. False if they
/// share too little, so that zstd should try.
bool FrameIntegers(std::string_view page, std::size_t count, std::string& frame);

}  // namespace weir::engine::duck::parquet
