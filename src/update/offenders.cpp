#include "update/offenders.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "flows/expectations.h"
#include "flows/internal_query.h"

namespace weir::update {

Offenders FindOffenders(engine::Engine& engine, const plan::PlanPtr& query) {
  constexpr std::int64_t kMostFetched = 1000;
  constexpr std::size_t kMostShown = 5;
  const std::vector<Row> rows =
      engine::Collect(engine, plan::MakePlan(plan::Limit{kMostFetched}, {query}, query->output));
  auto count = static_cast<std::int64_t>(rows.size());
  if (count == kMostFetched) {
    const plan::PlanPtr counted = flows::InternalQuery("SELECT count(*) FROM t", {{"t", query}});
    count = std::max(count, engine::Collect(engine, counted).at(0).at(0).AsInt());
  }
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(rows.size(), kMostShown); ++i) {
    shown.push_back("(" + flows::ShowRow(rows[i], query->output) + ")");
  }
  if (rows.size() > kMostShown) shown.emplace_back("...");
  return {count, Join(shown, ", ")};
}

}  // namespace weir::update
