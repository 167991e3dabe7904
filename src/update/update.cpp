#include "update/update.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "base/cancel.h"
#include "base/ids.h"
#include "base/text.h"
#include "flows/table_update.h"
#include "update/attempt.h"
#include "update/events.h"
#include "update/planner.h"
#include "update/recorder.h"
#include "update/scheduler.h"

namespace weir::update {
namespace {

using sql::DatasetKind;

class Update {
 public:
  Update(const Workspace& workspace, const UpdateOptions& options, Observer& observer,
         Micros (*clock)())
      : workspace_(workspace),
        options_(options),
        observer_(observer),
        clock_(clock),
        author_{workspace.project().name, NewUuid(), clock()},
        planner_(workspace, options, author_, observer),
        tasks_(planner_.tasks()),
        report_{.id = author_.update_id, .pipeline = author_.pipeline} {}

  UpdateReport Run() {
    if (!options_.dry_run) {
      recorder_.emplace(warehouse(), author_);
      LogUpdateStart(recorder_->events(), options_, CurrentUser(), author_.now);
    }
    Note(Attempt([&] {
      planner_.Load();
      refused_ = !planner_.Prepare();
      for (Task& task : tasks_) {
        if (task.report.error) Fail(task, *task.report.error);
      }
      if (options_.dry_run) return;
      observer_.OnPlanned(Selected().size());
      RunInOrder(planner_.prerequisites(), Workers(), [&](std::size_t task) { RunTask(task); });
      ThrowIfCancelled();
      ReleaseTogether();
    }));
    Settle();
    if (recorder_) Note(Attempt([&] { Record(); }));
    for (Task& task : tasks_) {
      if (IsStored(task)) report_.tables.push_back(std::move(task.report));
    }
    report_.duration = clock_() - author_.now;
    return report_;
  }

 private:
  [[nodiscard]] const warehouse::Warehouse& warehouse() const { return workspace_.warehouse(); }
  static bool IsStored(const Task& task) { return !task.dataset->Is(DatasetKind::kTemporaryView); }

  [[nodiscard]] std::size_t Workers() const {
    const int threads = workspace_.project().engine.threads;
    return std::clamp<std::size_t>(threads > 0 ? threads : std::thread::hardware_concurrency(), 1,
                                   8);
  }

  [[nodiscard]] std::vector<warehouse::TableName> Selected() const {
    std::vector<warehouse::TableName> names;
    for (const Task& task : tasks_) {
      if (task.report.state != TableState::kExcluded && IsStored(task))
        names.push_back(task.dataset->stored_name);
    }
    return names;
  }

  void RunTask(std::size_t i) {
    Task& task = tasks_[i];
    {
      const std::scoped_lock lock(mutex_);
      if (planner_.FollowsFailure(i) || task.report.state != TableState::kPending || refused_ ||
          failed_components_.contains(task.component) || CancelRequested()) {
        return;
      }
    }
    const Micros start = clock_();
    auto error = Attempt(
        [&] { task.staged = task.update->Run(planner_.tables(), [&] { BeginChange(task); }); });

    const std::scoped_lock lock(mutex_);
    if (!task.update->reports().empty()) task.report.flows = task.update->reports();
    task.report.duration = clock_() - start;
    task.report.state = task.staged ? TableState::kStaged : TableState::kUnchanged;
    if (task.staged && workspace_.project().publish_each_table && !CancelRequested()) {
      error = Attempt([&] { Release({&task}); });
    }
    if (error) Fail(task, *error);
    if (IsStored(task)) observer_.OnTableFinished(task.report);
  }

  void BeginChange(Task& task) {
    const std::scoped_lock lock(mutex_);
    recorder_->Begin(Selected());
    task.has_written = true;
    LogFlowsRunning(recorder_->events(), task.report, clock_());
    observer_.OnTableStarted(task.report.label, task.update->progress());
  }

  /// One release for all parts of the graph that had no failure.
  void ReleaseTogether() {
    std::vector<Task*> ready;
    for (Task& task : tasks_) {
      if (task.report.state == TableState::kStaged &&
          !failed_components_.contains(task.component)) {
        ready.push_back(&task);
      }
    }
    if (!ready.empty()) Release(ready);
  }

  void Release(const std::vector<Task*>& ready) {
    std::vector<const warehouse::StagedTable*> staged;
    for (Task* task : ready) {
      task->may_be_released = true;
      staged.push_back(&*task->staged);
    }
    const warehouse::Author author{author_.pipeline, author_.update_id, clock_()};
    const warehouse::Release release = Publish(warehouse(), staged, author);
    report_.release = release.number;
    for (Task* task : ready) task->report.state = TableState::kPublished;

    // From here on the release stands, whatever goes wrong.
    const auto error = Attempt([&] {
      const warehouse::LogOutcome logged = LogCommits(warehouse(), release, author);
      for (const Task* task : ready) {
        const auto blocked = logged.blocked.find(task->staged->entry.name);
        if (blocked != logged.blocked.end()) {
          Note(blocked->second);
        } else {
          TidyUp(*task->staged, logged.release);
        }
      }
    });
    if (!error || error->Is(codes::kCancelled)) return;
    Note(Error({error->code()},
               {.cause = fmt::format("release {} is published, but readers by path may not see it "
                                     "yet: {}",
                                     release.number, error->cause()),
                .remedy = "the next `weir run` finishes it"}));
  }

  void TidyUp(const warehouse::StagedTable& table, const warehouse::Release& latest) {
    if (recorder_->MayHaveLeftovers(table.entry.name)) {
      RemoveRivalFiles(warehouse(), table, author_.update_id);
    }
    // After a rebase, our snapshot lacks the other writer's files.
    if (latest.Find(table.entry.name)->parts != table.entry.parts) return;
    for (const auto& [part, view] : table.parts) {
      delta::CheckpointIfDue(warehouse().io(), view->snapshot, author_.now);
    }
  }

  void Fail(Task& task, const Error& error) {
    task.Fail(error);
    failed_components_.insert(task.component);
    Note(task.report.error);
  }

  void Note(const std::optional<Error>& error) {
    if (!error) return;
    if (error->Is(codes::kCancelled)) {
      report_.cancelled = true;
    } else {
      report_.errors.push_back(*error);
    }
  }

  /// Gives the tables that neither finished nor failed their final state.
  void Settle() {
    for (Task& task : tasks_) {
      TableState& state = task.report.state;
      if (state == TableState::kStaged) {
        state = report_.cancelled ? TableState::kCancelled : TableState::kHeldBack;
      } else if (state == TableState::kPending && (!options_.dry_run || task.input_failed)) {
        state = report_.cancelled ? TableState::kCancelled : TableState::kSkipped;
      }
    }
  }

  void Record() {
    const std::string reason = report_.errors.empty() ? "" : report_.errors.front().cause();
    if (!planner_.HasGraph() && !report_.cancelled) recorder_->FailAll(reason);
    std::set<warehouse::TableName> defined;
    for (const Task& task : tasks_) {
      if (!IsStored(task)) continue;
      defined.insert(task.dataset->stored_name);
      const bool is_abandoned = task.has_written && !task.may_be_released;
      const bool is_kept = is_abandoned && task.report.state == TableState::kHeldBack;
      const warehouse::TableName& name = task.dataset->stored_name;
      if (is_abandoned && !is_kept) {
        RemoveStagedFiles(warehouse(), name, FilePrefix(task.update->base(), author_.update_id));
      }
      recorder_->Record(name, task.report, task.report.error ? task.report.error->cause() : reason,
                        is_kept ? &*task.staged : nullptr, clock_());
    }
    if (!tasks_.empty()) recorder_->ForgetAllBut(defined);
    recorder_->Finish(report_, clock_());
  }

  const Workspace& workspace_;
  const UpdateOptions& options_;
  Observer& observer_;
  Micros (*clock_)();
  const warehouse::Author author_;

  Planner planner_;

  std::mutex mutex_;  ///< Guards what follows while tasks run.
  std::vector<Task>& tasks_;
  UpdateReport report_;
  std::optional<Recorder> recorder_;
  std::set<std::size_t> failed_components_;
  bool refused_ = false;
};

}  // namespace

std::string StateName(TableState state) {
  constexpr std::array kNames = {"valid",   "unchanged", "staged",   "published", "failed",
                                 "skipped", "held back", "excluded", "cancelled"};
  return kNames.at(static_cast<std::size_t>(state));
}

flows::RowCounts TableReport::Counts() const {
  flows::RowCounts sum;
  for (const flows::FlowReport& flow : flows) sum += flow.counts;
  return sum;
}

std::shared_ptr<void> WaitForLock(const Workspace& workspace, Observer& observer) {
  for (int attempt = 0;; ++attempt) {
    if (auto lock = TryLockPipeline(workspace.warehouse(), workspace.project().name)) return lock;
    // `weir status` holds the lock for an instant, which is not worth a message.
    if (attempt == 2) {
      observer.OnNotice({.message = fmt::format("waiting for another update of '{}' to end",
                                                workspace.project().name)});
    }
    ThrowIfCancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

UpdateReport RunUpdate(const Workspace& workspace, const UpdateOptions& options, Observer& observer,
                       Micros (*clock)()) {
  const std::shared_ptr<void> lock = options.dry_run ? nullptr : WaitForLock(workspace, observer);
  return Update(workspace, options, observer, clock).Run();
}

}  // namespace weir::update
