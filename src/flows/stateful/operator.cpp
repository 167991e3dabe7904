#include "flows/stateful/operator.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace weir::flows::stateful {

using plan::ExprPtr;

ExprPtr OnlyEventTime(const std::vector<ExprPtr>& values, const Lineage& lineage,
                      const Location& location) {
  ExprPtr found;
  for (const ExprPtr& value : values) {
    if (!lineage.IsEventTime(value)) continue;
    if (found) {
      RefuseOnStream(
          location, "state with more than one event time, as Spark does not",
          "leave one of them out, or hide its watermark with `time + INTERVAL 0 SECONDS`");
    }
    found = value;
  }
  return found;
}

void AddStored(Columns& store, plan::Column column, const std::string& name) {
  column.name = name;
  column.hidden = false;
  for (int i = 2; std::ranges::count(store, column.name, &plan::Column::name) > 0; ++i)
    column.name = fmt::format("{}_{}", name, i);
  store.push_back(std::move(column));
}

plan::PlanPtr AsAggregate(const plan::Plan& node) {
  if (node.As<plan::Aggregate>() != nullptr) return std::make_shared<const plan::Plan>(node);
  return AsGrouping(node);
}

}  // namespace weir::flows::stateful
