#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "update/update.h"

namespace weir::cli {

/// The lines that tell of what a finished table rescued, dropped or warned of.
std::string NoticesOf(const update::TableReport& table);

/// Shows an update on standard error: a line for each event and, on a terminal, a live block of
/// the running tables below those lines.
class ProgressDisplay : public update::Observer {
 public:
  ProgressDisplay();
  ~ProgressDisplay() override;
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void OnNotice(const Notice& notice) override;
  void OnPlanned(std::size_t tables) override;
  void OnTableStarted(const std::string& label, const std::atomic<std::int64_t>& rows) override;
  void OnCopying(const update::CopyProgress& progress) override;
  void OnTableFinished(const update::TableReport& table) override;

 private:
  struct Running {
    const std::atomic<std::int64_t>* rows;
    Micros start;
  };

  struct Copying {
    update::CopyProgress progress;
    std::int64_t first_rows = 0;
    Micros start = 0;
    Micros shown = 0;

    [[nodiscard]] std::string Describe(Micros now) const;
  };

  /// Replaces the live block with `lines` and a new block. Requires the mutex.
  void Show(const std::string& lines);

  const bool live_;
  std::mutex mutex_;
  std::condition_variable stop_;
  bool stopping_ = false;
  std::map<std::string, Running> running_;
  std::map<std::string, Copying> copying_;
  std::size_t total_ = 0;
  std::size_t finished_ = 0;
  std::size_t block_height_ = 0;
  std::thread ticker_;
};

}  // namespace weir::cli
