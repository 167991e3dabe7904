#pragma once

// One CSV record as from_csv, to_csv and schema_of_csv treat it. Line breaks are plain characters.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "formats/text_values.h"

namespace weir::formats {

struct CsvOptions {
  TextOptions text;
  std::string separator = ",";
  char quote = '"';  ///< NUL stands for none, as for the next.
  char escape = '\\';
  std::optional<bool> trim_leading;  ///< By default, writing trims and reading does not.
  std::optional<bool> trim_trailing;
  std::optional<std::string> null_value;
  std::optional<std::string> empty_value;
  std::string nan = "NaN";
  std::string positive_infinity = "Inf";
  std::string negative_infinity = "-Inf";
  bool prefer_date = true;
  bool quote_all = false;
  bool escape_quotes = true;
};

/// Throws kInvalidOption or kUnsupported.
CsvOptions ReadCsvOptions(Options given);

class CsvTextReader {
 public:
  explicit CsvTextReader(CsvOptions options);

  /// A struct of simple types. A field that is missing or does not fit is NULL, or else throws
  /// kInvalidValue in the mode FAILFAST.
  [[nodiscard]] Value Read(std::string_view record, const DataType& type) const;
  [[nodiscard]] DataType Infer(std::string_view record) const;

 private:
  [[nodiscard]] std::vector<std::string> Split(std::string_view record) const;
  [[nodiscard]] std::optional<Value> ReadField(std::string_view text, const DataType& type) const;
  [[nodiscard]] DataType InferField(std::string_view text) const;

  CsvOptions options_;
  TimeFormats times_;
};

class CsvTextWriter {
 public:
  explicit CsvTextWriter(CsvOptions options);

  /// Nothing where the record would be empty.
  [[nodiscard]] std::optional<std::string> Write(const Row& fields, const DataType& type) const;

 private:
  [[nodiscard]] std::string Text(const Value& value, const DataType& type) const;
  [[nodiscard]] std::string NestedText(const Row& items, const DataType& type) const;
  [[nodiscard]] std::string_view Trimmed(std::string_view text) const;
  void AppendField(std::string& out, const Value& value, const DataType& type, bool is_first) const;

  CsvOptions options_;
  TimeFormats times_;
};

}  // namespace weir::formats
