#include "formats/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "formats/sheet_rows.h"
#include "formats/spelling.h"
#include "formats/values.h"

namespace weir::formats {
namespace {

void TakeFlag(OptionReader& options, std::string_view name, bool& flag) {
  flag = options.Flag(name).value_or(flag);
}

void TakeText(OptionReader& options, std::string_view name, std::string& text) {
  text = options.Text(name).value_or(text);
}

/// The empty text and NUL both stand for no character, as in Spark.
void TakeCharacter(OptionReader& options, std::string_view name, std::optional<char>& character) {
  const Option* option = options.Find(name);
  if (option == nullptr) return;
  const std::string& value = option->value;
  if (value.size() > 1 || value == "\n" || value == "\r") {
    OptionReader::Fail(*option, "must be one ASCII character", "give one, or '' for none");
  }
  character = value.empty() || value[0] == '\0' ? std::nullopt : std::optional(value[0]);
}

/// Spark reads the two characters `\t` in a separator as a tab.
std::string UnescapeSeparator(std::string_view text) {
  std::string separator;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool tab = text.substr(i).starts_with("\\t");
    if (tab || text.substr(i).starts_with("\\\\")) ++i;
    separator += tab ? '\t' : text[i];
  }
  return separator;
}

void TakePunctuation(OptionReader& options, CsvSpec& csv) {
  TakeCharacter(options, "quote", csv.quote);
  TakeCharacter(options, "comment", csv.comment);
  TakeCharacter(options, "escape", csv.escape);
  if (options.Find("escape") != nullptr && !csv.escape) csv.escape = csv.quote;
  if (const Option* option = options.Find("sep", "delimiter")) {
    csv.separator = UnescapeSeparator(option->value);
    const std::string forbidden = {'\r', '\n', csv.quote.value_or('\n')};
    if (csv.separator->empty() || csv.separator->find_first_of(forbidden) != std::string::npos) {
      OptionReader::Fail(*option, "is empty, or holds a line break or the quote",
                         "give the text between two fields, such as ';'");
    }
  }
  const std::string escape(1, csv.escape.value_or('\\'));
  options.Restrict("charToEscapeQuoteEscaping", {escape},
                   "remove it; the escape character escapes itself");
  options.Restrict("unescapedQuoteHandling", {"STOP_AT_DELIMITER"},
                   "remove it; a field with a stray quote is kept as it stands");
}

void TakeCsvOptions(OptionReader& options, CsvSpec& csv) {
  TakePunctuation(options, csv);
  TakeFlag(options, "header", csv.header);
  TakeFlag(options, "enforceSchema", csv.by_position);
  csv.trim_leading = options.Flag("ignoreLeadingWhiteSpace");
  TakeFlag(options, "ignoreTrailingWhiteSpace", csv.trim_trailing);
  TakeText(options, "nullValue", csv.null_value);
  TakeText(options, "emptyValue", csv.empty_value);
  if (const Option* option = options.Find("skipRows")) {
    csv.skip_rows = ParseInteger(option->value);
    if (csv.skip_rows.value_or(-1) < 0) {
      OptionReader::Fail(*option, "is not a number of lines", "give 0 or more");
    }
  }
  if (const Option* option = options.Find("locale");
      option != nullptr && !ApplyLocale(option->value, csv)) {
    OptionReader::Fail(*option, fmt::format("cannot be '{}'", Printable(option->value)),
                       "name a language and a country, such as 'en-GB' or 'de-DE'");
  }
  options.Ignore({"maxColumns", "maxCharsPerColumn"});
}

void TakeSheetOptions(OptionReader& options, ReadSpec& spec) {
  if (const Option* option = options.Find("dataAddress")) {
    const auto sheet = ParseDataAddress(option->value);
    if (!sheet) {
      OptionReader::Fail(*option, "is no sheet or range",
                         "write it as 'Orders', 'B2:F90' or 'Orders!B2'");
    }
    spec.sheet = *sheet;
  }
  spec.sheet.name = options.Text("sheetName").value_or(spec.sheet.name);
  if (const auto rows = options.Choice("headerRows", {"0", "1"})) spec.csv.header = *rows == 1;
  options.Restrict("operation", {"readSheet"},
                   "remove it; with no `dataAddress`, a notice names the other sheets");
}

void TakeXmlOptions(OptionReader& options, XmlSpec& xml) {
  TakeText(options, "rowTag", xml.row_tag);
  TakeText(options, "attributePrefix", xml.attribute_prefix);
  TakeText(options, "valueTag", xml.value_tag);
  if (const Option* option = options.Find("valueTag"); option != nullptr && xml.value_tag.empty())
    OptionReader::Fail(*option, "is empty", "name the field for an element's own text");
  xml.null_value = options.Text("nullValue");
  TakeFlag(options, "excludeAttribute", xml.exclude_attributes);
  TakeFlag(options, "ignoreNamespace", xml.ignore_namespace);
  TakeFlag(options, "ignoreSurroundingSpaces", xml.trim);
  options.Ignore({"rootTag"});
  options.Restrict("rowValidationXSDPath", {}, "remove it, and check the rows with expectations");
  options.Restrict("wildcardColName", {}, "remove it; other elements are rescued");
}

void TakeLineOptions(OptionReader& options, ReadSpec& spec) {
  TakeFlag(options, "wholeText", spec.text.whole);
  if (spec.format == Format::kText) return TakeText(options, "lineSep", spec.text.line_separator);
  options.Restrict("lineSep", {"\n", "\r\n", "\r"}, "remove it; LF, CR LF and CR all end a line");
}

void TakeValueOptions(OptionReader& options, ValueSpec& values) {
  const auto take_checked = [&](std::string_view name, std::string& text) {
    const Option* option = options.Find(name);
    if (option == nullptr) return;
    text = option->value;
    try {
      const ValueParser check(values);
    } catch (const Error& error) {
      throw error.OrAt(option->location);
    }
  };
  take_checked("dateFormat", values.date_format);
  take_checked("timestampFormat", values.timestamp_format);
  take_checked("timestampNTZFormat", values.timestamp_ntz_format);
  take_checked("timeZone", values.time_zone);
  TakeText(options, "nanValue", values.nan);
  TakeText(options, "positiveInf", values.positive_infinity);
  TakeText(options, "negativeInf", values.negative_infinity);
}

void TakeInferenceOptions(OptionReader& options, InferenceOptions& inference) {
  TakeFlag(options, "preferDate", inference.csv_dates);
  TakeFlag(options, "inferTimestamp", inference.json_timestamps);
  TakeFlag(options, "primitivesAsString", inference.json_scalars_as_strings);
  TakeFlag(options, "prefersDecimal", inference.json_decimals);
  TakeFlag(options, "dropFieldIfAllNull", inference.drop_all_null);
  options.Ignore({"mergeSchema", "samplingRatio"});
}

}  // namespace

OptionReader::OptionReader(Options options) : options_(std::move(options)) {
  constexpr std::string_view kPrefix = "cloudfiles.";
  for (Option& option : options_) {
    if (ToLower(option.name).starts_with(kPrefix)) option.name.erase(0, kPrefix.size());
  }
}

const Option* OptionReader::Find(std::string_view name, std::string_view alias) {
  asked_.emplace_back(name);
  if (!alias.empty()) asked_.emplace_back(alias);
  const Option* found = nullptr;
  for (const Option& option : options_) {
    const bool is_alias = !alias.empty() && EqualsIgnoreCase(option.name, alias);
    if (!is_alias && !EqualsIgnoreCase(option.name, name)) continue;
    if (found != nullptr && found->value != option.value) {
      Fail(option, "is given twice, with different values", "keep one");
    }
    found = &option;
  }
  return found;
}

std::optional<std::string> OptionReader::Text(std::string_view name, std::string_view alias) {
  const Option* option = Find(name, alias);
  if (option == nullptr) return std::nullopt;
  return option->value;
}

std::optional<bool> OptionReader::Flag(std::string_view name) {
  const auto choice = Choice(name, {"true", "false"});
  if (!choice) return std::nullopt;
  return *choice == 0;
}

std::optional<std::size_t> OptionReader::Choice(std::string_view name,
                                                const std::vector<std::string>& choices) {
  const Option* option = Find(name);
  if (option == nullptr) return std::nullopt;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (EqualsIgnoreCase(choices[i], Trim(option->value))) return i;
  }
  Fail(*option, fmt::format("cannot be '{}'", Printable(option->value)),
       DidYouMean(option->value, choices, "use one of: " + ListNames(choices)));
}

void OptionReader::Ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) Find(name);
}

void OptionReader::Restrict(std::string_view name, std::initializer_list<std::string_view> accepted,
                            std::string_view remedy) {
  const Option* option = Find(name);
  const auto is_value = [&](std::string_view value) {
    return EqualsIgnoreCase(value, option->value);
  };
  if (option == nullptr || std::ranges::any_of(accepted, is_value)) return;
  const std::string value =
      accepted.size() == 0 ? "" : fmt::format(" as '{}'", Printable(option->value));
  throw Error(codes::kUnsupported, option->location,
              {.cause = fmt::format("the option `{}` is not supported{}", name, value),
               .remedy = std::string(remedy)});
}

void OptionReader::RefuseUnknown() const {
  for (const Option& option : options_) {
    const auto is_name = [&](const std::string& name) {
      return EqualsIgnoreCase(name, option.name);
    };
    if (std::ranges::any_of(asked_, is_name)) continue;
    Fail(option, "is not known", DidYouMean(option.name, asked_, "remove it"));
  }
}

void OptionReader::Fail(const Option& option, std::string_view problem, std::string remedy) {
  throw Error(codes::kInvalidOption, option.location,
              {.cause = fmt::format("the option `{}` {}", Printable(option.name), problem),
               .remedy = std::move(remedy)});
}

void TakeJsonOptions(OptionReader& options, JsonSpec& json) {
  TakeFlag(options, "allowSingleQuotes", json.single_quotes);
  TakeFlag(options, "allowNonNumericNumbers", json.non_numeric_numbers);
  TakeFlag(options, "allowComments", json.comments);
  TakeFlag(options, "allowUnquotedFieldNames", json.unquoted_names);
  TakeFlag(options, "allowUnquotedControlChars", json.control_characters);
  TakeFlag(options, "allowNumericLeadingZeros", json.leading_zeros);
  TakeFlag(options, "allowBackslashEscapingAnyCharacter", json.any_escape);
}

void TakeFormatOptions(OptionReader& options, ReadSpec& spec, InferenceOptions& inference) {
  if (const auto mode = options.Choice("mode", {"PERMISSIVE", "DROPMALFORMED", "FAILFAST"})) {
    spec.mode = static_cast<Mode>(*mode);
  }
  if (const Option* option = options.Find("encoding", "charset")) {
    spec.encoding = option->value;
    if (!IsKnownEncoding(spec.encoding)) {
      OptionReader::Fail(*option, fmt::format("cannot be '{}'", Printable(spec.encoding)),
                         "name an encoding, such as 'UTF-8', 'UTF-16' or 'windows-1252'");
    }
  }
  spec.multi_line = options.Flag("multiLine");
  TakeFlag(options, "readerCaseSensitive", spec.case_sensitive);
  TakeCsvOptions(options, spec.csv);
  TakeJsonOptions(options, spec.json);
  TakeSheetOptions(options, spec);
  TakeXmlOptions(options, spec.xml);
  TakeLineOptions(options, spec);
  TakeValueOptions(options, spec.values);
  TakeInferenceOptions(options, inference);

  options.Restrict("avroSchema", {}, "give the columns with the option `schema` instead");
  for (const std::string_view name : {"datetimeRebaseMode", "int96RebaseMode"}) {
    options.Restrict(name, {"CORRECTED"},
                     "remove it; all dates are read in the proleptic Gregorian calendar");
  }
}

}  // namespace weir::formats
