#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "plan/catalog.h"
#include "plan/session.h"

namespace weir::update::support {

/// A catalog in which every table exists, with whatever columns a query asks of it, of no type. It
/// reads nothing, but refuses the options and table functions that a real one would.
class OpenCatalog : private plan::Catalog {
 public:
  OpenCatalog(engine::Engine& engine, const plan::Session& session)
      : engine_(engine), session_(session) {}

  /// Throws as plan::ResolveQuery does. An error may come of a wrong guess, if `guessed()`.
  plan::PlanPtr Resolve(const sql::RelationPtr& query);
  [[nodiscard]] bool guessed() const { return guessed_; }

 private:
  plan::Table FindTable(const plan::TableRequest& request) override;
  plan::PlanPtr CallTableFunction(const plan::TableFunctionRequest& request) override;
  std::vector<Row> Evaluate(const plan::PlanPtr& plan) override;

  plan::PlanPtr NextTable(bool stream);
  /// Gives one of the tables the column that `error` misses. False if that does not help.
  bool AddColumn(const sql::RelationPtr& query, const Error& error);
  /// A name in a subquery may be of its own table, though the outer query has such a column too.
  bool ShareColumn(const Error& error);

  engine::Engine& engine_;
  const plan::Session& session_;
  std::map<std::size_t, Schema> columns_;  ///< By the order in which the tables are asked for.
  std::size_t tables_ = 0;
  bool guessed_ = false;
};

}  // namespace weir::update::support
