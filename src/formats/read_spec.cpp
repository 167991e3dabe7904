#include "formats/read_spec.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace weir::formats {
namespace {

template <class T>
std::string OrAbsent(const std::optional<T>& value) {
  return value ? fmt::format("{:?}", fmt::to_string(*value)) : "absent";
}

// The bindings stop compiling when a member is added and not described.
std::string Describe(const CsvSpec& spec) {
  const auto& [header, by_position, may_be_renamed, separator, quote, escape, comment, skip_rows,
               decimal_point, trim_leading, trim_trailing, null_value, empty_value] = spec;
  return fmt::format("csv({} {} {} {} {} {} {} {} {} {} {:?} {:?}{})", header, by_position,
                     OrAbsent(separator), OrAbsent(quote), OrAbsent(escape), OrAbsent(comment),
                     OrAbsent(skip_rows), OrAbsent(decimal_point), OrAbsent(trim_leading),
                     trim_trailing, null_value, empty_value, may_be_renamed ? " renamed" : "");
}

std::string Describe(const JsonSpec& spec) {
  const auto& [quotes, non_numeric, comments, names, controls, zeros, escapes, single_variant] =
      spec;
  return fmt::format("json({} {} {} {} {} {} {}{})", quotes, non_numeric, comments, names, controls,
                     zeros, escapes, single_variant ? " variant" : "");
}

std::string Describe(const ValueSpec& spec) {
  const auto& [date, timestamp, timestamp_ntz, zone, nan, positive, negative] = spec;
  return fmt::format("values({:?} {:?} {:?} {:?} {:?} {:?} {:?})", date, timestamp, timestamp_ntz,
                     zone, nan, positive, negative);
}

}  // namespace

std::string Describe(const ReadSpec& spec) {
  std::string text = "parquet";
  if (spec.format == Format::kCsv) text = Describe(spec.csv);
  if (spec.format == Format::kJson) text = Describe(spec.json);
  return fmt::format("{} {} {:?} {} {:?} {:?} {} {} {:?} {}", text, Describe(spec.values),
                     DataType::Struct(spec.schema).ToString(), spec.inferred_columns,
                     spec.rescued_column, spec.corrupt_column, static_cast<int>(spec.mode),
                     spec.case_sensitive, spec.encoding, OrAbsent(spec.multi_line));
}

DataType MetadataType() {
  return DataType::Struct({{.name = "file_path", .type = TypeKind::kString},
                           {.name = "file_name", .type = TypeKind::kString},
                           {.name = "file_size", .type = TypeKind::kLong},
                           {.name = "file_block_start", .type = TypeKind::kLong},
                           {.name = "file_block_length", .type = TypeKind::kLong},
                           {.name = "file_modification_time", .type = TypeKind::kTimestamp}});
}

}  // namespace weir::formats
