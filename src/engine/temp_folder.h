#pragma once

#include <string>

namespace weir::engine {

/// A folder that only this user can enter, removed with all it holds when this is destroyed. If the
/// process dies first, the next TempFolder in the same place removes it.
class TempFolder {
 public:
  /// Under `parent`, or under the system's folder if that is empty. Throws kIo at once if files
  /// cannot be written there, rather than when the first query spills.
  explicit TempFolder(const std::string& parent);
  ~TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  void Remove();

  std::string path_;
  int lock_ = -1;  // The open folder. The system drops its lock when the process ends.
};

}  // namespace weir::engine
