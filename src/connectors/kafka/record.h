#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::connectors::kafka {

struct Partition {
  std::string topic;
  std::int32_t number = 0;

  /// As Kafka's tools write it: "orders-0".
  [[nodiscard]] std::string ToString() const { return topic + "-" + std::to_string(number); }
  auto operator<=>(const Partition&) const = default;
};

using Offsets = std::map<Partition, std::int64_t>;

/// Empty bytes are not null ones.
using NullableBytes = std::optional<std::string_view>;

struct Header {
  std::string_view key;
  NullableBytes value;
};

struct Payload {
  NullableBytes key;
  NullableBytes value;
  std::vector<Header> headers;
};

}  // namespace weir::connectors::kafka
