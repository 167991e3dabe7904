#include "flows/removal.h"

#include <utility>

#include "delta/change_feed.h"
#include "delta/properties.h"
#include "delta/scan.h"
#include "flows/columns.h"

namespace weir::flows {
namespace {

plan::PlanPtr AsChanges(const plan::PlanPtr& rows, const Schema& schema, const char* type) {
  const plan::PlanPtr arranged = Arrange(rows, schema);
  std::vector<plan::NamedExpr> columns;
  for (const plan::Column& column : arranged->output)
    columns.push_back({column.name, Ref(column), column.hidden});
  columns.insert(columns.end() - 1, {delta::kChangeTypeColumn, plan::StringLiteral(type)});
  return plan::MakeProject(arranged, columns);
}

}  // namespace

Materialized RemoveRows(PartWriter& part, const PartWriter::Transform& pick) {
  engine::Engine& engine = part.io().engine;
  const std::vector<delta::DataFile> files = part.KeptFiles();
  Materialized removed = Materialize(engine, pick(part.Scan(files, true)));
  if (removed.rows == 0) return removed;

  std::vector<delta::RowDeletion> deletions;
  deletions.reserve(files.size());
  for (const delta::DataFile& file : files) deletions.push_back({file});
  const plan::PlanPtr positions =
      plan::MakeProject(removed.plan, {{"file", ColumnOf(removed.plan, delta::kFileIndexColumn)},
                                       {"row", ColumnOf(removed.plan, delta::kRowIndexColumn)}});
  engine.Query(positions, [&](const std::vector<Row>& batch) {
    for (const Row& row : batch) deletions.at(row[0].AsInt()).rows.push_back(row[1].AsInt());
  });
  std::erase_if(deletions, [](const delta::RowDeletion& each) { return each.rows.empty(); });
  part.Update(std::move(deletions), nullptr);
  return removed;
}

void WriteRepairFeed(PartWriter& table, const Materialized& removed, bool are_updates) {
  if (removed.rows == 0 || !IsEnabled(table.metadata(), delta::kChangeFeedProperty)) return;
  const Schema& schema = table.metadata().schema;
  table.AddChangeFeed(plan::MakeUnion(
      {AsChanges(removed.plan, schema, are_updates ? delta::kUpdatePreimage : delta::kDelete),
       AsChanges(table.Scan(table.added()), schema,
                 are_updates ? delta::kUpdatePostimage : delta::kInsert)}));
}

}  // namespace weir::flows
