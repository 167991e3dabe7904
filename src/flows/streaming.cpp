#include "flows/streaming.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

namespace weir::flows {
namespace {

using plan::Column;
using plan::Plan;
using plan::PlanPtr;

constexpr const char* kUseView = "use a materialized view, which reads its inputs without STREAM";

void CheckJoin(const Plan& node, plan::JoinKind kind, const Streams& streams) {
  using enum plan::JoinKind;
  const bool left = streams.contains(node.inputs[0].get());
  const bool right = streams.contains(node.inputs[1].get());
  if (kind == kInner || (left && kind != kRight && kind != kFull) || (right && kind == kRight)) {
    return;
  }
  RefuseOnStream(node.location,
                 "a join that would give the static side's rows again in each update",
                 "put the stream on the left of an inner, left, semi or anti join");
}

void CheckSubqueries(const plan::Expr& expr, const Streams& streams) {
  const auto* subquery = expr.As<plan::Subquery>();
  if (subquery != nullptr && streams.contains(subquery->plan.get())) {
    RefuseOnStream(expr.location, "a stream in a subquery", "remove STREAM here, or write a join");
  }
  for (const plan::ExprPtr& operand : Operands(expr)) CheckSubqueries(*operand, streams);
}

/// A plan whose output has the origin somewhere, if it has one.
struct Traced {
  PlanPtr plan;
  std::optional<Column> origin;
};

class OriginTracer {
 public:
  explicit OriginTracer(const PlanPtr& root)
      : streams_(FindStreams(root)), keeps_state_(KeepsState(root)) {}

  /// The columns of `node`, under their own ids, and then the origin.
  PlanPtr Append(const PlanPtr& node) {
    if (const auto found = appended_.find(node.get()); found != appended_.end()) {
      return found->second;
    }
    const Traced traced = keeps_state_ ? Traced{node} : Trace(node);
    const std::vector<Column>& traced_output = traced.plan->output;
    if (traced_output.size() > node->output.size() &&
        traced_output.back().id == traced.origin->id) {
      return appended_[node.get()] = traced.plan;
    }
    plan::Project project;
    for (const Column& column : node->output) project.exprs.push_back(Ref(column));
    project.exprs.push_back(traced.origin ? Ref(*traced.origin) : plan::NullOf(TypeKind::kLong));
    std::vector<Column> output = node->output;
    output.push_back(NewOrigin());
    return appended_[node.get()] = plan::MakePlan(project, {traced.plan}, output);
  }

 private:
  static Column NewOrigin() {
    Column origin = plan::NewColumn(plan::kOriginColumn, TypeKind::kLong);
    origin.hidden = true;
    return origin;
  }

  Traced Trace(const PlanPtr& node) {
    if (node->inputs.empty()) {
      for (const Column& column : node->output) {
        if (column.hidden && column.name == plan::kOriginColumn) return {node, column};
      }
      return {node};
    }
    if (const auto* project = node->As<plan::Project>()) {
      // A source may compute its origin.
      for (std::size_t i = 0; i < node->output.size(); ++i) {
        const Column& column = node->output[i];
        if (column.hidden && column.name == plan::kOriginColumn &&
            project->exprs[i]->As<plan::Call>() != nullptr) {
          return {node, column};
        }
      }
    }
    const auto* set = node->As<plan::SetOperation>();
    const bool is_union_all = set != nullptr && set->kind == plan::SetKind::kUnion && set->all;
    if (is_union_all || node->As<plan::Reference>() != nullptr) return TraceByPosition(*node);
    if (set != nullptr || node->As<plan::Aggregate>() != nullptr ||
        node->As<plan::Distinct>() != nullptr || node->As<plan::Recursion>() != nullptr) {
      return {node};
    }
    const auto* map = node->As<plan::MapGroups>();
    if (map == nullptr) return TraceThrough(*node);
    return map->is_grouped ? Traced{node} : TraceByPosition(*node);
  }

  Traced TraceByPosition(Plan node) {
    for (PlanPtr& input : node.inputs) input = Append(input);
    node.output.push_back(NewOrigin());
    return {std::make_shared<const Plan>(node), node.output.back()};
  }

  Traced TraceThrough(Plan node) {
    const bool right_streams = node.inputs.size() > 1 && streams_.contains(node.inputs[1].get()) &&
                               node.output.size() > node.inputs[0]->output.size();
    PlanPtr& input = node.inputs[right_streams ? 1 : 0];
    const std::size_t before = right_streams ? node.inputs[0]->output.size() : 0;
    const auto position = static_cast<std::ptrdiff_t>(before + input->output.size());
    input = Append(input);
    Column origin = input->output.back();

    if (auto* project = std::get_if<plan::Project>(&node.node)) {
      project->exprs.push_back(Ref(origin));
      node.output.push_back(origin);
    } else {
      // The rest pass on their inputs' columns, in order, before any of their own.
      node.output.insert(node.output.begin() + position, origin);
    }
    return {std::make_shared<const Plan>(std::move(node)), std::move(origin)};
  }

  Streams streams_;
  bool keeps_state_;
  std::unordered_map<const Plan*, PlanPtr> appended_;
};

}  // namespace

Streams FindStreams(const PlanPtr& root) {
  Streams streams;
  plan::ForEachNode(root, [&](const Plan& node) {
    const auto* table = node.As<plan::TableScan>();
    const auto* files = node.As<plan::FileScan>();
    if ((table != nullptr && table->streaming) || (files != nullptr && files->streaming) ||
        std::any_of(node.inputs.begin(), node.inputs.end(),
                    [&](const PlanPtr& input) { return streams.contains(input.get()); })) {
      streams.insert(&node);
    }
  });
  return streams;
}

void RefuseOnStream(const Location& location, std::string_view what, std::string remedy) {
  throw Error(
      codes::kUnsupported, location,
      {.cause = fmt::format("weir does not support {}", what), .remedy = std::move(remedy)});
}

bool IsStreaming(const PlanPtr& plan) { return !FindStreams(plan).empty(); }

bool KeepsState(const Plan& node, const Streams& streams) {
  if (!streams.contains(&node)) return false;
  if (const auto* set = node.As<plan::SetOperation>())
    return set->kind == plan::SetKind::kUnion && !set->all;
  if (node.As<plan::Join>() != nullptr)
    return streams.contains(node.inputs[0].get()) && streams.contains(node.inputs[1].get());
  return node.As<plan::Aggregate>() != nullptr || node.As<plan::Distinct>() != nullptr;
}

bool KeepsState(const PlanPtr& plan) {
  const Streams streams = FindStreams(plan);
  return std::ranges::any_of(streams, [&](const Plan* node) { return KeepsState(*node, streams); });
}

void RequireStaticSubqueries(const Plan& node, const Streams& streams) {
  for (const plan::ExprPtr& expr : Expressions(node)) CheckSubqueries(*expr, streams);
}

void RequireRowByRow(const Plan& node, const Streams& streams) {
  if (!streams.contains(&node)) return;
  if (node.As<plan::Limit>() != nullptr)
    RefuseOnStream(node.location, "LIMIT on a stream", kUseView);
  if (node.As<plan::Window>() != nullptr) {
    RefuseOnStream(node.location, "window functions on a stream", kUseView);
  }
  if (const auto* map = node.As<plan::MapGroups>(); map != nullptr && map->is_grouped) {
    RefuseOnStream(node.location,
                   "applyInPandas on a stream, where a group would be only its newest rows",
                   kUseView);
  }
  if (const auto* join = node.As<plan::Join>()) CheckJoin(node, join->kind, streams);
  const auto* set = node.As<plan::SetOperation>();
  if (set == nullptr) return;
  if (set->kind != plan::SetKind::kUnion)
    RefuseOnStream(node.location, "INTERSECT or EXCEPT on a stream", kUseView);
  for (const PlanPtr& input : node.inputs) {
    if (streams.contains(input.get())) continue;
    RefuseOnStream(node.location, "a union of a stream with a batch, whose rows would repeat",
                   "load the batch with a flow of its own: CREATE FLOW f AS INSERT ONCE INTO ...");
  }
}

void RequireJoinableStreams(const Plan& node) {
  const auto* join = node.As<plan::Join>();
  if (join != nullptr && (join->kind == plan::JoinKind::kAnti || join->lateral)) {
    RefuseOnStream(node.location,
                   "an anti join or a lateral join of two streams, as Spark does not",
                   "write a LEFT JOIN with a time bound, and keep the rows that found no match");
  }
}

Error ViewReadsStream(std::string_view view, const Location& location) {
  return {codes::kInvalidDefinition,
          location,
          {.cause = fmt::format("the materialized view '{}' reads a stream", view),
           .remedy = IsInPython(location)
                         ? "use @dp.table, and read streams, streaming views too, with readStream"
                         : "remove STREAM (and use read_files for cloud_files), or make it a "
                           "STREAMING TABLE"}};
}

PlanPtr WithOrigin(const PlanPtr& plan) { return OriginTracer(plan).Append(plan); }

}  // namespace weir::flows
