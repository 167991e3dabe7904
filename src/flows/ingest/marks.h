#pragma once

// Progress that changed no row, and so made no commit: a quiet table's position, which lets its
// source forget, and the tables last seen in each schema. It is kept outside releases. If it is
// lost, a source that has forgotten more than the released state knows says so.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "flows/ingest/copy_state.h"
#include "warehouse/warehouse.h"

namespace weir::flows::ingest {

struct Marks {
  struct Table {
    std::string base;  ///< Names the released state that this one follows.
    CopyState state;
  };
  std::map<std::string, Table> tables;                      ///< By stored name.
  std::map<std::string, std::vector<std::string>> schemas;  ///< Each in order of arrival.
  bool has_begun = false;  ///< What weir has made at the source is this warehouse's.
};

Marks ReadMarks(const warehouse::Warehouse& warehouse, const std::string& pipeline);
std::string EncodeMarks(const Marks& marks);
void WriteMarks(const warehouse::Warehouse& warehouse, const std::string& pipeline,
                const Marks& marks);

/// A table's latest progress.
struct Standing {
  std::string base;                ///< Empty for a table that is not a copy, or is not there.
  std::optional<CopyState> state;  ///< Likewise.
  bool is_other_table = false;     ///< A streaming table of another kind has its name.
};

Standing ReadStanding(const warehouse::Warehouse& warehouse, const warehouse::TableEntry* entry,
                      const Marks& marks);

}  // namespace weir::flows::ingest
