#include "flows/stateful/join_terms.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "plan/coercion.h"
#include "plan/event_time.h"
#include "plan/inspect.h"

namespace weir::flows::stateful {
namespace {

using plan::ExprPtr;

/// A thousand years. Sums of such shifts cannot overflow.
constexpr Micros kLongestShift = 365'000 * kMicrosPerDay;

/// A column of time, moved by a constant.
struct Shifted {
  ExprPtr column;
  Micros by = 0;
};

std::optional<Shifted> AsShifted(const ExprPtr& expr) {
  if (!expr->type.Is(TypeKind::kTimestamp)) return std::nullopt;
  if (IdOf(expr) != 0) return Shifted{expr};
  const plan::Call* sum = AsCallOf(*expr, "temporal+");
  const plan::Call* call = sum != nullptr ? sum : AsCallOf(*expr, "temporal-");
  if (call == nullptr || !call->args[1]->type.Is(TypeKind::kDayTimeInterval)) return std::nullopt;
  std::optional<Shifted> shifted = AsShifted(call->args[0]);
  const std::optional<Value> length = plan::ConstantValue(*call->args[1]);
  if (!shifted || !length || length->IsNull() || length->AsInt() > kLongestShift ||
      length->AsInt() < -kLongestShift) {
    return std::nullopt;
  }
  shifted->by += sum != nullptr ? length->AsInt() : -length->AsInt();
  return std::abs(shifted->by) > kLongestShift ? std::nullopt : shifted;
}

class TermReader {
 public:
  TermReader(const plan::Plan& join, const Lineage& lineage) : join_(join), lineage_(lineage) {}

  JoinTerms Read() {
    for (const ExprPtr& condition : SimpleConjuncts(join_.As<plan::Join>()->condition)) {
      const auto* call = condition->As<plan::Call>();
      if (call == nullptr || call->args.size() != 2) continue;
      const std::optional<std::size_t> first = SideOf(call->args[0]);
      const std::optional<std::size_t> second = SideOf(call->args[1]);
      if (!first || !second || first == second) continue;
      if (call->name == "=" || call->name == "<=>")
        AddKey(call->name, {call->args[*first], call->args[*second]});
      if (call->name == "<" || call->name == "<=")
        AddRange(call->args[0], call->args[1], call->name == "<=");
      if (call->name == ">" || call->name == ">=")
        AddRange(call->args[1], call->args[0], call->name == ">=");
    }
    if (time_key_[0]) {
      terms_.expiry = {Expiry{time_key_[0]}, Expiry{time_key_[1]}};
      terms_.is_bounded = {true, true};
    }
    return std::move(terms_);
  }

 private:
  [[nodiscard]] std::optional<std::size_t> SideOf(const ExprPtr& expr) const {
    if (plan::FreeColumns(expr).empty()) return std::nullopt;
    for (std::size_t side = 0; side < 2; ++side) {
      if (ReadsOnly(expr, join_.inputs[side]->output)) return side;
    }
    return std::nullopt;
  }

  void AddKey(const std::string& comparison, const std::array<ExprPtr, 2>& key) {
    terms_.keys.push_back(lineage_.Label(key[0]) + comparison + lineage_.Label(key[1]));
    const bool is_time = lineage_.IsEventTime(key[0]) || lineage_.IsEventTime(key[1]);
    if (comparison == "=" && is_time && !time_key_[0]) time_key_ = key;
  }

  void AddRange(const ExprPtr& less, const ExprPtr& greater, bool inclusive) {
    const std::optional<Shifted> other = AsShifted(less);
    const std::optional<Shifted> own = AsShifted(greater);
    if (!other || !own || !lineage_.IsEventTime(other->column)) return;
    const std::size_t side = SideOf(greater).value();
    terms_.is_bounded[side] = true;
    if (!lineage_.IsEventTime(own->column)) return;
    const Micros offset = other->by - own->by;
    terms_.expiry[side].time = own->column;
    terms_.expiry[side].bounds.push_back({offset, inclusive});
    terms_.ranges.push_back(std::to_string(side) + (inclusive ? ">=" : ">") +
                            std::to_string(offset));
  }

  const plan::Plan& join_;
  const Lineage& lineage_;
  JoinTerms terms_;
  std::array<ExprPtr, 2> time_key_;
};

}  // namespace

// Spark goes by the loosest bound, in whole milliseconds.
std::int64_t Expiry::At(std::int64_t millis) const {
  std::int64_t least = bounds.empty() ? millis : std::numeric_limits<std::int64_t>::max();
  for (const Bound& bound : bounds) {
    least = std::min(least,
                     millis + FloorDiv(bound.offset, kMicrosPerMilli) - (bound.inclusive ? 1 : 0));
  }
  return least;
}

JoinTerms ReadJoinTerms(const plan::Plan& join, const Lineage& lineage) {
  return TermReader(join, lineage).Read();
}

}  // namespace weir::flows::stateful
