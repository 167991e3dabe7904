#include "engine/engine.h"

#include <iterator>
#include <utility>

namespace weir::engine {

Schema RejectSchema() {
  return {{"reason", TypeKind::kString},
          {"file", TypeKind::kString},
          {"line", TypeKind::kLong},
          {"text", TypeKind::kString}};
}

std::vector<Row> Collect(Engine& engine, const plan::PlanPtr& plan) {
  std::vector<Row> rows;
  engine.Query(plan, [&rows](std::vector<Row> batch) {
    rows.insert(rows.end(), std::make_move_iterator(batch.begin()),
                std::make_move_iterator(batch.end()));
  });
  return rows;
}

plan::PlanPtr ScanWritten(const std::vector<WrittenFile>& files, const Schema& schema) {
  plan::TableScan scan{.label = "temporary files"};
  for (const WrittenFile& file : files)
    scan.files.push_back({.path = file.path, .size = file.size, .rows = file.rows});
  for (const Field& field : schema) scan.columns.push_back({.stored = field});
  return plan::MakePlan(std::move(scan), {}, plan::NewColumns(schema));
}

}  // namespace weir::engine
