#pragma once

#include <string>

#include "engine/duckdb/database.h"
#include "engine/profiler.h"

namespace weir::engine::duck {

/// Measures one Query or Write for its thread's Profiler, and does nothing if there is none.
class CallRecorder {
 public:
  explicit CallRecorder(plan::PlanPtr plan, const WriteRequest* request = nullptr);
  ~CallRecorder();
  CallRecorder(const CallRecorder&) = delete;
  CallRecorder& operator=(const CallRecorder&) = delete;

  /// Tells the profiler. Only for a call that succeeded.
  void Finish(const WriteResult* result = nullptr);

  /// Every connection calls these, when it opens and when a statement has given its last row.
  static void OnConnect(Connection& connection);
  static void OnStatement(const Connection& connection, const std::string& sql);

 private:
  Profiler* profiler_;
  CallRecorder* outer_;
  Micros start_;
  CallProfile call_;
};

}  // namespace weir::engine::duck
