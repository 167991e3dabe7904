#include "cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>

#include "base/text.h"
#include "cli/terminal.h"

namespace weir::cli {
namespace {

constexpr Micros kTick = 100 * kMicrosPerMilli;

bool CanRedraw() {
  const char* terminal = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return isatty(STDERR_FILENO) != 0 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

}  // namespace

std::string NoticesOf(const update::TableReport& table) {
  std::string lines;
  const auto add = [&](Notice::Level level, const std::string& message) {
    lines += FormatNotice({level, fmt::format("{}: {}", table.label, message)});
  };
  if (table.late && !table.error) {
    lines += FormatNotice({Notice::Level::kWarning, table.late->cause()});
  }
  for (const flows::FlowReport& flow : table.flows) {
    for (const Notice& notice : flow.notices) add(notice.level, notice.message);
    if (!flow.rescued_by_column.empty()) {
      add(Notice::Level::kWarning, flows::DescribeRescued(flow.rescued_by_column));
    }
    if (flow.counts.malformed > 0) {
      add(Notice::Level::kWarning,
          fmt::format("{} could not be read", Count(flow.counts.malformed, "malformed record")));
    }
    for (const warehouse::RuleCount& rule : flow.expectations) {
      if (rule.failed == 0 || table.error) continue;
      add(Notice::Level::kWarning,
          fmt::format("{} of {} broke '{}'", WithThousands(rule.failed),
                      Count(rule.passed + rule.failed, "row"), Printable(rule.name)));
    }
  }
  return lines;
}

ProgressDisplay::ProgressDisplay() : live_(CanRedraw()) {
  if (!live_) return;
  ticker_ = std::thread([this] {
    std::unique_lock lock(mutex_);
    while (!stop_.wait_for(lock, std::chrono::microseconds(kTick), [&] { return stopping_; })) {
      Show("");
    }
  });
}

ProgressDisplay::~ProgressDisplay() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    running_.clear();
    Show("");
  }
  stop_.notify_all();
  if (ticker_.joinable()) ticker_.join();
}

void ProgressDisplay::OnNotice(const Notice& notice) {
  const std::scoped_lock lock(mutex_);
  Show(FormatNotice(notice));
}

void ProgressDisplay::OnPlanned(std::size_t tables) {
  const std::scoped_lock lock(mutex_);
  total_ = tables;
  finished_ = 0;
}

void ProgressDisplay::OnTableStarted(const std::string& label,
                                     const std::atomic<std::int64_t>& rows) {
  const std::scoped_lock lock(mutex_);
  running_[label] = {&rows, Now()};
  Show(live_ ? "" : fmt::format("{}: running\n", label));
}

void ProgressDisplay::OnTableFinished(const update::TableReport& table) {
  const std::scoped_lock lock(mutex_);
  ++finished_;
  std::string lines;
  if (running_.erase(table.label) > 0 && !live_) {
    lines = table.error
                ? fmt::format("{}: {}\n", table.label, StateName(table.state))
                : fmt::format("{}: wrote {} in {}\n", table.label,
                              Count(table.Counts().written, "row"), FormatDuration(table.duration));
  }
  Show(lines + NoticesOf(table));
}

void ProgressDisplay::Show(const std::string& lines) {
  if (!live_) return PrintToStderr(lines);
  constexpr std::array kSpinner = {'|', '/', '-', '\\'};
  const Micros now = Now();
  std::string text = block_height_ == 0 ? "" : fmt::format("\x1b[{}F\x1b[J", block_height_);
  text += lines;
  block_height_ = 0;
  if (!running_.empty()) {
    // Wrapping is turned off, since a wrapped line would spoil the count of lines to erase.
    text += fmt::format("\x1b[?7l{} of {} done\n", finished_,
                        Count(static_cast<std::int64_t>(total_), "table"));
    for (const auto& [label, table] : running_) {
      text += fmt::format("\x1b[36m{}\x1b[0m {:<28} {:>18} {:>10}\n",
                          kSpinner.at(now / kTick % kSpinner.size()), label,
                          Count(table.rows->load(), "row"), FormatDuration(now - table.start));
    }
    text += "\x1b[?7h";
    block_height_ = running_.size() + 1;
  }
  PrintToStderr(text);
}

}  // namespace weir::cli
