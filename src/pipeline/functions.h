#pragma once

// A pipeline's SQL functions. Every file sees all of them, whatever the order.

#include <memory>
#include <vector>

#include "pipeline/project.h"
#include "plan/user_functions.h"
#include "sql/frames.h"
#include "sql/references.h"

namespace weir::pipeline {

/// Throws kInvalidDefinition, kInvalidName or kDuplicateName.
std::shared_ptr<const plan::UserFunctions> FunctionsOf(
    const Project& project, const std::vector<std::vector<sql::Statement>>& files);

/// `defaults` with the settings and the functions of a DataFrame's session.
Defaults DefaultsOf(const sql::FrameQuery& frame, Defaults defaults);

/// The SQL functions that `references` call directly.
std::vector<const plan::UserFunction*> CalledFunctions(const sql::References& references,
                                                       const Defaults& defaults);

/// What `query` reads by name, itself or through the functions that it calls.
std::vector<sql::TableReference> FindReferences(const sql::RelationPtr& query,
                                                const Defaults& defaults);

/// The project's defaults, with the functions of its files if `query` may call one. A fault in a
/// file that defines none of its functions does not stop the query.
Defaults WithFunctionsFor(const sql::RelationPtr& query, storage::Storage& storage,
                          const Project& project);

}  // namespace weir::pipeline
