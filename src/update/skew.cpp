#include "update/skew.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "engine/key_names.h"
#include "flows/internal_query.h"
#include "plan/inspect.h"
#include "update/attempt.h"

namespace weir::update {
namespace {

using plan::ExprPtr;
using plan::PlanPtr;

// A value is skewed if it has this many rows, this share of all, and this many times the mean of
// the other values.
constexpr std::int64_t kLeastSkewedRows = 1000;
constexpr std::int64_t kLeastSkewedPercent = 10;
constexpr std::int64_t kLeastSkewFactor = 5;

bool ReadsOnly(const ExprPtr& expr, const plan::Plan& input) {
  const std::vector<plan::ColumnId> ids = FreeColumns(expr);
  return !ids.empty() && std::ranges::all_of(ids, [&](auto id) {
    return std::ranges::count(input.output, id, &plan::Column::id) > 0;
  });
}

/// Adds the sides of the equalities in `condition` that are of `side`, and are compared with
/// `other`.
void AddJoinKeys(const ExprPtr& condition, const plan::Plan& side, const plan::Plan& other,
                 std::vector<ExprPtr>& keys) {
  const auto* call = condition->As<plan::Call>();
  if (call == nullptr) return;
  if (call->name == "and") {
    for (const ExprPtr& part : call->args) AddJoinKeys(part, side, other, keys);
  } else if (call->name == "=" || call->name == "<=>") {
    for (const std::size_t i : {0, 1}) {
      if (ReadsOnly(call->args[i], side) && ReadsOnly(call->args[1 - i], other))
        keys.push_back(call->args[i]);
    }
  }
}

std::vector<std::string> KeyColumnNames(const PlanPtr& input, const std::vector<ExprPtr>& keys) {
  std::vector<plan::ColumnId> ids;
  for (const ExprPtr& key : keys) {
    for (const plan::ColumnId id : FreeColumns(key)) ids.push_back(id);
  }
  return engine::KeyNames(input).Of(ids);
}

/// One row, unless `input` has none: all rows, all values, the commonest one's rows, and that
/// value.
PlanPtr CommonestValue(const PlanPtr& input, const std::vector<ExprPtr>& keys) {
  std::vector<plan::NamedExpr> columns;
  std::vector<std::string> names;
  for (const ExprPtr& key : keys) {
    names.push_back(fmt::format("k{}", names.size()));
    columns.push_back({names.back(), key});
  }
  return flows::InternalQuery(
      fmt::format("WITH counts AS (SELECT count(*) AS n, {0} FROM keyed GROUP BY {0}) "
                  "SELECT * FROM (SELECT sum(n) AS total, count(*) AS kinds FROM counts) "
                  "CROSS JOIN (SELECT * FROM counts ORDER BY n DESC LIMIT 1)",
                  Join(names, ", ")),
      {{"keyed", plan::MakeProject(input, columns)}});
}

/// Fills in the rest of `skew`, if there is any.
std::optional<SkewedKey> MeasureSkew(engine::Engine& engine, const PlanPtr& input,
                                     const std::vector<ExprPtr>& keys, SkewedKey skew) {
  skew.columns = KeyColumnNames(input, keys);
  if (skew.columns.empty()) return std::nullopt;
  std::vector<Row> answer;
  const auto error = Attempt([&] {
    const PlanPtr query = CommonestValue(input, keys);
    if (FreeColumns(query).empty()) answer = Collect(engine, query);
  });
  if (error && error->Is(codes::kCancelled)) throw Error(*error);
  if (answer.empty()) return std::nullopt;

  const Row& row = answer.front();
  skew.rows = row[0].AsInt();
  skew.rows_with_value = row[2].AsInt();
  const std::int64_t other_values = row[1].AsInt() - 1;
  // One group is as cheap as no grouping, whereas one key joins every row with every row.
  const bool stands_out = other_values == 0 ? skew.of != "group"
                                            : skew.rows_with_value / kLeastSkewFactor >=
                                                  (skew.rows - skew.rows_with_value) / other_values;
  if (!stands_out || skew.rows_with_value < kLeastSkewedRows ||
      skew.rows_with_value * 100 < skew.rows * kLeastSkewedPercent) {
    return std::nullopt;
  }
  std::vector<std::string> values;
  for (std::size_t i = 0; i < keys.size(); ++i)
    values.push_back(row[3 + i].IsNull() ? "NULL" : FormatValue(row[3 + i], keys[i]->type));
  skew.value = Join(values, ", ");
  return skew;
}

}  // namespace

std::vector<SkewedKey> FindSkewedKeys(engine::Engine& engine, const PlanPtr& plan) {
  std::vector<SkewedKey> found;
  plan::ForEachNode(plan, [&](const plan::Plan& node) {
    if (!node.location.file || node.location.file->path.empty()) return;
    const auto measure = [&](const PlanPtr& input, const std::vector<ExprPtr>& keys, const char* of,
                             const char* advice) {
      auto skew =
          MeasureSkew(engine, input, keys, {.of = of, .location = node.location, .advice = advice});
      if (skew) found.push_back(*std::move(skew));
    };
    if (const auto* join = node.As<plan::Join>(); join != nullptr && join->condition) {
      for (const std::size_t side : {0, 1}) {
        std::vector<ExprPtr> keys;
        AddJoinKeys(join->condition, *node.inputs[side], *node.inputs[1 - side], keys);
        measure(node.inputs[side], keys, "join",
                "if the value stands for 'unknown', filter it out before the join; if both sides "
                "repeat it, aggregate one of them first");
      }
    } else if (const auto* aggregate = node.As<plan::Aggregate>()) {
      measure(node.inputs.front(), aggregate->keys, "group",
              "harmless for sums and counts; a group's lists and percentiles must fit in memory");
    } else if (const auto* window = node.As<plan::Window>()) {
      plan::ExprNumbering numbering;
      std::set<std::set<std::size_t>> seen;
      for (const ExprPtr& function : window->functions) {
        const std::vector<ExprPtr>& keys = function->As<plan::WindowCall>()->partition_by;
        std::set<std::size_t> numbers;
        for (const ExprPtr& key : keys) numbers.insert(numbering.NumberOf(key));
        if (!seen.insert(numbers).second) continue;
        measure(
            node.inputs.front(), keys, "window",
            "a partition is sorted as a whole: filter the value out, or partition by more columns");
      }
    }
  });
  return found;
}

std::optional<SkewedKey> FindSkewedCdcKey(engine::Engine& engine, const PlanPtr& events,
                                          const std::vector<ExprPtr>& keys) {
  return MeasureSkew(
      engine, events, keys,
      {.of = "cdc",
       .advice = "an update that touches a key reads all its events: check that KEYS "
                 "names the whole key, and drop events that have none"});
}

}  // namespace weir::update
