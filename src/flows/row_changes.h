#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "delta/deletion_vectors.h"
#include "plan/plan.h"

namespace weir::flows {

/// Exactly which rows a commit changed, where its files would show every row that it carried over.
struct RowChanges {
  std::vector<delta::RowDeletion> deletions;
  plan::PlanPtr rows;  ///< New ones that went into rewritten files, as Arrange gives them; or null.
  std::vector<delta::DataFile> added;  ///< Files of new rows only.
};

/// Hands the RowChanges of an update's commits on to the views that read them. Thread-safe.
class HandedChanges {
 public:
  void Add(const std::string& commit_id, std::shared_ptr<const RowChanges> changes) {
    const std::scoped_lock lock(mutex_);
    by_commit_[commit_id] = std::move(changes);
  }

  /// Null if they are not known.
  [[nodiscard]] std::shared_ptr<const RowChanges> Find(const std::string& commit_id) const {
    const std::scoped_lock lock(mutex_);
    const auto found = by_commit_.find(commit_id);
    return found == by_commit_.end() ? nullptr : found->second;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const RowChanges>> by_commit_;
};

}  // namespace weir::flows
