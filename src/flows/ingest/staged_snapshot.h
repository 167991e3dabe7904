#pragma once

// A snapshot in the making. Its files and its bookmark are kept in the warehouse, outside releases,
// so that a later update goes on where this one stops.

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "flows/ingest/copy_state.h"
#include "flows/ingest/spool.h"
#include "warehouse/warehouse.h"

namespace weir::flows::ingest {

/// Holds all the snapshots of a pipeline to one rate.
class Throttle {
 public:
  explicit Throttle(std::int64_t rows_per_second) : rate_(rows_per_second) {}

  /// Waits until `rows` more may have been read. Thread-safe.
  void Take(std::int64_t rows);
  /// How many to take at a time.
  [[nodiscard]] std::int64_t Step() const;

 private:
  std::int64_t rate_;
  std::mutex mutex_;
  Micros free_at_ = 0;
};

struct StagedSnapshot {
  std::string folder;
  std::string base;  ///< Names the released state that it is to replace.
  CopyState state;   ///< As if the snapshot were a table of its own.
  connectors::Bookmark bookmark;
  Spool::Files files;

  [[nodiscard]] std::int64_t Rows() const;
};

/// Where a pipeline's snapshots are, each in a folder.
std::string SnapshotsFolder(const warehouse::Warehouse& warehouse, const std::string& pipeline);
std::string SnapshotFolderName(const warehouse::TableName& table);

/// Nothing if there is none, or it is for another `base`, or some of it is gone.
std::optional<StagedSnapshot> LoadSnapshot(storage::Storage& storage, const std::string& folder,
                                           const std::string& base);
void SaveSnapshot(storage::Storage& storage, const StagedSnapshot& snapshot);
void RemoveSnapshot(storage::Storage& storage, const std::string& folder);

struct CopyPace {
  Throttle& throttle;
  std::int64_t chunk_rows = 0;
  Micros until = 0;  ///< It stops after the first chunk that ends later.
  std::function<void(std::int64_t rows)> report;  ///< Told how many the snapshot has so far.
};

/// Copies until the snapshot is done or the time is up, and saves it now and then. After a failure
/// it is as it was last saved.
void ContinueSnapshot(connectors::Connector& connector, const connectors::Reading& reading,
                      const delta::Io& io, const CopyPace& pace, StagedSnapshot& snapshot);

/// All of `reading`, in scratch files.
Spool::Files CopyWhole(connectors::Connector& connector, const connectors::Reading& reading,
                       engine::Engine& engine, const CopyPace& pace);

}  // namespace weir::flows::ingest
