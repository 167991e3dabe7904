#pragma once

// A project's ingestion_definition.

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/time_zone.h"
#include "connectors/connector.h"
#include "sql/statement.h"

namespace weir::pipeline {

struct Project;

/// Properties of every ingested table: where it is copied from, and its scd_type.
inline constexpr const char* kSourceProperty = "weir.source";
inline constexpr const char* kScdProperty = "weir.scdType";

enum class Scd : std::uint8_t { kType1, kType2, kAppendOnly };

/// As scd_type spells it.
std::string ScdName(Scd scd);

/// One of `objects`, with the table_configuration of all levels. With no name, a whole schema.
struct IngestedTable {
  connectors::TableRequest request;
  std::string catalog;  ///< These three are its destination; the project's, where empty.
  std::string schema;
  std::string name;
  std::vector<std::string> include_tables;  ///< Patterns, for a schema.
  std::vector<std::string> exclude_tables;

  Scd scd = Scd::kType1;
  std::vector<std::string> sequence_by;
  std::vector<std::string> include_columns;  ///< Empty: all.
  std::vector<std::string> exclude_columns;
  bool has_shared_lists = false;            ///< Its lists of columns are those of other tables too.
  std::vector<std::string> string_columns;  ///< Kept as the source's text.
  bool includes_formulas = true;
  sql::WrittenExpr row_filter;  ///< These two have no expression if they are not given.
  sql::WrittenExpr deletion_condition;
  std::optional<Micros> sweep_interval;
  std::optional<Micros> auto_refresh_interval;  ///< Absent: the policy is off.
  Options properties;
  std::vector<sql::Identifier> cluster_by;
};

/// When snapshots may start.
struct RefreshWindow {
  int hour = 0;
  std::set<int> days;  ///< Monday is 0. Empty: all.
  TimeZone zone;

  [[nodiscard]] bool IsOpen(Micros now) const;
  /// The first instant after `now` at which it opens.
  [[nodiscard]] Micros NextOpening(Micros now) const;
};

struct SnapshotLimits {
  std::int64_t rows_per_second = 0;  ///< For all tables together. 0: no limit.
  int parallel_tables = 4;
  std::int64_t chunk_rows = 100'000;
};

struct Ingestion {
  connectors::SourceRequest source;  ///< Without `notify`.
  std::vector<IngestedTable> objects;
  std::optional<RefreshWindow> window;
  SnapshotLimits limits;

  [[nodiscard]] bool HasSchemas() const;
};

/// Gives the tables that a source's schema has.
using TableLister = std::function<std::vector<connectors::TableId>(const connectors::TableId&)>;

/// The objects, with each schema replaced by those of its tables that no other object names.
std::vector<IngestedTable> ExpandSchemas(const Ingestion& ingestion, const TableLister& list);

/// Whether a `table` object has exactly this name.
bool IsNamed(const Ingestion& ingestion, const connectors::TableId& table);

/// A source may allow in a name what a table's cannot have.
std::string AsTableName(std::string name);

/// The streaming table that `table` is copied to.
sql::CreateDataset DefinitionOf(const IngestedTable& table, const Project& project);

}  // namespace weir::pipeline
