#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/error.h"

namespace weir::python {

/// Turns Python's names for places into ours. Thread-safe.
class Places {
 public:
  explicit Places(std::string folder) : folder_(std::move(folder)) {}

  /// For a file whose code is not what is on disk. Others are read when they are first named.
  void Add(const std::string& path, std::shared_ptr<const SourceFile> file);

  /// `at` is an absolute path, a colon and a line; or empty, for nowhere.
  Location Find(std::string_view at);
  /// The innermost line of the user's in the stacks that Python's faulthandler wrote.
  Location FindInStacks(std::string_view stacks);

 private:
  const std::string folder_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const SourceFile>, std::less<>> files_;
};

}  // namespace weir::python
