#pragma once

// A view's query in the form whose changes can be derived. It gives the same rows, and has only the
// columns that they need; a Project stands on each scan; DISTINCT is an Aggregate; and each node
// that looks at several rows at once is *keyed*.

#include <optional>
#include <string>
#include <vector>

#include "flows/views/plan_edit.h"

namespace weir::flows::views {

/// Why a view is recomputed.
struct Obstacle {
  std::string issue;   ///< Lakeflow's issue_type.
  std::string detail;  ///< One clause.
  Location location;
};

/// An aggregate, a window or a set operation. Its rows with one key depend only on its inputs' rows
/// with that key. They are stored, so that it is known what an update replaces, even where the
/// node would not give the same rows twice.
struct Keyed {
  plan::PlanPtr top;   ///< What is stored: `core`, under any filters and projections.
  plan::PlanPtr core;  ///< Whose inputs are read.
  Columns keys;        ///< Of `top`.
  std::vector<Columns> input_keys;
  /// Set for an Aggregate that can be adjusted. For each of its functions, the position of the one
  /// that counts its values. The first function counts the rows.
  std::optional<std::vector<std::size_t>> counts;
};

struct NormalForm {
  plan::PlanPtr rows;
  std::vector<Keyed> keyed;          ///< Each after those that it reads.
  std::optional<Obstacle> obstacle;  ///< Then the rest is empty.
};

NormalForm Normalize(const plan::PlanPtr& query);

}  // namespace weir::flows::views
