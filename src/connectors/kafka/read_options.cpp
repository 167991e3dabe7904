#include "connectors/kafka/read_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace weir::connectors::kafka {
namespace {

using formats::OptionReader;
using nlohmann::json;

[[noreturn]] void FailShape(const Option& option, std::string_view example) {
  OptionReader::Fail(option, fmt::format("cannot be '{}'", Printable(option.value, 60)),
                     fmt::format("write {}", example));
}

/// A JSON object by topic, whose values are not empty.
json ByTopic(const Option& option, std::string_view example) {
  const auto is_shallow = [](int depth, json::parse_event_t, json&) { return depth <= 2; };
  json topics = json::parse(option.value, is_shallow, /*allow_exceptions=*/false);
  if (!topics.is_object() || topics.empty()) FailShape(option, example);
  for (const auto& [name, value] : topics.items()) {
    RequireTopicName(name, option);
    if (!value.is_structured() || value.empty()) FailShape(option, example);
  }
  return topics;
}

std::optional<std::int32_t> PartitionNumber(std::string_view text) {
  const std::int64_t number = ParseInteger(text).value_or(-1);
  if (number < 0 || number > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
  return static_cast<std::int32_t>(number);
}

Offsets ParseByPartition(const Option& option, std::int64_t least, std::string_view example) {
  Offsets offsets;
  const json topics = ByTopic(option, example);
  for (const auto& [topic, partitions] : topics.items()) {
    if (!partitions.is_object()) FailShape(option, example);
    for (const auto& [key, written] : partitions.items()) {
      const auto number = PartitionNumber(key);
      const auto value = ParseInteger(written.dump());
      if (!number || !value || *value < least) FailShape(option, example);
      offsets[{topic, *number}] = *value;
    }
  }
  return offsets;
}

void Assign(const Option& option, Subscription& subscription) {
  constexpr std::string_view kExample = R"({"orders": [0, 1]})";
  const json topics = ByTopic(option, kExample);
  for (const auto& [topic, partitions] : topics.items()) {
    subscription.topics.insert(topic);
    for (const json& written : partitions) {
      const auto number = PartitionNumber(written.dump());
      if (!partitions.is_array() || !number) FailShape(option, kExample);
      subscription.assigned.insert({topic, *number});
    }
  }
}

Subscription TakeSubscription(OptionReader& reader, const WrittenOptions& written) {
  const Option* names = reader.Find("subscribe");
  const Option* pattern = reader.Find("subscribePattern");
  const Option* assign = reader.Find("assign");
  const auto given = 3 - std::ranges::count(std::array{names, pattern, assign}, nullptr);
  if (given > 1 || (given == 0 && !written.is_partial)) {
    throw Error(codes::kInvalidOption, written.location,
                {.cause = given == 0 ? "no Kafka topic is named" : "the topics are named twice",
                 .remedy = "give one of `subscribe`, `subscribePattern` and `assign`"});
  }
  Subscription subscription;
  if (assign != nullptr) Assign(*assign, subscription);
  if (names != nullptr) {
    for (const std::string& name : Split(names->value, ',')) {
      if (!Trim(name).empty())
        RequireTopicName(*subscription.topics.emplace(Trim(name)).first, *names);
    }
    if (subscription.topics.empty()) FailShape(*names, "'orders,returns'");
  }
  if (pattern == nullptr) return subscription;
  if (Trim(pattern->value).empty()) FailShape(*pattern, "a regular expression, such as 'shop.*'");
  try {
    const Regex alone(Trim(pattern->value));
    subscription.pattern.emplace(fmt::format("^(?:{})$", alone.pattern()));
  } catch (const Error& error) {
    throw error.OrAt(pattern->location);
  }
  return subscription;
}

/// As in Spark, one time comes before times by partition, and those before offsets.
Bound TakeBound(OptionReader& reader, const std::string& side, std::int64_t usual) {
  const Option* time = reader.Find(side + "Timestamp");
  const Option* times = reader.Find(side + "OffsetsByTimestamp");
  const Option* offsets = reader.Find(side + "Offsets");
  if (time != nullptr) {
    const std::int64_t millis = ParseInteger(Trim(time->value)).value_or(-1);
    if (millis < 0) FailShape(*time, "milliseconds since 1970, such as 1709632800000");
    return {.is_time = true, .value = millis, .option = *time};
  }
  if (times != nullptr) {
    return {.is_time = true,
            .by_partition = ParseByPartition(*times, 0, R"({"orders": {"0": 1709632800000}})"),
            .option = *times};
  }
  if (offsets == nullptr) return {.value = usual};
  const std::string word = ToLower(Trim(offsets->value));
  if (word == "earliest" || word == "latest")
    return {.value = word == "latest" ? Bound::kLatest : Bound::kEarliest, .option = *offsets};
  return {.by_partition = ParseByPartition(*offsets, Bound::kEarliest,
                                           R"(earliest, latest or {"orders": {"0": 23, "1": -2}})"),
          .option = *offsets};
}

bool Names(const Bound& bound, std::int64_t value) {
  const auto is_it = [&](const auto& entry) { return entry.second == value; };
  return bound.by_partition.empty() ? bound.value == value
                                    : std::ranges::any_of(bound.by_partition, is_it);
}

void RequireFitBounds(const ReadOptions& options, bool stream) {
  if (stream && !options.end.option.name.empty())
    OptionReader::Fail(options.end.option, "is not for a stream", "remove it, or read a batch");
  if (stream) return;
  if (Names(options.start, Bound::kLatest))
    OptionReader::Fail(options.start.option, "cannot be the latest in a batch", "use 'earliest'");
  if (Names(options.end, Bound::kEarliest))
    OptionReader::Fail(options.end.option, "cannot be the earliest", "use 'latest'");
}

}  // namespace

bool Subscription::Takes(const Partition& partition) const {
  if (pattern) return Matches(*pattern, partition.topic).Next();
  return assigned.empty() ? topics.contains(partition.topic) : assigned.contains(partition);
}

Topics Subscription::Find(Consumer& consumer) const {
  if (!pattern) return consumer.Describe({topics.begin(), topics.end()});
  std::vector<std::string> names = consumer.ListTopics();
  std::erase_if(names, [&](const std::string& name) { return !Takes({name}); });
  return consumer.Describe(names);
}

std::vector<Partition> Subscription::PartitionsOf(const Topics& existing) const {
  std::vector<Partition> partitions;
  for (const auto& [name, topic] : existing) {
    for (std::int32_t number = 0; number < topic.partitions; ++number) {
      if (Takes({name, number})) partitions.push_back({name, number});
    }
  }
  return partitions;
}

std::string Subscription::ToString() const {
  if (pattern) {
    const std::string& anchored = pattern->pattern();
    return fmt::format("/{}/", anchored.substr(4, anchored.size() - 6));
  }
  std::vector<std::string> names;
  for (const Partition& partition : assigned) names.push_back(partition.ToString());
  if (assigned.empty()) names.assign(topics.begin(), topics.end());
  return Join(names, ",");
}

ReadOptions ParseReadOptions(const WrittenOptions& given, bool stream) {
  const WrittenOptions written = WithSecretsHidden(given);
  OptionReader reader(written.options);
  ReadOptions options{
      .client = TakeSettings(reader, written, Role::kConsumer),
      .subscription = TakeSubscription(reader, written),
      .start = TakeBound(reader, "starting", stream ? Bound::kLatest : Bound::kEarliest),
      .end = TakeBound(reader, "ending", Bound::kLatest),
      .starts_late_at_end =
          reader.Choice("startingOffsetsByTimestampStrategy", {"error", "latest"}) == 1U,
      .fails_on_loss = reader.Flag("failOnDataLoss").value_or(true),
      .has_headers = reader.Flag("includeHeaders").value_or(false)};
  if (const Option* most = reader.Find("maxOffsetsPerTrigger"))
    options.most_offsets = WholeNumber(*most, 1);
  RequireFitBounds(options, stream);
  reader.Ignore({"minOffsetsPerTrigger", "maxTriggerDelay", "minPartitions",
                 "maxRecordsPerPartition", "groupIdPrefix", "fetchOffset.numRetries",
                 "fetchOffset.retryIntervalMs", "bytesEstimateWindowLength"});
  reader.RefuseUnknown();
  return options;
}

}  // namespace weir::connectors::kafka
