#include "flows/ingest/link.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"

namespace weir::flows::ingest {

Link::Link(const pipeline::Project& project, const warehouse::Warehouse& warehouse,
           std::function<void(const Notice&)> notify)
    : project_(project), warehouse_(warehouse), notify_(std::move(notify)) {}

connectors::Connector& Link::connector() {
  const std::scoped_lock lock(mutex_);
  if (!connector_) {
    connectors::SourceRequest request = project_.ingestion.value().source;
    request.notify = notify_;
    connector_ = OpenConnector(request);
  }
  return *connector_;
}

Marks& Link::marks() {
  const std::scoped_lock lock(mutex_);
  if (!marks_) saved_marks_ = EncodeMarks(marks_.emplace(ReadMarks(warehouse_, project_.name)));
  return *marks_;
}

void Link::SaveMarks() {
  std::string text = EncodeMarks(marks());
  if (text == saved_marks_) return;
  WriteMarks(warehouse_, project_.name, marks());
  saved_marks_ = std::move(text);
}

std::vector<connectors::TableId> Link::ListTables(const connectors::TableId& schema) {
  std::vector<std::string>& names = marks().schemas[schema.schema];
  std::vector<connectors::TableId> tables;
  try {
    tables = connector().ListTables(schema);
  } catch (const Error& error) {
    if (!error.Is(codes::kUnknownTable) || names.empty()) throw;
    return LastListed(schema);
  }
  const std::set<std::string> known(names.begin(), names.end());
  std::ranges::stable_partition(tables,
                                [&](const auto& table) { return known.contains(table.name); });
  std::map<std::string, std::string> taken;
  names.clear();
  for (const connectors::TableId& table : tables) {
    const auto [first, is_new] =
        taken.emplace(ToLower(pipeline::AsTableName(table.name)), table.name);
    if (is_new) {
      names.push_back(table.name);
    } else if (!pipeline::IsNamed(*project_.ingestion, table)) {
      Notify({Notice::Level::kWarning, fmt::format("{} is not copied, as '{}' takes its name; list "
                                                   "it as a `table`, with a `destination_table`",
                                                   table.ToString(), Printable(first->second))});
    }
  }
  return LastListed(schema);
}

std::vector<connectors::TableId> Link::LastListed(const connectors::TableId& schema) {
  std::vector<connectors::TableId> tables;
  for (const std::string& name : marks().schemas[schema.schema])
    tables.emplace_back(schema).name = name;
  return tables;
}

connectors::SourceTable Link::Describe(const connectors::TableRequest& request,
                                       const connectors::SourceTable* earlier) {
  if (const std::scoped_lock lock(mutex_); shared_fault_) throw Error(*shared_fault_);
  try {
    return connector().Describe(request, earlier);
  } catch (const Error& error) {
    if (!error.Is(codes::kSourceRefused) && !error.Is(codes::kSourceUnavailable)) throw;
    const std::scoped_lock lock(mutex_);
    if (faults_.try_emplace(error.cause(), request.id).first->second != request.id)
      shared_fault_ = error;
    throw;
  }
}

}  // namespace weir::flows::ingest
