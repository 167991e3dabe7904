#pragma once

// Flows describe their own work in Spark SQL, over columns with names of their own choosing, so
// that no user's text is ever part of a query.

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"

namespace weir::flows {

using Relations = std::map<std::string, plan::PlanPtr>;

/// Resolves `sql`, whose tables are `relations`. A relation is computed anew for each use.
plan::PlanPtr InternalQuery(const std::string& sql, const Relations& relations);

/// The column of `plan` called `name`, hidden or not; null if there is none.
const plan::Column* FindColumn(const plan::Plan& plan, std::string_view name);
/// Requires that the column exists.
plan::ExprPtr ColumnOf(const plan::PlanPtr& plan, std::string_view name);

/// `pattern` for each name, with `{0}` standing for the name, joined by `separator`.
std::string Each(const std::vector<std::string>& names, std::string_view pattern,
                 std::string_view separator = ", ");

/// The conjunction of `conditions`, balanced so that many of them do not nest deeply.
std::string AllOf(std::span<const std::string> conditions);

/// For writing all columns of `plan` to the engine's scratch folder.
engine::FileLayout ScratchLayout(engine::Engine& engine, const plan::Plan& plan);
/// Reads files written with ScratchLayout as the columns of `plan`, under new ids.
plan::PlanPtr ScanScratch(const std::vector<engine::WrittenFile>& files,
                          const engine::FileLayout& layout, const plan::Plan& plan,
                          bool streaming = false);

struct Materialized {
  plan::PlanPtr plan;
  std::int64_t rows = 0;
};

/// Computes `plan` once, for several uses.
Materialized Materialize(engine::Engine& engine, const plan::PlanPtr& plan);

std::int64_t CountRows(const std::vector<engine::WrittenFile>& files);
std::int64_t CountRows(engine::Engine& engine, const plan::PlanPtr& plan);

}  // namespace weir::flows
