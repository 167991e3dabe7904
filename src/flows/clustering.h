#pragma once

// Ordering a table's rows across its files, so that statistics let readers skip most of them.

#include <cstdint>
#include <string>
#include <vector>

#include "flows/compaction.h"

namespace weir::flows {

class Clustering {
 public:
  /// By the CLUSTER BY of `dataset`, which may be null, or else by the table's
  /// `pipelines.autoOptimize.zOrderCols`. Throws if a column is unknown or has no order.
  Clustering(const pipeline::Dataset* dataset, const delta::Metadata& table);

  [[nodiscard]] bool HasKeys() const { return !keys_.empty(); }

  /// The files that are not clustered by these keys or have deleted rows, each group with the
  /// small clustered files beside it.
  [[nodiscard]] std::vector<FileGroup> Plan(const std::vector<delta::DataFile>& files) const;

  void Rewrite(const delta::Io& io, PartWriter& part, const FileGroup& files) const;

 private:
  /// A column's position, and then those of fields within it.
  using Key = std::vector<std::size_t>;

  /// `rows`, as Arrange gives them, and then the value to sort by.
  [[nodiscard]] plan::PlanPtr WithOrder(const plan::PlanPtr& rows) const;

  std::vector<Key> keys_;
  std::string tag_;
  std::int64_t target_bytes_;
};

}  // namespace weir::flows
