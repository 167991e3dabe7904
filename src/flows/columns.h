#pragma once

// From the columns that a query gives to the columns that a table has.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "flows/context.h"

namespace weir::flows {

/// While it lives, casts are those by which Spark stores values: in the session's time zone, and by
/// ANSI rules whatever the session says.
class StoreScope : public plan::SessionScope {
 public:
  explicit StoreScope(const plan::Session& session);
};

/// `value` as `type`, with struct fields matched by name and missing ones NULL.
plan::ExprPtr ConvertByName(const plan::ExprPtr& value, const DataType& type,
                            const Location& location);

/// The columns of `schema`, each taken by name from `plan` or else NULL, and then the plan's
/// origin, or NULL.
plan::PlanPtr Arrange(const plan::PlanPtr& plan, const Schema& schema);

/// Applies a view's column list: by name if it lists the query's columns, else by position.
plan::PlanPtr NameViewColumns(const plan::PlanPtr& plan,
                              const std::vector<sql::ColumnDefinition>& columns);

/// Refuses a query that gives two columns of one name, or one that weir keeps for itself.
void RequireStorableNames(const plan::Plan& plan, const Location& location);

/// Throws kUnknownColumn, saying that `owner` lacks the column.
const Field& RequireField(const Schema& schema, const sql::Identifier& name,
                          std::string_view owner);

/// The schema that a column list declares; empty if it leaves the types to the query.
Schema DeclaredSchema(const sql::CreateDataset& definition);

struct FittedRows {
  plan::PlanPtr plan;  ///< As Arrange gives it, and then the flow's other hidden columns.
  /// The expectations, and then checks of NOT NULL and of generated values that were given.
  std::vector<engine::Rule> rules;
};

/// FitToTable without its checks of the columns, and without the expectations.
FittedRows ComputeColumns(const plan::PlanPtr& rows, const pipeline::Dataset& dataset,
                          const Schema& schema,
                          const std::map<std::string, std::int64_t>& next_identity,
                          const Context& context);

/// Makes rows of `dataset` from a flow's: converts them, and fills in default, generated and
/// identity columns. Throws kSchemaMismatch if they do not fit a declared schema.
FittedRows FitToTable(const plan::PlanPtr& rows, const pipeline::Dataset& dataset,
                      const Schema& schema,
                      const std::map<std::string, std::int64_t>& next_identity,
                      const Context& context, const Location& location);

}  // namespace weir::flows
