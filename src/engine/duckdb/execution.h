#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "engine/engine.h"

namespace weir::engine::duck {

class Database;

/// One run of one plan: what its SQL text refers to, and what our functions inside DuckDB report
/// back. Thread-safe.
class Execution {
 public:
  Execution(storage::Storage& storage, Database& database);
  ~Execution();
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;

  [[nodiscard]] storage::Storage& storage() const;
  [[nodiscard]] Database& database() const;

  /// Keeps `object` for as long as this lives, and returns a number to put in SQL text, by which
  /// a callback finds it again with Attached.
  std::int64_t Attach(std::shared_ptr<void> object);
  template <class T>
  static T& Attached(std::int64_t handle) {
    return *static_cast<T*>(Find(handle));
  }

  /// Exceptions cannot cross DuckDB's C API. A callback hands its exception over here and then
  /// sets an error; the engine rethrows the first one in place of DuckDB's.
  void Fail(std::exception_ptr failure);
  void RethrowFailure() const;
  /// Runs `work` for a callback. False if it threw, and the exception went to Fail.
  template <class Work>
  [[nodiscard]] bool Guard(const Work& work) noexcept {
    try {
      work();
      return true;
    } catch (...) {
      Fail(std::current_exception());
      return false;
    }
  }

  /// Adds to the run's ScanReport.
  void Report(const ScanReport& part);
  [[nodiscard]] ScanReport report() const;

  /// Whether scans must pass each rescued value to Reject.
  [[nodiscard]] bool RejectsRescued() const;
  /// Keeps rows of RejectSchema, out of memory if there are many; drops them outside a Write.
  void Reject(std::vector<Row> rows);
  /// Says where Reject puts its rows. Call it before the plan is rendered; `keep` is called from
  /// several threads.
  void OnReject(std::function<void(std::vector<Row>)> keep, bool rescued_too);

 private:
  static void* Find(std::int64_t handle);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weir::engine::duck
