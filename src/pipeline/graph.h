#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/project.h"
#include "pipeline/properties.h"
#include "sql/statement.h"

namespace weir::pipeline {

inline constexpr const char* kTriggerInterval = "pipelines.trigger.interval";

struct Flow {
  std::string name;  ///< Its progress is kept under this name.
  sql::FlowBody body;
  Defaults defaults;
  std::optional<int> retries;  ///< If a SET in its file overrides the project's.
};

struct Dataset;

struct Dependency {
  const Dataset* dataset = nullptr;
  bool stream = false;
  Location location;
};

struct Dataset {
  warehouse::TableName name;
  warehouse::TableName stored_name;  ///< Differs for a private table.
  std::string label;                 ///< The shortest name that means it in the project.
  sql::CreateDataset definition;
  Defaults defaults;
  TableProperties properties;
  std::optional<Option> trigger_interval;  ///< Its own property, or else what a SET chose.
  std::vector<Flow> flows;                 ///< Exactly one, except for a streaming table.
  std::vector<Dependency> dependencies;
  std::vector<warehouse::TableName> outside_inputs;  ///< What else it reads by name.

  [[nodiscard]] bool Is(sql::DatasetKind kind) const { return definition.kind == kind; }
  [[nodiscard]] bool HasRows() const {
    return Is(sql::DatasetKind::kStreamingTable) || Is(sql::DatasetKind::kMaterializedView);
  }
  [[nodiscard]] bool IsCdcTarget() const {
    return !flows.empty() && !std::holds_alternative<sql::QueryFlow>(flows.front().body.work);
  }
  [[nodiscard]] const Location& location() const { return definition.name.location; }
};

/// A pipeline's datasets, with no cycle among them. Queries are parsed but not resolved.
class Graph {
 public:
  /// Throws kInvalidDefinition, kDuplicateName, kUnknownTable or kCycle.
  Graph(const Project& project, const std::vector<std::vector<sql::Statement>>& files);

  /// Each after all that it reads.
  [[nodiscard]] const std::vector<const Dataset*>& datasets() const { return ordered_; }

  /// The dataset that `name` means where `defaults` hold; null if it is not of this pipeline.
  [[nodiscard]] const Dataset* Find(const sql::Name& name,
                                    const warehouse::Namespace& defaults) const;
  /// As Find, but throws kUnknownTable.
  [[nodiscard]] const Dataset& Get(const sql::Name& name,
                                   const warehouse::Namespace& defaults) const;
  [[nodiscard]] std::vector<std::string> Labels() const;
  /// The project's, with the pipeline's SQL functions.
  [[nodiscard]] const Defaults& defaults() const { return defaults_; }

 private:
  /// What USE and SET have chosen, at one point of a file.
  struct Scope {
    Defaults defaults;
    std::optional<int> flow_retries;
    std::optional<Option> trigger_interval;
  };

  void AddDataset(const Project& project, const sql::CreateDataset& definition, const Scope& scope);
  void AddFlow(const sql::CreateFlow& flow, const Scope& scope);
  void Link(Dataset& dataset) const;

  Defaults defaults_;
  std::vector<std::unique_ptr<Dataset>> declared_;
  std::map<warehouse::TableName, Dataset*> by_name_;
  std::map<std::string, Dataset*> temporary_views_;
  std::vector<const Dataset*> ordered_;
};

/// The queries and sources of a flow. Some may be null.
std::vector<sql::RelationPtr> QueriesOf(const sql::FlowBody& body);

/// Changes `defaults` for the rest of the statement's file, if it is a USE or a SET.
void ApplyUseOrSet(const sql::Statement& statement, Defaults& defaults);

/// Reads and parses the project's libraries. Adds to `notices` what it passes over.
Graph LoadGraph(storage::Storage& storage, const Project& project,
                std::vector<Notice>* notices = nullptr);

/// Whether `name` may be delta.`path`, csv.`path` or their kin; a schema may be called `csv` too.
bool HasFormatPrefix(const sql::Name& name);
/// Whether it must be, since no table has such a name.
bool IsPathName(const sql::Name& name);

}  // namespace weir::pipeline
