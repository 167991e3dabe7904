#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "pipeline/graph.h"
#include "warehouse/tables.h"

namespace weir::update {

/// A table or a published view that reads another, directly or not.
struct Dependent {
  std::string label;
  std::string name;
  std::string pipeline;
};

/// Who reads whom in a warehouse. The project's own datasets are known from its code, and those of
/// other pipelines from what their flows remember, which leaves out a stream's static side.
class Downstream {
 public:
  Downstream(const pipeline::Project& project, const pipeline::Graph& graph,
             warehouse::Tables& tables);

  /// The project's own first, in dependency order.
  [[nodiscard]] std::vector<Dependent> Of(const warehouse::TableName& table) const;
  /// A warning for each table whose inputs could not be found out.
  [[nodiscard]] const std::vector<Notice>& notices() const { return notices_; }

 private:
  struct Reader {
    warehouse::TableName name;
    Dependent shown;
  };

  std::vector<Reader> readers_;
  std::map<warehouse::TableName, std::set<warehouse::TableName>> read_by_;
  std::vector<Notice> notices_;
};

/// "a, b, c (pipeline other)", naming each pipeline but `own`.
std::string ListDependents(const std::vector<Dependent>& dependents, const std::string& own);

}  // namespace weir::update
