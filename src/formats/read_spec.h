#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/types.h"

namespace weir::formats {

/// The longest record.
inline constexpr std::size_t kMaxRecordBytes = std::size_t{128} << 20;
/// The most fields in a CSV record, and the most columns and nested fields that are inferred.
inline constexpr std::size_t kMaxColumns = 20480;
/// The most JSON objects and arrays inside one another.
inline constexpr int kMaxNesting = 64;
/// The most XML elements inside one another, those around a row too.
inline constexpr int kMaxXmlNesting = 256;
/// What a compressed file may unpack to: this much, or else kMaxExpansion times its size.
inline constexpr std::size_t kFreeExpansionBytes = std::size_t{256} << 20;
inline constexpr std::size_t kMaxExpansion = 500;
/// The most text in a workbook's table of shared strings, which is held in memory.
inline constexpr std::size_t kMaxSharedTextBytes = std::size_t{512} << 20;

enum class Format : std::uint8_t { kCsv, kJson, kParquet, kExcel, kXml, kAvro, kText, kBinary };

/// Whether records are flat, with the columns that a header names.
constexpr bool IsTabular(Format format) {
  return format == Format::kCsv || format == Format::kExcel;
}

/// Whether a file is only lines or bytes, so that its columns are always the same.
constexpr bool IsOpaque(Format format) {
  return format == Format::kText || format == Format::kBinary;
}

/// Which comes first in `03/04/2026`.
enum class DateOrder : std::uint8_t { kUnknown, kDayFirst, kMonthFirst };

/// What becomes of a malformed record.
enum class Mode : std::uint8_t { kPermissive, kDropMalformed, kFailFast };

/// What is absent here is detected in each file.
struct CsvSpec {
  bool header = false;
  bool by_position = false;  ///< The header's names are not used.
  /// They are not used either if none of them is a column's, or if they are as many as the columns
  /// and some column is not among them: the schema then renames them, as it does in Spark's reader.
  bool may_be_renamed = false;
  std::optional<std::string> separator;
  std::optional<char> quote = '"';  ///< Absent: nothing is quoted.
  std::optional<char> escape;
  std::optional<char> comment;
  std::optional<std::int64_t> skip_rows;
  std::optional<char> decimal_point;
  DateOrder date_order = DateOrder::kUnknown;  ///< Where the file does not show it.
  std::optional<bool> trim_leading;
  bool trim_trailing = false;
  std::string null_value;
  std::string empty_value;  ///< What `""` stands for.
};

/// The departures from standard JSON that are accepted.
struct JsonSpec {
  bool single_quotes = true;
  bool non_numeric_numbers = true;
  bool comments = false;
  bool unquoted_names = false;
  bool control_characters = false;
  bool leading_zeros = false;
  bool any_escape = false;
  bool single_variant = false;  ///< Each whole record goes to the only column, a VARIANT.
};

struct XmlSpec {
  std::string row_tag;
  std::string attribute_prefix = "_";
  std::string value_tag = "_VALUE";  ///< The field for text beside attributes or elements.
  std::optional<std::string> null_value;
  bool exclude_attributes = false;
  bool ignore_namespace = false;
  bool trim = true;
};

/// Both count from 1.
struct CellAddress {
  std::int64_t row = 0;
  std::int64_t column = 0;
};

struct SheetSpec {
  std::string name;  ///< Empty: the first that is not hidden.
  CellAddress first = {1, 1};
  CellAddress last = {1'048'576, 16'384};
};

struct TextSpec {
  bool whole = false;          ///< Each file is one record.
  std::string line_separator;  ///< Empty: any line end.
};

/// How values are spelled. An empty format is ISO 8601.
struct ValueSpec {
  std::string date_format;
  std::string timestamp_format;
  std::string timestamp_ntz_format;
  std::string time_zone = "UTC";  ///< For timestamps that give none.
  std::string nan = "NaN";
  std::string positive_infinity = "Inf";
  std::string negative_infinity = "-Inf";
  bool takes_iso_too = false;  ///< The formats are for text, beside the file's own dates and times.
};

/// How the bytes of landed files become rows.
struct ReadSpec {
  Format format = Format::kCsv;
  Schema schema;  ///< The columns that come from the files' contents.
  /// The columns whose types nobody declared. They refuse text that their type would change, such
  /// as `007` in an INT.
  std::vector<std::string> inferred_columns;
  std::string rescued_column;  ///< Empty if there is none.
  std::string corrupt_column;  ///< Empty if there is none.

  Mode mode = Mode::kPermissive;
  bool case_sensitive = false;
  std::string encoding;            ///< Empty: detected in each file.
  std::optional<bool> multi_line;  ///< Absent: detected in each file.
  CsvSpec csv;
  JsonSpec json;
  XmlSpec xml;
  SheetSpec sheet;
  TextSpec text;
  ValueSpec values;
  /// A file that breaks off in a record fails, since a stream would never come back for the rest.
  bool needs_whole_files = false;
};

/// Sets the format, and what follows from it whatever the options say.
void SetFormat(ReadSpec& spec, Format format);

/// The columns of a format that IsOpaque.
Schema OpaqueColumns(Format format);

/// Text that is equal for two specs exactly when they read every whole file alike.
std::string Describe(const ReadSpec& spec);

/// The type of the hidden `_metadata` column.
DataType MetadataType();

}  // namespace weir::formats
