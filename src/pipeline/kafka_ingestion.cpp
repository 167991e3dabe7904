#include "pipeline/kafka_ingestion.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "connectors/kafka/kafka_connector.h"
#include "pipeline/paths.h"
#include "pipeline/project.h"
#include "sql/parser.h"
#include "storage/storage.h"

namespace weir::pipeline {
namespace {

void RefuseTableSettings(const IngestedTable& table) {
  const connectors::TableRequest& request = table.request;
  for (const auto& [is_set, key] :
       {std::pair(table.scd != Scd::kAppendOnly, "scd_type"),
        {!request.primary_keys.empty(), "primary_keys"},
        {!table.sequence_by.empty(), "sequence_by"},
        {!table.string_columns.empty(), "string_columns"},
        {!request.cursor.empty(), "cursor_columns"},
        {table.auto_refresh_interval.has_value(), "auto_full_refresh_policy"}}) {
    if (!is_set) continue;
    throw Error(codes::kUnsupported, request.location,
                {.cause = fmt::format("a table from Kafka only appends records, so it cannot have "
                                      "this `{}`",
                                      key),
                 .remedy = "remove it; to keep rows by key, read the table with an AUTO CDC flow"});
  }
}

/// As DataType::ToString, but with names in backticks where they need them.
std::string QuotedType(const DataType& type) {
  if (!type.IsNested()) return type.ToString();
  const bool is_struct = type.Is(TypeKind::kStruct);
  std::vector<std::string> parts;
  for (const Field& field : type.fields())
    parts.push_back((is_struct ? sql::QuoteName(field.name) + ":" : "") + QuotedType(field.type));
  const char* list = type.Is(TypeKind::kMap) ? "map" : "array";
  return fmt::format("{}<{}>", is_struct ? "struct" : list, Join(parts, ","));
}

/// Builds `SELECT columns FROM (SELECT decoded FROM STREAM read_kafka(...)) WHERE row_filter`.
class TopicQuery {
 public:
  TopicQuery(const IngestedTable& table, const Project& project)
      : table_(table),
        project_(project),
        location_(table.request.location),
        reader_(table.request.options) {}

  sql::RelationPtr Build() {
    Options options = connectors::kafka::TakeTopicOptions(reader_, table_.request);
    options.push_back({connectors::kafka::kConnectionOption,
                       project_.ingestion.value().source.connection.name, location_});
    sql::TableFunction read{.name = {"read_kafka", location_}, .stream = true};
    for (const Option& option : options) {
      const sql::ExprPtr value =
          Expr(sql::Literal{{option.value}, TypeKind::kString}, option.location);
      read.args.push_back(
          Expr(sql::NamedArgument{{option.name, option.location}, value}, option.location));
    }
    std::vector<std::string> items = {Decoded("key"), Decoded("value"), "* EXCEPT (key, value)"};
    if (!rescued_.empty()) {
      items.push_back(fmt::format("nullif(to_json(named_struct({})), '{{}}') AS _rescued_data",
                                  Join(rescued_, ", ")));
    }
    reader_.RefuseUnknown();
    const sql::RelationPtr decoded = Select(items, Relation(std::move(read)), nullptr);
    return Select(Chosen(), Relation(sql::Aliased{decoded}), table_.row_filter.expr);
  }

 private:
  static sql::ExprPtr Expr(decltype(sql::Expr::node) node, const Location& location) {
    return std::make_shared<const sql::Expr>(sql::Expr{std::move(node), location});
  }

  [[nodiscard]] sql::RelationPtr Relation(decltype(sql::Relation::node) node) const {
    return std::make_shared<const sql::Relation>(sql::Relation{std::move(node), location_});
  }

  [[nodiscard]] sql::RelationPtr Select(const std::vector<std::string>& items,
                                        sql::RelationPtr from, sql::ExprPtr where) const {
    sql::Select select{.from = std::move(from), .where = std::move(where)};
    for (const std::string& item : items)
      select.items.push_back(sql::ParseSelectItem(item, location_));
    return Relation(std::move(select));
  }

  [[nodiscard]] std::vector<std::string> Chosen() const {
    const bool includes = !table_.include_columns.empty();
    std::vector<std::string> names = includes ? table_.include_columns : table_.exclude_columns;
    for (std::string& name : names) name = sql::QuoteName(name);
    if (includes) return names;
    return {names.empty() ? "*" : fmt::format("* EXCEPT ({})", Join(names, ", "))};
  }

  /// The select item for `key` or `value`.
  std::string Decoded(const std::string& column) {
    const std::string stem = fmt::format("kafka_options.{}_transformer.", column);
    const auto format = reader_.Choice(stem + "format", {"STRING", "JSON"});
    const std::string text = fmt::format("CAST({} AS STRING)", column);
    if (!format) return column;
    if (*format == 0) return fmt::format("{} AS {}", text, column);

    const std::string json = stem + "json_options.";
    constexpr const char* kNoInference = "give a `schema`, or leave it out to get a VARIANT";
    reader_.Restrict(json + "schema_hints", {}, kNoInference);
    reader_.Restrict(json + "schema_evolution_mode", {"NONE"}, kNoInference);
    const std::optional<Schema> fields = SchemaAt(json);
    if (reader_.Flag(json + "as_variant").value_or(!fields) == fields.has_value()) {
      formats::OptionReader::Fail(*reader_.Find(json + "as_variant"),
                                  fields ? "cannot go with a schema" : "is false without a schema",
                                  kNoInference);
    }
    if (!fields) {
      rescued_.push_back(
          fmt::format("'{0}', if(try_parse_json({1}) IS NULL, {1}, NULL)", column, text));
      return fmt::format("try_parse_json({}) AS {}", text, column);
    }
    Schema checked = *fields;
    if (!FindField(checked, "_corrupt_record"))
      checked.push_back({"_corrupt_record", TypeKind::kString});
    rescued_.push_back(fmt::format("'{}', {}._corrupt_record", column, Parsed(text, checked)));
    return fmt::format("{} AS {}", Parsed(text, *fields), column);
  }

  static std::string Parsed(const std::string& text, const Schema& fields) {
    std::string type;
    for (const char c : QuotedType(DataType::Struct(fields))) {
      if (c == '\'' || c == '\\') type += '\\';
      type += c;
    }
    return fmt::format("from_json({}, '{}')", text, type);
  }

  std::optional<Schema> SchemaAt(const std::string& json) {
    const Option* written = reader_.Find(json + "schema");
    const Option* file = reader_.Find(json + "schema_file_path");
    if (written == nullptr && file == nullptr) return std::nullopt;
    if (written != nullptr && file != nullptr)
      formats::OptionReader::Fail(*file, "cannot go with `schema`", "keep one");
    const Option& option = written == nullptr ? *file : *written;
    const std::optional<std::string> ddl =
        file == nullptr ? option.value
                        : storage::OpenLocalStorage()->Read(
                              Locate(project_, option.value, option.location).Absolute());
    if (!ddl) formats::OptionReader::Fail(option, "names no file", "check the path");
    const DataType type = sql::ParseDataType(*ddl, option.location);
    if (type.Is(TypeKind::kStruct)) return type.fields();
    formats::OptionReader::Fail(option, "is not a list of fields", "write 'id INT, name STRING'");
  }

  const IngestedTable& table_;
  const Project& project_;
  Location location_;
  formats::OptionReader reader_;
  std::vector<std::string> rescued_;  ///< Arguments of named_struct: text that does not fit.
};

}  // namespace

bool IngestsKafka(const Project& project) {
  return project.ingestion && project.ingestion->source.connection.type == "kafka";
}

sql::CreateDataset KafkaDefinitionOf(const IngestedTable& table, const Project& project) {
  RefuseTableSettings(table);
  sql::CreateDataset definition = DefinitionOf(table, project);
  definition.flow = {.work = sql::QueryFlow{TopicQuery(table, project).Build()},
                     .location = table.request.location};
  return definition;
}

}  // namespace weir::pipeline
