#include "python/program.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "python/declarations.h"
#include "python/lowering.h"

namespace weir::python {
namespace {

sql::FlowBody* BodyOf(sql::Statement& statement) {
  if (auto* flow = std::get_if<sql::CreateFlow>(&statement.node)) return &flow->body;
  auto* dataset = std::get_if<sql::CreateDataset>(&statement.node);
  return dataset != nullptr && dataset->flow ? &*dataset->flow : nullptr;
}

void TryTo(Trial& trial, const Location& location, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.Is(codes::kCancelled) || error.Is(codes::kPythonUnavailable)) throw;
    trial.errors.push_back(error.OrAt(location));
  }
}

/// Puts what the function of `body` gives in its place, and returns the functions that this calls.
std::vector<sql::CreateFunction> TryFunction(sql::FlowBody& body, sql::Oracle& oracle,
                                             Trial& trial) {
  sql::FrameQuery frame{Speller{body.location}.Relation(sql::TableRef{{{"_weir_unknown"}}})};
  auto* snapshots = std::get_if<sql::SnapshotFlow>(&body.work);
  if (auto* query = std::get_if<sql::QueryFlow>(&body.work)) {
    TryTo(trial, body.location, [&] { frame = std::exchange(query->define, {})(oracle); });
    query->query = frame.query;
  } else if (snapshots != nullptr && snapshots->next) {
    TryTo(trial, body.location, [&] {
      if (const auto first = std::exchange(snapshots->next, {})({}, oracle)) frame = first->rows;
    });
    snapshots->source = frame.query;
  }
  return frame.functions;
}

void TryFile(const std::shared_ptr<Host>& host, const File& file, const std::string& stand_in,
             sql::Oracle& oracle, Trial& trial) {
  const Json declared = host->Call({{"call", "begin_check"},
                                    {"path", file.path},
                                    {"text", ToBlob(file.source->text)},
                                    {"stand_in", stand_in}},
                                   oracle);
  trial.program = ToProgram(host, declared, &trial.errors);
  std::vector<sql::Statement> functions;
  for (std::vector<sql::Statement>& statements : trial.program.statements) {
    sql::FlowBody* body = BodyOf(statements.back());
    if (body == nullptr) continue;
    for (const sql::CreateFunction& function : TryFunction(*body, oracle, trial))
      functions.push_back({function, function.name.location});
  }
  trial.program.statements.push_back(std::move(functions));

  Places& places = host->runtime()->places();
  const Json found = host->Call({{"call", "end_check"}}, oracle);
  for (const Json& error : found.at("errors")) trial.errors.push_back(ToError(error, places));
  for (const Json& doubt : found.at("doubts")) {
    const Error error = ToError(doubt, places);
    trial.notices.push_back(
        {.message = fmt::format("{}: only the text was checked from here on, since without the "
                                "project it fails: {}",
                                error.OrAt({file.source}).location().ToString(),
                                Printable(error.cause(), 120))});
  }
}

}  // namespace

Program RunFiles(Setup setup, std::vector<File> files, sql::Oracle& oracle) {
  const auto host = std::make_shared<Host>(std::move(setup), std::move(files));
  return ToProgram(host, host->Load(oracle));
}

void TryFiles(Setup setup, const std::vector<File>& files, const std::string& stand_in,
              sql::Oracle& oracle, const std::function<void(const File&, Trial)>& take) {
  const auto host = std::make_shared<Host>(std::move(setup), std::vector<File>());
  for (const File& file : files) {
    host->runtime()->places().Add(file.path, file.source);
    Trial trial;
    TryTo(trial, {file.source}, [&] { TryFile(host, file, stand_in, oracle, trial); });
    take(file, std::move(trial));
  }
}

}  // namespace weir::python
