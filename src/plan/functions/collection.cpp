// Arrays, maps and structs.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "plan/functions/table.h"

namespace weir::plan::functions {
namespace {

std::vector<std::size_t> EveryOther(const Binding& call, std::size_t first) {
  std::vector<std::size_t> indexes;
  for (std::size_t i = first; i < call.size(); i += 2) indexes.push_back(i);
  return indexes;
}

void ExpectPairs(const Binding& call, std::string_view first) {
  if (call.size() % 2 == 0) return;
  call.Fail(codes::kWrongArgumentCount,
            fmt::format("{} takes an even number of arguments, not {}", call.name(), call.size()),
            fmt::format("give each {} a value", first));
}

bool AnyArgIs(Binding& call, TypeKind kind) {
  return std::ranges::any_of(call.args(),
                             [kind](const ExprPtr& arg) { return arg->type.Is(kind); });
}

/// The name that an argument has of itself, if any.
std::string ArgName(const Binding& call, std::size_t index, const std::string& otherwise) {
  const std::vector<std::string>& names = call.site().arg_names;
  return index < names.size() && !names[index].empty() ? names[index] : otherwise;
}

ExprPtr ResolveArray(Binding& call) { return call.Result(DataType::Array(call.UnifyAll())); }

ExprPtr ResolveMap(Binding& call) {
  ExpectPairs(call, "key");
  const DataType key = call.Unify(EveryOther(call, 0));
  return call.Result(MapType(call, key, call.Unify(EveryOther(call, 1))));
}

/// Plans hold a struct as its values; the names are in its type.
ExprPtr ResolveStruct(Binding& call) {
  Schema fields;
  for (std::size_t i = 0; i < call.size(); ++i) {
    fields.push_back({ArgName(call, i, fmt::format("col{}", i + 1)), call.type(i)});
  }
  return call.Result(DataType::Struct(std::move(fields)));
}

ExprPtr ResolveNamedStruct(Binding& call) {
  ExpectPairs(call, "name");
  Schema fields;
  std::vector<ExprPtr> values;
  for (const std::size_t i : EveryOther(call, 0)) {
    if (!call.type(i).Is(kString)) call.Mismatch(i, "a field's name");
    fields.push_back({call.RequiredConstant(i).AsString(), call.type(i + 1)});
    values.push_back(call.arg(i + 1));
  }
  call.args() = std::move(values);
  return call.ResultAs("struct", DataType::Struct(std::move(fields)));
}

/// Collections and their members meet under stricter rules than other values: text is never read as
/// another type, and only a test for membership makes up a wider decimal.
enum class Widening : std::uint8_t { kToEither, kToAnyDecimal };

bool CanMeet(const DataType& a, const DataType& b, Widening widening) {
  if (a == b || a.Is(kNull) || b.Is(kNull)) return true;
  const std::optional<DataType> common = CommonType(a, b);
  if (!common || a.Is(kString) || b.Is(kString)) return false;
  if (a.Is(kDecimal) || b.Is(kDecimal)) {
    return widening == Widening::kToAnyDecimal || (a.IsIntegral() && common == b) ||
           (b.IsIntegral() && common == a);
  }
  const auto children_meet = [widening](const Field& left, const Field& right) {
    return CanMeet(left.type, right.type, widening);
  };
  return std::ranges::equal(a.fields(), b.fields(), children_meet);
}

/// The type in which `type` meets that of the argument at `index`.
DataType MeetingType(const Binding& call, const DataType& type, std::size_t index) {
  const bool tests = call.name() == "array_contains" || call.name() == "map_contains_key";
  if (!CanMeet(type, call.type(index), tests ? Widening::kToAnyDecimal : Widening::kToEither)) {
    call.Mismatch(index, TypeName(type));
  }
  return CommonType(type, call.type(index)).value_or(type);
}

/// Gives the array that comes first, and the argument at `value`, one type of element.
void UnifyElement(Binding& call, std::size_t value) {
  const DataType element = MeetingType(call, call.type(0).element(), value);
  call.CastArg(0, DataType::Array(element));
  call.CastArg(value, element);
}

void UnifyKey(Binding& call) {
  const DataType key = MeetingType(call, call.type(0).key(), 1);
  call.CastArg(0, DataType::Map(key, call.type(0).value()));
  call.CastArg(1, key);
}

void RefuseBareNull(const Binding& call, std::size_t index) {
  if (call.type(index).Is(kNull)) call.Mismatch(index, "a value of a known type");
}

ExprPtr ResolveSubscript(Binding& call) {
  call.ExpectCount(2, 2);
  const DataType base = call.type(0);
  if (base.Is(kMap)) {
    if (!call.type(1).Is(kString) && !CanStoreAssign(call.type(1), base.key())) {
      call.Mismatch(1, TypeName(base.key()));
    }
    call.CastArg(1, base.key());
    return call.ResultAs("element_at", base.value());
  }
  if (call.type(1).Is(kString) && (!base.Is(kArray) || base.element().Is(kStruct))) {
    return ResolveField(call.arg(0), call.RequiredConstant(1).AsString(), call.location());
  }
  call.Expect({kArray, Integral()});
  return call.Result(call.type(0).element());
}

ExprPtr ResolveElementAt(Binding& call) {
  call.Expect({OneOf({kArray, kMap}), Any()});
  if (call.type(0).Is(kMap)) {
    UnifyKey(call);
    return call.ResultAs("element_at", call.type(0).value());
  }
  call.Expect({kArray, Exactly(OneOf({kInt, kShort, kByte}))});
  return call.Result(call.type(0).element());
}

ExprPtr ResolveGet(Binding& call) {
  call.Expect({kArray, kInt});
  return call.Result(call.type(0).element());
}

ExprPtr ResolveSequence(Binding& call) {
  call.ExpectCount(2, 3);
  const bool is_temporal =
      AnyArgIs(call, kDate) || AnyArgIs(call, kTimestamp) || AnyArgIs(call, kTimestampNtz);
  if (is_temporal) return call.Rewrite("temporal-sequence", call.args());
  call.Expect({Integral(), Integral(), Optional(Integral())});
  return call.Result(DataType::Array(call.UnifyAll()));
}

/// For an array and a value to look for. With no `result`, it gives an array.
Resolver Searching(std::optional<DataType> result) {
  return [result = std::move(result)](Binding& call) {
    call.Expect({kArray, Any()});
    if (call.name() == "array_contains") RefuseBareNull(call, 1);
    UnifyElement(call, 1);
    call.ExpectOrderable(call.type(1));
    return call.Result(result.value_or(call.type(0)));
  };
}

/// For an array, perhaps a position, and a new element.
Resolver Inserting(std::vector<Parameter> parameters) {
  return [parameters = std::move(parameters)](Binding& call) {
    call.Expect(parameters);
    UnifyElement(call, call.size() - 1);
    return call.Result(call.type(0));
  };
}

/// For `count` arrays whose elements are compared, and a result that `result` makes of their type.
Resolver Comparing(std::size_t count, DataType (*result)(const DataType&)) {
  return [count, result](Binding& call) {
    call.Expect(std::vector<Parameter>(count, kArray));
    const DataType type = MeetingType(call, call.type(0), count - 1);
    call.UnifyAll();
    call.ExpectOrderable(type);
    return call.Result(result(type));
  };
}

DataType Itself(const DataType& array) { return array; }
DataType ItsElement(const DataType& array) { return array.element(); }
DataType Truth(const DataType& /*array*/) { return kBoolean; }

ExprPtr ResolveSortArray(Binding& call) {
  call.Expect({kArray, Optional(Exactly(kBoolean))});
  call.ExpectOrderable(call.type(0));
  if (call.size() == 1) call.args().push_back(BoolLiteral(true));
  return call.Result(call.type(0));
}

ExprPtr ResolveShuffle(Binding& call) {
  call.Expect({kArray, Optional(Exactly(OneOf({kLong, kInt})))});
  if (call.size() == 2) call.args()[1] = LongLiteral(call.RequiredConstant(1).AsInt());
  return call.Result(call.type(0));
}

ExprPtr ResolveArrayRepeat(Binding& call) {
  call.Expect({Any(), kInt});
  return call.Result(DataType::Array(call.type(0)));
}

ExprPtr ResolveArrayJoin(Binding& call) {
  call.Expect({kArray, kString, Optional(kString)});
  if (call.type(0).element().IsNested()) call.Mismatch(0, "an array of text");
  call.CastArg(0, DataType::Array(kString));
  return call.Result(kString);
}

ExprPtr ResolveArraysZip(Binding& call) {
  call.Expect({Repeated(kArray)});
  Schema fields;
  for (std::size_t i = 0; i < call.size(); ++i) {
    fields.push_back({ArgName(call, i, std::to_string(i)), call.type(i).element()});
  }
  return call.Result(DataType::Array(DataType::Struct(std::move(fields))));
}

ExprPtr ResolveFlatten(Binding& call) {
  call.Expect({kArray});
  if (!call.type(0).element().Is(kArray)) call.Mismatch(0, "an array of arrays");
  return call.Result(call.type(0).element());
}

ExprPtr ResolveConcat(Binding& call) {
  if (call.size() == 0) return StringLiteral("");
  if (AnyArgIs(call, kArray)) {
    for (std::size_t i = 0; i < call.size(); ++i) {
      if (!call.type(i).Is(kArray)) call.Mismatch(i, "an array");
    }
    return call.Result(call.UnifyAll());
  }
  const auto is_binary = [](const ExprPtr& arg) { return arg->type.Is(kBinary); };
  call.Expect({Repeated(std::ranges::all_of(call.args(), is_binary) ? kBinary : kString)});
  return call.Result(call.type(0));
}

/// For an array of what `member` makes of a map's type.
Resolver Listing(DataType (*member)(const DataType&)) {
  return [member](Binding& call) {
    call.Expect({kMap});
    return call.Result(DataType::Array(member(call.type(0))));
  };
}

ExprPtr ResolveMapContainsKey(Binding& call) {
  call.Expect({kMap, Any()});
  RefuseBareNull(call, 1);
  UnifyKey(call);
  return call.Result(kBoolean);
}

ExprPtr ResolveMapFromArrays(Binding& call) {
  call.Expect({kArray, kArray});
  return call.Result(MapType(call, call.type(0).element(), call.type(1).element()));
}

ExprPtr ResolveMapFromEntries(Binding& call) {
  call.Expect({kArray});
  const DataType entry = call.type(0).element();
  if (!entry.Is(kStruct) || entry.fields().size() != 2) {
    call.Mismatch(0, "an array of structs with two fields");
  }
  return call.Result(MapType(call, entry.fields()[0].type, entry.fields()[1].type));
}

ExprPtr ResolveMapConcat(Binding& call) {
  call.Expect({Repeated(kMap)});
  return call.Result(call.size() == 0 ? DataType::Map(kString, kString) : call.UnifyAll());
}

}  // namespace

std::vector<Function> CollectionFunctions() {
  return {
      {"array", ResolveArray},
      {"map", ResolveMap},
      {"struct", ResolveStruct},
      {"named_struct", ResolveNamedStruct},
      {"sequence", ResolveSequence},
      {"array_repeat", ResolveArrayRepeat},

      {"[]", ResolveSubscript},
      {"element_at", ResolveElementAt},
      {"try_element_at", ResolveElementAt},
      {"get", ResolveGet},
      {"size cardinality", Signature({OneOf({kArray, kMap})}, kInt)},
      {"array_size", Signature({kArray}, kInt)},
      {"array_contains", Searching(kBoolean)},
      {"array_position", Searching(kLong)},
      {"array_min", Comparing(1, ItsElement)},
      {"array_max", Comparing(1, ItsElement)},
      {"arrays_overlap", Comparing(2, Truth)},
      {"array_join", ResolveArrayJoin},

      {"concat", ResolveConcat},
      {"reverse", SameType({OneOf({kString, kArray})})},
      {"slice", SameType({kArray, kInt, kInt})},
      {"flatten", ResolveFlatten},
      {"sort_array", ResolveSortArray},
      {.names = "shuffle", .resolve = ResolveShuffle, .stability = Stability::kRandom},
      {"arrays_zip", ResolveArraysZip},
      {"array_append", Inserting({kArray, Any()})},
      {"array_prepend", Inserting({kArray, Any()})},
      {"array_insert", Inserting({kArray, Exactly(OneOf({kInt, kShort, kByte})), Any()})},
      {"array_remove", Searching(std::nullopt)},
      {"array_compact", SameType({kArray})},
      {"array_distinct", Comparing(1, Itself)},
      {"array_union", Comparing(2, Itself)},
      {"array_intersect", Comparing(2, Itself)},
      {"array_except", Comparing(2, Itself)},

      {"map_keys", Listing([](const DataType& map) { return map.key(); })},
      {"map_values", Listing([](const DataType& map) { return map.value(); })},
      {"map_entries", Listing([](const DataType& map) { return DataType::Struct(map.fields()); })},
      {"map_contains_key", ResolveMapContainsKey},
      {"map_from_arrays", ResolveMapFromArrays},
      {"map_from_entries", ResolveMapFromEntries},
      {"map_concat", ResolveMapConcat},
  };
}

}  // namespace weir::plan::functions
