#include "flows/internal_query.h"

#include <fmt/format.h>

#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "plan/resolver.h"
#include "sql/parser.h"

namespace weir::flows {
namespace {

class RelationCatalog : public plan::Catalog {
 public:
  explicit RelationCatalog(const Relations& relations) : relations_(relations) {}

  plan::Table FindTable(const plan::TableRequest& request) override {
    const plan::PlanPtr& relation = relations_.at(request.name.parts.at(0));
    std::vector<plan::NamedExpr> columns;
    for (const plan::Column& column : relation->output)
      columns.push_back({column.name, Ref(column)});
    return {plan::MakeProject(relation, columns), request.name.parts};
  }

  plan::PlanPtr CallTableFunction(const plan::TableFunctionRequest& /*request*/) override {
    Require(false, "an internal query calls no table function");
    return nullptr;
  }

  std::vector<Row> Evaluate(const plan::PlanPtr& /*plan*/) override {
    Require(false, "an internal query computes no argument");
    return {};
  }

 private:
  const Relations& relations_;
};

}  // namespace

plan::PlanPtr InternalQuery(const std::string& sql, const Relations& relations) {
  RelationCatalog catalog(relations);
  return plan::ResolveQuery(sql::ParseQuery(sql, {}), catalog, {});
}

const plan::Column* FindColumn(const plan::Plan& plan, std::string_view name) {
  for (const plan::Column& column : plan.output) {
    if (EqualsIgnoreCase(column.name, name)) return &column;
  }
  return nullptr;
}

plan::ExprPtr ColumnOf(const plan::PlanPtr& plan, std::string_view name) {
  const plan::Column* column = FindColumn(*plan, name);
  Require(column != nullptr, "a flow's own column exists");
  return Ref(*column);
}

std::string Each(const std::vector<std::string>& names, std::string_view pattern,
                 std::string_view separator) {
  std::vector<std::string> parts;
  parts.reserve(names.size());
  for (const std::string& name : names) parts.push_back(fmt::format(fmt::runtime(pattern), name));
  return Join(parts, separator);
}

std::string AllOf(std::span<const std::string> conditions) {
  if (conditions.size() < 2) return conditions.empty() ? "true" : conditions.front();
  const std::size_t half = conditions.size() / 2;
  return fmt::format("({} AND {})", AllOf(conditions.first(half)), AllOf(conditions.subspan(half)));
}

engine::FileLayout ScratchLayout(engine::Engine& engine, const plan::Plan& plan) {
  engine::FileLayout layout{.folder = engine.ScratchFolder(), .name_prefix = NewUuid()};
  for (const plan::Column& column : plan.output) {
    layout.schema.push_back({fmt::format("c{}", layout.schema.size()), column.type});
  }
  return layout;
}

plan::PlanPtr ScanScratch(const std::vector<engine::WrittenFile>& files,
                          const engine::FileLayout& layout, const plan::Plan& plan,
                          bool streaming) {
  plan::Plan scan = *engine::ScanWritten(files, layout.schema);
  std::get<plan::TableScan>(scan.node).streaming = streaming;
  for (std::size_t i = 0; i < scan.output.size(); ++i) {
    scan.output[i].name = plan.output[i].name;
    scan.output[i].hidden = plan.output[i].hidden;
  }
  return std::make_shared<const plan::Plan>(std::move(scan));
}

Materialized Materialize(engine::Engine& engine, const plan::PlanPtr& plan) {
  const engine::FileLayout layout = ScratchLayout(engine, *plan);
  const std::vector<engine::WrittenFile> files =
      engine.Write({.plan = plan, .layout = layout}).files;
  return {ScanScratch(files, layout, *plan), CountRows(files)};
}

std::int64_t CountRows(const std::vector<engine::WrittenFile>& files) {
  std::int64_t rows = 0;
  for (const engine::WrittenFile& file : files) rows += file.rows;
  return rows;
}

std::int64_t CountRows(engine::Engine& engine, const plan::PlanPtr& plan) {
  return Collect(engine, InternalQuery("SELECT count(*) FROM t", {{"t", plan}}))
      .at(0)
      .at(0)
      .AsInt();
}

}  // namespace weir::flows
