#pragma once

// What `weir connection test` says.

#include <string>
#include <vector>

#include "connectors/sqlserver/describe.h"

namespace weir::connectors::sqlserver {

/// Whom the connection reached, and how safely.
std::vector<Finding> CheckSignIn(const Database& database, const Login& login);

/// Whether a table can be copied, with the statements that mend what is missing.
std::vector<Finding> CheckTable(Database& database, const TableRequest& request, bool wants_log);

/// Warnings of the ways in which the copy of these columns could come to differ, unnoticed.
std::vector<Finding> Cautions(const Database& database, const Survey& survey,
                              const std::vector<SourceColumn>& columns, const std::string& name);

/// The statement that makes the server keep changes for longer than `retention`.
std::string LongerRetention(const Database& database, Method method, Micros retention);

}  // namespace weir::connectors::sqlserver
