#include "engine/key_names.h"

#include <algorithm>

#include "plan/inspect.h"

namespace weir::engine {

KeyNames::KeyNames(const plan::PlanPtr& plan) {
  plan::ForEachNode(plan, [this](const plan::Plan& node) {
    std::vector<plan::ExprPtr> exprs;
    if (const auto* project = node.As<plan::Project>()) exprs = project->exprs;
    if (const auto* aggregate = node.As<plan::Aggregate>()) exprs = aggregate->keys;
    for (std::size_t i = 0; i < node.output.size(); ++i) {
      const plan::Column& column = node.output[i];
      const bool is_new = names_.try_emplace(column.id, column.name).second;
      if (is_new && i < exprs.size() && column.name == "key")
        made_of_[column.id] = FreeColumns(exprs[i]);
    }
  });
}

std::vector<std::string> KeyNames::Of(const std::vector<plan::ColumnId>& ids) const {
  std::vector<std::string> names;
  for (const plan::ColumnId id : ids) Add(id, names);
  return names;
}

void KeyNames::Add(plan::ColumnId id, std::vector<std::string>& names) const {
  if (const auto parts = made_of_.find(id); parts != made_of_.end()) {
    for (const plan::ColumnId part : parts->second) {
      if (part != id) Add(part, names);
    }
  } else if (const auto name = names_.find(id); name != names_.end()) {
    if (std::ranges::count(names, name->second) == 0) names.push_back(name->second);
  }
}

}  // namespace weir::engine
