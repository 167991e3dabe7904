#pragma once

// What is known of a table that is a copy of a source's. It is the position of the table's flow.

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "pipeline/ingestion.h"

namespace weir::flows::ingest {

/// The flow's one input.
inline constexpr const char* kSourceKey = "stream ingestion #1";

struct KeptColumn {
  std::string id;  ///< The source's. Empty once the column is inactive.
  std::string name;
  DataType type;
  bool is_key = false;
  bool is_partial = false;  ///< Of an append-only table, whose earlier rows lack its values.
};

struct CopyState {
  std::string origin;  ///< Names the source and how it is read. No position outlives a change.
  connectors::SourceTable table;
  std::multimap<std::string, std::string> former_names;  ///< Column ids, by names in lower case.
  std::vector<KeptColumn> columns;
  pipeline::Scd scd = pipeline::Scd::kType1;
  std::string conditions;  ///< The row filter and the deletion condition.

  std::string position;
  Micros clock = 0;  ///< The time given to the latest change. The next gets a later one.
  Micros refreshed_at = 0;
  Micros swept_at = 0;
  /// Some of its values were read after `position`, so they may be of a row that took the key
  /// later. The next changes must not carry them to another key.
  bool is_ahead = false;
  bool wants_refresh = false;  ///< It was asked for outside the refresh window.
  /// Why `position` cannot be used. A restored source may later seem to have it again.
  std::string lost;
};

nlohmann::json ToJson(const CopyState& state);
CopyState CopyStateFromJson(const nlohmann::json& object);
/// As the position of the flow.
std::string Encode(const CopyState& state);

}  // namespace weir::flows::ingest
