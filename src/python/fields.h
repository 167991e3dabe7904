#pragma once

// Matching the fields of structs by name, at any depth.

#include "python/spelling.h"

namespace weir::python {

/// `first`, in which each struct has gained the fields that only `second` has there.
DataType WithAllFields(const DataType& first, const DataType& second);

/// The path of a field that `shape` has and `type` lacks; else empty.
std::string FindMissingField(const DataType& type, const DataType& shape);

/// The input's `columns` as those of `shape`, down to the order of nested fields. What they lack is
/// NULL; values keep their types.
Exprs ArrangeColumns(const Speller& at, const Schema& columns, const Schema& shape);

}  // namespace weir::python
