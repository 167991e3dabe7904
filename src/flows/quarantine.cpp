#include "flows/quarantine.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "flows/internal_query.h"
#include "formats/input.h"
#include "formats/read_spec.h"
#include "plan/functions.h"

namespace weir::flows {
namespace {

using plan::ExprPtr;
using plan::PlanPtr;
using plan::StringLiteral;

DataType DetailsType() {
  return DataType::Struct({{"reason", TypeKind::kString},
                           {"rules", DataType::Array(TypeKind::kString)},
                           {"file", TypeKind::kString},
                           {"line", TypeKind::kLong},
                           {"text", TypeKind::kString},
                           {"dataset", TypeKind::kString},
                           {"flow", TypeKind::kString},
                           {"update_id", TypeKind::kString},
                           {"time", TypeKind::kTimestamp}});
}

/// A table that was itself selected from a quarantine has a column of our name already.
std::string AvoidingDetails(const std::string& name) {
  const std::string_view stem = std::string_view(name).substr(0, name.find_last_not_of('_') + 1);
  return EqualsIgnoreCase(stem, kQuarantineDetailsColumn) ? name + "_" : name;
}

ExprPtr NamedStruct(const std::vector<plan::NamedExpr>& fields) {
  std::vector<ExprPtr> args;
  for (const plan::NamedExpr& field : fields) {
    args.push_back(StringLiteral(field.name));
    args.push_back(field.expr);
  }
  return plan::MakeCall("named_struct", std::move(args));
}

plan::NamedExpr Details(std::vector<plan::NamedExpr> fields, const QuarantineStamp& stamp) {
  fields.push_back({"dataset", StringLiteral(stamp.dataset)});
  fields.push_back({"flow", StringLiteral(stamp.flow)});
  fields.push_back({"update_id", StringLiteral(stamp.update_id)});
  fields.push_back({"time", plan::MakeLiteral({stamp.time}, TypeKind::kTimestamp)});
  return {kQuarantineDetailsColumn, NamedStruct(fields)};
}

struct DroppedColumns {
  std::vector<plan::NamedExpr> row;
  plan::NamedExpr origin;
  std::vector<plan::NamedExpr> details;
};

/// `dropped` has the columns of `written`, and then the broken rules.
DroppedColumns SplitDropped(const plan::Plan& dropped, const plan::Plan& written) {
  DroppedColumns columns{
      .details = {{"reason", StringLiteral("expectation")}, {"rules", Ref(dropped.output.back())}}};
  for (std::size_t i = 0; i < written.output.size(); ++i) {
    const plan::Column& column = written.output[i];
    if (!column.hidden) columns.row.push_back({column.name, Ref(dropped.output[i])});
    if (column.name == plan::kOriginColumn)
      columns.origin = {column.name, Ref(dropped.output[i]), true};
  }
  return columns;
}

}  // namespace

Schema QuarantineSchema(const Schema& table) {
  Schema schema;
  for (const Field& field : table) schema.push_back({AvoidingDetails(field.name), field.type});
  schema.push_back({kQuarantineDetailsColumn, DetailsType()});
  return schema;
}

std::vector<std::string> RescuedColumns(const PlanPtr& plan) {
  std::vector<std::string> names;
  plan::ForEachNode(plan, [&](const plan::Plan& node) {
    if (const auto* scan = node.As<plan::FileScan>()) names.push_back(scan->spec->rescued_column);
  });
  return names;
}

bool HoldsRescued(const PlanPtr& plan, const Schema& schema) {
  const std::vector<std::string> names = RescuedColumns(plan);
  return std::all_of(names.begin(), names.end(),
                     [&](const std::string& name) { return FindField(schema, name).has_value(); });
}

PlanPtr QuarantineDropped(const PlanPtr& dropped, const plan::Plan& written,
                          const QuarantineStamp& stamp) {
  auto [columns, origin, details] = SplitDropped(*dropped, written);
  for (plan::NamedExpr& column : columns) column.name = AvoidingDetails(column.name);
  columns.push_back(Details(details, stamp));
  columns.push_back(origin);
  return plan::MakeProject(dropped, columns);
}

PlanPtr QuarantineDroppedAsText(const PlanPtr& dropped, const plan::Plan& written,
                                const QuarantineStamp& stamp) {
  auto [row, origin, details] = SplitDropped(*dropped, written);
  details.push_back({"text", plan::MakeCall("to_json", {NamedStruct(row)})});
  return plan::MakeProject(dropped, {Details(details, stamp), origin});
}

PlanPtr QuarantineAsText(const PlanPtr& rows, const char* reason, const QuarantineStamp& stamp) {
  std::vector<plan::NamedExpr> row;
  std::vector<plan::NamedExpr> details = {{"reason", StringLiteral(reason)}};
  for (const plan::Column& column : rows->output) {
    if (!column.hidden) row.push_back({column.name, Ref(column)});
  }
  details.push_back({"text", plan::MakeCall("to_json", {NamedStruct(row)})});
  return plan::MakeProject(rows, {Details(details, stamp)});
}

PlanPtr QuarantineRescued(const PlanPtr& rows, const QuarantineStamp& stamp) {
  std::vector<plan::NamedExpr> columns;
  for (const plan::Column& column : rows->output)
    columns.push_back({AvoidingDetails(column.name), Ref(column), column.hidden});
  columns.push_back(Details(
      {{"reason", StringLiteral("rescued")}, {"text", ColumnOf(rows, kRescuedTextColumn)}}, stamp));
  return plan::MakeProject(rows, columns);
}

PlanPtr QuarantineRejected(const PlanPtr& rejected, const PlanPtr& written, std::int64_t origin,
                           const QuarantineStamp& stamp) {
  std::map<std::string, std::int64_t> origins;
  plan::ForEachNode(written, [&](const plan::Plan& node) {
    const auto* scan = node.As<plan::FileScan>();
    if (scan == nullptr) return;
    for (const plan::LandedFile& file : scan->files) {
      std::int64_t& known = origins[formats::FileUri(file.path)];
      known = origin != 0 ? origin : std::max(known, file.origin);
    }
  });
  std::vector<Row> rows;
  rows.reserve(origins.size());
  for (const auto& [uri, each] : origins) rows.push_back({{uri}, {each}});
  const PlanPtr files =
      plan::MakeRows({{"uri", TypeKind::kString}, {"origin", TypeKind::kLong}}, std::move(rows));
  const PlanPtr traced =
      InternalQuery("SELECT rejected.*, origin FROM rejected LEFT JOIN files ON file = uri",
                    {{"rejected", rejected}, {"files", files}});
  std::vector<plan::NamedExpr> details;
  for (const plan::Column& column : rejected->output)
    details.push_back({column.name, ColumnOf(traced, column.name)});
  return plan::MakeProject(
      traced, {Details(details, stamp), {plan::kOriginColumn, ColumnOf(traced, "origin"), true}});
}

ExprPtr QuarantineDetail(const PlanPtr& rows, const char* field) {
  return plan::ResolveField(ColumnOf(rows, kQuarantineDetailsColumn), field, {});
}

}  // namespace weir::flows
