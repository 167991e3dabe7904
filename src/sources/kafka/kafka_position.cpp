#include "sources/kafka/kafka_position.h"

#include <nlohmann/json.hpp>

namespace weir::sources {

KafkaPosition KafkaPosition::Decode(const Position& position) try {
  if (position.json.empty()) return {};
  const nlohmann::json stored = nlohmann::json::parse(position.json);
  KafkaPosition decoded{.subscription = stored.at("subscription"),
                        .forgotten = stored.at("forgotten")};
  for (const auto& [name, topic] : stored.at("topics").items()) {
    decoded.topic_ids[name] = topic.at("id");
    for (const nlohmann::json& each : topic.at("partitions")) {
      decoded.partitions[{name, each.at("partition")}] = {each.at("first"), each.at("next"),
                                                          each.at("records")};
    }
  }
  return decoded;
} catch (const nlohmann::json::exception&) {
  throw Error(codes::kCorruptWarehouse,
              {.cause = "the stored offsets of a Kafka stream cannot be read",
               .remedy = "restore the table's _weir folder, or use --full-refresh with --force"});
}

Position KafkaPosition::Encode() const {
  nlohmann::json topics = nlohmann::json::object();
  for (const auto& [partition, read] : partitions) {
    nlohmann::json& topic = topics[partition.topic];
    topic["id"] = topic_ids.at(partition.topic);
    topic["partitions"].push_back({{"partition", partition.number},
                                   {"first", read.first},
                                   {"next", read.next},
                                   {"records", read.records}});
  }
  const nlohmann::json stored = {
      {"subscription", subscription}, {"topics", topics}, {"forgotten", forgotten}};
  return {stored.dump()};
}

}  // namespace weir::sources
