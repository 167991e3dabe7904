#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/text.h"
#include "plan/resolver.h"
#include "sql/parser.h"

namespace weir::testing {

/// Tables that have columns but no files, and a record of what the resolver asked for.
class FakeCatalog : public plan::Catalog {
 public:
  /// Adds main.shop.<name>. `columns` is a list such as "a INT, b STRING".
  void Add(const std::string& name, const std::string& columns) {
    schemas_[name] = sql::ParseDataType(columns, {}).fields();
  }

  /// Resolves `query` as the text of query.sql.
  plan::PlanPtr Resolve(std::string query, const plan::Session& session = {}) {
    const auto file = std::make_shared<const SourceFile>(SourceFile{"query.sql", std::move(query)});
    return plan::ResolveQuery(sql::ParseCommand(file, {}).query, *this, session);
  }

  plan::Table FindTable(const plan::TableRequest& request) override {
    const std::string name = ToLower(request.name.parts.back());
    if (!schemas_.contains(name)) {
      throw Error(codes::kUnknownTable, request.name.location, {"no such table", "add it"});
    }
    return {Scan(name, request.stream, plan::NewColumns(schemas_[name])), {"main", "shop", name}};
  }

  /// Any function gives a column `line`, and a hidden `_metadata`.
  plan::PlanPtr CallTableFunction(const plan::TableFunctionRequest& request) override {
    calls.push_back(request);
    std::vector<plan::Column> columns = plan::NewColumns(
        sql::ParseDataType("line STRING, _metadata STRUCT<file_path: STRING>", {}).fields());
    columns.back().hidden = true;
    return Scan(request.name.text, request.stream, std::move(columns));
  }

  std::vector<Row> Evaluate(const plan::PlanPtr& /*plan*/) override {
    ++evaluations;
    return {{{std::string("evaluated")}}};
  }

  std::vector<plan::PlanPtr> scans;
  std::vector<plan::TableFunctionRequest> calls;
  int evaluations = 0;

 private:
  plan::PlanPtr Scan(const std::string& label, bool stream, std::vector<plan::Column> columns) {
    return scans.emplace_back(plan::MakePlan(plan::TableScan{.label = label, .streaming = stream},
                                             {}, std::move(columns)));
  }

  std::map<std::string, Schema> schemas_;
};

}  // namespace weir::testing
