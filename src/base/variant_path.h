#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/variant.h"

namespace weir {

/// `$`, and then any of `.name`, `['name']`, `["name"]` and `[3]`. Case matters.
class VariantPath {
 public:
  /// Throws kInvalidVariantPath.
  explicit VariantPath(std::string_view text);

  /// Nothing if the path leads nowhere.
  [[nodiscard]] std::optional<Variant> Follow(const Variant& root) const;

 private:
  std::vector<std::variant<std::string, std::size_t>> steps_;
};

}  // namespace weir
