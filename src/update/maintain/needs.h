#pragma once

// What the releases that are kept need of a warehouse, whichever pipeline made them.

#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sources/source.h"
#include "update/maintain/job.h"

namespace weir::update::maintain {

/// The retention periods in force.
struct Periods {
  Micros now = 0;
  std::optional<Micros> retain;
  Micros least = 0;  ///< No period is shorter.

  /// What ended by this time, and would usually stay for `period`, may go.
  [[nodiscard]] Micros Cutoff(Micros period) const {
    const Micros length = std::max(retain.value_or(period), least);
    // A clock that is ahead of ours must not keep what is to be erased.
    return length == 0 ? std::numeric_limits<Micros>::max() : now - length;
  }
};

/// A flow's place in one of its inputs.
struct Reader {
  warehouse::TableEntry table;  ///< That the flow writes.
  std::string flow;
  bool is_stream = false;
  bool is_current = false;  ///< Else only a rollback would bring the flow back here.
  sources::Position position;
  delta::Version version = delta::kNoVersion;

  /// "flow 'f' of pipeline 'p'".
  [[nodiscard]] std::string Describe() const;
};

struct TableNeeds {
  std::set<std::string> state_files;  ///< Attachments too.
  std::map<std::string, std::map<delta::Version, warehouse::PartVersion>> versions;  ///< By part.
};

struct Needs {
  warehouse::Release latest;
  std::map<warehouse::TableName, TableNeeds> tables;
  std::multimap<std::string, Reader> readers;  ///< By the id of the Delta table that they read.
  std::vector<Reader> event_readers;           ///< Streams over some pipeline's event log.
  /// The entries that name each commit body which is still there, by its path.
  std::multimap<std::string, warehouse::TableEntry> bodies;
  std::int64_t oldest_release = 0;
};

/// Keeps the releases that were the latest at some time in the period and, unless a period was
/// given, the one that each pipeline's rollback returns to.
Needs FindNeeds(const Job& job, const Periods& periods);

}  // namespace weir::update::maintain
