#include "sources/origins.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "delta/history.h"
#include "plan/functions.h"

namespace weir::sources {
namespace {

constexpr const char* kOriginsParameter = "weir.origins";
constexpr const char* kCarriedParameter = "weir.carried";
constexpr const char* kBindingParameter = "weir.binding";
constexpr std::int64_t kLongestRun = 1 << 24;

plan::ExprPtr StoredOrigin(const plan::PlanPtr& rows) {
  const auto column = std::ranges::find(rows->output, plan::kOriginColumn, &plan::Column::name);
  Require(column != rows->output.end(), "the rows have an origin");
  return Ref(*column);
}

plan::ExprPtr OriginOrZero(const plan::PlanPtr& rows) {
  return plan::MakeCall("coalesce", {StoredOrigin(rows), plan::LongLiteral(0)});
}

plan::PlanPtr JoinOrigins(const plan::PlanPtr& rows, const Origins& origins, plan::JoinKind kind) {
  std::vector<Row> values;
  values.reserve(origins.size());
  for (const std::int64_t origin : origins) values.push_back({{origin}});
  const plan::PlanPtr listed = plan::MakeRows({{"origin", TypeKind::kLong}}, std::move(values));
  const plan::ExprPtr equal = plan::MakeCall("=", {OriginOrZero(rows), Ref(listed->output[0])});
  return plan::MakePlan(plan::Join{kind, equal}, {rows, listed}, rows->output);
}

}  // namespace

std::string EncodeOrigins(const Origins& origins) {
  std::vector<std::string> runs;
  for (auto next = origins.begin(); next != origins.end();) {
    const std::int64_t first = *next;
    std::int64_t more = 0;
    while (++next != origins.end() && *next == first + more + 1 && more < kLongestRun) ++more;
    runs.push_back(more == 0 ? std::to_string(first) : fmt::format("{}+{}", first, more));
  }
  return Join(runs, ",");
}

std::optional<Origins> DecodeOrigins(std::string_view text) {
  Origins origins;
  if (text.empty()) return origins;
  for (const std::string& run : Split(text, ',')) {
    const std::vector<std::string> ends = Split(run, '+');
    const auto first = ParseInteger(ends.front());
    const auto more = ends.size() == 2 ? ParseInteger(ends.back()) : 0;
    if (!first || !more || ends.size() > 2 || *more > kLongestRun ||
        *first > INT64_MAX - kLongestRun) {
      return std::nullopt;
    }
    for (std::int64_t i = 0; i <= *more; ++i) origins.insert(origins.end(), *first + i);
  }
  return origins;
}

plan::PlanPtr OfOrigins(const plan::PlanPtr& rows, const Origins& origins) {
  if (origins.empty()) return plan::MakeFilter(rows, plan::BoolLiteral(false));
  if (origins.contains(0)) return JoinOrigins(rows, origins, plan::JoinKind::kSemi);
  // By this the engine passes over the row groups of other files.
  const plan::ExprPtr is_near =
      plan::MakeCall("between", {StoredOrigin(rows), plan::LongLiteral(*origins.begin()),
                                 plan::LongLiteral(*origins.rbegin())});
  return JoinOrigins(plan::MakeFilter(rows, is_near), origins, plan::JoinKind::kSemi);
}

plan::PlanPtr NotOfOrigins(const plan::PlanPtr& rows, const Origins& origins) {
  return origins.empty() ? rows : JoinOrigins(rows, origins, plan::JoinKind::kAnti);
}

Origins OriginsOf(engine::Engine& engine, const plan::PlanPtr& rows) {
  const plan::PlanPtr all = plan::MakeProject(rows, {{"origin", OriginOrZero(rows)}});
  Origins origins;
  for (const Row& row : Collect(engine, plan::MakePlan(plan::Distinct{}, {all}, all->output))) {
    origins.insert(row[0].AsInt());
  }
  return origins;
}

std::optional<RepairMark> RepairMark::Of(const delta::Commit& commit) {
  const delta::Properties& parameters = commit.parameters;
  if (!parameters.contains(kOriginsParameter) || !parameters.contains(kCarriedParameter)) return {};
  auto origins = DecodeOrigins(parameters.at(kOriginsParameter));
  const auto carried = ParseInteger(parameters.at(kCarriedParameter));
  if (!origins || !carried || *carried < 0 || *carried > std::ssize(commit.added)) return {};
  return RepairMark{.origins = *std::move(origins),
                    .carried = static_cast<std::size_t>(*carried),
                    .binding = parameters.contains(kBindingParameter)};
}

bool RepairMark::Explains(const delta::Commit& commit) const {
  return !origins.empty() || !RemovesRows(commit) || commit.operation == delta::kRestoreOperation;
}

void RepairMark::AddTo(delta::Properties& parameters) const {
  parameters[kOriginsParameter] = EncodeOrigins(origins);
  parameters[kCarriedParameter] = std::to_string(carried);
  if (binding) parameters[kBindingParameter] = "true";
}

}  // namespace weir::sources
