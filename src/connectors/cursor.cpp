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

std::string LowerBound(std::string_view mark, const DataType& type, const Overlap& overlap) {
  if (type.IsTimestamp() || type.Is(TypeKind::kDate)) {
    const std::optional<Micros> time = ParseSparkTimestamp(mark);
    if (!time) return std::string(mark);
    const Micros bound = std::max(*time - overlap.time, DaysFromCivil({1, 1, 1}) * kMicrosPerDay);
    return type.IsTimestamp() ? FormatTimestamp(bound) : FormatDate(FloorDiv(bound, kMicrosPerDay));
  }
  const auto number = type.IsNumeric() ? ParseInteger(mark) : std::nullopt;
  if (!number || *number < std::numeric_limits<std::int64_t>::min() + overlap.count)
    return std::string(mark);
  return std::to_string(*number - overlap.count);
}

}  // namespace weir::connectors
