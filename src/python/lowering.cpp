#include "python/lowering.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "sql/parser.h"

namespace weir::python {
namespace {

constexpr std::int64_t kMostSteps = 50'000;
constexpr std::int64_t kLongestChainOfSteps = 2'000;

StepTable AllSteps() {
  StepTable steps;
  for (const auto family : {SourceSteps, ColumnSteps, RowSteps, GroupSteps, CombiningSteps})
    steps.merge(family());
  return steps;
}

[[noreturn]] void RefuseStep(std::string kind, const Speller& at) {
  if (kind == "apply_in_pandas_with_state") {
    at.Fail(
        codes::kUnsupported, "weir does not support applyInPandasWithState",
        "aggregate by a window of the event time, or call applyInPandas in a materialized view");
  }
  if (kind.starts_with("common_inline")) kind = "Python table functions";
  std::ranges::replace(kind, '_', ' ');
  at.Fail(codes::kUnsupported, fmt::format("weir does not support {}", kind),
          "docs/python.md lists what a DataFrame can do");
}

}  // namespace

const Json& Part(const Json& message, const char* key) {
  static const Json nothing = Json::object();
  const auto found = message.find(key);
  return found == message.end() ? nothing : *found;
}

sql::FrameQuery Lowering::Frame(const Json& frame) {
  for (const Json& step : frame.at("steps")) AddStep(step);
  sql::FrameQuery query{.query = Input(frame["steps"].back()["id"])};
  query.settings = LowerOptions(frame.at("settings"), query.query->location);
  for (const Json& function : frame.at("functions"))
    query.functions.push_back(Registered(function));
  return query;
}

sql::CreateFunction Lowering::Registered(const Json& function) {
  const Speller at{runtime_->places().Find(function.value("at", ""))};
  const HostFunctionPtr host = Function(function, at);
  return {.name = {{host->traits().name}, at.location},
          .temporary = true,
          .text = host->traits().identity,
          .host = host};
}

void Lowering::AddStep(const Json& step) {
  static const StepTable steps = AllSteps();
  const Speller at{runtime_->places().Find(step.value("at", ""))};
  const std::string kind = step.at("kind");
  if (!steps.contains(kind)) RefuseStep(kind, at);
  extent_ = {};
  sql::Relation relation = *steps.at(kind)({at, *this, step.at("body")});
  if (extent_.size > kMostSteps || extent_.height > kLongestChainOfSteps) {
    at.Fail(codes::kLimitExceeded,
            fmt::format("a DataFrame may have {} steps one on top of another, and {} in all when "
                        "each reuse of one is counted",
                        WithThousands(kLongestChainOfSteps), WithThousands(kMostSteps)),
            "store a part of it in a materialized view, or add its columns in one withColumns");
  }
  const std::int64_t id = step.at("id");
  relation.frame = id + 1;
  steps_[id] = {std::make_shared<const sql::Relation>(std::move(relation)), extent_};
}

sql::RelationPtr Lowering::Input(const Json& id) {
  const auto found = steps_.find(id.get<std::int64_t>());
  if (found == steps_.end()) {
    throw Error(codes::kUnsupported, {.cause = "this Column cannot hold a subquery",
                                      .remedy = "join the other table in the dataset's function"});
  }
  extent_.size += found->second.extent.size;
  extent_.height = std::max(extent_.height, found->second.extent.height + 1);
  return found->second.relation;
}

sql::Name LowerName(const std::string& text, const Location& location) {
  if (!Trim(text).empty()) return {sql::ParseColumnPath(Trim(text), location), location};
  throw Error(codes::kInvalidName, location,
              {.cause = "a name is empty", .remedy = "give the name of a table or a view"});
}

Options LowerOptions(const Json& pairs, const Location& location) {
  Options options;
  for (const auto& [key, value] : pairs.items()) options.push_back({key, value, location});
  return options;
}

sql::RelationPtr Step::Input(const char* key) const { return lowering.Input(body.at(key)); }

Exprs Step::Items(const char* key) const { return lowering.Items(Part(body, key), *this); }

std::vector<std::string> Step::Texts(const char* key) const {
  return body.value(key, std::vector<std::string>());
}

sql::RelationPtr Step::Shaped(Exprs used, Spell spell, bool keeps_columns) const {
  return Relation(sql::Shaped{.inputs = {Input()},
                              .exprs = std::move(used),
                              .spell = std::bind_front(std::move(spell), Speller{location}),
                              .keeps_columns = keeps_columns});
}

}  // namespace weir::python
