#pragma once

#include <vector>

#include "sql/statement.h"

namespace weir::sql {

struct TableReference {
  Name name;
  bool stream = false;
};

/// The tables and views that `query` reads by name, its own CTEs aside.
std::vector<TableReference> FindReferences(const RelationPtr& query);

struct References {
  std::vector<TableReference> tables;
  std::vector<Identifier> functions;  ///< Of all kinds, in lower case.
  std::vector<ExprPtr> calls;         ///< Operators too, each before its arguments.
  std::vector<ExprPtr> columns;       ///< Names, and stars that have a qualifier.
  std::vector<RelationPtr> sources;   ///< Table functions, and tables with their options.
};

/// Whether `query` itself reads a stream, whatever the views that it reads do.
bool HasStreamSource(const RelationPtr& query);

References FindAllReferences(const RelationPtr& query);
References FindAllReferences(const ExprPtr& expr);
References FindAllReferences(const CreateFunction& function);

}  // namespace weir::sql
