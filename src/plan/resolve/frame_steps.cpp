// The relations that only DataFrames have.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/host_function.h"
#include "base/text.h"
#include "plan/coercion.h"
#include "plan/inspect.h"
#include "plan/resolve/binder.h"
#include "plan/resolve/select.h"

namespace weir::plan::resolve {
namespace {

class ResolvedShapes final : public sql::InputShapes {
 public:
  /// The inputs are the last of `stack`, from `first` on.
  ResolvedShapes(Resolver& resolver, const Environment& environment,
                 const std::vector<Relation>& stack, std::size_t first, const Location& location)
      : resolver_(resolver),
        environment_(environment),
        stack_(stack),
        first_(first),
        location_(location) {}

  [[nodiscard]] sql::RelationPtr Input(std::size_t input) const override {
    return std::make_shared<const sql::Relation>(sql::ShapedInput{first_ + input}, location_);
  }

  [[nodiscard]] Schema Columns(std::size_t input) const override {
    return SchemaOf(stack_.at(first_ + input).scope);
  }

  [[nodiscard]] std::optional<std::size_t> Find(const sql::Expr& name) const override {
    const auto* column = std::get_if<sql::ColumnName>(&name.node);
    if (column == nullptr) return std::nullopt;
    const Scope& scope = stack_.at(first_).scope;
    const sql::Name written{column->parts, name.location};
    const std::optional<Match> match = column->frame == 0
                                           ? scope.Find(written)
                                           : resolver_.frames().Find(column->frame, written, scope);
    if (!match || match->column.hidden || match->part + 1 < column->parts.size())
      return std::nullopt;
    const std::vector<Column> visible = scope.Visible();
    return std::ranges::find(visible, match->column.id, &Column::id) - visible.begin();
  }

  [[nodiscard]] Schema Describe(const sql::RelationPtr& query) const override {
    return SchemaOf(resolver_.Resolve(*query, environment_).scope);
  }

 private:
  static Schema SchemaOf(const Scope& scope) {
    Schema schema;
    for (const Column& column : scope.Visible()) schema.push_back({column.name, column.type});
    return schema;
  }

  Resolver& resolver_;
  const Environment& environment_;
  const std::vector<Relation>& stack_;
  std::size_t first_;
  const Location& location_;
};

ExprPtr RowAsStruct(const Scope& scope, const Location& location) {
  std::vector<ExprPtr> args;
  for (const Column& column : scope.Visible()) {
    args.push_back(StringLiteral(column.name));
    args.push_back(Ref(column));
  }
  return MakeCall("named_struct", std::move(args), location);
}

/// One input of a MapGroups, bound.
struct BoundSide {
  PlanPtr plan;
  std::vector<ExprPtr> keys;
  ExprPtr row;
};

PlanPtr GroupsOf(const std::vector<BoundSide>& sides, const Location& location) {
  std::vector<DataType> types;
  for (const ExprPtr& key : sides.front().keys) types.push_back(key->type);
  for (const BoundSide& side : sides) {
    if (side.keys.size() != types.size()) {
      throw Invalid(location, "the two sides of cogroup have different numbers of keys",
                    "group both by the same keys");
    }
    for (std::size_t i = 0; i < types.size(); ++i)
      types[i] = WidenWithoutText(types[i], side.keys[i]->type, "a key of cogroup", location);
  }
  std::vector<PlanPtr> inputs;
  for (const BoundSide& side : sides) {
    std::vector<NamedExpr> columns;
    for (const ExprPtr& key : side.keys) {
      RequireComparable(key->type, "groupBy", location);
      columns.push_back({"key", MakeCast(key, types[columns.size()], location)});
    }
    for (const BoundSide& other : sides)
      columns.push_back({"row", &other == &side ? side.row : NullOf(other.row->type)});
    inputs.push_back(MakeProject(side.plan, columns));
  }
  return MakeUnion(std::move(inputs));
}

bool PassesAllOn(const sql::Select& select) {
  const auto* star =
      select.items.size() == 1 ? std::get_if<sql::Star>(&select.items[0]->node) : nullptr;
  return star != nullptr && star->qualifier.empty() && star->except.empty() && star->frame == 0 &&
         star->pattern.empty() && !select.group_by;
}

}  // namespace

Relation Resolver::ResolveFrameSelect(const sql::Select& select, const sql::Ordered& ordered,
                                      const Environment& environment) {
  Relation input = ResolveFrom(select, environment);
  for (const sql::ExprPtr& item : select.items) frames_.Reveal(input, item, /*any=*/false);
  frames_.Reveal(input, select.where, /*any=*/true);
  for (const sql::SortKey& key : ordered.order_by) frames_.Reveal(input, key.expr, /*any=*/true);
  Relation result = ResolveSelect(*this, environment, input, select, ordered);
  if (PassesAllOn(select) && result.plan->As<Project>() != nullptr) {
    result.plan = result.plan->inputs.front();
  } else {
    result.plan = frames_.Merged(result.plan);
  }
  return result;
}

Relation Resolver::ResolveNode(const sql::LocalRows& rows, Place place) {
  const PlanPtr plan = MakePlan(Rows{rows.rows}, {}, NewColumns(rows.schema), place.location);
  return {plan, Scope(plan->output, {})};
}

Relation Resolver::ResolveNode(const sql::Deduplicate& deduplicate, Place place) {
  const Relation input = Resolve(*deduplicate.input, place.environment);
  const PlanPtr rows = Finish(input);
  const Scope names(rows->output, {});
  std::vector<std::size_t> keys;
  for (const sql::Identifier& key : deduplicate.keys.value_or(std::vector<sql::Identifier>())) {
    if (!FindField(VisibleSchema(*rows), key.text)) throw names.Unknown({{key.text}, key.location});
  }
  for (std::size_t i = 0; i < rows->output.size(); ++i) {
    const Column& column = rows->output[i];
    const auto is_named = [&](const auto& key) { return EqualsIgnoreCase(key.text, column.name); };
    if (deduplicate.keys && std::ranges::none_of(*deduplicate.keys, is_named)) continue;
    RequireComparable(column.type, "dropDuplicates", place.location);
    keys.push_back(i);
  }
  // With no keys, an aggregate would make a row of no rows.
  Relation result{keys.empty() ? MakePlan(Limit{.count = 1}, {rows}, rows->output, place.location)
                               : MakePlan(Distinct{keys, deduplicate.within_watermark}, {rows},
                                          rows->output, place.location)};
  for (const ScopeColumn& entry : input.scope.columns()) {
    if (!entry.column.hidden) result.scope.Add(entry);
  }
  return result;
}

Relation Resolver::ResolveNode(const sql::MapGroups& map, Place place) {
  std::vector<BoundSide> sides;
  for (const sql::MapGroups::Side& side : map.sides) {
    const Relation input = Resolve(*side.input, place.environment);
    BoundSide& bound = sides.emplace_back(
        BoundSide{.plan = input.plan, .row = RowAsStruct(input.scope, place.location)});
    for (const sql::ExprPtr& key : side.keys) {
      bound.keys.push_back(Binder(*this, place.environment, input.scope)
                               .Bind(WithoutAlias(key), {.name = "groupBy"}));
    }
  }
  const MapGroups node{.function = map.function->Bind({}, session_.settings.time_zone),
                       .keys = sides.front().keys.size(),
                       .sides = sides.size(),
                       .is_grouped = map.is_grouped};
  const PlanPtr input = GroupsOf(sides, place.location);
  if (!FreeColumns(input).empty()) {
    throw Error(codes::kUnsupported, place.location,
                {.cause = "a function of rows cannot read the columns of an outer query",
                 .remedy = "apply it first, and join its result"});
  }
  const PlanPtr plan =
      MakePlan(node, {input}, NewColumns(map.function->traits().result.fields()), place.location);
  return {plan, Scope(plan->output, {})};
}

Relation Resolver::ResolveNode(const sql::Shaped& shaped, Place place) {
  const std::size_t first = shaped_inputs_.size();
  for (const sql::RelationPtr& input : shaped.inputs) {
    Relation resolved = Resolve(*input, place.environment);
    shaped_inputs_.push_back(std::move(resolved));
  }
  const sql::RelationPtr spelt =
      shaped.spell(ResolvedShapes(*this, place.environment, shaped_inputs_, first, place.location));
  Relation result = Resolve(*spelt, place.environment);
  if (shaped.keeps_columns) {
    const std::vector<Column> before = shaped_inputs_[first].scope.Visible();
    const std::vector<Column> after = result.scope.Visible();
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (before[i].id != after.at(i).id) frames_.Succeed(before[i].id, after[i].id);
    }
  }
  shaped_inputs_.resize(first);
  return result;
}

Relation Resolver::ResolveNode(const sql::ShapedInput& input, Place /*place*/) {
  return shaped_inputs_.at(input.number);
}

}  // namespace weir::plan::resolve
