#pragma once

#include <vector>

#include "sql/statement.h"

namespace weir::pipeline {

struct TableReference {
  sql::Name name;
  bool stream = false;
};

/// The tables and views that `query` reads by name, its own CTEs aside.
std::vector<TableReference> FindReferences(const sql::RelationPtr& query);

struct References {
  std::vector<TableReference> tables;
  std::vector<sql::Identifier> functions;  ///< Of all kinds, in lower case.
  std::vector<sql::ExprPtr> calls;         ///< Operators too, each before its arguments.
  std::vector<sql::RelationPtr> sources;   ///< Table functions, and tables with their options.
};

References FindAllReferences(const sql::RelationPtr& query);
References FindAllReferences(const sql::ExprPtr& expr);
References FindAllReferences(const sql::CreateFunction& function);

}  // namespace weir::pipeline
