#pragma once

// Syntax trees and errors as short text, for tests to compare.

#include <functional>
#include <string>
#include <vector>

#include "sql/parser.h"

namespace weir::sql::test {

/// Calls are `name(a, b)`, and literals `value:type` unless they are INT or STRING.
std::string Show(const ExprPtr& expr);
std::string Show(const RelationPtr& relation);
std::string Show(const Identifier& identifier);
std::string Show(const std::vector<Identifier>& identifiers);
std::string Show(const Options& options);

std::vector<Statement> ParseFile(std::string text, const Parameters& parameters = {});
Command ParseAsCommand(std::string text);

/// "CODE line [the blamed text] cause; remedy" for what `action` throws, or "no error".
std::string Failure(const std::function<void()>& action);

}  // namespace weir::sql::test
