#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "flows/state.h"
#include "flows/stateful/lineage.h"
#include "flows/stateful/store.h"

namespace weir::flows::stateful {

/// The watermark at an operator's input, in milliseconds.
struct Watermarks {
  std::int64_t late = 0;     ///< Input up to here is too late.
  std::int64_t closing = 0;  ///< State up to here is closed.
};

/// One micro-batch of a flow, as its operators see it. The plans that it gives keep their columns'
/// ids.
class Batch {
 public:
  virtual ~Batch() = default;

  /// Rises from batch to batch.
  [[nodiscard]] virtual std::int64_t number() const = 0;
  /// `rows` in a form that the engine can run.
  virtual plan::PlanPtr Runnable(const plan::PlanPtr& rows) = 0;
  /// Computes `rows` once. Only this and Settle may run a plan that reads an operator's input.
  virtual plan::PlanPtr Compute(const plan::PlanPtr& rows) = 0;
  /// As Compute, unless it is cheap and safe to run `rows` again and again.
  virtual plan::PlanPtr Settle(const plan::PlanPtr& rows) = 0;
  /// Those of the settled `rows` whose `time` is not up to `late`. The others are quarantined.
  virtual plan::PlanPtr InTime(const plan::PlanPtr& rows, const plan::ExprPtr& time,
                               std::int64_t late) = 0;
  /// Likewise, those that have a `time`.
  virtual plan::PlanPtr Timed(const plan::PlanPtr& rows, const plan::ExprPtr& time) = 0;
};

/// What an operator is, apart from running it.
struct Traits {
  std::vector<plan::PlanPtr> inputs;
  std::vector<Columns> stores;  ///< Their columns are named as they are stored.
  Signature signature;
  bool closes = false;  ///< It lets state go as the watermark passes.
};

/// A node of a streaming query that keeps state.
class Operator {
 public:
  virtual ~Operator() = default;

  [[nodiscard]] const Traits& traits() const { return traits_; }

  /// The time up to which it will give no more rows, once its input's watermark is at `millis`.
  [[nodiscard]] virtual std::int64_t WatermarkAfter(std::int64_t millis) const { return millis; }

  /// Takes the new rows of its inputs, brings `stores` up to date, and gives the node's new rows.
  virtual plan::PlanPtr Run(const std::vector<plan::PlanPtr>& inputs, std::vector<Store>& stores,
                            Watermarks watermarks, Batch& batch) const = 0;

 protected:
  Traits& mutable_traits() { return traits_; }

 private:
  Traits traits_;
};

using ColumnIds = std::set<plan::ColumnId>;

/// The one of `values` that is an event time; null if none is. Throws if several are.
plan::ExprPtr OnlyEventTime(const std::vector<plan::ExprPtr>& values, const Lineage& lineage,
                            const Location& location);

/// Adds a column of that id and type to `store`, under `name` or, if that is taken, one like it.
void AddStored(Columns& store, plan::Column column, const std::string& name);

/// The Aggregate, or the Distinct of SQL, `node` as an Aggregate.
plan::PlanPtr AsAggregate(const plan::Plan& node);

/// Of an Aggregate. With an event time among its keys, it gives each group once, when the watermark
/// closes it. Without, it gives all groups in every update.
std::unique_ptr<Operator> MakeAggregation(const plan::PlanPtr& node, const Lineage& lineage);

/// Of a Distinct. Gives the first row for each value of its keys, at once.
std::unique_ptr<Operator> MakeDeduplication(const plan::Plan& node, const Lineage& lineage);

/// Of a Join of two streams. Of its columns, those that are not `needed` are NULL.
std::unique_ptr<Operator> MakeJoin(const plan::Plan& node, const ColumnIds& needed,
                                   const Lineage& lineage);

}  // namespace weir::flows::stateful
