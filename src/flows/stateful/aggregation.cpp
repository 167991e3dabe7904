#include <algorithm>
#include <optional>
#include <utility>

#include "flows/stateful/operator.h"
#include "flows/stateful/partials.h"
#include "plan/event_time.h"
#include "plan/functions.h"

namespace weir::flows::stateful {
namespace {

using plan::ExprPtr;
using plan::PlanPtr;

/// An Aggregate, over rows that are each in a session of their own if it groups by sessions.
struct Grouping {
  PlanPtr node;
  std::optional<std::size_t> session;  ///< Its position among the keys.
};

Grouping WithoutSessionMerging(const PlanPtr& node) {
  const PlanPtr& input = node->inputs.front();
  const std::optional<plan::SessionRows> sessions = UnmergeSessions(input);
  if (!sessions) return {node};
  plan::Aggregate aggregate = *node->As<plan::Aggregate>();
  const auto key = std::ranges::find(aggregate.keys, input->output.back().id, IdOf);
  const auto position = static_cast<std::size_t>(key - aggregate.keys.begin());
  aggregate.keys.at(position) = sessions->session;
  return {plan::MakePlan(std::move(aggregate), {sessions->rows}, node->output, node->location),
          position};
}

Signature SignatureOf(const plan::Aggregate& aggregate, bool closes, const Lineage& lineage) {
  std::vector<std::string> keys;
  std::vector<std::string> functions;
  for (const ExprPtr& key : aggregate.keys) keys.push_back(lineage.Label(key));
  for (const ExprPtr& function : aggregate.aggregates) functions.push_back(lineage.Label(function));
  return {.kind = closes ? "aggregation with a watermark" : "aggregation without a watermark",
          .keys = LabelOfSet(keys),
          .values = LabelOfSet(functions)};
}

class Aggregation final : public Operator {
 public:
  Aggregation(const Grouping& grouping, const Lineage& lineage)
      : keys_(grouping.node->As<plan::Aggregate>()->keys),
        session_(grouping.session),
        time_(OnlyEventTime(keys_, lineage, grouping.node->location)),
        partials_(grouping.node, lineage) {
    const plan::Aggregate& aggregate = *grouping.node->As<plan::Aggregate>();
    if (time_ && !aggregate.sets.empty()) {
      RefuseOnStream(grouping.node->location, "grouping sets by an event time",
                     "write one flow for each set");
    }
    mutable_traits() = {.inputs = grouping.node->inputs,
                        .stores = {partials_.columns()},
                        .signature = SignatureOf(aggregate, time_ != nullptr, lineage),
                        .closes = time_ != nullptr};
  }

  PlanPtr Run(const std::vector<PlanPtr>& inputs, std::vector<Store>& stores, Watermarks watermarks,
              Batch& batch) const override {
    Store& store = stores.front();
    const Columns& columns = store.columns();
    const PlanPtr earlier = store.Rows();
    const PlanPtr fresh = partials_.Lift(Admitted(inputs.front(), watermarks, batch), Age(batch));
    if (!time_ && !session_ && partials_.keeps_rows()) {
      store.Put(batch.Compute(fresh));
      return partials_.Finish(store.Rows());
    }

    const PlanPtr all = views::Concat({earlier, fresh}, columns);
    const PlanPtr groups = batch.Compute(partials_.Merge(session_ ? InWholeSessions(all) : all));
    if (!time_) {
      store.Set(groups);
      return partials_.Finish(groups);
    }
    const ExprPtr is_closed =
        IsUpTo(Ref(columns[std::ranges::find(keys_, time_) - keys_.begin()]), watermarks.closing);
    store.Set(Unless(groups, is_closed));
    return partials_.Finish(plan::MakeFilter(groups, is_closed));
  }

 private:
  PlanPtr Admitted(const PlanPtr& input, Watermarks watermarks, Batch& batch) const {
    if (!time_) return input;
    const PlanPtr rows = batch.InTime(batch.Settle(input), time_, watermarks.late);
    // A window is never NULL.
    return time_->type.Is(TypeKind::kStruct) ? rows : batch.Timed(rows, time_);
  }

  [[nodiscard]] ExprPtr Age(const Batch& batch) const {
    if (!session_) return plan::LongLiteral(batch.number());
    const ExprPtr start = plan::ResolveField(keys_[*session_], "start", {});
    return plan::MakeCall("unix_micros", {plan::MakeCall("timestamp", {start})});
  }

  [[nodiscard]] PlanPtr InWholeSessions(const PlanPtr& rows) const {
    std::vector<ExprPtr> others;
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (i != session_) others.push_back(Ref(rows->output[i]));
    }
    const PlanPtr merged = MergeSessions(rows, others, Ref(rows->output[*session_]));
    Columns columns = rows->output;
    columns[*session_] = merged->output.back();
    return views::As(views::Select(merged, columns), rows->output);
  }

  std::vector<ExprPtr> keys_;
  std::optional<std::size_t> session_;
  ExprPtr time_;  ///< The key that is an event time, or null.
  Partials partials_;
};

}  // namespace

std::unique_ptr<Operator> MakeAggregation(const PlanPtr& node, const Lineage& lineage) {
  return std::make_unique<Aggregation>(WithoutSessionMerging(node), lineage);
}

}  // namespace weir::flows::stateful
