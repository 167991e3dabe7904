#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace weir {

/// "1.5GiB", "512m" or "1000". Units are powers of 1024, as in Spark. Nothing for other text.
std::optional<std::int64_t> ParseByteSize(std::string_view text);

}  // namespace weir
