#pragma once

#include <memory>
#include <string>
#include <vector>

#include "storage/retrying_storage.h"
#include "update/planner.h"
#include "update/profile.h"

namespace weir::update {

/// Adds what this thread does, for as long as this lives, to the profile in a task's report.
class TableProfiler final : public engine::Profiler {
 public:
  /// Null unless the options ask for a profile and the task has rows. Keeps references.
  static std::unique_ptr<TableProfiler> Start(const Workspace& workspace,
                                              const UpdateOptions& options, Task& task);

  TableProfiler(const Workspace& workspace, Task& task);
  ~TableProfiler() override;

  /// All time until this call is that of planning.
  void EndPlanning();

  [[nodiscard]] std::string NameOf(const plan::Plan& scan) const override;

 private:
  void OnCall(const engine::CallProfile& call) override;
  void OnSync(std::size_t files, Micros time);
  StepProfile& AddStep(const char* kind, std::string detail, Micros time);
  [[nodiscard]] std::string NameOfPath(const std::string& path) const;
  void FindSmallFiles(const engine::CallProfile& call);
  void FindSkew(const engine::CallProfile& call);
  void NoteSkew(SkewedKey skew);

  const Workspace& workspace_;
  const Task& task_;
  TableProfile& profile_;
  storage::SyncWatch sync_watch_;
  Micros start_ = Now();
  Micros accounted_ = 0;  ///< Of the time since `start_`.
  bool is_planning_ = true;
  std::vector<bool> begun_;  ///< For each flow.
  const pipeline::Flow* flow_ = nullptr;
};

}  // namespace weir::update
