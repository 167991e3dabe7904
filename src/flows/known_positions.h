#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "sources/file_source.h"
#include "warehouse/tables.h"

namespace weir::flows {

/// Where all flows of a pipeline have read files to, for a query that has no state of its own, such
/// as a view's. They are read when one is first asked for. Thread-safe.
class KnownPositions {
 public:
  struct Entry {
    bool stream = false;
    sources::Position position;
    sources::AttachmentReader attachments;
  };

  /// One that the same path has left; null if there is none.
  const Entry* Find(const warehouse::Tables& tables, const std::string& pipeline,
                    const sources::FileRequest& request);

 private:
  void Add(const warehouse::Warehouse& warehouse, const warehouse::TableEntry& table);

  std::once_flag read_;
  std::vector<Entry> entries_;
};

}  // namespace weir::flows
