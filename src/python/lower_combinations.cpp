// The steps that combine two DataFrames.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "python/fields.h"
#include "python/lowering.h"

namespace weir::python {
namespace {

using sql::RelationPtr;

sql::Join JoinOf(const Step& step) {
  using enum sql::JoinKind;
  static const std::map<std::string, sql::JoinKind> kinds = {
      {"JOIN_TYPE_INNER", kInner},     {"JOIN_TYPE_CROSS", kInner},
      {"JOIN_TYPE_LEFT_OUTER", kLeft}, {"JOIN_TYPE_RIGHT_OUTER", kRight},
      {"JOIN_TYPE_FULL_OUTER", kFull}, {"JOIN_TYPE_LEFT_SEMI", kSemi},
      {"JOIN_TYPE_LEFT_ANTI", kAnti}};
  sql::Join join{kinds.at(step.body.at("join_type")), step.Input("left"), step.Input("right")};
  if (step.body.contains("join_condition"))
    join.condition = step.lowering.Operand(step.body["join_condition"], step);
  for (const std::string& name : step.Texts("using_columns"))
    join.using_columns.push_back({name, step.location});
  return join;
}

RelationPtr PlainJoin(const Step& step) { return step.Relation(JoinOf(step)); }

RelationPtr LateralJoin(const Step& step) {
  sql::Join join = JoinOf(step);
  join.lateral = true;
  return step.Relation(std::move(join));
}

std::vector<RelationPtr> MatchedByName(const Speller& at, const sql::InputShapes& shapes,
                                       bool allows_missing) {
  const DataType all =
      WithAllFields(DataType::Struct(shapes.Columns(0)), DataType::Struct(shapes.Columns(1)));
  std::vector<RelationPtr> sides;
  for (const char* side : {"first", "second"}) {
    const Schema columns = shapes.Columns(sides.size());
    const std::string missing = FindMissingField(DataType::Struct(columns), all);
    if (!missing.empty() && !allows_missing) {
      at.Fail(
          codes::kUnknownColumn,
          fmt::format("the {} side of unionByName has no column '{}'", side, Printable(missing)),
          "add it, or give allowMissingColumns=True");
    }
    Exprs items = ArrangeColumns(at, columns, all.fields());
    for (std::size_t i = 0; i < items.size(); ++i) items[i] = at.As(items[i], all.fields()[i].name);
    sides.push_back(at.Select(shapes.Input(sides.size()), std::move(items)));
  }
  return sides;
}

RelationPtr SetOperation(const Step& step) {
  const std::string type = step.body.at("set_op_type");
  sql::SetOperation operation{.all = step.body.value("is_all", false)};
  if (type == "SET_OP_TYPE_INTERSECT") operation.kind = sql::SetKind::kIntersect;
  if (type == "SET_OP_TYPE_EXCEPT") operation.kind = sql::SetKind::kExcept;
  const auto spell = [operation, at = Speller{step.location},
                      by_name = step.body.value("by_name", false),
                      allows_missing = step.body.value("allow_missing_columns", false)](
                         const sql::InputShapes& shapes) {
    sql::SetOperation whole = operation;
    whole.inputs = by_name ? MatchedByName(at, shapes, allows_missing)
                           : std::vector{shapes.Input(0), shapes.Input(1)};
    return at.Relation(std::move(whole));
  };
  return step.Relation(sql::Shaped{.inputs = {step.Input("left_input"), step.Input("right_input")},
                                   .spell = spell,
                                   .keeps_columns = true});
}

}  // namespace

StepTable CombiningSteps() {
  return {{"join", PlainJoin}, {"lateral_join", LateralJoin}, {"set_op", SetOperation}};
}

}  // namespace weir::python
