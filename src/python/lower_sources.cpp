// The steps that a DataFrame starts with.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "python/columns.h"
#include "python/lowering.h"
#include "sql/parser.h"
#include "sql/references.h"

namespace weir::python {
namespace {

using sql::RelationPtr;

/// Removes the option, and gives its value.
std::optional<std::string> TakeOption(Options& options, std::string_view name) {
  const auto found = std::ranges::find_if(
      options, [&](const Option& option) { return EqualsIgnoreCase(option.name, name); });
  if (found == options.end()) return std::nullopt;
  std::string value = found->value;
  options.erase(found);
  return value;
}

/// A glob for all of `paths`, so that they get one schema.
std::string OnePath(const std::vector<std::string>& paths) {
  if (paths.size() == 1) return paths.front();
  std::string_view shared = paths.front();
  for (const std::string& path : paths)
    shared = {shared.begin(), std::ranges::mismatch(shared, path).in1};
  shared = shared.substr(0, shared.rfind('/') + 1);
  std::vector<std::string> choices;
  for (const std::string& path : paths) {
    std::string& choice = choices.emplace_back();
    int braces = 0;
    for (const char c : path.substr(shared.size())) {
      braces += static_cast<int>(c == '{') - static_cast<int>(c == '}');
      if (c == ',' && braces == 0) choice += '\\';
      choice += c;
    }
    while (choice.ends_with('/')) choice.pop_back();
  }
  return fmt::format("{}{{{}}}", shared, Join(choices, ","));
}

void RequireFileFormat(const std::string& format, const Speller& at) {
  for (const char* known : {"cloudfiles", "delta", "csv", "json", "parquet", "avro", "orc", "text",
                            "xml", "binaryfile", "excel"}) {
    if (format == known) return;
  }
  at.Fail(codes::kUnsupported, fmt::format("weir cannot read the format '{}'", Printable(format)),
          "land the data as CSV, JSON, Parquet or Delta, or register a Python data source");
}

RelationPtr CallWithOptions(const Step& step, sql::TableFunction function, const Options& options) {
  for (const Option& option : options) {
    function.args.push_back(
        step.Expr(sql::NamedArgument{{option.name, step.location}, step.Text(option.value)}));
  }
  return step.Relation(std::move(function));
}

RelationPtr ReadKafka(const Step& step, const Json& source, bool stream) {
  if (!source.value("schema", "").empty() || !Part(source, "paths").empty()) {
    step.Fail(codes::kInvalidOption, "Kafka takes neither a schema nor a path",
              "name the topic in the option `subscribe`, and parse `value` with from_json");
  }
  return CallWithOptions(step, {.name = {"read_kafka", step.location}, .stream = stream},
                         LowerOptions(Part(source, "options"), step.location));
}

RelationPtr ReadSource(const Step& step, const Json& source, bool stream) {
  const std::string format = ToLower(source.value("format", "delta"));
  if (format == "kafka") return ReadKafka(step, source, stream);
  RequireFileFormat(format, step);
  Options options = LowerOptions(Part(source, "options"), step.location);
  std::vector<std::string> paths = source.value("paths", std::vector<std::string>());
  if (const auto path = TakeOption(options, "path")) paths.push_back(*path);
  if (paths.empty() || std::ranges::count(paths, "") > 0)
    step.Fail(codes::kInvalidOption, "the reader is given no path", "pass one to load()");
  if (const std::string schema = source.value("schema", ""); !schema.empty())
    options.push_back({"schema", schema, step.location});
  std::string path = OnePath(paths);
  if (format != "cloudfiles") {
    // Without a dot or a slash, it could be a table's name.
    if (path.find_first_of("/.") == std::string::npos) path = "./" + path;
    return step.Relation(sql::TableRef{{{format, path}, step.location}, stream, options});
  }
  if (!stream) {
    step.Fail(codes::kInvalidQuery, "cloudFiles is a stream",
              "use spark.readStream, or read the files in their own format");
  }
  return CallWithOptions(step, {{"cloud_files", step.location}, {step.Text(path)}, true}, options);
}

RelationPtr Read(const Step& step) {
  const bool stream = step.body.value("is_streaming", false);
  if (step.body.contains("data_source")) return ReadSource(step, step.body["data_source"], stream);
  const Json& table = step.body.at("named_table");
  return step.Relation(
      sql::TableRef{LowerName(table.value("unparsed_identifier", ""), step.location), stream,
                    LowerOptions(Part(table, "options"), step.location)});
}

RelationPtr PythonStream(const Step& step) {
  return step.Relation(
      sql::TableFunction{.name = {step.body.at("format"), step.location},
                         .stream = true,
                         .host = step.lowering.Function(step.body.at("func"), step)});
}

RelationPtr SqlQuery(const Step& step) {
  std::map<std::string, sql::ExprPtr> arguments;
  for (const sql::ExprPtr& value : step.Items("pos_arguments"))
    arguments.emplace(std::to_string(arguments.size() + 1), value);
  for (const auto& [key, value] : Part(step.body, "named_arguments").items())
    arguments[key] = step.lowering.Operand(value, step);
  sql::With with{.body =
                     sql::ParseQueryWith(step.body.value("query", ""), step.location, arguments)};
  const std::vector<sql::TableReference> read = sql::FindReferences(with.body);
  for (const auto& [name, view] : Part(step.body, "views").items()) {
    const auto is_view = [&name](const sql::TableReference& table) {
      return table.name.parts.size() == 1 && EqualsIgnoreCase(table.name.parts.front(), name);
    };
    if (std::ranges::any_of(read, is_view))
      with.tables.push_back({.name = {name, step.location}, .query = step.lowering.Input(view)});
  }
  return with.tables.empty() ? with.body : step.Relation(std::move(with));
}

RelationPtr LocalRelation(const Step& step) {
  const auto schema_of = [&](const char* key) {
    return sql::ParseDataType(step.body.value(key, ""), step.location).fields();
  };
  const Schema held = schema_of("held");
  const Schema declared = schema_of("schema");
  const std::string_view data = step.body.contains("data") ? BytesOf(step.body["data"]) : "";
  RelationPtr rows = step.Relation(
      sql::LocalRows{held, std::make_shared<const std::vector<Row>>(
                               ToRows(DecodeColumns(data, TypesOf(held), step.body.at("rows"))))});
  if (held == declared) return rows;
  Exprs items;
  for (const Field& field : declared)
    items.push_back(step.As(step.Cast(step.At(held, items.size()), field.type), field.name));
  return step.Select(rows, std::move(items));
}

RelationPtr Range(const Step& step) {
  sql::TableFunction range{{"range", step.location}};
  for (const char* key : {"start", "end", "step"})
    range.args.push_back(step.Integer(step.body.value(key, std::int64_t{0}), TypeKind::kLong));
  return step.Relation(std::move(range));
}

RelationPtr TableFunction(const Step& step) {
  return step.Relation(
      sql::TableFunction{{step.body.at("function_name"), step.location},
                         step.lowering.Operands(Part(step.body, "arguments"), step)});
}

}  // namespace

StepTable SourceSteps() {
  return {{"read", Read},    {"python_stream", PythonStream},
          {"sql", SqlQuery}, {"local_relation", LocalRelation},
          {"range", Range},  {"unresolved_table_valued_function", TableFunction}};
}

}  // namespace weir::python
