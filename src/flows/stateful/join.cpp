#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "flows/stateful/join_terms.h"
#include "flows/stateful/operator.h"
#include "plan/functions.h"
#include "plan/inspect.h"

namespace weir::flows::stateful {
namespace {

using plan::ExprPtr;
using plan::JoinKind;
using plan::PlanPtr;

constexpr std::array kJoinNames = {"inner", "left", "right", "full", "semi", "anti"};

/// One input of a join. Its rows wait in a store for as long as they may match.
struct Side {
  Columns columns;  ///< Those that are stored, under their ids in the plan.
  ExprPtr time;     ///< The event time among them, or null.
  Expiry expiry;
  ExprPtr admitted;  ///< What the condition asks of this side alone, or null.
  bool is_outer = false;
  bool is_semi = false;

  /// Then its store has one more column, which says whether a row has been matched.
  [[nodiscard]] bool NotesMatches() const { return is_outer || is_semi; }
};

/// The rows of one side in one update.
struct SideRows {
  PlanPtr earlier;
  PlanPtr fresh;
  PlanPtr rejected;  ///< New rows of an outer side that can match nothing; may be null.

  [[nodiscard]] PlanPtr All() const { return views::Concat({earlier, fresh}, fresh->output); }
};

void CheckStreamJoin(const plan::Plan& node, const JoinTerms& terms,
                     const std::array<Side, 2>& sides) {
  RequireJoinableStreams(node);
  if (terms.keys.empty()) {
    RefuseOnStream(node.location, "joining two streams without an equality, as Spark does not",
                   "compare a key of each side with =");
  }
  for (std::size_t i = 0; i < sides.size(); ++i) {
    if (sides[i].is_outer ? sides[i].expiry.time != nullptr
                          : !sides[i].is_semi || terms.is_bounded[i])
      continue;
    RefuseOnStream(node.location,
                   "an outer or semi join of two streams in which a row could match for ever",
                   "put a WATERMARK on both sides, and bound their times in ON, as in `b.time "
                   "BETWEEN a.time AND a.time + INTERVAL 1 HOUR`");
  }
}

class StreamJoin final : public Operator {
 public:
  StreamJoin(const plan::Plan& node, ColumnIds needed, const Lineage& lineage)
      : output_(node.output), condition_(node.As<plan::Join>()->condition) {
    using enum JoinKind;
    const JoinKind kind = node.As<plan::Join>()->kind;
    const JoinTerms terms = ReadJoinTerms(node, lineage);
    if (condition_)
      std::ranges::copy(plan::FreeColumns(condition_), std::inserter(needed, needed.end()));
    Traits& traits = mutable_traits();
    for (std::size_t i = 0; i < sides_.size(); ++i) {
      sides_[i] = {.expiry = terms.expiry[i],
                   .is_outer = kind == kFull || kind == (i == 0 ? kLeft : kRight),
                   .is_semi = kind == kSemi && i == 0};
      traits.stores.push_back(Describe(sides_[i], *node.inputs[i], needed, lineage, node.location));
      traits.closes = traits.closes || sides_[i].expiry.time;
    }
    CheckStreamJoin(node, terms, sides_);
    traits.inputs = node.inputs;
    traits.signature = {
        .kind = fmt::format("{} join", kJoinNames.at(static_cast<std::size_t>(kind))),
        .keys = LabelOfSet(terms.keys),
        .values = LabelOfSet(terms.ranges)};
  }

  [[nodiscard]] std::int64_t WatermarkAfter(std::int64_t millis) const override {
    return std::min({millis, sides_[0].expiry.At(millis), sides_[1].expiry.At(millis)});
  }

  PlanPtr Run(const std::vector<PlanPtr>& inputs, std::vector<Store>& stores, Watermarks watermarks,
              Batch& batch) const override {
    std::array<SideRows, 2> rows;
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i] = Admit(sides_[i], inputs[i], stores[i], watermarks.late, batch);
    std::vector<PlanPtr> results;
    if (!sides_[0].is_semi)
      results = {Pairs(rows[0].fresh, rows[1].All()), Pairs(rows[0].earlier, rows[1].fresh)};
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Side& side = sides_[i];
      const ExprPtr expired = side.expiry.time
                                  ? IsUpTo(side.expiry.time, side.expiry.At(watermarks.closing))
                                  : plan::BoolLiteral(false);
      if (side.NotesMatches()) {
        results.push_back(Resolve(side, stores[i], rows[i], rows[1 - i], expired, batch));
        results.push_back(rows[i].rejected);
        continue;
      }
      if (side.expiry.time)
        stores[i].Take([&](const PlanPtr& stored) { return plan::MakeFilter(stored, expired); });
      stores[i].Put(Unless(rows[i].fresh, expired));
    }
    for (PlanPtr& result : results) result = result ? AsOutput(result) : nullptr;
    return views::Concat(std::move(results), output_);
  }

 private:
  /// Fills in the rest of `side`, and gives the columns of its store.
  Columns Describe(Side& side, const plan::Plan& input, const ColumnIds& needed,
                   const Lineage& lineage, const Location& location) const {
    Columns stored;
    std::vector<ExprPtr> values;
    for (const plan::Column& column : input.output) {
      if (!needed.contains(column.id)) continue;
      side.columns.push_back(column);
      values.push_back(Ref(column));
      AddStored(stored, column, "column_" + ToLower(column.name));
    }
    side.time = OnlyEventTime(values, lineage, location);
    Conditions own = SimpleConjuncts(condition_);
    std::erase_if(own, [&](const ExprPtr& each) {
      return !ReadsOnly(each, side.columns) || !plan::SubqueryPlans(each).empty();
    });
    side.admitted = Conjunction(own);
    if (side.NotesMatches()) AddStored(stored, plan::NewColumn("", TypeKind::kBoolean), "matched");
    return stored;
  }

  static SideRows Admit(const Side& side, const PlanPtr& input, const Store& store,
                        std::int64_t late, Batch& batch) {
    PlanPtr fresh = batch.Settle(input);
    if (side.time) fresh = batch.InTime(fresh, side.time, late);
    SideRows rows{.earlier = views::Select(store.Rows(), side.columns)};
    if (side.admitted) {
      if (side.is_outer) rows.rejected = views::Select(Unless(fresh, side.admitted), side.columns);
      fresh = plan::MakeFilter(fresh, side.admitted);
    }
    // Without a time, a row would neither match nor expire.
    if (side.is_outer) {
      fresh = batch.Timed(fresh, side.expiry.time);
    } else if (side.expiry.time) {
      fresh = plan::MakeFilter(fresh, plan::MakeCall("isnotnull", {side.expiry.time}));
    }
    rows.fresh = views::Select(fresh, side.columns);
    return rows;
  }

  [[nodiscard]] PlanPtr Pairs(const PlanPtr& left, const PlanPtr& right) const {
    Columns both = left->output;
    both.insert(both.end(), right->output.begin(), right->output.end());
    return plan::MakePlan(plan::Join{.condition = condition_}, {left, right}, std::move(both));
  }

  /// Brings the store of a side that notes matches up to date. Gives the rows of a semi join that
  /// have now matched, or those of an outer join that now never will.
  PlanPtr Resolve(const Side& side, Store& store, const SideRows& own, const SideRows& other,
                  const ExprPtr& expired, Batch& batch) const {
    const Columns& columns = store.columns();
    const ExprPtr matched = Ref(columns.back());
    const auto noted = [&](const PlanPtr& rows, bool value) {
      return views::Extend(views::Select(rows, side.columns), {plan::BoolLiteral(value)},
                           {columns.back()});
    };
    const PlanPtr taken = store.Take([&](const PlanPtr& stored) {
      const PlanPtr waiting = Unless(Unless(stored, expired), matched);
      return batch.Runnable(views::Concat(
          {plan::MakeFilter(stored, expired), views::SemiJoin(waiting, other.fresh, condition_)},
          stored->output));
    });
    const PlanPtr open = views::Concat({Unless(taken, matched), noted(own.fresh, false)}, columns);
    const PlanPtr tried =
        batch.Compute(views::Concat({noted(views::SemiJoin(open, other.All(), condition_), true),
                                     AntiJoin(open, other.All(), condition_)},
                                    columns));
    store.Put(Unless(side.is_semi ? Unless(tried, matched) : tried, expired));
    return side.is_semi ? plan::MakeFilter(tried, matched)
                        : Unless(plan::MakeFilter(tried, expired), matched);
  }

  /// The join's columns: those of `rows`, and NULL for the rest.
  [[nodiscard]] PlanPtr AsOutput(const PlanPtr& rows) const {
    plan::Project project;
    for (const plan::Column& column : output_) {
      const bool has = std::ranges::count(rows->output, column.id, &plan::Column::id) > 0;
      project.exprs.push_back(has ? Ref(column) : plan::NullOf(column.type));
    }
    return plan::MakePlan(std::move(project), {rows}, output_);
  }

  Columns output_;
  ExprPtr condition_;
  std::array<Side, 2> sides_;
};

}  // namespace

std::unique_ptr<Operator> MakeJoin(const plan::Plan& node, const ColumnIds& needed,
                                   const Lineage& lineage) {
  return std::make_unique<StreamJoin>(node, needed, lineage);
}

}  // namespace weir::flows::stateful
