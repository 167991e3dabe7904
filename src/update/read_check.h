#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "pipeline/graph.h"
#include "warehouse/tables.h"

namespace weir::update {

/// Compares what resolving a dataset really read with what the graph knows that it reads.
class ReadCheck {
 public:
  ReadCheck(const pipeline::Project& project, const pipeline::Graph& graph,
            const warehouse::Tables& tables);

  /// Throws kInvalidDefinition if `folders` hold a table of the graph that is not sure to be
  /// updated before `reader`. Returns a warning for each that the pipeline no longer updates.
  [[nodiscard]] std::vector<Notice> Check(const pipeline::Dataset& reader,
                                          const std::set<std::string>& folders) const;

 private:
  std::map<std::string, const pipeline::Dataset*> defined_;  ///< By folder.
  std::map<std::string, std::string> inactive_;              ///< Labels by folder.
};

}  // namespace weir::update
