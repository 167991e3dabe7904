#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "base/ids.h"

namespace weir::test {

/// A new, empty folder that is removed, with its contents, when this object is.
class TempFolder {
 public:
  TempFolder() { std::filesystem::create_directories(path_); }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  /// The absolute path of `name` in this folder.
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_ = ::testing::TempDir() + "weir-test-" + NewUuid();
};

}  // namespace weir::test
