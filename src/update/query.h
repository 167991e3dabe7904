#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "update/workspace.h"

namespace weir::update {

struct QueryOptions {
  std::optional<std::int64_t> release;  ///< Else the latest.
  bool staged = false;  ///< With the unreleased work of the pipeline's last update on top.
};

/// Takes a query's result as it comes.
class ResultSink {
 public:
  virtual ~ResultSink() = default;
  virtual void Begin(const Schema& schema) = 0;
  virtual void Add(const std::vector<Row>& rows) = 0;
  virtual void End() = 0;
};

sql::Command ParseStatement(const pipeline::Project& project, const std::string& text);

/// Runs one statement that is no edit on one release, writing nothing. Returns what the user should
/// know.
std::vector<Notice> RunQuery(const Workspace& workspace, const std::string& text,
                             const QueryOptions& options, Micros now, ResultSink& sink);

}  // namespace weir::update
