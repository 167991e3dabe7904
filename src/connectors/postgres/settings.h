#pragma once

#include <string>
#include <utility>
#include <vector>

#include "connectors/connector.h"

namespace weir::connectors::postgres {

/// What the project says about a database.
struct Settings {
  std::string connection;  ///< Its name in the project.
  std::string address;     ///< "host:port", for messages.
  std::string database;
  std::vector<std::pair<std::string, std::string>> keywords;  ///< For libpq, with the password.
  Micros connect_timeout = 0;

  bool wants_log = false;
  std::string slot;
  bool makes_slot = true;
  /// One of the user's, or weir's two: for all changes, and for inserts alone.
  std::vector<std::string> publications;
  bool makes_publications = true;
};

/// Throws as OpenConnector does.
Settings ReadSettings(const SourceRequest& request);

}  // namespace weir::connectors::postgres
