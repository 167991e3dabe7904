#include "plan/resolve/relations.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "plan/coercion.h"
#include "plan/inspect.h"
#include "plan/resolve/binder.h"
#include "plan/resolve/common_tables.h"
#include "plan/resolve/event_time.h"
#include "plan/resolve/select.h"
#include "plan/resolve/sql_functions.h"

namespace weir::plan::resolve {

namespace {

DataType Widen(const DataType& a, const DataType& b, std::string_view what,
               const Location& location) {
  if (a == b) return a;
  if (const std::optional<DataType> common = CommonType(a, b)) return *common;
  throw Error(codes::kTypeMismatch, location,
              {.cause = fmt::format("{} mixes {} and {}", what, a.ToString(), b.ToString()),
               .remedy = "CAST the values to one type"});
}

std::pair<SetKind, const char*> SetKindAndName(sql::SetKind kind) {
  if (kind == sql::SetKind::kUnion) return {SetKind::kUnion, "UNION"};
  if (kind == sql::SetKind::kIntersect) return {SetKind::kIntersect, "INTERSECT"};
  return {SetKind::kExcept, "EXCEPT"};
}

}  // namespace

Relation Resolver::Resolve(const sql::Relation& relation, const Environment& environment) {
  Relation result = std::visit(
      [&](const auto& node) { return ResolveNode(node, {relation.location, environment}); },
      relation.node);
  if (Depth(result.plan) > kMaxPlanDepth) throw TooDeep(relation.location);
  if (relation.frame != 0) frames_.Record(relation.frame, result.scope);
  return result;
}

std::size_t Resolver::Depth(const PlanPtr& plan) {
  if (const auto known = depths_.find(plan); known != depths_.end()) return known->second;
  std::size_t below = 0;
  for (const PlanPtr& input : plan->inputs) below = std::max(below, Depth(input));
  for (const ExprPtr& expr : Expressions(*plan)) {
    for (const PlanPtr& subquery : SubqueryPlans(expr)) below = std::max(below, Depth(subquery));
  }
  return depths_[plan] = below + 1;
}

Relation Resolver::ResolveNode(const sql::TableRef& table, Place place) {
  if (CommonTable* common = FindCommonTable(table.name, place.environment)) {
    if (table.stream || !table.options.empty()) {
      throw Invalid(
          table.name.location,
          fmt::format("'{}' is defined by WITH, so it takes no STREAM, version or options",
                      common->name),
          "put them on the table that its query reads");
    }
    return WithWatermark(*this, place.environment, Use(*common, place.location), table.watermark);
  }
  const Table found = catalog_.FindTable({table.name, table.stream, table.options});
  return WithWatermark(*this, place.environment,
                       {found.plan, Scope(found.plan->output, found.full_name)}, table.watermark);
}

Relation Resolver::ResolveNode(const sql::TableFunction& function, Place place) {
  const std::string name = function.host ? "" : ToLower(function.name.text);
  const bool is_generator = IsGenerator(name);
  if (function.stream && (is_generator || name == "range")) {
    throw Invalid(function.name.location, fmt::format("{}() is not a stream", name),
                  "remove STREAM");
  }
  if (name == "range") return ResolveRange(function, place.environment);
  if (is_generator) {
    const Scope none;
    const Generator generator =
        Binder(*this, place.environment, none)
            .BindGenerator({.name = name, .args = function.args}, function.name.location,
                           {.name = "a table function's argument"});
    return {ApplyGenerator(SingleRow(), generator), Scope(generator.columns, {})};
  }
  if (const UserFunction* own = FindUserFunction(name, session_)) {
    return CallSqlTableFunction(*this, place.environment, *own, function);
  }
  TableFunctionRequest request{
      .name = function.name, .stream = function.stream, .host = function.host};
  for (const sql::ExprPtr& arg : function.args) {
    request.args.push_back(FoldArgument(arg, place.environment));
  }
  const PlanPtr plan = catalog_.CallTableFunction(request);
  return WithWatermark(*this, place.environment, {plan, Scope(plan->output, {})},
                       function.watermark);
}

Relation Resolver::ResolveRange(const sql::TableFunction& function,
                                const Environment& environment) {
  const Location& location = function.name.location;
  if (function.args.empty() || function.args.size() > 4) {
    throw Invalid(location, "range() takes 1 to 4 arguments",
                  "write range(end) or range(start, end, step)");
  }
  std::vector<std::int64_t> args;
  for (const sql::ExprPtr& arg : function.args) {
    const sql::Expr as_long{sql::Cast{arg, TypeKind::kLong}, arg->location};
    args.push_back(FoldInteger(std::make_shared<sql::Expr>(as_long), "range()", environment));
  }
  if (args.size() == 1) args.insert(args.begin(), 0);
  const Range range{.start = args[0], .end = args[1], .step = args.size() > 2 ? args[2] : 1};
  if (range.step == 0) {
    throw Invalid(function.args[2]->location, "the step of range() is 0", "use another step");
  }
  const PlanPtr plan = MakePlan(range, {}, {NewColumn("id", TypeKind::kLong)}, location);
  return {plan, Scope(plan->output, {})};
}

Relation Resolver::ResolveNode(const sql::Values& values, Place place) {
  const Scope none;
  Binder binder(*this, place.environment, none);
  std::vector<Column> output;
  for (const sql::ExprPtr& value : values.rows.front()) {
    const auto* alias = std::get_if<sql::Alias>(&value->node);
    output.push_back(NewColumn(
        alias != nullptr ? alias->names.front().text : fmt::format("col{}", output.size() + 1),
        {}));
  }
  Values bound;
  for (const auto& row : values.rows) {
    if (row.size() != output.size()) {
      throw Invalid(row.front()->location,
                    fmt::format("this row has {}, but the first has {}",
                                Count(std::ssize(row), "value"), output.size()),
                    "give every row the same number of values");
    }
    auto& exprs = bound.rows.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      exprs.push_back(binder.Bind(WithoutAlias(row[i]), {.name = "VALUES"}));
      output[i].type = WidenWithoutText(output[i].type, exprs.back()->type, "a column of VALUES",
                                        row[i]->location);
    }
  }
  for (auto& row : bound.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = ImplicitCast(row[i], output[i].type, place.location);
    }
  }
  return {MakePlan(std::move(bound), {}, output, place.location), Scope(output, {})};
}

Relation Resolver::ResolveNode(const sql::Aliased& aliased, Place place) {
  const bool is_join = std::holds_alternative<sql::Join>(aliased.input->node);
  return Requalify(Resolve(*aliased.input, place.environment), aliased.name, aliased.columns,
                   /*keep_hidden=*/!is_join);
}

Relation Resolver::ResolveNode(const sql::LateralView& view, Place place) {
  Relation input = view.input ? Resolve(*view.input, place.environment) : Relation{SingleRow()};
  const sql::Call* call = AsGenerator(*view.generator);
  if (call == nullptr) {
    throw Invalid(view.generator->location, "LATERAL VIEW needs a generator",
                  "use explode, posexplode, inline, stack or json_tuple");
  }
  Generator generator =
      Binder(*this, place.environment, input.scope)
          .BindGenerator(*call, view.generator->location, {.name = "LATERAL VIEW"});
  generator.outer = generator.outer || view.outer;
  generator.columns = Rename(std::move(generator.columns), view.columns);
  input.plan = ApplyGenerator(input.plan, generator);
  input.scope.Append(
      Scope(generator.columns, view.name.text.empty() ? NameParts{} : NameParts{view.name.text}));
  return input;
}

Relation Resolver::ResolveNode(const sql::Watermarked& watermarked, Place place) {
  return WithWatermark(*this, place.environment, Resolve(*watermarked.input, place.environment),
                       watermarked.watermark);
}

Relation Resolver::ResolveNode(const sql::Sample& sample, Place place) {
  Relation result = Resolve(*sample.input, place.environment);
  const PlanPtr input = result.plan;
  if (sample.rows) {
    const Limit limit{.count = FoldRowCount(sample.rows, "TABLESAMPLE", place.environment)};
    result.plan = MakePlan(limit, {input}, input->output, place.location);
    return result;
  }
  // As a column, the number is drawn for each row of a join, not for each row of one side.
  const Column draw = NewColumn("draw", TypeKind::kDouble);
  const ExprPtr fraction = MakeLiteral({sample.fraction}, TypeKind::kDouble);
  result.plan = MakeFilter(Extend(input, {draw}, {MakeCall("rand", {}, place.location)}),
                           MakeCall("<", {Ref(draw), fraction}, place.location));
  return result;
}

Relation Resolver::ResolveFrom(const sql::Select& select, const Environment& environment) {
  return select.from ? Resolve(*select.from, environment) : Relation{SingleRow()};
}

Relation Resolver::ResolveSelectBy(const sql::Select& select, const sql::Ordered& ordered,
                                   const Environment& environment) {
  if (select.pipe == sql::Select::Pipe::kFrame)
    return ResolveFrameSelect(select, ordered, environment);
  return ResolveSelect(*this, environment, ResolveFrom(select, environment), select, ordered);
}

Relation Resolver::ResolveNode(const sql::Select& select, Place place) {
  return ResolveSelectBy(select, {}, place.environment);
}

Relation Resolver::ResolveSorted(const sql::Ordered& ordered, Place place) {
  const Environment& environment = place.environment;
  if (const auto* select = std::get_if<sql::Select>(&ordered.input->node)) {
    return ResolveSelectBy(*select, ordered, environment);
  }
  Relation input = Resolve(*ordered.input, environment);
  if (ordered.order_by.empty() && !ordered.limit && !ordered.offset) return input;
  const sql::Select all{.items = {std::make_shared<sql::Expr>(sql::Star{}, place.location)}};
  return ResolveSelect(*this, environment, input, all, ordered);
}

std::int64_t Resolver::FoldRowCount(const sql::ExprPtr& expr, const char* clause,
                                    const Environment& environment) {
  const std::int64_t count = FoldInteger(expr, clause, environment);
  if (count >= 0) return count;
  throw Invalid(expr->location, fmt::format("{} is {}", clause, count), "use 0 or more");
}

Relation Resolver::ResolveNode(const sql::Ordered& ordered, Place place) {
  Relation result = ResolveSorted(ordered, place);
  if (ordered.limit_all) result.plan = WithoutRowLimits(result.plan);
  if (!ordered.limit && !ordered.offset) return result;

  Limit limit;
  if (ordered.limit) limit.count = FoldRowCount(ordered.limit, "LIMIT", place.environment);
  if (ordered.offset) limit.offset = FoldRowCount(ordered.offset, "OFFSET", place.environment);
  result.plan =
      MakePlan(limit, {StoppingAt(result.plan, limit)}, result.plan->output, place.location);
  return result;
}

Relation Resolver::ResolveNode(const sql::SetOperation& operation, Place place) {
  CommonTable* recursive = FindRecursiveUnion(operation, place.environment);
  std::vector<PlanPtr> inputs;
  for (const sql::RelationPtr& input : operation.inputs) {
    if (recursive != nullptr && &input == &operation.inputs.back()) {
      recursive->anchor =
          inputs.size() == 1 ? inputs.front() : Combine(operation, inputs, place.location);
    }
    inputs.push_back(Finish(Resolve(*input, place.environment)));
  }
  const PlanPtr plan = recursive != nullptr && recursive->reads_itself
                           ? MakeRecursion(*recursive, inputs.back(), place.location)
                           : Combine(operation, std::move(inputs), place.location);
  return {plan, Scope(plan->output, {})};
}

PlanPtr Combine(const sql::SetOperation& operation, std::vector<PlanPtr> inputs,
                const Location& location) {
  const auto [kind, name] = SetKindAndName(operation.kind);
  const std::vector<Column> first = inputs.front()->output;
  std::vector<DataType> types(first.size());
  for (std::size_t side = 0; side < inputs.size(); ++side) {
    const sql::RelationPtr& input = operation.inputs[side];
    const std::vector<Column>& columns = inputs[side]->output;
    if (columns.size() != first.size()) {
      throw Invalid(input->location,
                    fmt::format("this side of the {} has {}, but the first has {}", name,
                                Count(std::ssize(columns), "column"), first.size()),
                    "select the same columns on every side, in the same order");
    }
    for (std::size_t i = 0; i < types.size(); ++i) {
      // Structs that differ only in the names of their fields match by position.
      if (types[i].IsNested() && ComparisonType(types[i], columns[i].type) == types[i]) continue;
      types[i] = Widen(types[i], columns[i].type,
                       fmt::format("column {} of the {}, '{}',", i + 1, name, first[i].name),
                       input->location);
    }
  }
  std::vector<Column> output;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (kind != SetKind::kUnion || !operation.all) {
      RequireComparable(types[i], name, location);
    }
    output.push_back(NewColumn(first[i].name, types[i]));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = ConvertColumns(inputs[i], types, operation.inputs[i]->location);
  }
  return MakePlan(SetOperation{kind, operation.all}, std::move(inputs), output, location);
}

Relation Requalify(Relation relation, const sql::Identifier& name,
                   const std::vector<sql::Identifier>& columns, bool keep_hidden) {
  const NameParts qualifier = name.text.empty() ? NameParts{} : NameParts{name.text};
  Scope scope(Rename(relation.scope.Visible(), columns), qualifier);
  for (const ScopeColumn& entry : relation.scope.columns()) {
    if (keep_hidden && entry.column.hidden && !entry.merged_key) {
      scope.Add({entry.column, qualifier});
    }
  }
  return {std::move(relation.plan), std::move(scope)};
}

PlanPtr Finish(const Relation& relation) {
  std::vector<Column> columns = relation.scope.Visible();
  const std::vector<Column>& output = relation.plan->output;
  const auto same = [](const Column& a, const Column& b) {
    return a.id == b.id && a.name == b.name && a.hidden == b.hidden;
  };
  if (std::equal(columns.begin(), columns.end(), output.begin(), output.end(), same)) {
    return relation.plan;
  }
  Project project;
  std::unordered_set<ColumnId> taken;
  for (Column& column : columns) {
    project.exprs.push_back(Ref(column));
    if (!taken.insert(column.id).second) column = NewColumn(column.name, column.type);
  }
  return MakePlan(std::move(project), {relation.plan}, std::move(columns));
}

PlanPtr SingleRow() {
  Values values;
  values.rows.emplace_back();
  return MakePlan(std::move(values), {}, {});
}

PlanPtr Extend(const PlanPtr& input, const std::vector<Column>& columns,
               const std::vector<ExprPtr>& exprs) {
  if (columns.empty()) return input;
  Project project;
  std::vector<Column> output = input->output;
  for (const Column& column : output) project.exprs.push_back(Ref(column));
  project.exprs.insert(project.exprs.end(), exprs.begin(), exprs.end());
  output.insert(output.end(), columns.begin(), columns.end());
  return MakePlan(std::move(project), {input}, std::move(output));
}

PlanPtr ConvertColumns(const PlanPtr& input, const std::vector<DataType>& types,
                       const Location& location) {
  std::vector<NamedExpr> columns;
  bool changed = false;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const Column& column = input->output[i];
    changed = changed || column.type != types[i];
    columns.push_back({column.name, MakeCast(Ref(column), types[i], location)});
  }
  return changed ? MakeProject(input, columns) : input;
}

std::vector<Column> Rename(std::vector<Column> columns, const std::vector<sql::Identifier>& names) {
  if (!names.empty() && names.size() != columns.size()) {
    throw Invalid(names.front().location,
                  fmt::format("{} cannot name {}", Count(std::ssize(names), "name"),
                              Count(std::ssize(columns), "column")),
                  "give one name for each of: " + ListNames(ColumnNames(columns)));
  }
  for (std::size_t i = 0; i < names.size(); ++i) columns[i].name = names[i].text;
  return columns;
}

DataType WidenWithoutText(const DataType& a, const DataType& b, std::string_view what,
                          const Location& location) {
  const bool mixes_text = a.Is(TypeKind::kString) != b.Is(TypeKind::kString) &&
                          !a.Is(TypeKind::kNull) && !b.Is(TypeKind::kNull);
  if ((a.Is(TypeKind::kFloat) && b.IsIntegral()) || (b.Is(TypeKind::kFloat) && a.IsIntegral()))
    return TypeKind::kFloat;
  if (!mixes_text) return Widen(a, b, what, location);
  throw Error(codes::kTypeMismatch, location,
              {.cause = fmt::format("{} mixes {} and {}", what, a.ToString(), b.ToString()),
               .remedy = "make all of its values text, or none"});
}

void RequireComparable(const DataType& type, const char* purpose, const Location& location) {
  if (IsOrderable(type)) return;
  throw Error(codes::kTypeMismatch, location,
              {.cause = fmt::format("{} cannot compare values of {}", purpose, type.ToString()),
               .remedy = "turn the map into an array with array_sort(map_entries(...))"});
}

Error Invalid(const Location& location, std::string cause, std::string remedy) {
  return {codes::kInvalidQuery, location, {std::move(cause), std::move(remedy)}};
}

Error TooDeep(const Location& location) {
  return {codes::kLimitExceeded,
          location,
          {.cause = fmt::format("the query has more than {} steps, one on top of another",
                                WithThousands(kMaxPlanDepth)),
           .remedy = "store a part of it in a materialized view"}};
}

}  // namespace weir::plan::resolve
