#include <algorithm>
#include <utility>

#include "flows/stateful/operator.h"
#include "plan/functions.h"

namespace weir::flows::stateful {
namespace {

using plan::ExprPtr;
using plan::PlanPtr;

/// The greatest delay of the watermarks in `rows`.
Micros DelayOfWatermark(const PlanPtr& rows) {
  std::int64_t millis = 0;
  plan::ForEachNode(rows, [&](const plan::Plan& node) {
    const std::optional<std::size_t> column = WatermarkIn(node);
    if (!column) return;
    const plan::Call& mark = *node.As<plan::Project>()->exprs[*column]->As<plan::Call>();
    millis = std::max(millis, mark.args[1]->As<plan::Literal>()->value.AsInt());
  });
  return millis * kMicrosPerMilli;
}

/// Keeps the keys that it has seen: for ever, unless an event time says until when. As in Spark,
/// any event time makes it drop late rows.
class Deduplication final : public Operator {
 public:
  Deduplication(const plan::Plan& node, const Lineage& lineage)
      : node_(std::make_shared<const plan::Plan>(node)) {
    const plan::Distinct& distinct = *node.As<plan::Distinct>();
    const PlanPtr& input = node.inputs.front();
    Columns stored;
    std::vector<std::string> labels;
    std::vector<ExprPtr> values;
    for (const plan::Column& column : input->output) {
      values.push_back(Ref(column));
      if (distinct.keys && std::ranges::count(*distinct.keys, values.size() - 1) == 0) continue;
      if (lineage.IsEventTime(values.back())) expiry_ = keys_.size();
      keys_.push_back(column);
      kept_.push_back(values.back());
      labels.push_back(lineage.Label(values.back()));
      AddStored(stored, plan::NewColumn("", column.type), "key_" + labels.back());
    }
    time_ = OnlyEventTime(values, lineage, node.location);
    if (distinct.within_watermark) {
      expiry_ = kept_.size();
      kept_.push_back(ExpiryWithinWatermark(node));
      AddStored(stored, plan::NewColumn("", kept_.back()->type), "expires");
    }
    const char* kind =
        distinct.within_watermark ? "deduplication within a watermark" : "deduplication";
    mutable_traits() = {.inputs = {input},
                        .stores = {stored},
                        .signature = {.kind = kind, .keys = LabelOfSet(labels)},
                        .closes = time_ != nullptr};
  }

  PlanPtr Run(const std::vector<PlanPtr>& inputs, std::vector<Store>& stores, Watermarks watermarks,
              Batch& batch) const override {
    Store& seen = stores.front();
    const Columns& columns = seen.columns();
    const PlanPtr rows =
        time_ ? batch.InTime(batch.Settle(inputs.front()), time_, watermarks.late) : inputs.front();
    const Columns seen_keys(columns.begin(), columns.begin() + std::ssize(keys_));
    const PlanPtr firsts =
        AsGrouping(*views::WithInputs(node_, {views::Select(rows, node_->output)}));
    PlanPtr fresh = batch.Compute(AntiJoin(firsts, seen.Rows(), AreSame(keys_, seen_keys)));
    const PlanPtr added = plan::MakePlan(plan::Project{kept_}, {fresh}, columns);
    if (!expiry_) {
      seen.Put(added);
      return fresh;
    }
    seen.Set(batch.Compute(Unless(views::Concat({seen.Rows(), added}, columns),
                                  IsUpTo(Ref(columns[*expiry_]), watermarks.closing))));
    return fresh;
  }

 private:
  [[nodiscard]] ExprPtr ExpiryWithinWatermark(const plan::Plan& node) const {
    if (!time_ || !time_->type.Is(TypeKind::kTimestamp)) {
      throw Error(codes::kInvalidQuery, node.location,
                  {.cause = "dropDuplicatesWithinWatermark needs a column with a watermark",
                   .remedy = "call withWatermark first, and keep its column"});
    }
    const Value delay{DelayOfWatermark(node.inputs.front())};
    return plan::MakeCall("+", {time_, plan::MakeLiteral(delay, TypeKind::kDayTimeInterval)});
  }

  PlanPtr node_;
  Columns keys_;
  std::vector<ExprPtr> kept_;          ///< The keys, and then any other column of the store.
  ExprPtr time_;                       ///< May be null.
  std::optional<std::size_t> expiry_;  ///< The column of the store that says when a key goes.
};

}  // namespace

std::unique_ptr<Operator> MakeDeduplication(const plan::Plan& node, const Lineage& lineage) {
  return std::make_unique<Deduplication>(node, lineage);
}

}  // namespace weir::flows::stateful
