#pragma once

// A pipeline's Python files, as the statements that SQL would give.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "python/setup.h"
#include "sql/frames.h"

namespace weir::python {

/// The table under whose name a sink's function reads its batch.
inline constexpr const char* kBatchTable = "_weir_batch";

/// Where one flow's rows go once they are released. Until then they wait in a private table.
struct Sink {
  std::string name;
  sql::Name outbox;
  Location location;
  /// One of these three is set.
  std::optional<sql::WriteTarget> table;
  std::optional<Options> kafka;
  std::function<void(std::int64_t batch, sql::Oracle&)> handle;
};

struct Hook {
  std::string name;
  std::optional<std::int64_t> most_failures;                                  ///< In a row.
  std::shared_ptr<std::int64_t> failures = std::make_shared<std::int64_t>();  ///< The latest ones.
  /// `event` is a line of the event log.
  std::function<void(const std::string& event, sql::Oracle&)> handle;
};

/// Python keeps running for as long as any of the functions in here is kept.
struct Program {
  /// Each list is as a file of SQL: its settings hold to its end.
  std::vector<std::vector<sql::Statement>> statements;
  std::vector<Sink> sinks;
  std::vector<Hook> hooks;
};

struct File {
  std::string path;  ///< Absolute.
  std::shared_ptr<const SourceFile> source;
};

/// Starts Python, and runs the files in order. `oracle` answers what they ask meanwhile. The
/// functions that define datasets are not yet called.
Program RunFiles(Setup setup, std::vector<File> files, sql::Oracle& oracle);

/// What can be found out about a file without its project.
struct Trial {
  Program program;  ///< Each function has been called, and has given its place to a query.
  std::vector<Error> errors;
  std::vector<Notice> notices;
};

/// Runs each file by itself, with `stand_in` for every parameter and secret that is not known, and
/// with no way to write or to reach the network.
void TryFiles(Setup setup, const std::vector<File>& files, const std::string& stand_in,
              sql::Oracle& oracle, const std::function<void(const File&, Trial)>& take);

}  // namespace weir::python
