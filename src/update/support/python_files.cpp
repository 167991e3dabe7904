#include "update/support/python_files.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "pipeline/functions.h"
#include "pipeline/loading.h"
#include "update/support/kafka_options.h"
#include "update/support/open_catalog.h"
#include "update/support/stand_ins.h"

namespace weir::update::support {
namespace {

constexpr Micros kTimeForOneCall = kMicrosPerMinute;

/// Answers what reads no table, and notes the rest to be checked.
class CheckingOracle final : public sql::Oracle {
 public:
  CheckingOracle(const pipeline::Project& project, engine::Engine& engine)
      : project_(project), engine_(engine) {}

  sql::Answer Ask(const sql::FrameQuery& question, bool wants_rows) override {
    const sql::References references = sql::FindAllReferences(question.query);
    const auto is_range = [](const sql::RelationPtr& source) {
      const auto* function = std::get_if<sql::TableFunction>(&source->node);
      return function != nullptr && function->name.text == "range";
    };
    // No function of the user's runs on rows, since a worker is free to write.
    const auto is_built_in = [](const sql::ExprPtr& call) {
      return !std::get<sql::Call>(call->node).host;
    };
    if (!std::ranges::all_of(references.sources, is_range) ||
        !std::ranges::all_of(references.calls, is_built_in) || !question.functions.empty()) {
      asked_.push_back(question);
      throw Error(codes::kNoSchema, {.cause = "`weir check` reads no data"});
    }
    const plan::Session session{.now = Now(),
                                .settings = DefaultsOf(question, project_.defaults).settings};
    const plan::PlanPtr rows = OpenCatalog(engine_, session).Resolve(question.query);
    plan::ForEachNode(rows, [&](const plan::Plan& node) {
      if (wants_rows && node.As<plan::MapGroups>() != nullptr)
        throw Error(codes::kNoSchema, {.cause = "`weir check` runs no function on rows"});
    });
    return {VisibleSchema(*rows), false, wants_rows ? Collect(engine_, rows) : std::vector<Row>()};
  }

  /// The questions since the last call, each as a view.
  std::vector<sql::Statement> TakeQuestions() {
    std::vector<sql::Statement> views;
    for (const sql::FrameQuery& question : std::exchange(asked_, {})) {
      const Location& location = question.query->location;
      const sql::Name name{{"_weir_question_" + std::to_string(views.size())}, location};
      for (const sql::CreateFunction& function : question.functions)
        views.push_back({function, location});
      views.push_back(
          {sql::CreateDataset{.kind = sql::DatasetKind::kTemporaryView,
                              .name = name,
                              .flow = sql::FlowBody{.work = sql::QueryFlow{question.query}}},
           location});
    }
    return views;
  }

 private:
  const pipeline::Project& project_;
  engine::Engine& engine_;
  std::vector<sql::FrameQuery> asked_;
};

/// A loop over unknown values gives all its datasets one name.
void DropGuessedTwins(std::vector<std::vector<sql::Statement>>& parts) {
  std::set<std::string> seen;
  std::erase_if(parts, [&](const std::vector<sql::Statement>& part) {
    std::string name;
    if (part.empty()) return false;
    if (const auto* dataset = std::get_if<sql::CreateDataset>(&part.back().node))
      name = Join(dataset->name.parts, ".");
    if (const auto* flow = std::get_if<sql::CreateFlow>(&part.back().node))
      name =
          Join(flow->target.parts, ".") + " " + Join(flow->name.value_or(flow->target).parts, ".");
    return HasStandIn(name) && !seen.insert(name).second;
  });
}

}  // namespace

void TryPython(const pipeline::Project& project, engine::Engine& engine,
               const std::vector<python::File>& files,
               const std::function<void(const python::File&, python::Trial)>& take) {
  python::Setup setup = PythonSetup(project);
  setup.settings.timeout = kTimeForOneCall;
  setup.read_secret = [](const std::string&, const std::string&) { return StandIn(); };
  setup.list_secrets = [](const std::string&) { return std::vector<std::string>(); };
  setup.locate = [](const std::string&, const Location&) -> std::string {
    throw Error(codes::kNoSchema, {.cause = "`weir check` reads no data"});
  };
  setup.check_setting = [](const Option& setting) {
    if (!HasStandIn(setting.value)) pipeline::CheckSetting(setting);
  };
  CheckingOracle oracle(project, engine);
  python::TryFiles(std::move(setup), files, StandIn(), oracle,
                   [&](const python::File& file, python::Trial trial) {
                     trial.program.statements.push_back(oracle.TakeQuestions());
                     CheckKafkaSinks(trial);
                     std::erase_if(trial.errors,
                                   [](const Error& error) { return HasStandIn(error.cause()); });
                     DropGuessedTwins(trial.program.statements);
                     take(file, std::move(trial));
                   });
}

}  // namespace weir::update::support
