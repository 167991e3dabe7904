#pragma once

// A log may leave out a large value that an update did not change. It is taken from the row's
// earlier change, through changes of key too, or else from the earlier rows, or else from the
// source.

#include <functional>
#include <string>
#include <vector>

#include "flows/ingest/work_columns.h"

namespace weir::flows::ingest {

struct EarlierRows {
  plan::PlanPtr rows;  ///< The columns, for one row of each key.
  /// They may be later than the changes, so a row may be another than the one that left its key.
  bool may_be_ahead = false;
};

/// Gives the source's present rows of these keys, as Connector::Lookup does.
using RowLookup = std::function<Spool::Files(const std::vector<std::vector<std::string>>& keys)>;

/// The upserts, deletes and moves of `changes`, as events with all their values. A row whose values
/// nobody has any more counts as deleted, as the source has done by now.
plan::PlanPtr WithUnchangedValues(const WorkColumns& work, engine::Engine& engine,
                                  const Spooled& changes, const EarlierRows& earlier,
                                  const RowLookup& lookup);

}  // namespace weir::flows::ingest
