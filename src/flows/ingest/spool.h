#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/connector.h"
#include "engine/engine.h"

namespace weir::flows::ingest {

/// The values of a spooled row's `change`: connectors::Change, and the upsert that follows a move.
inline constexpr int kSpooledUpsert = 0;
inline constexpr int kSpooledMove = 2;
inline constexpr int kSpooledTruncate = 3;
inline constexpr int kSpooledMoveIn = 4;

/// SQL: a spooled row is an upsert of either kind.
std::string IsUpsert();

struct Spooled {
  std::vector<engine::WrittenFile> files;
  std::int64_t rows = 0;
  Micros clock = 0;  ///< The last row's time. A move's is one less than its upsert's.
  std::vector<Micros> truncates;
  bool has_moves = false;
  /// The sets of columns, by position, that rows left out as unchanged. A row's `keeps` is the
  /// number of its set, from 1, or 0.
  std::map<std::vector<std::size_t>, std::int64_t> unchanged;
};

/// Takes a connector's rows, and writes them to Parquet files on another thread.
class Spool final : public connectors::RowSink {
 public:
  using Files = std::vector<engine::WrittenFile>;

  static constexpr std::size_t kUsualBytes = std::size_t{32} << 20;

  struct Options {
    std::string folder;  ///< Empty: the engine's scratch folder.
    /// If given, each row gets a later time than this and than the row before, and none earlier
    /// than its commit or, without one, than `now`. Else the time is 0.
    std::optional<Micros> clock;
    Micros now = 0;
    std::size_t most_bytes = kUsualBytes;  ///< In memory, and as much again being written.
    std::function<void()> on_row;
  };

  Spool(engine::Engine& engine, std::vector<connectors::SourceColumn> columns, Options options);

  void Add(connectors::Change change, std::span<const connectors::Cell> cells,
           Micros time) override;

  /// Starts to write what it holds. `then` is given all files so far, once they are written.
  void Flush(std::function<void(const Files&)> then = nullptr);
  /// Writes the rest, and waits.
  const Spooled& Finish();

  [[nodiscard]] std::int64_t rows() const { return spooled_.rows; }
  [[nodiscard]] std::size_t held_bytes() const { return held_ ? held_->bytes() : 0; }

 private:
  engine::Engine& engine_;
  std::vector<connectors::SourceColumn> columns_;
  Options options_;
  std::shared_ptr<formats::PackedRows> held_;
  Spooled spooled_;
  bool follows_move_ = false;
  std::future<void> writing_;  ///< Last, so that it ends before what it uses.
};

/// Reads a spool's files as `time`, `change`, `keeps`, a column c0, c1... for each of `columns`,
/// and `rescued`. Columns are matched by id; one that the files lack is NULL.
plan::PlanPtr ScanSpooled(const Spool::Files& files,
                          const std::vector<connectors::SourceColumn>& columns);

}  // namespace weir::flows::ingest
