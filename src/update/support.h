#pragma once

// `weir check`: whether weir supports what some files use, with no project and no data.

#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "storage/storage.h"

namespace weir::update {

struct FileSupport {
  std::string path;
  std::vector<Error> errors;  ///< In the order of their lines. None if all is supported.
  std::vector<Notice> notices;
};

/// A folder stands for the source files below it. Relative paths start at `working_folder`.
/// Tables, columns and parameters that the files do not define are left aside.
std::vector<FileSupport> CheckSupport(storage::Storage& storage, const std::string& working_folder,
                                      const std::vector<std::string>& paths,
                                      const std::map<std::string, std::string>& parameters);

}  // namespace weir::update
