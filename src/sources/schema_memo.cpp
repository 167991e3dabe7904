#include "sources/schema_memo.h"

#include <utility>

namespace weir::sources {

FileSchema SchemaMemo::Recall(const std::string& key, std::vector<Notice>& notices,
                              const std::function<FileSchema()>& infer) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) {
      notices.insert(notices.end(), found->second.notices.begin(), found->second.notices.end());
      return found->second.schema;
    }
  }
  const auto earlier = std::ssize(notices);
  FileSchema schema = infer();
  const std::scoped_lock lock(mutex_);
  entries_[key] = {schema, {notices.begin() + earlier, notices.end()}};
  return schema;
}

}  // namespace weir::sources
