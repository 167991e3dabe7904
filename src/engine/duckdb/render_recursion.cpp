// WITH RECURSIVE. DuckDB's has no limits, so each row carries its level and is counted on its way
// in.

#include <fmt/format.h>

#include <atomic>
#include <memory>
#include <optional>

#include "base/text.h"
#include "engine/duckdb/callback.h"
#include "engine/duckdb/functions/kernel.h"
#include "engine/duckdb/render.h"

namespace weir::engine::duck {
namespace {

constexpr ErrorCode kRecursionRowLimit{"RECURSION_ROW_LIMIT_EXCEEDED"};

/// "p0, p1, ...", or "p0 AS c7, ..." for the columns of `plan`.
std::string LevelColumns(const plan::Plan& plan, bool as_output) {
  std::vector<std::string> items;
  for (const plan::Column& column : plan.output) {
    items.push_back(fmt::format("p{}{}", items.size(),
                                as_output ? " AS " + ColumnName(column.id) : std::string()));
  }
  return Join(items, ", ");
}

/// Whether the row that comes `number`th belongs to the result.
bool Admits(const plan::Recursion& recursion, std::int64_t number, std::int64_t level,
            const Location& location) {
  const std::optional<std::int64_t>& most = recursion.max_rows;
  if (most && recursion.stops && number > *most) return false;
  if (level > recursion.max_level) {
    throw Error(codes::kRecursionLimit, location,
                {.cause = fmt::format("the recursion goes deeper than {}",
                                      Count(recursion.max_level, "level")),
                 .remedy = "end it with a WHERE, or write MAX RECURSION LEVEL n before its AS"});
  }
  if (!most || recursion.stops || number < *most) return true;
  throw Error(kRecursionRowLimit, location,
              {.cause = fmt::format("the recursion has reached {}", Count(*most, "row")),
               .remedy = "end it sooner, or add LIMIT ALL to the query that reads it"});
}

/// Gives its argument, a level, or NULL for a row that is past the end.
Callback Gate(const plan::Plan& plan) {
  const auto run = [recursion = *plan.As<plan::Recursion>(), location = plan.location,
                    rows = std::make_shared<std::atomic<std::int64_t>>(0)](duckdb_data_chunk input,
                                                                           duckdb_vector output) {
    const DataType type = TypeKind::kLong;
    const KernelVector levels(duckdb_data_chunk_get_vector(input, 0), type);
    const KernelVector result(output, type);
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(input); ++row) {
      const auto level = levels.Read<std::int64_t>(row);
      result.Write(
          row, Admits(recursion, ++*rows, level, location) ? std::optional(level) : std::nullopt);
    }
  };
  return {.result = TypeKind::kLong, .purity = Callback::Purity::kGuarded, .run = run};
}

}  // namespace

std::string RenderRecursion(const plan::Plan& plan, std::string_view anchor, std::string_view step,
                            Execution& execution) {
  const std::string name = fmt::format("levels{}", plan.As<plan::Recursion>()->id);
  const Callback gate = Gate(plan);
  const auto admitted = [&](std::string_view rows, const std::string& level) {
    return fmt::format("SELECT * FROM (SELECT *, {} AS depth FROM ({})) WHERE depth IS NOT NULL",
                       RenderCallback(execution, gate, {level}), rows);
  };
  return fmt::format(
      "WITH RECURSIVE {0}({1}, depth) AS ({2} UNION ALL {3}) SELECT {4} FROM {0} ORDER BY depth",
      name, LevelColumns(plan, false), admitted(anchor, "1::BIGINT"),
      admitted(step, fmt::format("(SELECT max(depth) + 1 FROM {})", name)),
      LevelColumns(plan, true));
}

std::string RenderPreviousRows(const plan::Plan& plan) {
  return fmt::format("SELECT {} FROM levels{}", LevelColumns(plan, true),
                     plan.As<plan::PreviousRows>()->recursion);
}

}  // namespace weir::engine::duck
