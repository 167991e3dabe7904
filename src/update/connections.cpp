#include "update/connections.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "flows/ingest/marks.h"
#include "update/attempt.h"

namespace weir::update {
namespace {

bool IsIngested(const pipeline::Project& project, const std::string& connection) {
  return project.ingestion && project.ingestion->source.connection.name == connection;
}

connectors::SourceRequest RequestFor(const pipeline::Project& project, const std::string& name,
                                     Observer& observer) {
  const auto found = std::ranges::find(project.connections, name, &connectors::Connection::name);
  if (found == project.connections.end()) {
    std::vector<std::string> known;
    known.reserve(project.connections.size());
    for (const connectors::Connection& each : project.connections) known.push_back(each.name);
    throw Error(codes::kInvalidProject,
                {.cause = fmt::format("the project has no connection '{}'", Printable(name)),
                 .remedy = DidYouMean(name, known,
                                      known.empty() ? "define it under `connections` in weir.yml"
                                                    : "it has " + ListNames(known))});
  }
  connectors::SourceRequest request{.connection = *found, .pipeline = project.name};
  if (IsIngested(project, name)) request = project.ingestion->source;
  request.notify = [&observer](const Notice& notice) { observer.OnNotice(notice); };
  return request;
}

void RequireNoFollowers(const Workspace& workspace, const std::string& name) {
  const pipeline::Project& project = workspace.project();
  std::vector<std::string> labels;
  const warehouse::Release latest = workspace.warehouse().Latest();
  for (const auto& [table, entry] : latest.tables) {
    if (entry.owner != project.name) continue;
    const auto state = flows::ingest::ReadStanding(workspace.warehouse(), &entry, {}).state;
    if (state && state->table.capture == connectors::Capture::kLog)
      labels.push_back(table.ShortIn(project.defaults));
  }
  if (labels.empty()) return;
  throw Error(codes::kWouldLoseData,
              {.cause = fmt::format("the changes that '{}' keeps for {} would be lost, and each "
                                    "would need a new snapshot",
                                    Printable(name), ListNames(labels)),
               .remedy = "add --force if the pipeline is being retired; its tables stay readable"});
}

}  // namespace

std::vector<connectors::Finding> TestConnection(const Workspace& workspace, const std::string& name,
                                                Observer& observer) {
  using Level = connectors::Finding::Level;
  const pipeline::Project& project = workspace.project();
  const auto connector = OpenConnector(RequestFor(project, name, observer));
  std::vector<connectors::Finding> listing;
  std::vector<connectors::TableRequest> requests;
  if (IsIngested(project, name)) {
    const auto list = [&](const connectors::TableId& schema) {
      std::vector<connectors::TableId> tables;
      if (const auto error = Attempt([&] { tables = connector->ListTables(schema); })) {
        listing.push_back({Level::kFault, error->cause(), {error->remedy()}});
      } else if (tables.empty()) {
        listing.push_back({Level::kWarning, fmt::format("the schema '{}' has no table to copy",
                                                        Printable(schema.schema))});
      }
      return tables;
    };
    for (const pipeline::IngestedTable& table : ExpandSchemas(*project.ingestion, list))
      requests.push_back(table.request);
  }
  std::vector<connectors::Finding> findings = connector->Test(requests);
  // A fault in signing in is told once.
  if (std::ranges::count(findings, Level::kFault, &connectors::Finding::level) == 0)
    findings.insert(findings.end(), listing.begin(), listing.end());
  return findings;
}

std::vector<std::string> DropConnection(const Workspace& workspace, const std::string& name,
                                        bool force, Observer& observer) {
  const auto connector = OpenConnector(RequestFor(workspace.project(), name, observer));
  const std::shared_ptr<void> lock = WaitForLock(workspace, observer);
  if (!force && IsIngested(workspace.project(), name)) RequireNoFollowers(workspace, name);
  return connector->Drop();
}

}  // namespace weir::update
