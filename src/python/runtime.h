#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/host_function.h"
#include "python/process.h"

namespace weir::python {

/// A process that runs users' functions on rows.
struct Worker {
  Worker(const Setup& setup, Places& places) : process(setup, places, "worker") {}

  Process process;
  std::set<std::string> prepared;  ///< The calls that it knows.
};

/// What all of one pipeline's Python shares. Thread-safe.
class Runtime {
 public:
  explicit Runtime(Setup setup) : setup_(std::move(setup)), places_(setup_.folder) {}

  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] Places& places() { return places_; }

  /// A worker that nobody else has until the last pointer goes. One is started if none is idle.
  std::shared_ptr<Worker> Borrow();

 private:
  const Setup setup_;
  Places places_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

/// The function of a CommonInlineUserDefinedFunction message. Throws kUnsupported.
HostFunctionPtr MakeFunction(std::shared_ptr<Runtime> runtime, const Json& message,
                             const Location& location);

}  // namespace weir::python
