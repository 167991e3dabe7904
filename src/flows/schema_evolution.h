#pragma once

// How a streaming table's schema may change.

#include <optional>
#include <string>

#include "base/types.h"

namespace weir::flows {

/// The narrowest type that holds every value of both without loss, struct fields matched by name
/// and those of `a` first; nothing if there is none.
std::optional<DataType> Widen(const DataType& a, const DataType& b);

/// What `now` lacks of `before`, in words: a column or field that is gone, or a type that narrowed
/// or changed. Nothing if `now` only adds and widens.
std::optional<std::string> FindLoss(const Schema& before, const Schema& now);

/// Whether files written under `before` hold some column in another type than `now` says.
bool NeedsRewrite(const Schema& before, const Schema& now);

}  // namespace weir::flows
