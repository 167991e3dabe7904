#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "base/types.h"

namespace weir::formats {

/// Finds the field that a name in a file stands for.
class NameIndex {
 public:
  NameIndex(const Schema& fields, bool case_sensitive) : case_sensitive_(case_sensitive) {
    for (std::size_t i = 0; i < fields.size(); ++i) positions_.emplace(Key(fields[i].name), i);
  }

  [[nodiscard]] std::optional<std::size_t> Find(std::string_view name) const {
    const auto found = positions_.find(Key(name));
    if (found == positions_.end()) return std::nullopt;
    return found->second;
  }

 private:
  [[nodiscard]] std::string Key(std::string_view name) const {
    return case_sensitive_ ? std::string(name) : ToLower(name);
  }

  bool case_sensitive_;
  std::map<std::string, std::size_t> positions_;
};

}  // namespace weir::formats
