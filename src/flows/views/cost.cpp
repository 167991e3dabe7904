#include "flows/views/cost.h"

#include <algorithm>
#include <map>

#include "plan/inspect.h"

namespace weir::flows::views {
namespace {

using plan::PlanPtr;

// Relative to passing a row through an operator.
constexpr double kProbe = 0.25;  ///< Reading a row only to find that it does not match.
constexpr double kChange = 2;    ///< A changed row, which is also set down and netted.
constexpr double kWrite = 3;

/// Of the rows in rewritten files, most are there on both sides and cancel.
constexpr double kChangedInRewrite = 0.05;
/// So many of them take next to no time to compare, and the view's readers gain a small change.
constexpr double kComparedAnyway = 250'000;

struct Load {
  double rows = 0;
  double share = 0;  ///< Of the rows that change.
  double read = 0;   ///< To give the rows, with keyed nodes read from storage.
  double full = 0;   ///< To give them from the inputs alone.
  double incremental = 0;
};

class Estimator {
 public:
  Estimator(const ViewPlan& view, const std::vector<Input>& inputs,
            const std::vector<std::int64_t>& keyed_rows)
      : view_(view), inputs_(inputs), keyed_rows_(keyed_rows) {}

  Load Of(const PlanPtr& node) {
    if (const auto found = known_.find(node.get()); found != known_.end()) return found->second;
    const std::vector<Keyed>& keyed = view_.form.keyed;
    const auto stored = std::ranges::find(keyed, node, &Keyed::top);
    Load load;
    if (stored != keyed.end()) {
      load = OfKeyed(*stored, static_cast<double>(keyed_rows_[stored - keyed.begin()]));
    } else if (node->inputs.empty()) {
      load = OfLeaf(node);
    } else if (node->As<plan::Join>() != nullptr) {
      load = Joined(Of(node->inputs[0]), Of(node->inputs[1]));
    } else {
      load = WithConditions(node, OfAll(node->inputs));
    }
    return known_[node.get()] = load;
  }

 private:
  [[nodiscard]] Load OfLeaf(const PlanPtr& node) const {
    Load load{.rows = 1};
    for (const Input& input : inputs_) {
      if (input.batch.plan == node && input.batch.table)
        load.rows = std::max<double>(
            1, static_cast<double>(EstimateRows(input.batch.table->snapshot.files)));
    }
    load.read = load.full = load.rows;
    const auto changes = view_.changes.find(node.get());
    if (changes == view_.changes.end()) return load;
    const TableChanges& table = changes->second;
    const auto read = static_cast<double>(table.rows());
    const bool is_rewritten = table.has_carried_rows() && !table.was_overwritten();
    const double changed = is_rewritten ? kChangedInRewrite * read : read;
    load.share = std::min(1.0, changed / load.rows);
    load.incremental =
        changed + (is_rewritten ? kChange * std::max(0.0, read - kComparedAnyway) : 0);
    return load;
  }

  Load OfAll(const std::vector<PlanPtr>& inputs) {
    Load sum;
    for (const PlanPtr& input : inputs) {
      const Load load = Of(input);
      sum = {sum.rows + load.rows, sum.share + (load.share * load.rows), sum.read + load.read,
             sum.full + load.full, sum.incremental + load.incremental};
    }
    sum.share /= std::max(1.0, sum.rows);
    return sum;
  }

  static Load Joined(const Load& left, const Load& right) {
    const double both = left.rows + right.rows;
    const double share = std::min(1.0, left.share + right.share);
    const double probed = (left.share > 0 ? right.read : 0) + (right.share > 0 ? left.read : 0);
    return {.rows = std::max(left.rows, right.rows),
            .share = share,
            .read = left.read + right.read + both,
            .full = left.full + right.full + both,
            .incremental = left.incremental + right.incremental + (kProbe * probed) +
                           (kChange * share * both)};
  }

  /// A subquery costs what a join with it would. The clock has a filter look at every row.
  Load WithConditions(const PlanPtr& node, Load load) {
    if (ClockDiffers(node, view_.last_clock, false)) {
      load.incremental += kProbe * load.read;
      load.share = std::max(load.share, 1 / load.rows);
    }
    for (const plan::ExprPtr& expr : Expressions(*node)) {
      for (const PlanPtr& subquery : plan::SubqueryPlans(expr)) {
        const double rows = load.rows;
        load = Joined(load, Of(subquery));
        load.rows = rows;
      }
    }
    return load;
  }

  /// Changes are taken to cluster in few groups. If they do not, the update still costs little
  /// more than a recomputation.
  Load OfKeyed(const Keyed& keyed, double groups) {
    const Load input = OfAll(keyed.core->inputs);
    groups = std::max(1.0, groups);
    Load load{.rows = groups,
              .read = groups,
              .full = input.full + input.rows + (kWrite * groups),
              .incremental = input.incremental};
    if (input.share == 0) return load;
    load.share = keyed.keys.empty() ? 1 : std::max(input.share, 1 / groups);
    load.incremental += (kProbe + (kWrite * load.share)) * groups;
    load.incremental += keyed.counts
                            ? input.share * input.rows
                            : (kProbe * input.read) + (load.share * (input.read + input.rows));
    return load;
  }

  const ViewPlan& view_;
  const std::vector<Input>& inputs_;
  const std::vector<std::int64_t>& keyed_rows_;
  std::map<const plan::Plan*, Load> known_;
};

}  // namespace

void EstimateCosts(ViewPlan& view, const std::vector<Input>& inputs,
                   const std::vector<std::int64_t>& keyed_rows) {
  const Load load = Estimator(view, inputs, keyed_rows).Of(view.form.rows);
  view.recompute_cost = load.full + (kWrite * load.rows);
  view.incremental_cost = load.incremental + ((kWrite + kProbe) * load.share * load.rows);
}

}  // namespace weir::flows::views
