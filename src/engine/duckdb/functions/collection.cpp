// Arrays, maps and structs.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/calendar.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/duckdb/functions/shuffle.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

using ValueSet = std::set<Value, ValueLess>;

/// For the arrays that a single call can make out of a number.
constexpr std::int64_t kMostElements = 10'000'000;

std::int64_t Length(const Row& values) { return static_cast<std::int64_t>(values.size()); }

void CheckLength(Int128 length) {
  if (length <= kMostElements) return;
  throw Error(codes::kLimitExceeded,
              {.cause = fmt::format("an array of {} elements is more than the {} allowed", length,
                                    WithThousands(kMostElements)),
               .remedy = "make rows instead, with range()"});
}

Error IndexOfZero() {
  return {codes::kInvalidIndexOfZero,
          {.cause = "an array has no position 0",
           .remedy = "count from 1 at the start, or from -1 at the end"}};
}

/// NULL if any argument is.
Kernel Strict(std::function<Value(const Row&)> function) {
  return ValueWise([function = std::move(function)](const Row& args) {
    return std::ranges::any_of(args, &Value::IsNull) ? Value() : function(args);
  });
}

Renderer TotalOnValues(Value (*function)(const Row&)) {
  return Native(NeverFails(Strict(function)));
}

// Making collections.

std::string RenderStruct(Rendering& call) { return MakeStruct(Texts(call.args()), call.type()); }

/// A map of the entries that `list` makes of the arguments.
std::string RenderMapOf(Rendering& call, Row (*list)(const Row&), bool takes_nulls) {
  const auto build = [list, key = call.type().key()](const Row& args) {
    return MakeMap(list(args), key);
  };
  return call.Native(takes_nulls ? ValueWise(build) : Strict(build));
}

Row Pairs(const Row& args) {
  Row entries;
  for (std::size_t i = 0; i < args.size(); i += 2) entries.push_back({Row{args[i], args[i + 1]}});
  return entries;
}

Row Concatenated(const Row& lists) {
  Row all;
  for (const Value& list : lists) all.insert(all.end(), list.AsList().begin(), list.AsList().end());
  return all;
}

Value Zip(const Row& arrays) {
  std::size_t longest = 0;
  for (const Value& array : arrays) longest = std::max(longest, array.AsList().size());
  Row structs;
  for (std::size_t i = 0; i < longest; ++i) {
    Row fields;
    for (const Value& array : arrays) {
      fields.push_back(i < array.AsList().size() ? array.AsList()[i] : Value());
    }
    structs.push_back({std::move(fields)});
  }
  return {std::move(structs)};
}

Row ZippedExactly(const Row& arrays) {
  const std::size_t keys = arrays[0].AsList().size();
  const std::size_t values = arrays[1].AsList().size();
  if (keys != values) {
    throw Error(codes::kInvalidParameterValue,
                {.cause = fmt::format("a map cannot have {} keys and {} values", keys, values),
                 .remedy = "give two arrays of one size"});
  }
  return Zip(arrays).AsList();
}

Value ArrayRepeat(const Row& args) {
  if (args[1].IsNull()) return {};
  CheckLength(args[1].AsInt());
  return {Row(static_cast<std::size_t>(std::max<std::int64_t>(args[1].AsInt(), 0)), args[0])};
}

/// Works out each element from the first, so that a short month does not shift those after it.
class Sequence {
 public:
  Sequence(DataType element, const DataType& step)
      : element_(std::move(element)),
        unit_(element_.Is(kDate) ? kMicrosPerDay : 1),
        by_months_(step.Is(kYearMonthInterval)) {}

  Value operator()(const Row& args) const {
    const std::int64_t start = args[0].AsInt();
    const std::int64_t stop = args[1].AsInt();
    const std::int64_t usual =
        (element_.IsIntegral() ? 1 : kMicrosPerDay) * (start <= stop ? 1 : -1);
    const std::int64_t step = args.size() == 3 ? args[2].AsInt() : usual;
    const bool too_fine = !by_months_ && step != 0 && step / unit_ == 0;
    if (too_fine || (start != stop && (step == 0 || (step > 0) != (start < stop)))) {
      throw Error(codes::kInvalidParameterValue,
                  {.cause = fmt::format("this step does not lead from {} to {}",
                                        Show(args[0], element_), Show(args[1], element_)),
                   .remedy = "give a step in that direction, of a day or more for dates"});
    }
    if (start == stop) return {Row{args[0]}};
    return {by_months_ ? ByMonths(start, stop, step) : Evenly(start, stop, step)};
  }

 private:
  [[nodiscard]] Row Evenly(std::int64_t start, std::int64_t stop, std::int64_t step) const {
    const Int128 count = ((Int128{stop} - start) * unit_ / step) + 1;
    CheckLength(count);
    Row values;
    for (Int128 i = 0; i < count; ++i) {
      const Int128 distance = i * step;
      const Int128 whole_units = (distance / unit_) - (distance % unit_ < 0 ? 1 : 0);
      values.push_back({static_cast<std::int64_t>(start + whole_units)});
    }
    return values;
  }

  [[nodiscard]] Row ByMonths(std::int64_t start, std::int64_t stop, std::int64_t step) const {
    const auto add = element_.Is(kDate) ? AddMonthsToDate : AddMonthsToTimestamp;
    Row values;
    for (std::optional<std::int64_t> next = start;
         next && (step > 0 ? *next <= stop : *next >= stop);
         next = add(start, step * Length(values))) {
      values.push_back({*next});
      CheckLength(Length(values));
    }
    return values;
  }

  DataType element_;
  std::int64_t unit_;  ///< Of an element, in those of a step that is not in months.
  bool by_months_;
};

std::string RenderSequence(Rendering& call) {
  return call.Native(Strict(Sequence(call.type().element(), call.args().back().type)));
}

// Reading them.

struct Indexing {
  bool from_one = false;  ///< If so, negative positions count from the end.
  ErrorCode error;        ///< For a position that is out of range; if empty, it gives NULL.
  std::string_view lenient_name;

  /// The offset in an array of `length`, if there is one.
  [[nodiscard]] std::optional<std::int64_t> Offset(std::int64_t index, std::int64_t length) const {
    if (from_one && index == 0) throw IndexOfZero();
    std::int64_t offset = index;
    if (from_one) offset = index > 0 ? index - 1 : length + index;
    if (offset >= 0 && offset < length) return offset;
    if (error.name.empty()) return std::nullopt;
    throw Error(
        error,
        {.cause = fmt::format("an array of {} has no index {}", Count(length, "element"), index),
         .remedy =
             fmt::format("count from {}, or use {} to get NULL", from_one ? 1 : 0, lenient_name)});
  }
};

/// Copies elements between vectors, whatever their type, without reading them.
void Gather(const Batch& batch, const Indexing& indexing) {
  const KernelVector& arrays = batch.args[0];
  const KernelVector& indexes = batch.args[1];
  const auto* lists = VectorData<duckdb_list_entry>(arrays.vector());
  const Selection selection(duckdb_create_selection_vector(batch.rows));
  sel_t* sources = duckdb_selection_vector_get_data_ptr(selection.get());
  std::vector<idx_t> missing;
  for (idx_t row = 0; row < batch.rows; ++row) {
    std::optional<std::int64_t> offset;
    if (!arrays.IsNull(row) && !indexes.IsNull(row)) {
      offset = indexing.Offset(indexes.Read<std::int64_t>(row),
                               static_cast<std::int64_t>(lists[row].length));
    }
    sources[row] = offset ? static_cast<sel_t>(lists[row].offset + static_cast<idx_t>(*offset)) : 0;
    if (!offset) missing.push_back(row);
  }
  if (missing.size() < batch.rows) {
    duckdb_vector_copy_sel(duckdb_list_vector_get_child(arrays.vector()), batch.result.vector(),
                           selection.get(), batch.rows, 0, 0);
  }
  for (const idx_t row : missing) batch.result.Write(row, std::nullopt);
}

Renderer Subscript(Indexing indexing) {
  return [indexing](Rendering& call) {
    if (call.arg(0).type.Is(kMap)) return call.Expand("map_extract_value($0, $1)");
    return call.Native({.run = [indexing](const Batch& batch) { Gather(batch, indexing); },
                        .can_fail = indexing.from_one || !indexing.error.name.empty()});
  };
}

std::string RenderSize(Rendering& call) {
  return call.Expand(call.arg(0).type.Is(kMap) ? "cardinality($0)" : "len($0)");
}

Value Position(const Row& args) {
  const Row& values = args[0].AsList();
  const auto is_wanted = [&](const Value& value) { return Compare(value, args[1]) == 0; };
  const auto found = std::ranges::find_if(values, is_wanted);
  return {std::int64_t{found == values.end() ? 0 : found - values.begin() + 1}};
}

Value Overlap(const Row& args) {
  const Row& left = args[0].AsList();
  const ValueSet right(args[1].AsList().begin(), args[1].AsList().end());
  const auto is_shared = [&](const Value& value) {
    return !value.IsNull() && right.contains(value);
  };
  if (std::ranges::any_of(left, is_shared)) return {true};
  const bool has_null = right.contains({}) || std::ranges::any_of(left, &Value::IsNull);
  return has_null && !left.empty() && !right.empty() ? Value() : Value{false};
}

Value JoinText(const Row& args) {
  std::vector<std::string> parts;
  for (const Value& value : args[0].AsList()) {
    if (!value.IsNull() || args.size() == 3) {
      parts.push_back((value.IsNull() ? args[2] : value).AsString());
    }
  }
  return {Join(parts, args[1].AsString())};
}

// Changing them.

std::string RenderConcat(Rendering& call) {
  if (call.type().Is(kArray)) {
    return call.Native(
        NeverFails(Strict([](const Row& args) { return Value{Concatenated(args)}; })));
  }
  // DuckDB's concat skips NULLs, and its operator does not.
  return CastTo(Join(Texts(call.args()), " || "), call.type());
}

std::string ReverseText(std::string_view text) {
  std::string reversed(text.size(), '\0');
  while (!text.empty()) {
    const std::size_t length = std::max<std::size_t>(Utf8CharLength(text), 1);
    reversed.replace(text.size() - length, length, text.substr(0, length));
    text.remove_prefix(length);
  }
  return reversed;
}

std::string RenderReverse(Rendering& call) {
  if (call.type().Is(kString)) return call.Native(NeverFails(RowWise(ReverseText)));
  return call.Native(NeverFails(RowWise([](const Value& array) {
    return Value{Row(array.AsList().rbegin(), array.AsList().rend())};
  })));
}

Value Slice(const Value& array, std::int64_t start, std::int64_t length) {
  if (start == 0 || length < 0) {
    throw Error(codes::kInvalidParameterValue,
                {.cause = fmt::format("cannot slice {} elements from position {}", length, start),
                 .remedy = "count from 1 or from -1, and give a length of 0 or more"});
  }
  const Row& values = array.AsList();
  const std::int64_t first = start > 0 ? start - 1 : Length(values) + start;
  if (first < 0 || first >= Length(values)) return {Row()};
  return {Row(values.begin() + first, values.begin() + std::min(first + length, Length(values)))};
}

Value Flatten(const Row& args) {
  const Row& arrays = args[0].AsList();
  return std::ranges::any_of(arrays, &Value::IsNull) ? Value() : Value{Concatenated(arrays)};
}

Value Sorted(const Value& array, bool ascending) {
  Row values = array.AsList();
  std::ranges::stable_sort(values, ValueLess());
  if (!ascending) std::ranges::reverse(values);
  return {std::move(values)};
}

/// A position beyond either end pads the array with NULLs.
Value Insert(const Value& array, std::int64_t position, const std::optional<Value>& element) {
  if (position == 0) throw IndexOfZero();
  CheckLength(std::abs(position));
  Row values = array.AsList();
  const std::int64_t padding = std::max<std::int64_t>(std::abs(position) - 1 - Length(values), 0);
  values.insert(position > 0 ? values.end() : values.begin(), static_cast<std::size_t>(padding),
                Value());
  values.insert(position > 0 ? values.begin() + (position - 1) : values.end() + (position + 1),
                element.value_or(Value()));
  return {std::move(values)};
}

Renderer InsertingAt(std::int64_t position) {
  return Native(
      NeverFails(RowWise([position](const Value& array, const std::optional<Value>& item) {
        return Insert(array, position, item);
      })));
}

Value Remove(const Row& args) {
  Row values = args[0].AsList();
  std::erase_if(values, [&](const Value& value) { return Compare(value, args[1]) == 0; });
  return {std::move(values)};
}

std::string RenderCompact(Rendering& call) {
  const std::string item = call.NewVariable(call.type().element()).text;
  return call.Expand(fmt::format("list_filter($0, lambda {0}: {0} IS NOT NULL)", item));
}

/// The first of each value in the arrays.
Value Union(const Row& arrays) {
  ValueSet seen;
  Row values = Concatenated(arrays);
  Row firsts;
  for (Value& value : values) {
    if (seen.insert(value).second) firsts.push_back(std::move(value));
  }
  return {std::move(firsts)};
}

/// The distinct values of the first array that are, or are not, `shared` with the second.
Renderer Keeping(bool shared) {
  return Native(NeverFails(RowWise([shared](const Value& left, const Value& right) {
    const ValueSet others(right.AsList().begin(), right.AsList().end());
    Row values = Union({left}).AsList();
    std::erase_if(values, [&](const Value& value) { return others.contains(value) != shared; });
    return Value{std::move(values)};
  })));
}

}  // namespace

std::string ZipArrays(Rendering& call, const std::vector<Sql>& arrays, const DataType& type) {
  return call.Native(NeverFails(Strict(Zip)), arrays, type);
}

std::string HasElement(Rendering& call, const Sql& array, const Sql& element) {
  return call.Expand(
      "list_contains($0, $1) OR CASE WHEN list_position($0, NULL) > 0 THEN NULL ELSE false END",
      {array, element});
}

std::vector<Function> CollectionFunctions() {
  return {
      {"array", Template("[$*]")},
      {"struct", RenderStruct},
      {"map", [](Rendering& call) { return RenderMapOf(call, Pairs, true); }},
      {"map_from_arrays", [](Rendering& call) { return RenderMapOf(call, ZippedExactly, false); }},
      {"map_from_entries", [](Rendering& call) { return RenderMapOf(call, Concatenated, false); }},
      {"map_concat", [](Rendering& call) { return RenderMapOf(call, Concatenated, false); }},
      {"arrays_zip", TotalOnValues(Zip)},
      {"array_repeat", Native(ValueWise(ArrayRepeat))},
      {"sequence", RenderSequence},

      {"[]", Subscript({false, codes::kInvalidArrayIndex, "get"})},
      {"get", Subscript({.from_one = false})},
      {"element_at", Subscript({true, codes::kInvalidElementIndex, "try_element_at"})},
      {"try_element_at", Subscript({.from_one = true})},
      {"size", RenderSize},
      {"array_size", RenderSize},
      {"array_contains",
       [](Rendering& call) { return HasElement(call, call.arg(0), call.arg(1)); }},
      {"array_position", TotalOnValues(Position)},
      {"array_min", TotalOnValues([](const Row& args) { return ExtremeOf(args[0].AsList(), -1); })},
      {"array_max", TotalOnValues([](const Row& args) { return ExtremeOf(args[0].AsList(), 1); })},
      {"arrays_overlap", TotalOnValues(Overlap)},
      {"array_join", TotalOnValues(JoinText)},
      {"map_keys", Template("map_keys($0)")},
      {"map_values", Template("map_values($0)")},
      {"map_entries", Template("map_entries($0)")},
      {"map_contains_key", Template("map_contains($0, $1)")},

      {"concat", RenderConcat},
      {"reverse", RenderReverse},
      {"slice", Native(RowWise(Slice))},
      {"flatten", TotalOnValues(Flatten)},
      {"sort_array", Native(NeverFails(RowWise(Sorted)))},
      {"shuffle", RenderShuffle},
      {"array_insert", Native(RowWise(Insert))},
      {"array_prepend", InsertingAt(1)},
      {"array_append", InsertingAt(-1)},
      {"array_remove", TotalOnValues(Remove)},
      {"array_compact", RenderCompact},
      {"array_distinct", TotalOnValues(Union)},
      {"array_union", TotalOnValues(Union)},
      {"array_intersect", Keeping(true)},
      {"array_except", Keeping(false)},
  };
}

}  // namespace weir::engine::duck::functions
