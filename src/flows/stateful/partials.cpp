#include "flows/stateful/partials.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/text.h"
#include "flows/internal_query.h"
#include "flows/stateful/operator.h"
#include "flows/views/adjustable.h"
#include "plan/functions.h"
#include "plan/inspect.h"

namespace weir::flows::stateful {
namespace {

using plan::AggregateCall;
using plan::ExprPtr;
using plan::MakeCall;
using plan::PlanPtr;

/// How a function is split, as SQL. In `lifts`, {0} and {1} are its first and last argument and {2}
/// is all of them; in the rest, {0} and {1} are the partial results. A row whose last argument is
/// NULL does not count.
struct Recipe {
  std::vector<std::string> lifts;
  std::vector<std::string> merges;
  std::string result = "{0}";
};

/// The count, the mean and the sum of squared deviations, merged as by Chan, Golub and LeVeque.
Recipe Moments(std::string result) {
  return {
      {"named_struct('n', double(count({0})), 'mean', avg({0}), 'm2', var_pop({0}) * count({0}))"},
      {"aggregate(collect_list(if({0}.n > 0, {0}, NULL)), named_struct('n', 0D, 'mean', 0D, "
       "'m2', 0D), (a, b) -> if(a.n = 0, b, named_struct('n', a.n + b.n, 'mean', a.mean + "
       "try_divide(b.mean - a.mean, a.n + b.n) * b.n, 'm2', a.m2 + b.m2 + (b.mean - a.mean) * "
       "try_divide(b.mean - a.mean, a.n + b.n) * a.n * b.n)))"},
      std::move(result)};
}

std::map<std::string, Recipe> MakeRecipes() {
  const std::string sample = "try_divide({0}.m2, greatest({0}.n - 1, 0D))";
  const std::string whole = "try_divide({0}.m2, {0}.n)";
  const std::vector<std::string> least = {"min_by({0}, {1})", "min({1})"};
  const std::vector<std::string> greatest = {"max_by({0}, {1})", "max({1})"};
  std::map<std::string, Recipe> recipes = {
      {"count", {{"count({2})"}, {"coalesce(sum({0}), 0)"}}},
      {"count_if", {{"count_if({0})"}, {"coalesce(sum({0}), 0)"}}},
      {"avg", {{"sum({0})", "count({0})"}, {"sum({0})", "sum({1})"}, "struct({0}, {1})"}},
      {"min_by", {least, least}},
      {"max_by", {greatest, greatest}},
      {"first", {{"first({0}) FILTER (WHERE {1} IS NOT NULL)", "min({1})"}, least}},
      {"last", {{"last({0}) FILTER (WHERE {1} IS NOT NULL)", "max({1})"}, greatest}},
      {"var_samp", Moments(sample)},
      {"var_pop", Moments(whole)},
      {"stddev_samp", Moments("sqrt(" + sample + ")")},
      {"stddev_pop", Moments("sqrt(" + whole + ")")}};
  for (const std::string name :
       {"sum", "min", "max", "bool_and", "bool_or", "bit_and", "bit_or", "bit_xor"}) {
    recipes[name] = {{name + "({0})"}, {name + "({0})"}};
  }
  return recipes;
}

/// Null if the function cannot be merged.
const Recipe* RecipeOf(const plan::Expr& function) {
  static const std::map<std::string, Recipe> recipes = MakeRecipes();
  const AggregateCall& call = *function.As<AggregateCall>();
  const auto found = recipes.find(call.name);
  if (found == recipes.end() || call.distinct || !call.order_by.empty()) return nullptr;
  const bool is_fine_mean = call.name == "avg" && !function.type.Is(TypeKind::kDouble) &&
                            !views::HasExactMean(call.args.front()->type);
  return is_fine_mean ? nullptr : &found->second;
}

/// Whether the function needs each of its values only once.
bool IgnoresRepeats(const plan::Expr& function) {
  const AggregateCall& call = *function.As<AggregateCall>();
  const auto is_key = [](const ExprPtr& arg) {
    return !arg->type.Contains(TypeKind::kMap) && !arg->type.Contains(TypeKind::kVariant);
  };
  return (call.distinct || call.name == "collect_set" || call.name == "approx_count_distinct") &&
         std::ranges::all_of(Operands(function), is_key);
}

bool GoesByArrival(const ExprPtr& function) {
  constexpr std::array kInOrder = {"first", "last", "collect_list", "listagg"};
  const AggregateCall& call = *function->As<AggregateCall>();
  return !call.distinct && call.order_by.empty() && std::ranges::count(kInOrder, call.name) > 0;
}

/// The arguments that a function's recipe takes, but for a FILTER.
std::vector<ExprPtr> RecipeArguments(const plan::Expr& function, const ExprPtr& age) {
  const AggregateCall& call = *function.As<AggregateCall>();
  if (call.args.empty()) return {plan::BoolLiteral(true)};
  const ExprPtr& value = call.args.front();
  if (call.name == "avg" && function.type.Is(TypeKind::kDouble))
    return {MakeCall("double", {value})};
  if (call.name != "first" && call.name != "last") return call.args;
  if (!call.ignore_nulls) return {value, age};
  return {value, MakeCall("if", {MakeCall("isnull", {value}), plan::NullOf(age->type), age})};
}

std::vector<std::string> ArgumentNames(std::size_t function, std::size_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (std::size_t i = 0; i < count; ++i) names.push_back(fmt::format("a{}_{}", function, i));
  return names;
}

std::string FilledIn(const std::string& pattern, const std::vector<std::string>& names) {
  return fmt::format(fmt::runtime(pattern), names.front(), names.back(), Join(names, ", "));
}

/// `value`, which the function's recipe gave, as the function's own.
ExprPtr AsResult(const ExprPtr& value, const plan::Expr& function) {
  if (function.As<AggregateCall>()->name != "avg") return value;
  const auto field = [&](std::size_t i) {
    return plan::MakeExpr(plan::GetField{value, i}, value->type.fields()[i].type);
  };
  return views::Mean(field(0), MakeCall("nullif", {field(1), plan::LongLiteral(0)}), function.type);
}

Columns FirstColumns(const Columns& columns, std::size_t count) {
  return {columns.begin(), columns.begin() + static_cast<std::ptrdiff_t>(count)};
}

}  // namespace

Partials::Partials(PlanPtr aggregate, const Lineage& lineage)
    : node_(std::move(aggregate)), aggregate_(*node_->As<plan::Aggregate>()) {
  const std::vector<ExprPtr>& functions = aggregate_.aggregates;
  keeps_rows_ = !aggregate_.sets.empty() || std::ranges::any_of(functions, [](const ExprPtr& each) {
    return RecipeOf(*each) == nullptr && !IgnoresRepeats(*each);
  });
  values_ = aggregate_.keys;
  for (const ExprPtr& key : values_)
    AddStored(columns_, plan::NewColumn("", key->type), "key_" + lineage.Label(key));
  const auto is_merged = [&](std::size_t i) {
    return !keeps_rows_ && RecipeOf(*functions[i]) != nullptr;
  };
  for (std::size_t i = 0; i < functions.size(); ++i) {
    if (!is_merged(i)) AddUnmerged(i, lineage);
  }
  if (keeps_rows_ && std::ranges::any_of(functions, GoesByArrival)) AddAge();
  if (columns_.empty() && unmerged_.size() == functions.size()) {
    values_.push_back(plan::BoolLiteral(true));
    AddStored(columns_, plan::NewColumn("", TypeKind::kBoolean), "row");
  }
  for (std::size_t i = 0; i < functions.size(); ++i) {
    if (is_merged(i)) AddMerged(i, lineage);
  }
  const PlanPtr lifted = LiftUntyped(node_->inputs.front(), plan::LongLiteral(0));
  for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].type = lifted->output[i].type;
}

void Partials::AddUnmerged(std::size_t index, const Lineage& lineage) {
  unmerged_.push_back(plan::MapOperands(aggregate_.aggregates[index], [&](const ExprPtr& operand) {
    if (operand->As<plan::Literal>() != nullptr) return operand;
    const std::string label = lineage.Label(operand);
    for (std::size_t i = aggregate_.keys.size(); i < values_.size(); ++i) {
      if (plan::ExprNumbering same; same.NumberOf(values_[i]) == same.NumberOf(operand))
        return Ref(columns_[i]);
    }
    values_.push_back(operand);
    AddStored(columns_, plan::NewColumn("", operand->type), "value_" + label);
    return Ref(columns_.back());
  }));
  unmerged_output_.push_back(node_->output[aggregate_.keys.size() + index]);
}

void Partials::AddAge() {
  keeps_age_ = true;
  AddStored(columns_, plan::NewColumn("", TypeKind::kLong), "age");
  for (ExprPtr& function : unmerged_) {
    if (!GoesByArrival(function)) continue;
    AggregateCall call = *function->As<AggregateCall>();
    call.order_by = {{Ref(columns_.back())}};
    function = plan::MakeExpr(std::move(call), function->type, function->location);
  }
}

void Partials::AddMerged(std::size_t index, const Lineage& lineage) {
  const ExprPtr& function = aggregate_.aggregates[index];
  const Recipe& recipe = *RecipeOf(*function);
  const std::vector<std::string> args =
      ArgumentNames(index, RecipeArguments(*function, plan::LongLiteral(0)).size());
  Merged merged{.index = index};
  std::vector<std::string> names;
  for (const std::string& lift : recipe.lifts) {
    AddStored(columns_, plan::NewColumn("", {}), "part_" + lineage.Label(function));
    names.push_back(columns_.back().name);
    merged.lifts.push_back(FilledIn(lift, args));
  }
  for (const std::string& merge : recipe.merges) merged.merges.push_back(FilledIn(merge, names));
  merged.result = FilledIn(recipe.result, names);
  merged_.push_back(std::move(merged));
}

/// The first `keys` columns of `rows`, and `texts` of each merged function, grouped by the former.
PlanPtr Partials::Grouped(const PlanPtr& rows, std::size_t keys,
                          std::vector<std::string> Merged::* texts) const {
  std::vector<std::string> items;
  for (const plan::Column& key : FirstColumns(columns_, keys)) items.push_back(key.name);
  const std::string group_by = keys == 0 ? "" : " GROUP BY " + Join(items, ", ");
  for (const Merged& function : merged_)
    items.insert(items.end(), (function.*texts).begin(), (function.*texts).end());
  return InternalQuery(fmt::format("SELECT {} FROM t{}", Join(items, ", "), group_by),
                       {{"t", rows}});
}

PlanPtr Partials::LiftUntyped(const PlanPtr& input, const ExprPtr& age) const {
  std::vector<plan::NamedExpr> named;
  for (const ExprPtr& value : values_) named.push_back({columns_[named.size()].name, value});
  if (keeps_age_) named.push_back({columns_[named.size()].name, age});
  for (const Merged& merged : merged_) {
    const plan::Expr& function = *aggregate_.aggregates[merged.index];
    std::vector<ExprPtr> args = RecipeArguments(function, age);
    const std::vector<std::string> names = ArgumentNames(merged.index, args.size());
    const ExprPtr& filter = function.As<AggregateCall>()->filter;
    for (std::size_t i = 0; i < args.size(); ++i) {
      named.push_back(
          {names[i],
           filter ? MakeCall("if", {filter, args[i], plan::NullOf(args[i]->type)}) : args[i]});
    }
  }
  const PlanPtr rows = plan::MakeProject(input, named);
  return keeps_rows_ ? rows : Grouped(rows, values_.size(), &Merged::lifts);
}

PlanPtr Partials::Lift(const PlanPtr& input, const ExprPtr& age) const {
  return views::As(LiftUntyped(input, age), columns_);
}

PlanPtr Partials::Merge(const PlanPtr& rows) const {
  if (keeps_rows_) return rows;
  return ConvertedTo(Grouped(rows, values_.size(), &Merged::merges), columns_);
}

PlanPtr Partials::Finish(const PlanPtr& rows) const {
  if (merged_.empty()) return views::Select(FinishUnmerged(rows), node_->output);
  const PlanPtr merged = FinishMerged(rows);
  if (unmerged_.empty()) return views::Select(merged, node_->output);

  const Columns keys = FirstColumns(node_->output, aggregate_.keys.size());
  Columns others = views::Positional(keys);
  others.insert(others.end(), unmerged_output_.begin(), unmerged_output_.end());
  Columns both = merged->output;
  both.insert(both.end(), others.begin(), others.end());
  const plan::Join join{.condition = AreSame(keys, others)};
  return views::Select(
      plan::MakePlan(join, {merged, views::As(FinishUnmerged(rows), others)}, both), node_->output);
}

/// The output's keys and merged functions.
PlanPtr Partials::FinishMerged(const PlanPtr& rows) const {
  const std::size_t keys = aggregate_.keys.size();
  Columns stored = FirstColumns(columns_, keys);
  std::vector<std::string> items;
  for (const plan::Column& key : stored) items.push_back(key.name);
  for (const Merged& function : merged_) items.push_back(function.result);
  stored.insert(stored.end(), columns_.begin() + std::ssize(values_), columns_.end());
  const PlanPtr groups =
      unmerged_.empty() ? rows : ConvertedTo(Grouped(rows, keys, &Merged::merges), stored);
  const PlanPtr results =
      InternalQuery(fmt::format("SELECT {} FROM t", Join(items, ", ")), {{"t", groups}});

  Columns output = FirstColumns(node_->output, keys);
  std::vector<ExprPtr> values = Expressions(*views::Select(results, results->output));
  for (const Merged& function : merged_) {
    values[output.size()] = AsResult(values[output.size()], *aggregate_.aggregates[function.index]);
    output.push_back(node_->output[keys + function.index]);
  }
  return plan::MakePlan(plan::Project{std::move(values)}, {results}, std::move(output));
}

/// The output's keys and other functions.
PlanPtr Partials::FinishUnmerged(const PlanPtr& rows) const {
  plan::Aggregate groups{.sets = aggregate_.sets, .aggregates = unmerged_};
  Columns output = FirstColumns(node_->output, aggregate_.keys.size());
  for (std::size_t i = 0; i < output.size(); ++i) groups.keys.push_back(Ref(columns_[i]));
  output.insert(output.end(), unmerged_output_.begin(), unmerged_output_.end());
  return plan::MakePlan(std::move(groups), {rows}, std::move(output), node_->location);
}

}  // namespace weir::flows::stateful
