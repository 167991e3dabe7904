#include "sources/file_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/time_parse.h"
#include "formats/options.h"
#include "formats/values.h"
#include "storage/storage.h"

namespace weir::sources {
namespace {

using formats::OptionReader;
using Dialect = FileRequest::Dialect;

constexpr std::array<std::string_view, 8> kFormatNames = {"csv", "json", "parquet", "excel",
                                                          "xml", "avro", "text",    "binaryfile"};
constexpr const char* kRescuedColumn = "_rescued_data";
constexpr const char* kCorruptColumn = "_corrupt_record";

void TakeFormat(OptionReader& reader, FileOptions& options) {
  const Option* option = reader.Find("format");
  if (option == nullptr) return;
  options.format = FindFormat(option->value);
  if (options.format) {
    options.spec.format = *options.format;
    return;
  }
  throw Error(codes::kUnsupported, option->location,
              {.cause = fmt::format("the format '{}' is not supported", Printable(option->value)),
               .remedy = DidYouMean(
                   option->value, {kFormatNames.begin(), kFormatNames.end()},
                   "use one of: " + ListNames({kFormatNames.begin(), kFormatNames.end()}))});
}

/// `"""a INT"""` is three strings in a row to Spark 3, and one that keeps two quotes to Spark 4.
std::string_view ColumnsText(const Option& option) {
  const std::string_view text = option.value;
  const bool is_quoted = text.size() > 1 && text.starts_with('"') && text.ends_with('"');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

void TakeSchema(OptionReader& reader, FileOptions& options) {
  const Option* hints = reader.Find("schemaHints");
  if (const Option* schema = reader.Find("schema")) {
    const DataType type = sql::ParseDataType(ColumnsText(*schema), schema->location);
    if (!type.Is(TypeKind::kStruct) || type.fields().empty()) {
      OptionReader::Fail(*schema, "is not a list of columns", "write it as 'id INT, name STRING'");
    }
    options.schema = type.fields();
    for (std::size_t i = 0; i < type.fields().size(); ++i) {
      const std::string& name = type.fields()[i].name;
      if (FindField(type.fields(), name) == i) continue;
      OptionReader::Fail(*schema, fmt::format("has two columns '{}'", Printable(name)), "keep one");
    }
  } else if (hints != nullptr && !Trim(hints->value).empty()) {
    options.hints = sql::ParseSchemaHints(ColumnsText(*hints), hints->location);
  }
  options.spec.csv.by_position &= options.schema.has_value();
}

void TakeSingleVariant(OptionReader& reader, FileOptions& options) {
  const Option* column = reader.Find("singleVariantColumn");
  if (column == nullptr) return;
  if (options.format.value_or(formats::Format::kJson) != formats::Format::kJson) {
    throw Error(codes::kUnsupported, column->location,
                {.cause = "the option `singleVariantColumn` is supported only for JSON files",
                 .remedy = "read the columns, and use to_variant_object(struct(*))"});
  }
  const Schema schema = {{column->value, TypeKind::kVariant}};
  if (!options.hints.empty() || options.schema.value_or(schema) != schema) {
    OptionReader::Fail(*column, "leaves no columns to declare",
                       "remove `schema` and `schemaHints`");
  }
  options.format = formats::Format::kJson;
  options.schema = schema;
  options.spec.json.single_variant = true;
}

/// Takes `column` out of the schema or the hints. False if it was not there.
bool Undeclare(FileOptions& options, const std::string& column) {
  const auto is_field = [&](const Field& field) { return EqualsIgnoreCase(field.name, column); };
  const auto is_hint = [&](const sql::SchemaHint& hint) {
    return EqualsIgnoreCase(hint.path.front(), column);
  };
  return (options.schema ? std::erase_if(*options.schema, is_field)
                         : std::erase_if(options.hints, is_hint)) > 0;
}

void TakeEvolution(OptionReader& reader, Dialect dialect, FileOptions& options) {
  const auto mode = reader.Choice(
      "schemaEvolutionMode",
      {"addNewColumns", "rescue", "failOnNewColumns", "none", "addNewColumnsWithTypeWidening"});
  const bool adds = mode && (*mode == 0 || *mode > static_cast<std::size_t>(Evolution::kNone));
  if (adds && options.schema && !options.spec.json.single_variant) {
    OptionReader::Fail(*reader.Find("schemaEvolutionMode"), "cannot add columns to a `schema`",
                       "give the columns as `schemaHints` instead");
  }
  if (mode && !adds) options.evolution = static_cast<Evolution>(*mode);
  if (!mode && options.schema) options.evolution = Evolution::kNone;

  bool rescues = options.evolution == Evolution::kRescue;
  if (dialect == Dialect::kReadFiles) rescues = !mode || options.evolution != Evolution::kNone;
  if (dialect == Dialect::kCloudFiles) rescues |= !options.schema;
  if (options.spec.json.single_variant) {  // No record can have a column that is new.
    options.evolution = Evolution::kNone;
    rescues = false;
  }
  const auto rescued = reader.Text("rescuedDataColumn");
  const std::string name = rescued.value_or(kRescuedColumn);
  if (Undeclare(options, name) || rescued || rescues) options.spec.rescued_column = name;

  const auto corrupt = reader.Text("columnNameOfCorruptRecord");
  if (Undeclare(options, corrupt.value_or(kCorruptColumn)) || (corrupt && !options.schema)) {
    options.spec.corrupt_column = corrupt.value_or(kCorruptColumn);
  }
}

void TakeInference(OptionReader& reader, Dialect dialect, FileOptions& options) {
  // Auto Loader accepts Spark's `inferSchema`, but goes by its own option.
  const auto spark = reader.Flag("inferSchema");
  options.infer_types = reader.Flag("inferColumnTypes");
  if (!options.infer_types && dialect == Dialect::kCloudFiles) options.infer_types = false;
  if (!options.infer_types) options.infer_types = spark;
  if (!options.infer_types && dialect == Dialect::kReadFiles) options.infer_types = true;

  for (const sql::SchemaHint& hint : options.hints) {
    auto& names = hint.path.size() == 1 ? options.inference.skipped : options.inference.structured;
    names.push_back(hint.path.front());
  }
  if (reader.Find("header") == nullptr && reader.Find("headerRows") == nullptr) {
    options.spec.csv.header =
        dialect == Dialect::kReadFiles || (dialect == Dialect::kCloudFiles && !options.schema);
  }
}

std::optional<Micros> TakeTime(OptionReader& reader, std::string_view name,
                               const std::string& zone) {
  const Option* option = reader.Find(name);
  if (option == nullptr) return std::nullopt;
  const auto time = formats::ValueParser({.time_zone = zone}).Timestamp(option->value);
  if (!time) OptionReader::Fail(*option, "is not a time", "write it as '2026-03-01T08:00:00'");
  return time;
}

std::optional<Micros> TakeDuration(OptionReader& reader, std::string_view name) {
  constexpr Micros kLongestMonth = 31 * kMicrosPerDay;
  constexpr Micros kCentury = 1200 * kLongestMonth;
  const Option* option = reader.Find(name);
  if (option == nullptr) return std::nullopt;
  const auto length = ParseUnitInterval(option->value);
  if (!length || length->months < 0 || length->micros < 0)
    OptionReader::Fail(*option, "is not a length of time", "write it as '30 seconds' or '14 days'");
  return (std::min<Micros>(length->months, kCentury / kLongestMonth) * kLongestMonth) +
         std::min(length->micros, kCentury);
}

std::string TakeFolder(OptionReader& reader, std::string_view name, const FileRequest& request) {
  const Option* option = reader.Find(name);
  if (option == nullptr) return "";
  if (Trim(option->value).empty()) OptionReader::Fail(*option, "is empty", "name a folder");
  return request.locate ? request.locate(*option) : storage::JoinPath(request.base, option->value);
}

void TakeBadInput(OptionReader& reader, const FileRequest& request, FileOptions& options) {
  options.bad_records_folder = TakeFolder(reader, "badRecordsPath", request);
  const bool keeps_bad = !options.bad_records_folder.empty();
  if (keeps_bad && reader.Find("mode") == nullptr)
    options.spec.mode = formats::Mode::kDropMalformed;
  options.ignore_corrupt = reader.Flag("ignoreCorruptFiles").value_or(keeps_bad);
  // No list outlives an update, so a file that has gone is only missed by the try that listed it.
  reader.Flag("ignoreMissingFiles");
  options.spec.needs_whole_files = request.stream;
  options.least_age = TakeDuration(reader, "minFileAge").value_or(0);
  if (options.least_age > 0 && !request.stream)
    OptionReader::Fail(*reader.Find("minFileAge"), "needs a stream",
                       "add STREAM, or use `modifiedBefore`");
}

void TakeCleaning(OptionReader& reader, const FileRequest& request, FileOptions& options) {
  constexpr Micros kUsualRetention = 30 * kMicrosPerDay;
  const std::size_t way = reader.Choice("cleanSource", {"OFF", "MOVE", "DELETE"}).value_or(0);
  if (way == 0)
    return reader.Ignore({"cleanSource.retentionDuration", "cleanSource.moveDestination"});
  const Option& option = *reader.Find("cleanSource");
  if (!request.stream)
    OptionReader::Fail(option, "needs a stream",
                       "add STREAM; a batch query reads all files each time");
  options.retention =
      TakeDuration(reader, "cleanSource.retentionDuration").value_or(kUsualRetention);
  options.archive = TakeFolder(reader, "cleanSource.moveDestination", request);
  if (way == 1 && options.archive.empty())
    OptionReader::Fail(option, "needs a folder to move files to",
                       "set `cleanSource.moveDestination`");
  if (way == 2) options.archive.clear();
}

void TakeDiscovery(OptionReader& reader, Dialect dialect, FileOptions& options) {
  FileFilter& filter = options.filter;
  filter.strict_glob = reader.Flag("useStrictGlobber").value_or(dialect != Dialect::kCloudFiles);
  if (const auto name = reader.Text("pathGlobFilter", "fileNamePattern"))
    filter.name.emplace(*name);
  filter.modified_after = TakeTime(reader, "modifiedAfter", options.spec.values.time_zone);
  filter.modified_before = TakeTime(reader, "modifiedBefore", options.spec.values.time_zone);
  options.include_existing = reader.Flag("includeExistingFiles").value_or(true);
  options.allow_overwrites = reader.Flag("allowOverwrites").value_or(false);

  if (reader.Flag("recursiveFileLookup") == true) options.partition_columns.emplace();
  if (const auto names = reader.Text("partitionColumns")) {
    options.partition_columns.emplace();
    for (const std::string& name : Split(*names, ',')) {
      if (!Trim(name).empty()) options.partition_columns->emplace_back(Trim(name));
    }
  }

  if (const Option* files = reader.Find("maxFilesPerTrigger")) options.limit.SetFiles(*files);
  if (const Option* bytes = reader.Find("maxBytesPerTrigger")) options.limit.SetBytes(*bytes);
  reader.Ignore({"maxFileAge", "backfillInterval", "useNotifications", "useManagedFileEvents",
                 "useIncrementalListing", "validateOptions", "schemaLocation"});
  // Those of the cloud's queues of notifications, which a listing does not need.
  reader.Ignore({"checkpointLocation", "region", "queueUrl", "queueName", "awsAccessKey",
                 "awsSecretKey", "roleArn", "clientId", "clientSecret", "connectionString",
                 "resourceGroup", "subscriptionId", "tenantId"});
  reader.Restrict("ignoredPathSegmentRegex", {"^[._]"}, "choose files with `pathGlobFilter`");
}

/// Where Spark's own reader differs from Auto Loader.
void TakeReaderRules(OptionReader& reader, const FileRequest& request, FileOptions& options) {
  options.spec.csv.may_be_renamed = options.schema && reader.Find("enforceSchema") == nullptr;
  options.adds_partitions = true;
  // It looks for partitions only below what a glob matches, unless it is told where they start.
  options.partition_root = TakeFolder(reader, "basePath", request);
  if (Glob::IsPattern(request.label) && options.partition_root.empty() &&
      !options.partition_columns)
    options.partition_columns.emplace();
}

}  // namespace

FileOptions ParseFileOptions(const FileRequest& request) {
  OptionReader reader(request.options);
  FileOptions options;
  options.text_columns = request.text_columns;
  TakeFormat(reader, options);
  TakeFormatOptions(reader, options.spec, options.inference);
  TakeSchema(reader, options);
  TakeSingleVariant(reader, options);
  TakeEvolution(reader, request.dialect, options);
  TakeInference(reader, request.dialect, options);
  TakeDiscovery(reader, request.dialect, options);
  TakeBadInput(reader, request, options);
  TakeCleaning(reader, request, options);
  if (request.dialect == Dialect::kPath) TakeReaderRules(reader, request, options);
  reader.RefuseUnknown();
  return options;
}

std::string FormatName(formats::Format format) {
  return std::string(kFormatNames.at(static_cast<std::size_t>(format)));
}

std::optional<formats::Format> FindFormat(std::string_view name) {
  if (EqualsIgnoreCase(name, "xlsx")) return formats::Format::kExcel;
  const auto* found = std::ranges::find(kFormatNames, ToLower(name));
  if (found == kFormatNames.end()) return std::nullopt;
  return static_cast<formats::Format>(found - kFormatNames.begin());
}

}  // namespace weir::sources
