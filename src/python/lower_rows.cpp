// The steps that choose or order a DataFrame's rows, and keep its columns.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "plan/functions.h"
#include "python/lowering.h"
#include "sql/references.h"

namespace weir::python {
namespace {

using sql::ExprPtr;
using sql::InputShapes;
using sql::RelationPtr;

/// Partitions and hints cannot change a result.
RelationPtr Unchanged(const Step& step) { return step.Where(step.Input(), nullptr); }

RelationPtr Filter(const Step& step) {
  return step.Where(step.Input(), step.lowering.Operand(step.body.at("condition"), step));
}

bool HoldsAggregate(const sql::SortKey& key) {
  return std::ranges::any_of(sql::FindAllReferences(key.expr).calls, [](const ExprPtr& expr) {
    const auto& call = std::get<sql::Call>(expr->node);
    return !call.over && (plan::FindFunction(call.name) == plan::FunctionKind::kAggregate ||
                          call.name.starts_with("grouping"));
  });
}

RelationPtr Sort(const Step& step) {
  sql::Ordered ordered{.input = step.Input(),
                       .order_by = step.lowering.SortKeys(Part(step.body, "order"), step)};
  // An aggregate among the keys is one more of the grouping before.
  const auto* select = std::get_if<sql::Select>(&ordered.input->node);
  if (select == nullptr || !select->group_by ||
      std::ranges::none_of(ordered.order_by, HoldsAggregate))
    ordered.input = step.Where(ordered.input, nullptr);
  return step.Relation(std::move(ordered));
}

RelationPtr Limit(const Step& step) {
  return step.Relation(
      sql::Ordered{.input = Unchanged(step), .limit = step.Integer(step.body.value("limit", 0))});
}

RelationPtr Offset(const Step& step) {
  return step.Relation(
      sql::Ordered{.input = Unchanged(step), .offset = step.Integer(step.body.value("offset", 0))});
}

RelationPtr Deduplicate(const Step& step) {
  sql::Deduplicate node{.input = step.Input(),
                        .within_watermark = step.body.value("within_watermark", false)};
  if (!step.body.value("all_columns_as_keys", false)) {
    node.keys.emplace();
    for (const std::string& name : step.Texts("column_names"))
      node.keys->push_back({name, step.location});
  }
  return step.Relation(std::move(node));
}

RelationPtr DropNa(const Step& step) {
  const auto spell = [names = step.Texts("cols"), least = step.body.value("min_non_nulls", -1)](
                         const Speller& at, const InputShapes& shapes) {
    Exprs values;
    for (const std::string& name : names) values.push_back(at.Named(name));
    const Schema columns =
        names.empty() ? shapes.Columns(0) : shapes.Describe(at.Select(shapes.Input(0), values));
    Exprs tests;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const ExprPtr value = names.empty() ? at.At(columns, i) : values[i];
      const ExprPtr number = at.Call("nanvl", {value, at.Literal({}, columns[i].type)});
      const ExprPtr test = at.Call("isnotnull", {columns[i].type.IsFloating() ? number : value});
      tests.push_back(least < 0 ? test : at.Cast(test, TypeKind::kInt));
    }
    if (least < 0) return at.Where(shapes.Input(0), at.Chain("and", tests));
    tests.push_back(at.Integer(0));
    return at.Where(shapes.Input(0), at.Call(">=", {at.Chain("+", tests), at.Integer(least)}));
  };
  return step.Shaped({}, spell);
}

/// The parts of a randomSplit are read apart, and must agree on each row's draw.
ExprPtr DrawFromValues(const Speller& at, const ExprPtr& seed) {
  constexpr std::int64_t kChoices = std::int64_t{1} << 40;
  const ExprPtr choices = at.Integer(kChoices, TypeKind::kLong);
  const ExprPtr row = at.Cast(at.Call("struct", {at.Expr(sql::Star{})}), TypeKind::kString);
  return at.Call("/", {at.Call("pmod", {at.Call("xxhash64", {seed, row}), choices}), choices});
}

RelationPtr Sample(const Step& step) {
  const double lower = step.body.value("lower_bound", 0.0);
  const double upper = step.body.value("upper_bound", 0.0);
  if (step.body.value("with_replacement", false))
    step.Fail(codes::kUnsupported, "weir does not sample with replacement", "sample without it");
  if (upper < 0 || upper > 1 + 1e-6)
    step.Fail(codes::kInvalidQuery, "a sample's fraction is from 0 to 1", "give one such as 0.1");
  const ExprPtr seed = step.Integer(step.body.value("seed", std::int64_t{0}), TypeKind::kLong);
  const ExprPtr draw = step.body.value("deterministic_order", false) ? DrawFromValues(step, seed)
                                                                     : step.Call("rand", {seed});
  const std::string name = "_weir_draw";
  const auto test = [&](const char* comparison, double bound) {
    return step.Call(comparison, {step.Named(name), step.Literal({bound}, TypeKind::kDouble)});
  };
  return step.Relation(
      sql::Select{.items = {step.Expr(sql::Star{.except = {{{name}, step.location}}})},
                  .from = step.Select(step.Input(), {step.Expr(sql::Star{}), step.As(draw, name)}),
                  .where = step.Call("and", {test(">=", lower), test("<", upper)})});
}

}  // namespace

StepTable RowSteps() {
  return {{"filter", Filter},
          {"sort", Sort},
          {"limit", Limit},
          {"offset", Offset},
          {"deduplicate", Deduplicate},
          {"drop_na", DropNa},
          {"sample", Sample},
          {"hint", Unchanged},
          {"repartition", Unchanged},
          {"repartition_by_expression", Unchanged}};
}

}  // namespace weir::python
