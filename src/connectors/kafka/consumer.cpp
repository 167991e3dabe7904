#include "connectors/kafka/consumer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/cancel.h"
#include "base/text.h"
#include "connectors/kafka/client.h"

namespace weir::connectors::kafka {
namespace {

using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;

rd_kafka_resp_err_t CodeOf(const rd_kafka_error_t* error) {
  return error == nullptr ? RD_KAFKA_RESP_ERR_NO_ERROR : rd_kafka_error_code(error);
}

/// The items of one of librdkafka's results.
template <class Result, class Item>
std::span<Item* const> ItemsOf(Item** (*get)(const Result*, std::size_t*), const Result* result) {
  std::size_t count = 0;
  Item** items = get(result, &count);
  return {items, count};
}

/// Returns after a pause if the fault may pass, as while a partition gets a new leader.
void AwaitRetry(Client& client, rd_kafka_resp_err_t code, std::string_view doing) {
  const Error failure = client.Failure(code, doing);
  if (!failure.Is(codes::kSourceUnavailable)) throw Error(failure);
  if (client.session().last_fault.empty()) client.session().last_fault = rd_kafka_err2str(code);
  Pause(kPollMillis * kMicrosPerMilli);
  client.KeepWaiting();
}

/// The reply to a request of the admin API, whose calls, unlike the others, do not block.
Event AskCluster(Client& client, rd_kafka_admin_op_t kind,
                 const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& send) {
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
      rd_kafka_AdminOptions_new(client.handle(), kind));
  std::array<char, 128> ignored{};
  rd_kafka_AdminOptions_set_request_timeout(
      options.get(), static_cast<int>(client.settings().timeout / kMicrosPerMilli), ignored.data(),
      ignored.size());
  const Queue replies(rd_kafka_queue_new(client.handle()));
  send(options.get(), replies.get());
  while (true) {
    if (Event reply{rd_kafka_queue_poll(replies.get(), kPollMillis)}) return reply;
    client.KeepWaiting();
  }
}

std::string IdOf(const rd_kafka_TopicDescription_t* topic) {
  const rd_kafka_Uuid_t* id = rd_kafka_TopicDescription_topic_id(topic);
  const bool has_id =
      rd_kafka_Uuid_most_significant_bits(id) != 0 || rd_kafka_Uuid_least_significant_bits(id) != 0;
  return has_id ? rd_kafka_Uuid_base64str(id) : "";
}

std::optional<Topics> TryToDescribe(Client& client, const std::vector<std::string>& names) {
  std::vector<const char*> texts;
  texts.reserve(names.size());
  for (const std::string& name : names) texts.push_back(name.c_str());
  const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> wanted(
      rd_kafka_TopicCollection_of_topic_names(texts.data(), texts.size()));
  const Event reply =
      AskCluster(client, RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, [&](auto* options, auto* replies) {
        rd_kafka_DescribeTopics(client.handle(), wanted.get(), options, replies);
      });
  if (const rd_kafka_resp_err_t code = rd_kafka_event_error(reply.get())) {
    AwaitRetry(client, code, "describe its topics");
    return std::nullopt;
  }
  Topics topics;
  for (const auto* topic : ItemsOf(rd_kafka_DescribeTopics_result_topics,
                                   rd_kafka_event_DescribeTopics_result(reply.get()))) {
    const std::string name = rd_kafka_TopicDescription_name(topic);
    const rd_kafka_resp_err_t code = CodeOf(rd_kafka_TopicDescription_error(topic));
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) continue;
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
      AwaitRetry(client, code, fmt::format("describe the topic '{}'", name));
      return std::nullopt;
    }
    const std::size_t partitions = ItemsOf(rd_kafka_TopicDescription_partitions, topic).size();
    topics[name] = {IdOf(topic), static_cast<std::int32_t>(partitions)};
  }
  return topics;
}

Offsets WithValue(const std::vector<Partition>& partitions, std::int64_t value) {
  Offsets offsets;
  for (const Partition& partition : partitions) offsets[partition] = value;
  return offsets;
}

NullableBytes BytesAt(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(data), size);
}

/// One call of Consumer::Fetch.
class Fetching {
 public:
  Fetching(Client& client, bool with_headers)
      : client_(client), with_headers_(with_headers), queue_(rd_kafka_queue_new(client.handle())) {}
  Fetching(const Fetching&) = delete;
  Fetching& operator=(const Fetching&) = delete;
  ~Fetching() {
    for (const auto& [key, cursor] : open_) rd_kafka_consume_stop(key.first, key.second);
  }

  void Start(const Partition& partition, OffsetRange range) {
    auto& topic = topics_[partition.topic];
    if (!topic) topic.reset(rd_kafka_topic_new(client_.handle(), partition.topic.c_str(), nullptr));
    if (!topic ||
        rd_kafka_consume_start_queue(topic.get(), partition.number, range.begin, queue_.get()) != 0)
      throw client_.Failure(rd_kafka_last_error(), "give " + partition.ToString());
    open_[{topic.get(), partition.number}] = {&partition, range};
  }

  void Run(const std::function<void(const Record&)>& take) {
    client_.NoteProgress();
    for (std::size_t turn = 1; !open_.empty(); ++turn) {
      const Owned<rd_kafka_message_t, rd_kafka_message_destroy> message(
          rd_kafka_consume_queue(queue_.get(), kPollMillis));
      if (message) Handle(*message, take);
      constexpr std::size_t kTurnsPerCheck = 256;
      if (message && turn % kTurnsPerCheck != 0) continue;
      if (std::exchange(has_advanced_, false)) client_.NoteProgress();
      client_.KeepWaiting();
    }
  }

 private:
  struct Cursor {
    const Partition* partition = nullptr;
    OffsetRange rest;
  };

  /// The last offset of a range may never come: it may be a transaction's marker, or compacted. So
  /// a range also ends at any later record, and at the partition's end.
  void Handle(const rd_kafka_message_t& message, const std::function<void(const Record&)>& take) {
    const auto found = open_.find({message.rkt, message.partition});
    if (found == open_.end()) return;
    auto& [partition, rest] = found->second;
    if (message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      // An earlier end is that of a replica which lags.
      if (message.offset < rest.end) return;
    } else if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      Fail(message.err, *partition);
    } else if (message.offset < rest.begin) {
      return;
    } else if (message.offset < rest.end) {
      Fill(message, *partition);
      take(record_);
      rest.begin = message.offset + 1;
      has_advanced_ = true;
      if (rest.begin < rest.end) return;
    }
    has_advanced_ = true;
    rd_kafka_consume_stop(message.rkt, message.partition);
    open_.erase(found);
  }

  [[noreturn]] void Fail(rd_kafka_resp_err_t code, const Partition& partition) const {
    if (code != RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && code != RD_KAFKA_RESP_ERR__LOG_TRUNCATION)
      throw client_.Failure(code, "give the records of " + partition.ToString());
    throw Error(codes::kSourceUnavailable, client_.settings().location,
                {.cause = fmt::format("Kafka removed records of {} while they were being read",
                                      partition.ToString()),
                 .remedy = "run the update again; it says whether any were lost"});
  }

  void Fill(const rd_kafka_message_t& message, const Partition& partition) {
    rd_kafka_timestamp_type_t type{};
    record_.partition = &partition;
    record_.offset = message.offset;
    record_.millis = rd_kafka_message_timestamp(&message, &type);
    record_.timestamp_type = static_cast<int>(type) - 1;
    record_.payload.key = BytesAt(message.key, message.key_len);
    record_.payload.value = BytesAt(message.payload, message.len);
    record_.payload.headers.clear();
    if (!with_headers_) return;
    rd_kafka_headers_t* headers = nullptr;
    const rd_kafka_resp_err_t code = rd_kafka_message_headers(&message, &headers);
    if (code == RD_KAFKA_RESP_ERR__NOENT) return;
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
      throw client_.Failure(code, "give the headers of " + partition.ToString());
    for (std::size_t i = 0; i < rd_kafka_header_cnt(headers); ++i) {
      const char* name = nullptr;
      const void* value = nullptr;
      std::size_t size = 0;
      rd_kafka_header_get_all(headers, i, &name, &value, &size);
      record_.payload.headers.push_back({name, BytesAt(value, size)});
    }
  }

  Client& client_;
  bool with_headers_;
  std::map<std::string, Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>> topics_;
  Queue queue_;
  std::map<std::pair<rd_kafka_topic_t*, std::int32_t>, Cursor> open_;
  Record record_;
  bool has_advanced_ = false;
};

}  // namespace

std::string RoughTime(Micros time) {
  if (time >= 2 * kMicrosPerDay) return Count(time / kMicrosPerDay, "day");
  if (time >= 2 * kMicrosPerHour) return Count(time / kMicrosPerHour, "hour");
  if (time >= 2 * kMicrosPerMinute) return Count(time / kMicrosPerMinute, "minute");
  return Count(time / kMicrosPerSecond, "second");
}

Consumer::Consumer(Settings settings) : client_(std::make_unique<Client>(std::move(settings))) {}
Consumer::~Consumer() = default;

std::vector<std::string> Consumer::ListTopics() {
  // Only this call lists them, and it blocks. So a wait that can be stopped makes the connection.
  client_->NoteProgress();
  AskCluster(*client_, RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER, [&](auto* options, auto* replies) {
    rd_kafka_DescribeCluster(client_->handle(), options, replies);
  });
  const rd_kafka_metadata_t* metadata = nullptr;
  for (int millis = 2000;; millis += millis / 2) {
    const auto code = rd_kafka_metadata(client_->handle(), 1, nullptr, &metadata, millis);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) break;
    AwaitRetry(*client_, code, "list its topics");
  }
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> owner(metadata);
  std::vector<std::string> names;
  for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    const std::string_view name = topic.topic;
    if (name != "__consumer_offsets" && name != "__transaction_state" &&
        name != "__share_group_state") {
      names.emplace_back(name);
    }
  }
  std::ranges::sort(names);
  return names;
}

Topics Consumer::Describe(const std::vector<std::string>& names) {
  if (names.empty()) return {};
  client_->NoteProgress();
  std::optional<Topics> topics;
  while (!topics) topics = TryToDescribe(*client_, names);
  std::map<std::string, std::string> present;
  bool is_stale = false;
  for (const auto& [name, topic] : *topics) {
    present[name] = fmt::format("{} {}", topic.id, topic.partitions);
    is_stale |=
        client_->session().topics.emplace(name, present[name]).first->second != present[name];
  }
  if (is_stale) {
    client_->Reconnect();
    client_->session().topics = std::move(present);
  }
  return *topics;
}

std::optional<Retention> Consumer::RetentionOf(const std::string& topic) {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> wanted(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  client_->NoteProgress();
  const Event reply =
      AskCluster(*client_, RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS, [&](auto* options, auto* replies) {
        rd_kafka_ConfigResource_t* resource = wanted.get();
        rd_kafka_DescribeConfigs(client_->handle(), &resource, 1, options, replies);
      });
  if (rd_kafka_event_error(reply.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) return std::nullopt;
  std::map<std::string, std::string> values;
  for (const auto* resource : ItemsOf(rd_kafka_DescribeConfigs_result_resources,
                                      rd_kafka_event_DescribeConfigs_result(reply.get()))) {
    for (const auto* entry : ItemsOf(rd_kafka_ConfigResource_configs, resource)) {
      if (const char* value = rd_kafka_ConfigEntry_value(entry))
        values[rd_kafka_ConfigEntry_name(entry)] = value;
    }
  }
  const std::string& policy = values["cleanup.policy"];
  if (policy.empty()) return std::nullopt;
  const auto limit = [&](const char* cleanup, const char* name) -> std::optional<Micros> {
    constexpr std::int64_t kForEver = 36'500 * kMicrosPerDay / kMicrosPerMilli;
    const std::int64_t millis = ParseInteger(values[name]).value_or(-1);
    if (policy.find(cleanup) == std::string::npos || millis < 0 || millis >= kForEver) return {};
    return millis * kMicrosPerMilli;
  };
  return Retention{.compacts = policy.find("compact") != std::string::npos,
                   .time = limit("delete", "retention.ms"),
                   .tombstones = limit("compact", "delete.retention.ms")};
}

Offsets Consumer::Earliest(const std::vector<Partition>& partitions) {
  return ListOffsets(WithValue(partitions, RD_KAFKA_OFFSET_SPEC_EARLIEST), false);
}

Offsets Consumer::Latest(const std::vector<Partition>& partitions) {
  return ListOffsets(WithValue(partitions, RD_KAFKA_OFFSET_SPEC_LATEST),
                     client_->settings().reads_committed);
}

Offsets Consumer::HighWatermarks(const std::vector<Partition>& partitions) {
  return ListOffsets(WithValue(partitions, RD_KAFKA_OFFSET_SPEC_LATEST), false);
}

Offsets Consumer::AtTimes(const Offsets& times) {
  return ListOffsets(times, client_->settings().reads_committed);
}

Offsets Consumer::ListOffsets(const Offsets& wanted, bool is_committed) {
  Offsets found;
  client_->NoteProgress();
  while (found.size() < wanted.size()) {
    const Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list(
        rd_kafka_topic_partition_list_new(static_cast<int>(wanted.size())));
    for (const auto& [partition, value] : wanted) {
      if (found.contains(partition)) continue;
      rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)
          ->offset = value;
    }
    const Event reply =
        AskCluster(*client_, RD_KAFKA_ADMIN_OP_LISTOFFSETS, [&](auto* options, auto* replies) {
          rd_kafka_AdminOptions_set_isolation_level(
              options, is_committed ? RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED
                                    : RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED);
          rd_kafka_ListOffsets(client_->handle(), list.get(), options, replies);
        });
    if (const rd_kafka_resp_err_t code = rd_kafka_event_error(reply.get())) {
      AwaitRetry(*client_, code, "list offsets");
      continue;
    }
    rd_kafka_resp_err_t fault = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    for (const auto* info : ItemsOf(rd_kafka_ListOffsets_result_infos,
                                    rd_kafka_event_ListOffsets_result(reply.get()))) {
      const rd_kafka_topic_partition_t& each =
          *rd_kafka_ListOffsetsResultInfo_topic_partition(info);
      const Partition partition{each.topic, each.partition};
      // Only a time may have no offset.
      if (each.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        fault = each.err;
      } else if (each.offset >= 0 || (wanted.at(partition) >= 0 && each.offset == -1)) {
        found[partition] = each.offset;
      }
    }
    if (found.size() < wanted.size()) AwaitRetry(*client_, fault, "list offsets");
  }
  return found;
}

void Consumer::Fetch(const Ranges& ranges, bool with_headers,
                     const std::function<void(const Record&)>& take) {
  Fetching fetching(*client_, with_headers);
  for (const auto& [partition, range] : ranges) {
    if (range.begin < range.end) fetching.Start(partition, range);
  }
  fetching.Run(take);
}

}  // namespace weir::connectors::kafka
