// Functions that take lambdas, as DuckDB's lambdas over lists.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

using BodyOf = std::function<std::string(const std::vector<Sql>&)>;

/// DuckDB's `function` with a lambda over the fields of each struct in `list`.
std::string OverFields(Rendering& call, std::string_view function, const Sql& list,
                       const BodyOf& body) {
  const Sql item = call.NewVariable(list.type.element());
  return fmt::format("{}({}, lambda {}: {})", function, list.text, item.text, body(Fields(item)));
}

/// DuckDB's `function` with the call's lambda, which is given each element and its index.
std::string OverElements(Rendering& call, std::string_view function) {
  const Sql element = call.NewVariable(call.arg(0).type.element());
  const Sql position = call.NewVariable(kLong);
  const Sql index = {CastTo(position.text + " - 1", kInt), kInt};
  return fmt::format("{}({}, lambda {}, {}: {})", function, call.arg(0).text, element.text,
                     position.text, call.Body(1, {element, index}));
}

Renderer EachElement(std::string_view function) {
  return [function](Rendering& call) { return CastTo(OverElements(call, function), call.type()); };
}

/// Whether the lambda gives `verdict` for some element; NULL if it might.
std::string AnyGives(Rendering& call, bool verdict) {
  const std::string verdicts = OverElements(call, "list_transform");
  return HasElement(call, call.AsSql(verdicts, DataType::Array(kBoolean)),
                    {RenderLiteral({verdict}, kBoolean), kBoolean});
}

/// list_reduce needs its state and the elements to be of one type, so each is a struct with a field
/// for every parameter. The columns that the lambda reads travel there too: list_reduce takes them
/// from the wrong rows when the lists differ in length.
std::string RenderReduce(Rendering& call) {
  plan::Lambda merge = std::get<plan::Lambda>(call.arg_expr(2).node);
  const Sql element = call.NewVariable(call.arg(0).type.element());
  std::vector<Sql> inputs = {{RenderLiteral({}, call.arg(1).type), call.arg(1).type}, element};
  for (const plan::Column& column : Captures(merge)) {
    merge.parameters.push_back(column);
    inputs.push_back(call.Part(*plan::Ref(column)));
  }
  const std::vector<DataType> types = Types(inputs);
  const DataType step = StructOf(types);
  const auto as_state = [&](const std::string& state) {
    std::vector<std::string> fields = {state};
    while (fields.size() < types.size()) fields.push_back(RenderLiteral({}, types[fields.size()]));
    return MakeStruct(fields, step);
  };
  const Sql before = call.NewVariable(step);
  const Sql next = call.NewVariable(step);
  std::vector<Sql> values = Fields(next);
  values[0] = Fields(before)[0];
  const std::string reduced =
      fmt::format("list_reduce(list_transform({}, lambda {}: {}), lambda {}, {}: {}, {})",
                  call.arg(0).text, element.text, MakeStruct(Texts(inputs), step), before.text,
                  next.text, as_state(call.Body(merge, values)), as_state(call.arg(1).text));
  const auto finish = [&](const Sql& last) {
    const Sql state = Fields(last)[0];
    if (call.size() == 3) return state.text;
    return fmt::format("CASE WHEN {} IS NOT NULL THEN {} END", last.text, call.Body(3, {state}));
  };
  return CastTo(call.Once(call.AsSql(reduced, step), finish), call.type());
}

Value SortedNullsLast(const Value& array) {
  Row values = array.AsList();
  std::ranges::stable_sort(values, ValueLess());
  std::ranges::stable_partition(values, [](const Value& value) { return !value.IsNull(); });
  return {std::move(values)};
}

/// Sorts by `verdicts`, which holds the comparator's answer for every pair of elements.
Value SortedByVerdicts(const Value& array, const Value& verdicts) {
  const Row& values = array.AsList();
  std::vector<std::size_t> order;
  for (std::size_t next = 0; next < values.size(); ++next) {
    // An insertion sort is safe with a comparator that contradicts itself.
    const Row& against = verdicts.AsList()[next].AsList();
    auto place = order.end();
    for (; place != order.begin(); --place) {
      const Value& verdict = against[*(place - 1)];
      if (verdict.IsNull()) {
        throw Error(codes::kComparatorReturnsNull,
                    {.cause = "the comparator of array_sort gave NULL",
                     .remedy = "make it give a number for NULL elements too"});
      }
      if (verdict.AsInt() >= 0) break;
    }
    order.insert(place, next);
  }
  Row sorted;
  for (const std::size_t index : order) sorted.push_back(values[index]);
  return {std::move(sorted)};
}

std::string RenderArraySort(Rendering& call) {
  if (call.size() == 1) return call.Native(NeverFails(RowWise(SortedNullsLast)));
  return call.Once(call.arg(0), [&](const Sql& array) {
    const Sql left = call.NewVariable(array.type.element());
    const Sql right = call.NewVariable(array.type.element());
    const std::string verdicts =
        fmt::format("list_transform({0}, lambda {1}: list_transform({0}, lambda {2}: {3}))",
                    array.text, left.text, right.text, call.Body(1, {left, right}));
    return call.Native(RowWise(SortedByVerdicts),
                       {array, call.AsSql(verdicts, DataType::Array(DataType::Array(kInt)))},
                       call.type());
  });
}

std::string RenderZipWith(Rendering& call) {
  const DataType pairs =
      DataType::Array(StructOf({call.arg(0).type.element(), call.arg(1).type.element()}));
  const Sql zipped = {ZipArrays(call, {call.arg(0), call.arg(1)}, pairs), pairs};
  const auto body = [&](const std::vector<Sql>& pair) { return call.Body(2, pair); };
  return CastTo(OverFields(call, "list_transform", zipped, body), call.type());
}

Sql Entries(const Sql& map) {
  return {fmt::format("map_entries({})", map.text), EntriesType(map.type)};
}

/// For entries whose keys are known to be distinct, and not NULL.
std::string AsMap(const Rendering& call, const std::string& entries) {
  return CastTo(fmt::format("map_from_entries({})", entries), call.type());
}

std::string RenderMapFilter(Rendering& call) {
  const auto body = [&](const std::vector<Sql>& entry) { return call.Body(1, entry); };
  return AsMap(call, OverFields(call, "list_filter", Entries(call.arg(0)), body));
}

/// A map with the keys that come first in each of `entries`, and the values that the last argument
/// makes of them.
std::string WithNewValues(Rendering& call, const Sql& entries) {
  const auto body = [&](const std::vector<Sql>& entry) {
    return MakeStruct({entry[0].text, call.Body(call.size() - 1, entry)},
                      EntriesType(call.type()).element());
  };
  return AsMap(call, OverFields(call, "list_transform", entries, body));
}

std::string RenderTransformKeys(Rendering& call) {
  const DataType type = EntriesType(call.type());
  const auto body = [&](const std::vector<Sql>& entry) {
    return MakeStruct({call.Body(1, entry), entry[1].text}, type.element());
  };
  const Sql entries = {OverFields(call, "list_transform", Entries(call.arg(0)), body), type};
  return MapFromEntries(call, entries, call.type());
}

/// A {key, left value, right value} struct for each key of either map.
Value JoinMaps(const Value& left, const Value& right) {
  Row joined;
  for (const Value& entry : left.AsList()) {
    joined.push_back({Row{entry.AsList()[0], entry.AsList()[1], Value()}});
  }
  for (const Value& entry : right.AsList()) {
    const Value& key = entry.AsList()[0];
    const auto has_key = [&key](const Value& row) { return Compare(row.AsList()[0], key) == 0; };
    auto found = std::ranges::find_if(joined, has_key);
    if (found == joined.end()) found = joined.insert(found, {Row{key, Value(), Value()}});
    std::get<Row>(found->data)[2] = entry.AsList()[1];
  }
  return {std::move(joined)};
}

std::string RenderMapZipWith(Rendering& call) {
  const Sql& left = call.arg(0);
  const Sql& right = call.arg(1);
  const DataType type =
      DataType::Array(StructOf({left.type.key(), left.type.value(), right.type.value()}));
  return WithNewValues(call,
                       {call.Native(NeverFails(RowWise(JoinMaps)), {left, right}, type), type});
}

}  // namespace

std::vector<Function> HigherOrderFunctions() {
  return {
      {"transform", EachElement("list_transform")},
      {"filter", EachElement("list_filter")},
      {"exists", [](Rendering& call) { return AnyGives(call, true); }},
      {"forall", [](Rendering& call) { return fmt::format("(NOT {})", AnyGives(call, false)); }},
      {"aggregate", RenderReduce},
      {"array_sort", RenderArraySort},
      {"zip_with", RenderZipWith},
      {"map_filter", RenderMapFilter},
      {"transform_keys", RenderTransformKeys},
      {"transform_values",
       [](Rendering& call) { return WithNewValues(call, Entries(call.arg(0))); }},
      {"map_zip_with", RenderMapZipWith},
  };
}

}  // namespace weir::engine::duck::functions
