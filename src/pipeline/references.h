#pragma once

#include <vector>

#include "sql/ast.h"

namespace weir::pipeline {

struct TableReference {
  sql::Name name;
  bool stream = false;
};

/// The tables and views that `query` reads by name, its own CTEs aside.
std::vector<TableReference> FindReferences(const sql::RelationPtr& query);

}  // namespace weir::pipeline
