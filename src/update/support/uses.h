#pragma once

#include <vector>

#include "engine/engine.h"
#include "plan/session.h"
#include "sql/statement.h"

namespace weir::update::support {

/// The faults in a statement's queries and expressions that hold whatever its tables are like.
std::vector<Error> CheckUses(const sql::Statement& statement, const plan::Session& session,
                             engine::Engine& engine);

}  // namespace weir::update::support
