#include "formats/csv_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/scanner.h"
#include "base/text.h"

namespace weir::formats {
namespace {

bool IsJavaBlank(char c) { return static_cast<unsigned char>(c) <= ' '; }

char CharacterOption(OptionReader& reader, std::string_view name, char otherwise) {
  const Option* option = reader.Find(name);
  if (option == nullptr) return otherwise;
  if (option->value.size() > 1) {
    OptionReader::Fail(*option, "must be one ASCII character", "give one, or '' for none");
  }
  return option->value[0];
}

std::string SeparatorOption(const Option& option) {
  constexpr std::string_view kEscapes = "trbf\"'\\";
  constexpr std::string_view kMeanings = "\t\r\b\f\"'\\";
  std::string separator;
  for (Scanner in(option.value); !in.AtEnd(); in.Skip(1)) {
    if (!in.Take('\\')) {
      separator += in.rest().front();
    } else if (!in.AtEnd() && kEscapes.find(in.rest().front()) != std::string_view::npos) {
      separator += kMeanings[kEscapes.find(in.rest().front())];
    } else {
      OptionReader::Fail(option, "has a backslash that escapes nothing", "double it");
    }
  }
  if (separator.empty()) OptionReader::Fail(option, "is empty", "give the text between two fields");
  return separator;
}

/// Takes the fields off a record as the Univocity parser does, which Spark uses.
class FieldCutter {
 public:
  FieldCutter(std::string_view record, const CsvOptions& options)
      : in_(record), options_(options) {}

  /// Nothing for an empty field without quotes.
  std::optional<std::string> TakeField() {
    if (options_.trim_leading.value_or(false)) TakeBlanks();
    if (AtBoundary()) return std::nullopt;
    std::string field;
    if (options_.quote != '\0' && in_.Take(options_.quote)) {
      TakeQuoted(field);
      return field;
    }
    TakeToBoundary(field);
    return field.empty() ? std::nullopt : std::optional(field);
  }

  bool TakeSeparator() {
    if (in_.AtEnd()) return false;
    in_.Skip(options_.separator.size());
    return true;
  }

 private:
  [[nodiscard]] bool AtBoundary() const {
    return in_.AtEnd() || in_.rest().starts_with(options_.separator);
  }

  char TakeByte() {
    const char c = in_.rest().front();
    in_.Skip(1);
    return c;
  }

  std::string TakeBlanks() {
    std::string blanks;
    while (!AtBoundary() && IsJavaBlank(in_.rest().front())) blanks += TakeByte();
    return blanks;
  }

  void TakeToBoundary(std::string& field) {
    while (!AtBoundary()) field += TakeByte();
    while (options_.trim_trailing.value_or(false) && !field.empty() && IsJavaBlank(field.back())) {
      field.pop_back();
    }
  }

  /// After the opening quote. `pending` is a quote or an escape whose meaning the next byte tells.
  void TakeQuoted(std::string& field) {
    const char quote = options_.quote;
    const char escape = options_.escape == '\0' ? quote : options_.escape;
    const bool doubles_quotes = options_.escape == quote;
    if (in_.AtEnd()) field += quote;
    for (char pending = '\0'; !in_.AtEnd();) {
      const char next = in_.rest().front();
      if (pending == quote && (next != quote || AtBoundary())) return TakeAfterQuote(field);
      in_.Skip(1);
      const bool is_special = next == quote || next == escape;
      if (pending != '\0') field += is_special ? next : pending;
      if (!is_special) field += next;
      const bool is_escaped = pending != '\0' && (pending != quote || doubles_quotes);
      pending = is_special && !is_escaped ? next : '\0';
    }
  }

  /// Anything but blanks after the closing quote turns the field into one without quotes.
  void TakeAfterQuote(std::string& field) {
    const std::string blanks = TakeBlanks();
    if (AtBoundary()) return;
    if (blanks.empty() && in_.rest().front() == options_.escape) return TakeStrayEscapes(field);
    field = options_.quote + field + options_.quote + blanks;
    TakeToBoundary(field);
  }

  void TakeStrayEscapes(std::string& field) {
    field += options_.quote;
    TakeToBoundary(field);
  }

  Scanner in_;
  const CsvOptions& options_;
};

}  // namespace

CsvOptions ReadCsvOptions(Options given) {
  OptionReader reader(std::move(given));
  CsvOptions options = {.text = TakeTextOptions(reader)};
  if (const Option* option = reader.Find("sep", "delimiter")) {
    options.separator = SeparatorOption(*option);
  }
  options.quote = CharacterOption(reader, "quote", options.quote);
  options.escape = CharacterOption(reader, "escape", options.escape);
  options.trim_leading = reader.Flag("ignoreLeadingWhiteSpace");
  options.trim_trailing = reader.Flag("ignoreTrailingWhiteSpace");
  options.null_value = reader.Text("nullValue");
  options.empty_value = reader.Text("emptyValue");
  options.nan = reader.Text("nanValue").value_or(options.nan);
  options.positive_infinity = reader.Text("positiveInf").value_or(options.positive_infinity);
  options.negative_infinity = reader.Text("negativeInf").value_or(options.negative_infinity);
  options.prefer_date = reader.Flag("preferDate").value_or(true);
  options.quote_all = reader.Flag("quoteAll").value_or(false);
  options.escape_quotes = reader.Flag("escapeQuotes").value_or(true);
  reader.Restrict("unescapedQuoteHandling", {"STOP_AT_DELIMITER"},
                  "remove it; a field with a stray quote is kept as it stands");
  reader.Ignore({"header", "inferSchema", "enforceSchema", "encoding", "charset", "lineSep"});
  reader.RefuseUnknown();
  return options;
}

CsvTextReader::CsvTextReader(CsvOptions options)
    : options_(std::move(options)), times_(options_.text, DatePattern::Use::kParse) {}

std::vector<std::string> CsvTextReader::Split(std::string_view record) const {
  std::vector<std::string> fields;
  FieldCutter cutter(record, options_);
  for (bool more = !record.empty(); more; more = cutter.TakeSeparator()) {
    const std::optional<std::string> field = cutter.TakeField();
    const auto& stand_in = field ? options_.empty_value : options_.null_value;
    fields.push_back(field && !field->empty() ? *field : stand_in.value_or(""));
  }
  return fields;
}

std::optional<Value> CsvTextReader::ReadField(std::string_view text, const DataType& type) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (text == options_.null_value.value_or("")) return Value();
  if (type.IsFloating()) {
    if (text == options_.nan) return Value{std::numeric_limits<double>::quiet_NaN()};
    if (text == options_.negative_infinity) return Value{-kInfinity};
    if (text == options_.positive_infinity) return Value{kInfinity};
  }
  return ReadTextValue(text, type, times_);
}

Value CsvTextReader::Read(std::string_view record, const DataType& type) const {
  const std::vector<std::string> texts = Split(record);
  Row fields;
  std::size_t used = 0;
  bool fits = true;
  for (const Field& field : type.fields()) {
    std::optional<Value> value = Value();
    if (field.name != options_.text.corrupt_record_field && used++ < texts.size()) {
      value = ReadField(texts[used - 1], field.type);
    }
    fits = fits && value;
    fields.push_back(std::move(value).value_or(Value()));
  }
  if (fits && used == texts.size()) return {std::move(fields)};
  if (options_.text.fail_fast) {
    throw Error(codes::kInvalidValue,
                {fmt::format("from_csv: '{}' does not fit the schema", Printable(record)),
                 "correct the text or the schema, or use the mode PERMISSIVE to get NULLs"});
  }
  if (record.ends_with('\n')) record.remove_suffix(record.ends_with("\r\n") ? 2 : 1);
  if (!texts.empty()) SetCorruptRecord(fields, type, options_.text, {std::string(record)});
  return {std::move(fields)};
}

DataType CsvTextReader::InferField(std::string_view text) const {
  using enum TypeKind;
  if (text.empty() || text == options_.null_value) return kString;
  if (ReadField(text, kInt)) return kInt;
  if (ReadField(text, kLong)) return kLong;
  std::string_view digits = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  if (digits.ends_with('.')) digits.remove_suffix(1);
  if (!digits.empty() && std::ranges::all_of(digits, IsAsciiDigit)) {
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size() - 1));
    const auto precision = static_cast<int>(digits.size());
    if (precision <= kMaxDecimalPrecision) return DataType::Decimal(precision, 0);
  }
  if (ReadField(text, kDouble)) return kDouble;
  if (options_.prefer_date && times_.ReadStrictDate(text)) return kDate;
  if (ReadField(text, kTimestamp)) return kTimestamp;
  return ReadField(text, kBoolean) ? kBoolean : kString;
}

DataType CsvTextReader::Infer(std::string_view record) const {
  Schema fields;
  for (const std::string& text : Split(record)) {
    fields.push_back({fmt::format("_c{}", fields.size()), InferField(text)});
  }
  return DataType::Struct(std::move(fields));
}

CsvTextWriter::CsvTextWriter(CsvOptions options)
    : options_(std::move(options)), times_(options_.text, DatePattern::Use::kFormat) {}

std::string CsvTextWriter::Text(const Value& value, const DataType& type) const {
  if (type.IsNested()) return NestedText(value.AsList(), type);
  if (!type.Is(TypeKind::kBinary)) return WriteTextValue(value, type, times_);
  std::vector<std::string> bytes;
  for (const char c : value.AsString()) {
    bytes.push_back(fmt::format("{:02X}", static_cast<unsigned char>(c)));
  }
  return fmt::format("[{}]", Join(bytes, " "));
}

std::string CsvTextWriter::NestedText(const Row& items, const DataType& type) const {
  const auto item_text = [this](const Value& item, const DataType& of, bool is_first) {
    if (item.IsNull()) return options_.null_value ? " " + *options_.null_value : "";
    return (is_first ? "" : " ") + Text(item, of);
  };
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (type.Is(TypeKind::kMap)) {
      const Row& pair = items[i].AsList();
      parts.push_back(item_text(pair[0], type.key(), i == 0) + " ->" +
                      item_text(pair[1], type.value(), false));
    } else {
      const Field& field = type.fields()[type.Is(TypeKind::kArray) ? 0 : i];
      parts.push_back(item_text(items[i], field.type, i == 0));
    }
  }
  const std::string body = Join(parts, ",");
  return type.Is(TypeKind::kArray) ? fmt::format("[{}]", body) : fmt::format("{{{}}}", body);
}

std::string_view CsvTextWriter::Trimmed(std::string_view text) const {
  while (options_.trim_leading.value_or(true) && !text.empty() && IsJavaBlank(text.front())) {
    text.remove_prefix(1);
  }
  while (options_.trim_trailing.value_or(true) && !text.empty() && IsJavaBlank(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

void CsvTextWriter::AppendField(std::string& out, const Value& value, const DataType& type,
                                bool is_first) const {
  const char quote = options_.quote;
  const std::string whole = value.IsNull() ? "" : Text(value, type);
  std::string text(Trimmed(whole));
  if (text.empty()) {
    text =
        value.IsNull() ? options_.null_value.value_or("") : options_.empty_value.value_or("\"\"");
    if (text.size() >= 2 && text.front() == quote && text.back() == quote) {
      out += text;
      return;
    }
  }
  const auto has = [&text](const auto& part) { return text.find(part) != std::string::npos; };
  if (!options_.quote_all && !text.starts_with(quote) && !(is_first && whole.starts_with('#')) &&
      !(options_.escape_quotes && has(quote)) && !has(options_.separator) && !has('\n') &&
      !has('\r')) {
    out += text;
    return;
  }
  out += quote;
  for (const char c : text) {
    if (c == quote || c == options_.escape) out += options_.escape;
    out += c;
  }
  out += quote;
}

std::optional<std::string> CsvTextWriter::Write(const Row& fields, const DataType& type) const {
  std::string out;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (i > 0) out += options_.separator;
    AppendField(out, fields[i], type.fields()[i].type, i == 0);
  }
  return out.empty() ? std::nullopt : std::optional(std::move(out));
}

}  // namespace weir::formats
