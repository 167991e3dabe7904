#pragma once

// Single values as Spark's functions read and write them in JSON, CSV and XML text. Files have
// stricter rules, in values.h.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/date_pattern.h"
#include "base/time_zone.h"
#include "base/variant.h"
#include "formats/options.h"

namespace weir::formats {

/// The options that the three formats share. An empty format is ISO 8601.
struct TextOptions {
  std::string date_format;
  std::string timestamp_format;
  std::string timestamp_ntz_format;
  TimeZone zone;
  std::string corrupt_record_field = "_corrupt_record";
  bool fail_fast = false;
};

TextOptions TakeTextOptions(OptionReader& reader);

/// Dates and timestamps in the patterns and the zone that options give.
class TimeFormats {
 public:
  /// Throws kInvalidDatePattern.
  TimeFormats(const TextOptions& options, DatePattern::Use use);

  [[nodiscard]] std::optional<std::int64_t> Read(std::string_view text, TypeKind kind) const;
  /// Reads only `yyyy-MM-dd` if there is no pattern.
  [[nodiscard]] std::optional<std::int64_t> ReadStrictDate(std::string_view text) const;
  [[nodiscard]] std::string Write(std::int64_t time, TypeKind kind) const;

 private:
  std::optional<DatePattern> date_;
  std::optional<DatePattern> timestamp_;
  std::optional<DatePattern> ntz_;
  TimeZone zone_;
};

/// Without the outer characters up to U+0020.
std::string_view JavaTrim(std::string_view text);

/// A number, a BOOLEAN, a time, an interval, a STRING or a BINARY, as Java reads it. Nothing if the
/// text does not fit.
std::optional<Value> ReadTextValue(std::string_view text, const DataType& type,
                                   const TimeFormats& times);
/// The reverse, but for BINARY.
std::string WriteTextValue(const Value& value, const DataType& type, const TimeFormats& times);

/// A decimal with the digits that the text has, if there are at most 38. Commas are ignored.
std::optional<Variant::Scalar> ReadExactDecimal(std::string_view text);

/// Sets the STRING field of `type` that is for the text of a malformed record, if it has one.
void SetCorruptRecord(Row& fields, const DataType& type, const TextOptions& options, Value text);

/// `STRUCT<a: INT>`, with `struct_word` before each list of fields.
std::string SchemaText(const DataType& type, std::string_view struct_word = "STRUCT");

/// An inferred type as Spark settles it: STRING where nothing is known, and without the structs
/// that have no fields. Nothing if nothing is left.
std::optional<DataType> SettleInferred(const DataType& type);

}  // namespace weir::formats
