#pragma once

// Parameters whose values are not known.

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sql/statement.h"

namespace weir::update::support {

/// The file's statements, with a made-up value that suits its place for each parameter that is not
/// among the `known`. Throws as sql::ParsePipelineFile does.
std::vector<sql::Statement> ParseWithStandIns(const std::shared_ptr<const SourceFile>& file,
                                              const std::map<std::string, std::string>& known);

/// A made-up name.
std::string StandIn();

/// Whether some of `text` was made up.
bool HasStandIn(std::string_view text);

/// What the user wrote at `location`.
std::string_view TextAt(const Location& location);

}  // namespace weir::update::support
