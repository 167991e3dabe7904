#include <algorithm>
#include <utility>

#include "flows/stateful/operator.h"
#include "plan/functions.h"

namespace weir::flows::stateful {
namespace {

using plan::PlanPtr;

/// Keeps every key that it has seen.
class Deduplication final : public Operator {
 public:
  Deduplication(const PlanPtr& input, const Columns& keys, const Lineage& lineage) : keys_(keys) {
    Columns stored;
    std::vector<std::string> labels;
    for (const plan::Column& key : keys) {
      labels.push_back(lineage.Label(Ref(key)));
      AddStored(stored, plan::NewColumn("", key.type), "key_" + labels.back());
    }
    mutable_traits() = {.inputs = {input},
                        .stores = {stored},
                        .signature = {.kind = "deduplication", .keys = LabelOfSet(labels)}};
  }

  PlanPtr Run(const std::vector<PlanPtr>& inputs, std::vector<Store>& stores,
              Watermarks /*watermarks*/, Batch& batch) const override {
    Store& seen = stores.front();
    PlanPtr fresh = batch.Compute(
        AntiJoin(OnePerKey(inputs.front()), seen.Rows(), AreSame(keys_, seen.columns())));
    seen.Put(views::Select(fresh, keys_));
    return fresh;
  }

 private:
  [[nodiscard]] PlanPtr OnePerKey(const PlanPtr& rows) const {
    plan::Aggregate groups;
    Columns output = keys_;
    for (const plan::Column& key : keys_) groups.keys.push_back(Ref(key));
    for (const plan::Column& column : rows->output) {
      if (std::ranges::count(keys_, column.id, &plan::Column::id) > 0) continue;
      groups.aggregates.push_back(plan::MakeCall("first", {Ref(column)}));
      output.push_back(column);
    }
    return views::Select(plan::MakePlan(std::move(groups), {rows}, output), rows->output);
  }

  Columns keys_;
};

}  // namespace

std::unique_ptr<Operator> MakeDeduplication(const PlanPtr& input, const Columns& keys,
                                            const Lineage& lineage) {
  return std::make_unique<Deduplication>(input, keys, lineage);
}

}  // namespace weir::flows::stateful
