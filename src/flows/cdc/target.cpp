#include "flows/cdc/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "flows/columns.h"
#include "flows/internal_query.h"
#include "flows/schema_evolution.h"
#include "plan/coercion.h"
#include "plan/functions.h"

namespace weir::flows::cdc {
namespace {

using pipeline::Dataset;

bool Has(const std::vector<std::string>& names, std::string_view name) {
  return std::any_of(names.begin(), names.end(),
                     [&](const std::string& other) { return EqualsIgnoreCase(other, name); });
}

std::vector<std::string> SortedNames(const std::vector<sql::Identifier>& names) {
  std::set<std::string> sorted;
  for (const sql::Identifier& name : names) sorted.insert(ToLower(name.text));
  return {sorted.begin(), sorted.end()};
}

CdcState Declared(const sql::CdcTarget& target) {
  const sql::ColumnSelection track = target.track_history.value_or(sql::ColumnSelection{});
  return {.scd_type = target.scd_type,
          .keys = SortedNames(target.keys),
          .tracks_all_but = track.except,
          .track_list = SortedNames(track.names)};
}

/// How two definitions differ, in words; empty if they do not.
std::string Difference(const CdcState& a, const CdcState& b) {
  if (a.keys != b.keys) {
    return fmt::format("KEYS ({}) becomes KEYS ({})", ListNames(a.keys), ListNames(b.keys));
  }
  if (a.scd_type != b.scd_type) {
    return fmt::format("SCD TYPE {} becomes SCD TYPE {}", a.scd_type, b.scd_type);
  }
  if (a.tracks_all_but != b.tracks_all_but || a.track_list != b.track_list) {
    return "TRACK HISTORY ON names other columns";
  }
  return "";
}

/// A type that keeps the values and the order of both. Struct fields count by position.
std::optional<DataType> WidenSequence(const DataType& a, const DataType& b) {
  if (a.Is(TypeKind::kNull) || !a.Is(TypeKind::kStruct) || !b.Is(TypeKind::kStruct))
    return Widen(a, b);
  if (a.fields().size() != b.fields().size()) return std::nullopt;
  Schema fields = a.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto moved = FindField(fields, b.fields()[i].name);
    const auto wide = WidenSequence(fields[i].type, b.fields()[i].type);
    if (!wide || (moved && *moved != i)) return std::nullopt;
    fields[i].type = *wide;
  }
  return a.WithFields(fields);
}

[[noreturn]] void Invalid(const Location& location, Explanation explanation) {
  throw Error(codes::kInvalidDefinition, location, std::move(explanation));
}

void AddFlow(CdcState& state, const FlowPlan& flow, const Dataset& dataset, const Schema& schema,
             bool has_history) {
  const Location& location = flow.flow->body.location;
  for (const FlowQuery& query : flow.queries) {
    const DataType sequence = ColumnOf(query.rows, kSequenceColumn)->type;
    const auto wide = WidenSequence(state.sequence, sequence);
    if (!wide) {
      const std::string change = fmt::format("its sequence changes from {} to {}",
                                             state.sequence.ToString(), sequence.ToString());
      if (has_history) throw NeedsFullRefresh(dataset, location, change);
      Invalid(location,
              {.cause = fmt::format("between the flows of '{}', {}", dataset.label, change),
               .remedy = "cast their sequences to one type"});
    }
    state.sequence = *wide;
  }
  const auto* changes = std::get_if<sql::ChangeFlow>(&flow.flow->body.work);
  if (changes != nullptr && changes->ignore_null_updates) {
    const sql::ColumnSelection& kept = *changes->ignore_null_updates;
    const std::vector<std::string> listed = SortedNames(kept.names);
    for (const Field& field : schema) {
      if (Has(listed, field.name) != kept.except) state.kept_columns.insert(ToLower(field.name));
    }
  }
  // A periodic snapshot replaces the one before it.
  const auto* snapshots = std::get_if<sql::SnapshotFlow>(&flow.flow->body.work);
  if (snapshots != nullptr && !snapshots->version && !snapshots->next && flow.has_work &&
      has_history && state.scd_type == 2) {
    state.outlives_source = true;
  }
}

void CheckHistoryColumns(CdcState& state, const Dataset& dataset, const Schema& schema) {
  for (const char* name : {kStartColumn, kEndColumn}) {
    const auto index = FindField(schema, name);
    if (!index || WidenSequence(schema[*index].type, state.sequence) != schema[*index].type) {
      Invalid(dataset.location(),
              {.cause = fmt::format("an SCD TYPE 2 table needs the column {} {}, the type of its "
                                    "sequence",
                                    name, state.sequence.ToString()),
               .remedy = fmt::format("declare {} and {} so, or leave the columns to the flow",
                                     kStartColumn, kEndColumn)});
    }
    state.sequence = schema[*index].type;
  }
}

}  // namespace

const sql::CdcTarget* TargetOf(const pipeline::Flow& flow) {
  if (const auto* changes = std::get_if<sql::ChangeFlow>(&flow.body.work)) return &changes->target;
  const auto* snapshots = std::get_if<sql::SnapshotFlow>(&flow.body.work);
  return snapshots == nullptr ? nullptr : &snapshots->target;
}

std::optional<CdcState> Define(const Dataset& dataset, const std::vector<FlowPlan>& flows,
                               const Schema& schema, const TableState& before) {
  if (flows.empty()) return before.cdc;
  const pipeline::Flow& first = *flows.front().flow;
  const sql::CdcTarget* target = TargetOf(first);
  if (!before.flows.empty() && before.cdc.has_value() != (target != nullptr)) {
    throw NeedsFullRefresh(dataset, first.body.location,
                           before.cdc ? "it was kept by AUTO CDC" : "it was not kept by AUTO CDC");
  }
  if (target == nullptr) return std::nullopt;

  CdcState state = before.cdc.value_or(Declared(*target));
  for (const FlowPlan& flow : flows) {
    const Location& location = flow.flow->body.location;
    const CdcState declared = Declared(*TargetOf(*flow.flow));
    if (const std::string change = Difference(Declared(*target), declared); !change.empty()) {
      Invalid(location,
              {.cause = fmt::format("between the flows of '{}', {}", dataset.label, change),
               .remedy = "give them the same KEYS, STORED AS and TRACK HISTORY"});
    }
    if (const std::string change = Difference(state, declared); !change.empty()) {
      throw NeedsFullRefresh(dataset, location, change);
    }
    AddFlow(state, flow, dataset, schema, before.cdc.has_value());
  }
  if (state.scd_type == 2) CheckHistoryColumns(state, dataset, schema);
  if (target->track_history) Select(*target->track_history, schema, "the table");
  return state;
}

std::vector<std::string> Select(const sql::ColumnSelection& selection, const Schema& schema,
                                const std::string& owner) {
  std::vector<std::string> listed;
  for (const sql::Identifier& name : selection.names) {
    listed.push_back(RequireField(schema, name, owner).name);
  }
  if (!selection.except) return listed;
  std::vector<std::string> names = FieldNames(schema);
  std::erase_if(names, [&](const std::string& name) { return Has(listed, name); });
  return names;
}

Schema Columns::EventSchema() const {
  Schema schema = keys;
  schema.push_back({kSequenceColumn, sequence});
  schema.push_back({kActionColumn, TypeKind::kInt});
  schema.push_back({kTakenColumn, TypeKind::kLong});
  schema.push_back({kKeepsColumn, DataType::Array(TypeKind::kString)});
  schema.insert(schema.end(), values.begin(), values.end());
  return schema;
}

Columns ColumnsOf(const Dataset& dataset, const Schema& schema, const CdcState& state) {
  std::vector<std::string> derived;
  if (state.scd_type == 2) derived = {kStartColumn, kEndColumn};
  for (const sql::ColumnDefinition& column : dataset.definition.columns) {
    if (column.generated && !Has(state.keys, column.name.text)) derived.push_back(column.name.text);
  }
  Columns columns{.scd_type = state.scd_type, .sequence = state.sequence};
  for (const Field& field : schema) {
    if (Has(state.keys, field.name)) {
      columns.keys.push_back({field.name, field.type});
    } else if (!Has(derived, field.name)) {
      columns.values.push_back({field.name, field.type});
      columns.tracked.push_back(Has(state.track_list, field.name) != state.tracks_all_but);
    }
  }
  return columns;
}

plan::PlanPtr WithKeysAsStored(const plan::PlanPtr& rows, const Dataset& dataset,
                               const Columns& columns) {
  const std::vector<std::string> partitions = SortedNames(dataset.definition.partition_by);
  std::vector<plan::NamedExpr> stored;
  for (const plan::Column& column : rows->output) {
    plan::ExprPtr value = Ref(column);
    if (column.type.Is(TypeKind::kString) && Has(partitions, column.name) &&
        FindField(columns.keys, column.name)) {
      value = plan::MakeCall("nullif", {value, plan::StringLiteral("")});
    }
    stored.push_back({column.name, value, column.hidden});
  }
  return plan::MakeProject(rows, stored);
}

plan::PlanPtr AsEvents(const plan::PlanPtr& source, const std::vector<std::string>& selected,
                       const sql::CdcTarget& target, const plan::ExprPtr& sequence,
                       const plan::ExprPtr& action, const std::vector<std::string>& keeps) {
  const Schema given = VisibleSchema(*source);
  for (const sql::Identifier& key : target.keys) {
    const Field& field = RequireField(given, key, "the flow's source");
    if (!Has(selected, key.text)) {
      Invalid(key.location, {.cause = fmt::format("COLUMNS leaves out the key '{}'", field.name),
                             .remedy = "a target must have its keys: add it to COLUMNS"});
    }
    if (!plan::IsOrderable(field.type)) {
      Invalid(key.location, {.cause = fmt::format("a {} cannot be a key", field.type.ToString()),
                             .remedy = "make a key of plain columns in a view"});
    }
  }

  std::vector<plan::NamedExpr> columns;
  for (const std::string& name : selected) columns.push_back({name, ColumnOf(source, name)});
  if (target.scd_type == 2) {
    columns.push_back({kStartColumn, sequence});
    columns.push_back({kEndColumn, plan::NullOf(sequence->type)});
  }
  std::vector<Value> kept;
  kept.reserve(keeps.size());
  for (const std::string& name : keeps) kept.push_back({name});
  const DataType names = DataType::Array(TypeKind::kString);
  columns.push_back({plan::kOriginColumn, ColumnOf(source, plan::kOriginColumn), true});
  columns.push_back({kSequenceColumn, sequence, true});
  columns.push_back({kActionColumn, action, true});
  columns.push_back(
      {kKeepsColumn, plan::MakeLiteral(keeps.empty() ? Value{} : Value{kept}, names), true});
  for (const Field& field : given) {
    const auto has_name = [&](const plan::NamedExpr& column) {
      return EqualsIgnoreCase(column.name, field.name);
    };
    if (std::none_of(columns.begin(), columns.end(), has_name)) {
      columns.push_back({field.name, ColumnOf(source, field.name), true});
    }
  }
  return plan::MakeProject(source, columns);
}

}  // namespace weir::flows::cdc
