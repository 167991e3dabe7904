#pragma once

// The JSON files in which a warehouse keeps its state. Each carries the format version.

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace weir::warehouse {

inline constexpr int kFormatVersion = 1;

std::string EncodeStateFile(nlohmann::json object);

/// Passes the file's object to `decode`. Throws kCorruptWarehouse if it is not what `decode`
/// expects, and kUnsupported if a later weir wrote it.
void DecodeStateFile(std::string_view text, const std::string& path,
                     const std::function<void(const nlohmann::json&)>& decode);

}  // namespace weir::warehouse
