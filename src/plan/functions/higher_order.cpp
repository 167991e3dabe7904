// Functions that take lambdas, and the generators, which are built from them.

#include <fmt/format.h>

#include <utility>

#include "plan/functions/table.h"

namespace weir::plan::functions {
namespace {

using Types = std::vector<DataType>;

/// The type of an argument, which must be there and be of `kind`.
DataType Collection(Binding& call, std::size_t index, TypeKind kind) {
  if (index >= call.size()) {
    call.Fail(codes::kTypeMismatch,
              fmt::format("argument {} of {} cannot be a lambda", index + 1, call.site().name),
              "put the lambda after the values that it works on");
  }
  if (!call.type(index).Is(kind)) call.Mismatch(index, kind == kMap ? "a map" : "an array");
  return call.type(index);
}

Types Element(Binding& call) { return {Collection(call, 0, kArray).element()}; }
Types ElementAndIndex(Binding& call) { return {Element(call)[0], kInt}; }
Types TwoElements(Binding& call) { return Types(2, Element(call)[0]); }

Types ElementOfEach(Binding& call) {
  return {Element(call)[0], Collection(call, 1, kArray).element()};
}

Types KeyAndValue(Binding& call) {
  const DataType map = Collection(call, 0, kMap);
  return {map.key(), map.value()};
}

Types KeyAndValues(Binding& call) {
  const DataType left = Collection(call, 0, kMap);
  const DataType right = Collection(call, 1, kMap);
  const std::optional<DataType> key = CommonType(left.key(), right.key());
  if (!key) call.Mismatch(1, "a map with keys of type " + TypeName(left.key()));
  return {*key, left.value(), right.value()};
}

Types StateAndElement(Binding& call) {
  const DataType element = Element(call)[0];
  if (call.size() < 2) call.ExpectCount(3, 4);
  return call.size() == 2 ? Types{call.type(1), element} : Types{call.type(1)};
}

/// The type of the body of the lambda at `index`, which must take at least `least` parameters.
DataType LambdaResult(const Binding& call, std::size_t index, std::size_t least) {
  const auto* lambda = call.arg(index)->As<Lambda>();
  if (lambda == nullptr) call.Mismatch(index, "a lambda, such as x -> x + 1");
  if (lambda->parameters.size() < least) {
    call.Fail(codes::kWrongArgumentCount,
              fmt::format("this lambda of {} needs {} parameters", call.site().name, least),
              "name them all, as in (a, b) -> a");
  }
  return call.type(index);
}

/// Checks a call of `count` collections and one lambda, and gives the type of its body.
DataType ExpectLambdaAfter(Binding& call, std::size_t count, TypeKind kind, std::size_t least) {
  call.ExpectCount(count + 1, count + 1);
  for (std::size_t i = 0; i < count; ++i) Collection(call, i, kind);
  return LambdaResult(call, count, least);
}

void ExpectBody(Binding& call, std::size_t index, const DataType& type) {
  Lambda lambda = std::get<Lambda>(call.arg(index)->node);
  const DataType body = lambda.body->type;
  // Nothing is widened, but the names of fields may differ.
  if (!body.Is(kNull) &&
      (ComparisonType(type, body) != type || ComparisonType(body, type) != body)) {
    call.Fail(codes::kTypeMismatch,
              fmt::format("this lambda of {} must give {}, not {}", call.site().name,
                          TypeName(type), TypeName(body)),
              call.name() == "aggregate" ? "CAST the starting value to the type of the result"
                                         : "change the lambda, or CAST its result");
  }
  lambda.body = ImplicitCast(lambda.body, type, call.location());
  call.args()[index] = MakeExpr(std::move(lambda), type, call.arg(index)->location);
}

ExprPtr ResolveTransform(Binding& call) {
  return call.Result(DataType::Array(ExpectLambdaAfter(call, 1, kArray, 1)));
}

/// For a collection of `kind` and a condition on its members. With no `result`, it is filtered.
Resolver Testing(TypeKind kind, std::optional<DataType> result) {
  return [kind, result = std::move(result)](Binding& call) {
    ExpectLambdaAfter(call, 1, kind, kind == kMap ? 2 : 1);
    ExpectBody(call, 1, kBoolean);
    return call.Result(result.value_or(call.type(0)));
  };
}

ExprPtr ResolveArraySort(Binding& call) {
  call.Expect({kArray, Optional(Any())});
  if (call.size() == 1) {
    call.ExpectOrderable(call.type(0));
  } else {
    LambdaResult(call, 1, 2);
    ExpectBody(call, 1, kInt);
  }
  return call.Result(call.type(0));
}

ExprPtr ResolveAggregate(Binding& call) {
  call.ExpectCount(3, 4);
  Collection(call, 0, kArray);
  LambdaResult(call, 2, 2);
  ExpectBody(call, 2, call.type(1));
  return call.Result(call.size() == 4 ? LambdaResult(call, 3, 1) : call.type(1));
}

ExprPtr ResolveZipWith(Binding& call) {
  return call.Result(DataType::Array(ExpectLambdaAfter(call, 2, kArray, 2)));
}

ExprPtr ResolveTransformKeys(Binding& call) {
  const DataType key = ExpectLambdaAfter(call, 1, kMap, 2);
  return call.Result(MapType(call, key, call.type(0).value()));
}

ExprPtr ResolveTransformValues(Binding& call) {
  const DataType value = ExpectLambdaAfter(call, 1, kMap, 2);
  return call.Result(DataType::Map(call.type(0).key(), value));
}

ExprPtr ResolveMapZipWith(Binding& call) {
  const DataType value = ExpectLambdaAfter(call, 2, kMap, 3);
  const Types types = KeyAndValues(call);
  call.CastArg(0, DataType::Map(types[0], types[1]));
  call.CastArg(1, DataType::Map(types[0], types[2]));
  return call.Result(DataType::Map(types[0], value));
}

Function HigherOrder(std::string_view names, Resolver resolve, Types (*parameters)(Binding&)) {
  return {.names = names, .resolve = std::move(resolve), .lambda_parameters = parameters};
}

ExprPtr Explode(Binding& call, bool with_position) {
  call.ExpectCount(1, 1);
  const bool is_map = call.type(0).Is(kMap);
  if (!is_map && !call.type(0).Is(kArray)) call.Mismatch(0, "an array or a map");
  const ExprPtr members = is_map ? call.Rewrite("map_entries", call.args()) : call.arg(0);
  Lambda lambda = {.parameters = {NewColumn("member", members->type.element())}};
  const ExprPtr member = Ref(lambda.parameters[0]);
  std::vector<ExprPtr> fields;
  const auto add = [&fields](const char* name, ExprPtr value) {
    fields.insert(fields.end(), {StringLiteral(name), std::move(value)});
  };
  if (with_position) add("pos", Ref(lambda.parameters.emplace_back(NewColumn("pos", kInt))));
  if (is_map) {
    for (const char* name : {"key", "value"}) add(name, ResolveField(member, name, {}));
  } else {
    add("col", member);
  }
  lambda.body = call.Rewrite("named_struct", std::move(fields));
  return call.Rewrite("transform", {members, MakeExpr(lambda, lambda.body->type)});
}

ExprPtr ResolveInline(Binding& call) {
  call.ExpectCount(1, 1);
  if (!call.type(0).Is(kArray) || !call.type(0).element().Is(kStruct)) {
    call.Mismatch(0, "an array of structs");
  }
  return call.arg(0);
}

ExprPtr ResolveStack(Binding& call) {
  constexpr std::int64_t kMostRows = 100'000;
  call.Expect({Exactly(kInt), Any(), Repeated(Any())});
  const std::int64_t count = call.RequiredConstant(0).AsInt();
  if (count <= 0 || count > kMostRows) {
    call.Fail(codes::kInvalidParameterValue, fmt::format("stack cannot make {} rows", count),
              fmt::format("ask for 1 to {}", kMostRows));
  }
  const auto rows = static_cast<std::size_t>(count);
  const std::size_t width = (call.size() - 1 + rows - 1) / rows;
  Schema columns;
  for (std::size_t i = 0; i < width; ++i) columns.push_back({fmt::format("col{}", i), kNull});
  call.args().resize(1 + (rows * width), NullOf(kNull));
  for (std::size_t i = 1; i < call.size(); ++i) {
    DataType& type = columns[(i - 1) % width].type;
    if (type.Is(kNull)) type = call.type(i);
    if (!call.type(i).Is(kNull) && call.type(i) != type) call.Mismatch(i, TypeName(type));
  }
  std::vector<ExprPtr> structs;
  for (std::size_t next = 1; next < call.size();) {
    std::vector<ExprPtr> fields;
    for (const Field& column : columns) {
      fields.push_back(StringLiteral(column.name));
      fields.push_back(ImplicitCast(call.arg(next++), column.type, call.location()));
    }
    structs.push_back(call.Rewrite("named_struct", std::move(fields)));
  }
  return call.Rewrite("array", std::move(structs));
}

Function Generator(std::string_view names, Resolver resolve) {
  return {.names = names, .resolve = std::move(resolve), .kind = FunctionKind::kGenerator};
}

}  // namespace

std::vector<Function> HigherOrderFunctions() {
  return {
      HigherOrder("transform", ResolveTransform, ElementAndIndex),
      HigherOrder("filter", Testing(kArray, std::nullopt), ElementAndIndex),
      HigherOrder("exists", Testing(kArray, kBoolean), Element),
      HigherOrder("forall", Testing(kArray, kBoolean), Element),
      HigherOrder("aggregate reduce", ResolveAggregate, StateAndElement),
      HigherOrder("array_sort", ResolveArraySort, TwoElements),
      HigherOrder("zip_with", ResolveZipWith, ElementOfEach),
      HigherOrder("map_filter", Testing(kMap, std::nullopt), KeyAndValue),
      HigherOrder("transform_keys", ResolveTransformKeys, KeyAndValue),
      HigherOrder("transform_values", ResolveTransformValues, KeyAndValue),
      HigherOrder("map_zip_with", ResolveMapZipWith, KeyAndValues),

      Generator("explode explode_outer", [](Binding& call) { return Explode(call, false); }),
      Generator("posexplode posexplode_outer", [](Binding& call) { return Explode(call, true); }),
      Generator("inline inline_outer", ResolveInline),
      Generator("stack", ResolveStack),
  };
}

}  // namespace weir::plan::functions
