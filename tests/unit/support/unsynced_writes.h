#pragma once

#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "storage/storage.h"

namespace weir::test {

/// Knows what a loss of power could undo in one folder. Files that it is not told of, such as those
/// that the engine writes, are not durable. Thread-safe.
class UnsyncedWrites {
 public:
  /// All that is in `folder` now is durable.
  void Watch(std::string folder) {
    const std::scoped_lock lock(mutex_);
    folder_ = std::move(folder);
    durable_ = Files();
    removed_.clear();
  }

  /// A file with its name, and so the removals beside it; or the removals in a folder.
  void Synced(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    durable_.insert(path);
    removed_.erase(path);
    removed_.erase(storage::ParentPath(path));
  }

  void BeforeRemoval(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    if (folder_.empty() || !path.starts_with(folder_) || durable_.erase(path) == 0 ||
        !std::filesystem::is_regular_file(path)) {
      return;
    }
    std::ifstream file(path, std::ios::binary);
    removed_[storage::ParentPath(path)][path] = {std::istreambuf_iterator<char>(file), {}};
  }

  /// Deletes or truncates each file that was not synced, and brings back about half of the files
  /// whose removal was not.
  void LosePower(std::mt19937& random) {
    const std::scoped_lock lock(mutex_);
    for (const std::string& path : Files()) {
      if (durable_.contains(path)) continue;
      if (random() % 2 == 0) {
        std::filesystem::remove(path);
      } else {
        std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
      }
    }
    for (const auto& [folder, files] : removed_) {
      for (const auto& [path, bytes] : files) {
        if (random() % 2 == 0) continue;
        std::filesystem::create_directories(folder);
        std::ofstream(path, std::ios::binary) << bytes;
      }
    }
    folder_.clear();
  }

 private:
  [[nodiscard]] std::set<std::string> Files() const {
    std::set<std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_)) {
      if (entry.is_regular_file()) files.insert(entry.path());
    }
    return files;
  }

  std::mutex mutex_;
  std::string folder_;  ///< Empty while none is watched.
  std::set<std::string> durable_;
  std::map<std::string, std::map<std::string, std::string>> removed_;  ///< Bytes by folder, path.
};

}  // namespace weir::test
