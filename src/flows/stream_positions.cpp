#include "flows/stream_positions.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "delta/json.h"
#include "sources/kafka/kafka_position.h"

namespace weir::flows {
namespace {

constexpr std::string_view kKafkaStreams = "stream kafka";
constexpr std::string_view kFileStreams = "stream files";

std::string_view StemOfKey(std::string_view key) { return key.substr(0, key.rfind(" #")); }

/// Whether `input` streams from the source in which `position`, stored under `key`, lies.
bool ReadsSourceOf(const Input& input, std::string_view key, const sources::Position& position) {
  const std::string_view stem = StemOfKey(key);
  if (!input.stream || position.json.empty() || StemOfKey(input.key) != stem) return false;
  if (stem == kKafkaStreams)
    return input.label == "kafka:" + sources::KafkaPosition::Decode(position).subscription;
  if (stem != kFileStreams) return true;
  const delta::Json then = delta::Json::Parse(position.json).value_or(delta::Json());
  const delta::Json now = delta::Json::Parse(input.batch.position.json).value_or(delta::Json());
  const auto agrees = [&](const char* name) { return then[name].text() == now[name].text(); };
  return agrees("pattern") && (agrees("base") || agrees("label"));
}

/// A stream of a plan.
struct PlannedStream {
  const std::string* flow = nullptr;
  const Input* input = nullptr;
};

std::vector<PlannedStream> PlannedStreams(const TablePlan& plan) {
  std::vector<PlannedStream> streams;
  for (const FlowPlan& flow : plan.flows) {
    for (const FlowQuery& query : flow.queries) {
      for (const Input& input : query.inputs) {
        if (input.stream) streams.push_back({&flow.flow->name, &input});
      }
    }
  }
  return streams;
}

const Input* FindPlannedStream(const TablePlan& plan, const std::string& flow,
                               const std::string& key) {
  for (const PlannedStream& stream : PlannedStreams(plan)) {
    if (*stream.flow == flow && stream.input->key == key) return stream.input;
  }
  return nullptr;
}

/// The streams that may give again what was read up to `position`.
std::vector<PlannedStream> HeirsOf(const TablePlan& plan, const std::string& key,
                                   const sources::Position& position) {
  std::vector<PlannedStream> same;
  std::vector<PlannedStream> alike;
  for (const PlannedStream& stream : PlannedStreams(plan)) {
    if (ReadsSourceOf(*stream.input, key, position)) same.push_back(stream);
    if (StemOfKey(stream.input->key) == kKafkaStreams) alike.push_back(stream);
  }
  // Another subscription may take the same topics.
  return same.empty() && StemOfKey(key) == kKafkaStreams ? alike : same;
}

/// A position names no broker that could be asked whether it still has the records.
std::string LossWithoutHeir(const sources::Position& position) {
  const auto read = sources::KafkaPosition::Decode(position);
  const auto has_records = [](const auto& entry) { return entry.second.records > 0; };
  if (read.forgotten == 0 && std::ranges::none_of(read.partitions, has_records)) return "";
  return fmt::format("the records of '{}', which it no longer reads and Kafka may have deleted",
                     Printable(read.subscription));
}

std::string UnclaimedLoss(const TablePlan& plan, const std::string& key,
                          const sources::Position& position,
                          const std::function<TablePlan(const TableState&)>& plan_after) {
  std::string loss = StemOfKey(key) == kKafkaStreams ? LossWithoutHeir(position) : "";
  for (const PlannedStream& heir : HeirsOf(plan, key, position)) {
    TableState inherited;
    inherited.flows[*heir.flow].positions[heir.input->key] = position;
    const TablePlan trial = plan_after(inherited);
    if (const Input* input = FindPlannedStream(trial, *heir.flow, heir.input->key))
      loss = input->loss;
    if (loss.empty()) break;
  }
  return loss;
}

}  // namespace

void RequireSameReads(const pipeline::Dataset& dataset, const FlowPlan& plan,
                      const FlowState& before) {
  const std::vector<Input>& inputs = plan.queries.front().inputs;
  for (const auto& [key, position] : before.positions) {
    const auto owner = std::ranges::find(inputs, key, &Input::key);
    for (const Input& input : inputs) {
      if (input.key == key || !ReadsSourceOf(input, key, position)) continue;
      const auto own = before.positions.find(input.key);
      const bool is_gained_or_lost = own == before.positions.end() || owner == inputs.end();
      if (!is_gained_or_lost &&
          (ReadsSourceOf(*owner, key, position) || ReadsSourceOf(input, input.key, own->second))) {
        continue;
      }
      throw NeedsFullRefresh(dataset, plan.flow->body.location,
                             fmt::format("the number or order of its streams from {} has changed, "
                                         "so it is not known how far each has read",
                                         Printable(input.label)))
          .WithRemedy(fmt::format(
              "undo the change, and give a new branch a flow of its own or an old one WHERE false; "
              "or rebuild the table with `weir run --full-refresh {}`; or keep its rows and read "
              "all again with `weir run --reset-checkpoint {}`",
              dataset.label, plan.flow->name));
    }
  }
}

void FindUnclaimedLosses(TablePlan& plan, const TableState& former,
                         const std::function<TablePlan(const TableState&)>& plan_after) {
  for (const auto& [flow, state] : former.flows) {
    for (const auto& [key, position] : state.positions) {
      const std::string_view stem = StemOfKey(key);
      if ((stem != kKafkaStreams && stem != kFileStreams) || position.json.empty() ||
          FindPlannedStream(plan, flow, key) != nullptr) {
        continue;
      }
      std::string loss = UnclaimedLoss(plan, key, position, plan_after);
      if (!loss.empty() && std::ranges::count(plan.losses, loss) == 0)
        plan.losses.push_back(std::move(loss));
    }
  }
}

}  // namespace weir::flows
