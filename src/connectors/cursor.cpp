#include "connectors/cursor.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "base/time_parse.h"

namespace weir::connectors {

const SourceColumn& RequireColumn(const SourceTable& table, const TableRequest& request,
                                  std::string_view name, std::string_view setting) {
  const auto exact = std::ranges::find(table.columns, name, &SourceColumn::name);
  if (exact != table.columns.end()) return *exact;
  std::vector<std::string> names;
  for (const SourceColumn& column : table.columns) {
    if (EqualsIgnoreCase(column.name, name)) return column;
    names.push_back(column.name);
  }
  throw Error(codes::kUnknownColumn, request.location,
              {.cause = fmt::format("`{}` names '{}', but {} has no such column", setting,
                                    Printable(name), request.id.ToString()),
               .remedy = DidYouMean(name, names, "it has " + ListNames(names))});
}

void RequireFittingOverlap(const TableRequest& request, bool is_time) {
  const Overlap& overlap = request.overlap;
  if (is_time ? overlap.count == 0 : overlap.time == 0 || overlap.time == Overlap().time) return;
  throw Error(codes::kInvalidOption, request.location,
              {.cause = fmt::format("the cursor of {} is a {}, and its `overlap` is not",
                                    request.id.ToString(), is_time ? "time" : "number"),
               .remedy = is_time ? "give it a unit, as in `10 minutes`" : "give a whole number"});
}

std::string LowerBound(std::string_view mark, const DataType& type, const Overlap& overlap) {
  if (type.IsTimestamp() || type.Is(TypeKind::kDate)) {
    const std::optional<Micros> time = ParseSparkTimestamp(mark);
    if (!time) return std::string(mark);
    const Micros bound = std::max(*time - overlap.time, DaysFromCivil({1, 1, 1}) * kMicrosPerDay);
    return type.IsTimestamp() ? FormatTimestamp(bound) : FormatDate(FloorDiv(bound, kMicrosPerDay));
  }
  if (!type.IsNumeric() || overlap.count == 0 || mark.find_first_of("eE") != std::string_view::npos)
    return std::string(mark);
  // Cutting off the fraction raises a negative number.
  const std::string_view whole = mark.substr(0, mark.find('.'));
  const std::int64_t step = overlap.count + (whole != mark && mark.starts_with('-') ? 1 : 0);
  const auto number = ParseInteger(whole);
  if (!number || *number < std::numeric_limits<std::int64_t>::min() + step)
    return std::string(mark);
  return std::to_string(*number - step);
}

}  // namespace weir::connectors
