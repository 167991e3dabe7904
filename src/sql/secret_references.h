#pragma once

#include "sql/ast.h"

namespace weir::sql {

/// An option of read_kafka, with `{{secrets/scope/key}}` in place of each `secret(scope, key)` that
/// is the value or a part of a concatenation. So the secret is never in a plan.
ExprPtr WithSecretReferences(const ExprPtr& argument);

}  // namespace weir::sql
