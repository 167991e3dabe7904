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
               decimal_point, date_order, trim_leading, trim_trailing, null_value, empty_value] =
      spec;
  const char* order = date_order == DateOrder::kDayFirst ? " day first" : " month first";
  return fmt::format("csv({} {} {} {} {} {} {} {} {} {} {:?} {:?}{}{})", header, by_position,
                     OrAbsent(separator), OrAbsent(quote), OrAbsent(escape), OrAbsent(comment),
                     OrAbsent(skip_rows), OrAbsent(decimal_point), OrAbsent(trim_leading),
                     trim_trailing, null_value, empty_value, may_be_renamed ? " renamed" : "",
                     date_order == DateOrder::kUnknown ? "" : order);
}

std::string Describe(const JsonSpec& spec) {
  const auto& [quotes, non_numeric, comments, names, controls, zeros, escapes, single_variant] =
      spec;
  return fmt::format("json({} {} {} {} {} {} {}{})", quotes, non_numeric, comments, names, controls,
                     zeros, escapes, single_variant ? " variant" : "");
}

std::string Describe(const XmlSpec& spec) {
  const auto& [row, prefix, value, null_value, no_attributes, no_namespace, trim] = spec;
  return fmt::format("xml({:?} {:?} {:?} {} {} {} {})", row, prefix, value, OrAbsent(null_value),
                     no_attributes, no_namespace, trim);
}

std::string Describe(const SheetSpec& spec) {
  const auto& [name, first, last] = spec;
  return fmt::format("sheet({:?} {} {} {} {})", name, first.row, first.column, last.row,
                     last.column);
}

std::string Describe(const TextSpec& spec) {
  const auto& [whole, line_separator] = spec;
  return fmt::format("text({} {:?})", whole, line_separator);
}

std::string Describe(const ValueSpec& spec) {
  const auto& [date, timestamp, timestamp_ntz, zone, nan, positive, negative, of_format] = spec;
  return fmt::format("values({:?} {:?} {:?} {:?} {:?} {:?} {:?})", date, timestamp, timestamp_ntz,
                     zone, nan, positive, negative);
}

}  // namespace

void SetFormat(ReadSpec& spec, Format format) {
  spec.format = format;
  if (format == Format::kExcel) {
    spec.csv.separator = ",";
    spec.csv.quote = spec.csv.escape = '"';
    spec.csv.trim_leading = spec.csv.trim_leading.value_or(false);
    spec.multi_line = true;
    spec.values.takes_iso_too = true;
  } else if (format == Format::kAvro) {
    spec.json = {};
    spec.values = {};
  } else if (IsOpaque(format)) {
    spec.rescued_column.clear();
  }
}

Schema OpaqueColumns(Format format) {
  if (format == Format::kText) return {{"value", TypeKind::kString}};
  return {{"path", TypeKind::kString},
          {"modificationTime", TypeKind::kTimestamp},
          {"length", TypeKind::kLong},
          {"content", TypeKind::kBinary}};
}

std::string Describe(const ReadSpec& spec) {
  std::string text = "parquet";
  if (spec.format == Format::kCsv) text = Describe(spec.csv);
  if (spec.format == Format::kJson) text = Describe(spec.json);
  if (spec.format == Format::kExcel) text = Describe(spec.sheet) + Describe(spec.csv);
  if (spec.format == Format::kXml) text = Describe(spec.xml);
  if (spec.format == Format::kAvro) text = "avro";
  if (spec.format == Format::kText) text = Describe(spec.text);
  if (spec.format == Format::kBinary) text = "binary";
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
