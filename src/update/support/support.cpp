#include "update/support.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "pipeline/functions.h"
#include "pipeline/graph.h"
#include "pipeline/libraries.h"
#include "update/support/python_files.h"
#include "update/support/stand_ins.h"
#include "update/support/uses.h"

namespace weir::update {
namespace {

using sql::Statement;
using Statements = std::vector<Statement>;

struct ParsedFile {
  FileSupport report;
  std::vector<Statements> parts;  ///< The settings of each hold to its end.
};

void Record(FileSupport& report, const std::function<void()>& check) {
  try {
    check();
  } catch (const Error& error) {
    if (error.Is(codes::kCancelled)) throw;
    report.errors.push_back(error.OrAt(Location::InFile(report.path)));
  }
}

void DropUnknownSettings(Statements& statements) {
  std::erase_if(statements, [](const Statement& statement) {
    const auto* set = std::get_if<sql::Set>(&statement.node);
    return set != nullptr && support::HasStandIn(set->value);
  });
  for (Statement& statement : statements) {
    if (auto* dataset = std::get_if<sql::CreateDataset>(&statement.node)) {
      std::erase_if(dataset->properties,
                    [](const Option& property) { return support::HasStandIn(property.value); });
    }
  }
}

/// Adds what the pipeline's other files may hold: the targets of flows, and the flows of tables.
Statements Completed(Statements statements) {
  std::set<std::string> declared;
  for (Statement& statement : statements) {
    auto* dataset = std::get_if<sql::CreateDataset>(&statement.node);
    if (dataset == nullptr) continue;
    declared.insert(ToLower(dataset->name.parts.back()));
    if (!dataset->flow && dataset->columns.empty())
      dataset->columns.push_back({.name = {"unknown"}, .type = TypeKind::kString});
  }
  Statements completed;
  for (const Statement& statement : statements) {
    const auto* flow = std::get_if<sql::CreateFlow>(&statement.node);
    if (flow != nullptr && declared.insert(ToLower(flow->target.parts.back())).second)
      completed.push_back({sql::CreateDataset{.name = flow->target}, statement.location});
    completed.push_back(statement);
  }
  return completed;
}

/// The files may be of several pipelines, so the file's own functions win over the others'.
pipeline::Defaults DefaultsFor(const ParsedFile& file, const pipeline::Project& project,
                               const plan::UserFunctions& shared) {
  plan::UserFunctions functions = *FunctionsOf(project, file.parts);
  functions.insert(shared.begin(), shared.end());
  pipeline::Defaults defaults = project.defaults;
  defaults.functions = std::make_shared<const plan::UserFunctions>(std::move(functions));
  return defaults;
}

void CheckStatements(const Statements& statements, pipeline::Defaults defaults,
                     engine::Engine& engine, FileSupport& report) {
  for (const Statement& statement : statements) {
    ApplyUseOrSet(statement, defaults);
    const plan::Session session{.now = Now(),
                                .catalog = defaults.catalog,
                                .schema = defaults.schema,
                                .settings = defaults.settings,
                                .functions = defaults.functions.get()};
    for (Error& error : support::CheckUses(statement, session, engine))
      report.errors.push_back(std::move(error));
  }
}

void SortAndThin(std::vector<Error>& errors) {
  const auto place = [](const Error& error) {
    return std::tuple(error.location().line, error.location().column, error.cause());
  };
  std::ranges::stable_sort(errors, {}, place);
  errors.erase(std::ranges::unique(errors, {}, place).begin(), errors.end());
}

Statements Flattened(const std::vector<Statements>& parts) {
  Statements all;
  for (const Statements& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// By their absolute paths.
std::map<std::string, ParsedFile> ParseAll(storage::Storage& storage,
                                           const pipeline::Project& project, engine::Engine& engine,
                                           const std::vector<std::string>& paths) {
  std::map<std::string, ParsedFile> files;
  std::vector<python::File> scripts;
  for (const std::string& path : SourcesAt(storage, project, paths)) {
    ParsedFile& file = files[path] = {{.path = pipeline::ShownPath(project, path)}};
    Record(file.report, [&] {
      const pipeline::Library library = ReadSource(storage, project, path);
      file.report.notices = library.SkippedCells();
      if (library.is_python) return scripts.push_back({path, library.source});
      file.parts = {support::ParseWithStandIns(library.source, project.parameters.text)};
    });
  }
  support::TryPython(project, engine, scripts,
                     [&](const python::File& script, python::Trial trial) {
                       ParsedFile& file = files.at(script.path);
                       file.parts = std::move(trial.program.statements);
                       file.report.errors = std::move(trial.errors);
                       std::ranges::move(trial.notices, std::back_inserter(file.report.notices));
                     });
  return files;
}

}  // namespace

std::vector<FileSupport> CheckSupport(storage::Storage& storage, const std::string& working_folder,
                                      const std::vector<std::string>& paths,
                                      const std::map<std::string, std::string>& parameters) {
  const pipeline::Project project{.name = "check",
                                  .folder = working_folder,
                                  .defaults = {{"main", "default"}},
                                  .parameters = {parameters, parameters}};
  const auto engine = engine::OpenLocalEngine(storage, {});
  std::map<std::string, ParsedFile> files = ParseAll(storage, project, *engine, paths);
  plan::UserFunctions shared;
  for (auto& [path, each] : files) {
    ParsedFile& file = each;
    std::ranges::for_each(file.parts, DropUnknownSettings);
    Record(file.report,
           [&] { shared.merge(plan::UserFunctions(*FunctionsOf(project, file.parts))); });
  }

  std::vector<FileSupport> reports;
  for (auto& [path, each] : files) {
    ParsedFile& file = each;
    Record(file.report, [&] {
      (void)pipeline::Graph(project, {.statements = {Completed(Flattened(file.parts))}});
    });
    Record(file.report, [&] {
      const pipeline::Defaults defaults = DefaultsFor(file, project, shared);
      for (const Statements& part : file.parts)
        CheckStatements(part, defaults, *engine, file.report);
    });
    SortAndThin(file.report.errors);
    reports.push_back(std::move(file.report));
  }
  return reports;
}

}  // namespace weir::update
