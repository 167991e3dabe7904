#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "base/error.h"

/// libFuzzer's entry point, which each target defines.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace weir::fuzz {

inline std::string_view AsText(const std::uint8_t* data, std::size_t size) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): the same bytes.
  return {reinterpret_cast<const char*>(data), size};
}

/// Lets `read` refuse its input. An internal error, or any other exception, ends the program.
inline void MayRefuse(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.Is(codes::kInternal) || error.cause().empty()) throw;
  }
}

}  // namespace weir::fuzz
