#include "flows/ingest/held_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "flows/internal_query.h"

namespace weir::flows::ingest {

plan::PlanPtr NotHeld(const plan::PlanPtr& rows, const plan::PlanPtr& held,
                      const std::vector<std::string>& columns) {
  const auto equal = [&](const char* pattern) {
    std::vector<std::string> conditions;
    conditions.reserve(columns.size());
    for (const std::string& name : columns) conditions.push_back(Each({name}, pattern));
    return AllOf(conditions);
  };
  const std::string sql = fmt::format(
      "SELECT numbered.* EXCEPT (copy) FROM ("
      "  SELECT *, row_number() OVER (PARTITION BY {0} ORDER BY {0}) AS copy FROM rows"
      ") numbered LEFT JOIN ("
      "  SELECT {0}, count(*) AS copies FROM held SEMI JOIN rows ON {1} GROUP BY {0}"
      ") counted ON {2} WHERE copy > coalesce(copies, 0)",
      Join(columns, ", "), equal("held.{0} <=> rows.{0}"), equal("numbered.{0} <=> counted.{0}"));
  return InternalQuery(sql, {{"rows", rows}, {"held", held}});
}

plan::PlanPtr NotInTable(const WorkColumns& work, const plan::PlanPtr& rows,
                         const plan::PlanPtr& stored) {
  plan::PlanPtr unmatched = NotHeld(rows, stored, work.active);
  std::vector<std::string> whole = work.active;
  std::erase_if(whole,
                [&](const auto& name) { return std::ranges::count(work.partial, name) > 0; });
  if (work.partial.empty() || whole.empty()) return unmatched;
  const plan::PlanPtr earlier =
      InternalQuery("SELECT * FROM stored WHERE " + Each(work.partial, "{0} IS NULL", " OR "),
                    {{"stored", stored}});
  return NotHeld(unmatched, NotHeld(earlier, rows, work.active), whole);
}

}  // namespace weir::flows::ingest
