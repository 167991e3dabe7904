#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "python/program.h"
#include "python/runtime.h"

namespace weir::python {

/// The process that has run the pipeline's files. Calls from several threads take turns, and an
/// oracle may make one while it answers.
class Host {
 public:
  Host(Setup setup, std::vector<File> files);

  [[nodiscard]] const std::shared_ptr<Runtime>& runtime() const { return runtime_; }

  /// Starts the process, runs the files, and gives what they declare.
  Json Load(sql::Oracle& oracle);
  /// If the process has ended since the last call, it is loaded again first.
  Json Call(Json request, sql::Oracle& oracle);

 private:
  Json Serve(const Json& request, sql::Oracle& oracle);
  [[nodiscard]] Json ServeProject(const Json& request, const Location& location) const;

  std::shared_ptr<Runtime> runtime_;
  std::vector<File> files_;
  std::recursive_mutex mutex_;
  std::shared_ptr<Process> process_;
};

}  // namespace weir::python
