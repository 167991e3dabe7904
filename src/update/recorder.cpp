#include "update/recorder.h"

#include <algorithm>
#include <utility>

#include "update/events.h"

namespace weir::update {
namespace {

using warehouse::JournalEntry;
using Outcome = JournalEntry::Outcome;

Outcome OutcomeOf(TableState state) {
  switch (state) {
    case TableState::kPublished:
    case TableState::kUnchanged:
      return Outcome::kSucceeded;
    case TableState::kFailed:
      return Outcome::kFailed;
    case TableState::kCancelled:
      return Outcome::kCancelled;
    default:
      return Outcome::kHeldBack;
  }
}

std::vector<warehouse::RuleCount> SumOverFlows(const TableReport& report) {
  std::vector<warehouse::RuleCount> sums;
  for (const flows::FlowReport& flow : report.flows) {
    for (const warehouse::RuleCount& rule : flow.expectations) {
      const auto sum = std::find_if(sums.begin(), sums.end(), [&](const auto& other) {
        return other.dataset == rule.dataset && other.name == rule.name;
      });
      if (sum == sums.end()) {
        sums.push_back(rule);
      } else {
        sum->passed += rule.passed;
        sum->failed += rule.failed;
      }
    }
  }
  return sums;
}

}  // namespace

Recorder::Recorder(const warehouse::Warehouse& warehouse, warehouse::Author author)
    : warehouse_(warehouse), author_(std::move(author)), events_(warehouse, author_) {
  try {
    journal_ = ReadJournal(warehouse, author_.pipeline);
  } catch (const Error& error) {
    // No row or progress depends on the journal, so a damaged one is begun again.
    if (!error.Is(codes::kCorruptWarehouse)) throw;
    changed_ = true;
  }
  for (auto& [table, entry] : journal_) {
    if (entry.outcome != Outcome::kSucceeded) entry.may_have_leftovers = true;
  }
}

void Recorder::Begin(const std::vector<warehouse::TableName>& tables) {
  if (std::exchange(begun_, true)) return;
  for (const warehouse::TableName& table : tables) {
    JournalEntry& entry = journal_[table];
    RemoveStaged(table, entry);
    entry.outcome = Outcome::kStarted;
    entry.update_id = author_.update_id;
  }
  WriteJournal(warehouse_, author_.pipeline, journal_);
  events_.Flush();
}

bool Recorder::MayHaveLeftovers(const warehouse::TableName& table) const {
  const auto found = journal_.find(table);
  return found != journal_.end() && found->second.may_have_leftovers;
}

void Recorder::Record(const warehouse::TableName& table, const TableReport& report,
                      const std::string& reason, const warehouse::StagedTable* kept, Micros time) {
  LogTableEnd(events_, report, time);
  if (report.state == TableState::kExcluded) return;
  JournalEntry& entry = journal_[table];
  if (report.state == TableState::kUnchanged && entry.outcome == Outcome::kSucceeded) return;

  changed_ = true;
  RemoveStaged(table, entry);
  entry.outcome = OutcomeOf(report.state);
  entry.update_id = author_.update_id;
  entry.reason = entry.outcome == Outcome::kSucceeded ? "" : reason;
  if (report.state == TableState::kPublished) {
    entry.may_have_leftovers = false;
    if (report.Counts().read > 0 || report.Counts().written > 0)
      entry.quality = SumOverFlows(report);
  }
  if (kept == nullptr) return;
  entry.staged_prefix = FilePrefix(kept->base, author_.update_id);
  for (const auto& [part, view] : kept->parts) entry.staged_commits[part] = view->unlogged.back();
}

void Recorder::FailAll(const std::string& reason) {
  for (auto& [table, entry] : journal_) {
    entry.outcome = Outcome::kFailed;
    entry.update_id = author_.update_id;
    entry.reason = reason;
    changed_ = true;
  }
}

void Recorder::ForgetAllBut(const std::set<warehouse::TableName>& defined) {
  for (auto entry = journal_.begin(); entry != journal_.end();) {
    if (defined.contains(entry->first)) {
      ++entry;
      continue;
    }
    RemoveStaged(entry->first, entry->second);
    entry = journal_.erase(entry);
    changed_ = true;
  }
}

void Recorder::Finish(const UpdateReport& report, Micros time) {
  if (changed_) WriteJournal(warehouse_, author_.pipeline, journal_);
  LogUpdateEnd(events_, report, time);
  events_.Flush();
}

/// A prefix is recorded only by an update that has decided never to release those files.
void Recorder::RemoveStaged(const warehouse::TableName& table, JournalEntry& entry) {
  if (!entry.staged_prefix.empty()) RemoveStagedFiles(warehouse_, table, entry.staged_prefix);
  entry.staged_prefix.clear();
  entry.staged_commits.clear();
}

}  // namespace weir::update
