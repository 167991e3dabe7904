#pragma once

#include "base/types.h"

namespace weir::plan {

/// CanCast, where one of the two is VARIANT.
bool CanCastVariant(const DataType& from, const DataType& to);

}  // namespace weir::plan
