#pragma once

// WATERMARK, window() and session_window().

#include <memory>
#include <optional>

#include "plan/resolve/relations.h"

namespace weir::plan::resolve {

Relation WithWatermark(Resolver& resolver, const Environment& environment, Relation relation,
                       const std::optional<sql::Watermark>& watermark);

/// A SELECT whose time windows have become columns of its input.
struct WindowedSelect {
  Relation input;
  sql::Select select;
  sql::Ordered ordered;
};

/// Null if `select` has no time window.
std::unique_ptr<WindowedSelect> ExpandTimeWindows(Resolver& resolver,
                                                  const Environment& environment,
                                                  const Relation& input, const sql::Select& select,
                                                  const sql::Ordered& ordered);

}  // namespace weir::plan::resolve
