#include "flows/shape.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/secrets.h"
#include "base/text.h"
#include "flows/columns.h"
#include "flows/schema_evolution.h"

namespace weir::flows {
namespace {

using pipeline::Dataset;

/// Adds the columns of `more` to `schema`, and widens those that both have.
void Merge(Schema& schema, const Schema& more, const Dataset& dataset, const Location& location) {
  for (const Field& field : more) {
    const auto index = FindField(schema, field.name);
    if (!index) {
      schema.push_back(field);
      continue;
    }
    DataType& type = schema[*index].type;
    const auto wide = Widen(type, field.type);
    if (!wide) {
      throw Error(codes::kSchemaMismatch, location,
                  {.cause = fmt::format("this flow gives '{}' as {}, but '{}' has it as {}",
                                        Printable(field.name), field.type.ToString(), dataset.label,
                                        type.ToString()),
                   .remedy = fmt::format("cast it to {}", type.ToString())});
    }
    type = *wide;
  }
}

void RequireNoLoss(const Schema& before, const Schema& now, const Dataset& dataset,
                   const Location& location) {
  const auto loss = FindLoss(before, now);
  if (!loss) return;
  const Error refusal = NeedsFullRefresh(dataset, location, *loss);
  if (!loss->ends_with("renamed")) throw Error(refusal);
  throw Error(codes::kNeedsFullRefresh, location,
              {.cause = refusal.cause(),
               .remedy = "to keep the rows, set the table property weir.renamedColumns = 'old:new' "
                         "or weir.droppedColumns = 'old'; else " +
                         refusal.remedy()});
}

/// A declared column that a flow stops giving would be NULL from now on, with no one told.
void RequireStillGiven(const Dataset& dataset, const FlowPlan& flow, const Schema& before) {
  for (const FlowQuery& query : flow.queries) {
    const Schema given = VisibleSchema(*query.rows);
    for (const sql::ColumnDefinition& column : dataset.definition.columns) {
      const std::string& name = column.name.text;
      const bool is_filled = column.generated || column.identity || column.default_value;
      if (is_filled || !FindField(before, name) || FindField(given, name)) continue;
      throw Error(
          codes::kNeedsFullRefresh, flow.flow->body.location,
          {.cause = fmt::format("the query no longer gives the column '{}' of '{}'",
                                Printable(name), dataset.label),
           .remedy = fmt::format("select it again, or select NULL AS {}", Printable(name))});
    }
  }
}

Schema SchemaOf(const Dataset& dataset, const std::vector<FlowPlan>& flows, const TableState& state,
                const delta::Snapshot* kept) {
  Schema schema = kept == nullptr ? Schema() : kept->metadata.schema;
  if (const Schema declared = DeclaredSchema(dataset.definition); !declared.empty()) {
    RequireNoLoss(schema, declared, dataset, dataset.location());
    Merge(schema, declared, dataset, dataset.location());
    for (const FlowPlan& flow : flows) {
      const auto before = state.flows.find(flow.flow->name);
      if (kept != nullptr && before != state.flows.end())
        RequireStillGiven(dataset, flow, before->second.schema);
    }
    return schema;
  }
  for (const FlowPlan& flow : flows) {
    const Location& location = flow.flow->body.location;
    const auto before = state.flows.find(flow.flow->name);
    for (const FlowQuery& query : flow.queries) {
      const Schema given = VisibleSchema(*query.rows);
      if (kept != nullptr && before != state.flows.end()) {
        RequireNoLoss(before->second.schema, given, dataset, location);
      }
      Merge(schema, given, dataset, location);
    }
  }
  return schema;
}

/// Nothing checks nested values, so the schema must promise nothing about them.
DataType WithNullableFields(const DataType& type) {
  Schema fields = type.fields();
  for (Field& field : fields) {
    field.type = WithNullableFields(field.type);
    field.nullable = !(type.Is(TypeKind::kMap) && field.name == "key");
  }
  return type.WithFields(std::move(fields));
}

/// Nullability and comments come from the column list alone, whatever the inputs have.
void Annotate(Schema& schema, const Dataset& dataset, const delta::Snapshot* kept) {
  for (Field& field : schema) {
    field.type = WithNullableFields(field.type);
    field.nullable = true;
    field.metadata.erase("comment");
  }
  for (const sql::ColumnDefinition& column : dataset.definition.columns) {
    const auto index = FindField(schema, column.name.text);
    if (!index) continue;
    if (column.comment) AppendJsonString(schema[*index].metadata["comment"], *column.comment);
    schema[*index].nullable = !column.not_null;
    if (!column.not_null || kept == nullptr || kept->files.empty()) continue;
    const auto old = FindField(kept->metadata.schema, column.name.text);
    if (!old || kept->metadata.schema[*old].nullable) {
      throw NeedsFullRefresh(dataset, column.name.location,
                             fmt::format("'{}' becomes NOT NULL", Printable(column.name.text)));
    }
  }
}

/// A column that the latest snapshot lacks is kept, and marked.
void MarkInactive(Schema& schema, const Dataset& dataset, const std::vector<FlowPlan>& flows) {
  if (flows.size() != 1 || flows[0].queries.empty() || !dataset.definition.columns.empty() ||
      !std::holds_alternative<sql::SnapshotFlow>(flows[0].flow->body.work)) {
    return;
  }
  const Schema given = VisibleSchema(*flows[0].queries.back().rows);
  for (Field& field : schema) {
    field.metadata.erase("weir.inactive");
    if (!FindField(given, field.name)) field.metadata["weir.inactive"] = "true";
  }
}

std::vector<std::string> ColumnsNamed(const std::vector<sql::Identifier>& names,
                                      const Schema& schema, const Dataset& dataset) {
  std::vector<std::string> columns;
  columns.reserve(names.size());
  for (const sql::Identifier& name : names) {
    columns.push_back(RequireField(schema, name, fmt::format("'{}'", dataset.label)).name);
  }
  return columns;
}

}  // namespace

delta::TableShape ShapeOf(const Dataset& dataset, const std::vector<FlowPlan>& flows,
                          const TableState& state, const delta::Snapshot* kept,
                          const ColumnChanges& changes) {
  if (kept != nullptr && !changes.empty()) {
    delta::Snapshot changed = *kept;
    delta::Metadata& metadata = changed.metadata;
    metadata.schema = Changed(metadata.schema, changes);
    metadata.partition_columns = Changed(metadata.partition_columns, changes);
    for (std::string& name : metadata.partition_columns)
      name = metadata.schema[FindField(metadata.schema, name).value()].name;
    return ShapeOf(dataset, flows, state, &changed);
  }
  const sql::CreateDataset& definition = dataset.definition;
  delta::TableShape shape{.description = Redact(definition.comment.value_or("")),
                          .schema = SchemaOf(dataset, flows, state, kept),
                          .properties = dataset.properties.all};
  for (auto& [key, value] : shape.properties) {
    if (!key.starts_with("delta.") && !key.starts_with("weir.") && !key.starts_with("pipelines."))
      value = Redact(value);
  }
  Annotate(shape.schema, dataset, kept);
  MarkInactive(shape.schema, dataset, flows);
  shape.partition_columns = ColumnsNamed(definition.partition_by, shape.schema, dataset);
  ColumnsNamed(definition.primary_key, shape.schema, dataset);
  for (const sql::Identifier& key : definition.cluster_by) {
    ColumnsNamed({{Split(key.text, '.').front(), key.location}}, shape.schema, dataset);
  }
  if (kept != nullptr && kept->metadata.partition_columns != shape.partition_columns) {
    throw NeedsFullRefresh(dataset, dataset.location(), "its partitioning changes");
  }
  return shape;
}

}  // namespace weir::flows
