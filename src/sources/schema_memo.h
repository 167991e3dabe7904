#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "sources/file_schema.h"

namespace weir::sources {

/// What inference has found in one command, so that asking for a source's columns before it is read
/// costs no second pass over its files. Thread-safe.
class SchemaMemo {
 public:
  /// What `infer` gives, or gave for `key` before. Either way, its notices are added to `notices`.
  FileSchema Recall(const std::string& key, std::vector<Notice>& notices,
                    const std::function<FileSchema()>& infer);

 private:
  struct Entry {
    FileSchema schema;
    std::vector<Notice> notices;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace weir::sources
