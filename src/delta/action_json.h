#pragma once

// Actions as JSON: the one form that log files and checkpoints are both made from and read into.

#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "delta/actions.h"
#include "delta/json.h"

namespace weir::delta {

/// Gives `emit` each action of `commit` but its commitInfo, as an object such as {"add": {...}}.
void EncodeActions(const Commit& commit, const std::function<void(const Json&)>& emit);

/// Adds the action in such an object to `commit`. Unknown actions and fields are ignored.
/// Throws kCorruptTable, at `location`.
void DecodeAction(const Json& action, const Location& location, Commit& commit);

/// Gives `visit` each line of the log file at `path`. Throws kCorruptTable if one is not JSON.
void ForEachAction(std::string_view text, const std::string& path,
                   const std::function<void(const Json&, const Location&)>& visit);

/// Throws kCorruptTable for a file of a table that is not as the protocol says.
[[noreturn]] void FailCorrupt(const Location& location, std::string cause);

}  // namespace weir::delta
