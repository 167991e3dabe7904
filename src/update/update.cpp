#include "update/update.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "base/as_error.h"
#include "base/cancel.h"
#include "base/ids.h"
#include "base/text.h"
#include "flows/table_update.h"
#include "update/events.h"
#include "update/read_check.h"
#include "update/recorder.h"
#include "update/scheduler.h"
#include "update/selection.h"

namespace weir::update {
namespace {

using pipeline::Dataset;
using sql::DatasetKind;

/// Runs `work`, and returns what it threw as an Error.
std::optional<Error> Attempt(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const std::exception& failure) {
    return AsError(failure);
  }
}

/// Whether the fault is in one table's input or storage, so that unconnected tables may go on.
/// Anything else that shows before the flows run is a mistake or a refusal, and stops them all.
bool IsLocal(const Error& error) {
  return error.Is(codes::kMalformedFile) || error.Is(codes::kNoSchema) ||
         error.Is(codes::kPathNotFound) || error.Is(codes::kIo) || error.Is(codes::kCorruptTable) ||
         error.Is(codes::kTableBlocked);
}

struct Task {
  const Dataset* dataset = nullptr;
  std::unique_ptr<flows::TableUpdate> update;  ///< Null for a table that is left out.
  std::size_t component = 0;
  bool input_failed = false;
  bool has_written = false;
  std::optional<warehouse::StagedTable> staged;
  bool may_be_released = false;  ///< A release was attempted, so its files must stay.
  TableReport report;
};

class Update {
 public:
  Update(const Workspace& workspace, const UpdateOptions& options, Observer& observer,
         Micros (*clock)())
      : workspace_(workspace),
        options_(options),
        observer_(observer),
        clock_(clock),
        author_{workspace.project().name, NewUuid(), clock()},
        report_{.id = author_.update_id, .pipeline = author_.pipeline} {}

  UpdateReport Run() {
    if (!options_.dry_run) {
      recorder_.emplace(warehouse(), author_);
      LogUpdateStart(recorder_->events(), options_, CurrentUser(), author_.now);
    }
    Note(Attempt([&] {
      Load();
      Prepare();
      if (options_.dry_run) return;
      observer_.OnPlanned(Selected().size());
      RunInOrder(prerequisites_, Workers(), [&](std::size_t task) { RunTask(task); });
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
      if (task.update && IsStored(task)) names.push_back(task.dataset->stored_name);
    }
    return names;
  }

  void Load() {
    const pipeline::Project& project = workspace_.project();
    std::vector<Notice> notices;
    graph_.emplace(pipeline::LoadGraph(workspace_.storage(), project, &notices));
    for (const Notice& notice : notices) observer_.OnNotice(notice);
    context_.reset(new flows::Context{project, &*graph_, author_.update_id, author_.now,
                                      CurrentUser(), options_.force});
    const auto chosen = Select(*graph_, project.defaults, options_);

    warehouse::LogOutcome logged{.release = warehouse().Latest()};
    if (!options_.dry_run) logged = LogCommits(warehouse(), logged.release, author_);
    blocked_ = std::move(logged.blocked);
    tables_.emplace(warehouse(), std::move(logged.release));

    std::map<const Dataset*, std::size_t> index;
    for (const Dataset* dataset : graph_->datasets()) {
      index[dataset] = tasks_.size();
      tasks_.push_back(NewTask(*dataset, chosen.at(dataset)));
      std::set<std::size_t> inputs;
      for (const auto& dependency : dataset->dependencies)
        inputs.insert(index.at(dependency.dataset));
      prerequisites_.emplace_back(inputs.begin(), inputs.end());
    }
    const std::vector<std::size_t> components = FindComponents(prerequisites_);
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      tasks_[i].component = project.publish_each_table ? i : components[i];
    }
  }

  [[nodiscard]] Task NewTask(const Dataset& dataset, Refresh refresh) const {
    Task task{.dataset = &dataset,
              .report = {.label = dataset.label,
                         .name = dataset.name.ToString(),
                         .kind = KindName(flows::KindOf(dataset)),
                         .full_refresh = refresh == Refresh::kFull && dataset.HasRows()}};
    for (const pipeline::Flow& flow : dataset.flows) {
      if (dataset.HasRows()) task.report.flows.push_back({.name = flow.name});
    }
    if (refresh == Refresh::kNone) {
      task.report.state = TableState::kExcluded;
    } else {
      task.update =
          std::make_unique<flows::TableUpdate>(*context_, dataset, refresh == Refresh::kFull);
    }
    return task;
  }

  void Prepare() {
    const std::unique_ptr<warehouse::Tables> preview = tables_->Branch();
    const ReadCheck reads(workspace_.project(), *graph_, *tables_);
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      Task& task = tasks_[i];
      if (FollowsFailure(i) || !task.update) continue;
      auto error = Attempt([&] {
        ThrowIfCancelled();
        const auto blocked = blocked_.find(task.dataset->stored_name);
        if (blocked != blocked_.end() && !task.report.full_refresh) throw Error(blocked->second);
        task.update->Prepare(*tables_, *preview);
      });
      // A read out of order explains any other error, such as a table that does not exist yet.
      const auto out_of_order = Attempt([&] {
        for (const Notice& notice : reads.Check(*task.dataset, preview->TakeFoldersRead())) {
          observer_.OnNotice(notice);
        }
      });
      if (out_of_order) error = out_of_order;
      task.report.schema = task.update->schema();
      if (!error) continue;
      Fail(task, *error);
      refused_ = refused_ || !IsLocal(*error);
    }
  }

  /// Whether something that the task reads has failed. Requires that those have been asked.
  bool FollowsFailure(std::size_t i) {
    for (const std::size_t input : prerequisites_[i]) {
      const Task& other = tasks_[input];
      if (other.input_failed || other.report.state == TableState::kFailed)
        tasks_[i].input_failed = true;
    }
    return tasks_[i].input_failed;
  }

  void RunTask(std::size_t i) {
    Task& task = tasks_[i];
    {
      const std::scoped_lock lock(mutex_);
      if (FollowsFailure(i) || task.report.state != TableState::kPending || refused_ ||
          failed_components_.contains(task.component) || CancelRequested()) {
        return;
      }
    }
    const Micros start = clock_();
    auto error =
        Attempt([&] { task.staged = task.update->Run(*tables_, [&] { BeginChange(task); }); });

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
    task.report.state = error.Is(codes::kCancelled) ? TableState::kCancelled : TableState::kFailed;
    task.report.error = error.OrAt(task.dataset->location());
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
    if (!graph_ && !report_.cancelled) recorder_->FailAll(reason);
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

  std::optional<pipeline::Graph> graph_;
  std::unique_ptr<flows::Context> context_;
  std::optional<warehouse::Tables> tables_;
  std::map<warehouse::TableName, Error> blocked_;
  std::vector<std::vector<std::size_t>> prerequisites_;

  std::mutex mutex_;  ///< Guards what follows while tasks run.
  UpdateReport report_;
  std::optional<Recorder> recorder_;
  std::vector<Task> tasks_;
  std::set<std::size_t> failed_components_;
  bool refused_ = false;
};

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

UpdateReport RunUpdate(const Workspace& workspace, const UpdateOptions& options, Observer& observer,
                       Micros (*clock)()) {
  const std::shared_ptr<void> lock = options.dry_run ? nullptr : WaitForLock(workspace, observer);
  return Update(workspace, options, observer, clock).Run();
}

}  // namespace weir::update
