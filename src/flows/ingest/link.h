#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "flows/ingest/marks.h"
#include "pipeline/project.h"

namespace weir::flows::ingest {

/// One command's way to the source of a project's ingestion_definition. It opens the connector, and
/// reads the marks, when they are first needed. Thread-safe, but for changes to the marks.
class Link {
 public:
  Link(const pipeline::Project& project, const warehouse::Warehouse& warehouse,
       std::function<void(const Notice&)> notify);

  connectors::Connector& connector();
  Marks& marks();
  /// Writes the marks if they have changed.
  void SaveMarks();

  void Notify(const Notice& notice) const { notify_(notice); }

  /// Asks the source, and notes the answer in the marks. Of tables that would be copied to one
  /// name, it gives the first to have come. Of a schema that is gone, it gives those that it had.
  std::vector<connectors::TableId> ListTables(const connectors::TableId& schema);
  /// As the last update found them.
  std::vector<connectors::TableId> LastListed(const connectors::TableId& schema);

  /// A fault that two tables met alike is taken to be the source's, and the rest are not tried:
  /// each would wait as long, or bring an account nearer to being locked.
  connectors::SourceTable Describe(const connectors::TableRequest& request,
                                   const connectors::SourceTable* earlier);

 private:
  const pipeline::Project& project_;
  const warehouse::Warehouse& warehouse_;
  std::function<void(const Notice&)> notify_;

  std::mutex mutex_;
  std::unique_ptr<connectors::Connector> connector_;
  std::optional<Marks> marks_;
  std::string saved_marks_;
  std::map<std::string, connectors::TableId> faults_;  ///< By cause: who met it first.
  std::optional<Error> shared_fault_;
};

}  // namespace weir::flows::ingest
