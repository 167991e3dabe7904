#include "connectors/kafka/producer.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "base/text.h"
#include "connectors/kafka/client.h"

namespace weir::connectors::kafka {
namespace {

/// librdkafka tells null from empty by the pointer.
const char* DataOf(const NullableBytes& bytes) {
  if (!bytes) return nullptr;
  return bytes->empty() ? "" : bytes->data();
}

std::size_t SizeOf(const NullableBytes& bytes) { return bytes ? bytes->size() : 0; }

rd_kafka_resp_err_t Enqueue(rd_kafka_t* handle, const std::string& topic, std::int32_t partition,
                            const Payload& payload) {
  Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers;
  if (!payload.headers.empty()) headers.reset(rd_kafka_headers_new(payload.headers.size()));
  for (const Header& header : payload.headers) {
    rd_kafka_header_add(headers.get(), DataOf(header.key), std::ssize(header.key),
                        DataOf(header.value), static_cast<ssize_t>(SizeOf(header.value)));
  }
  // NOLINTBEGIN(cppcoreguidelines-pro-type-const-cast): the bytes are only copied.
  const std::array<rd_kafka_vu_t, 6> parts = {{
      {RD_KAFKA_VTYPE_TOPIC, {.cstr = topic.c_str()}},
      {RD_KAFKA_VTYPE_PARTITION, {.i32 = partition}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_KEY, {.mem = {const_cast<char*>(DataOf(payload.key)), SizeOf(payload.key)}}},
      {RD_KAFKA_VTYPE_VALUE,
       {.mem = {const_cast<char*>(DataOf(payload.value)), SizeOf(payload.value)}}},
      {RD_KAFKA_VTYPE_HEADERS, {.headers = headers.get()}},
  }};
  // NOLINTEND(cppcoreguidelines-pro-type-const-cast)
  const Owned<rd_kafka_error_t, rd_kafka_error_destroy> error(
      rd_kafka_produceva(handle, parts.data(), parts.size() - (headers ? 0 : 1)));
  if (error) return rd_kafka_error_code(error.get());
  std::ignore = headers.release();  // The message owns them now.
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

}  // namespace

WriteOptions ParseWriteOptions(const WrittenOptions& given) {
  const WrittenOptions written = WithSecretsHidden(given);
  formats::OptionReader reader(written.options);
  WriteOptions options{.client = TakeSettings(reader, written, Role::kProducer)};
  if (const Option* topic = reader.Find("topic")) {
    options.topic = Trim(topic->value);
    RequireTopicName(options.topic, *topic);
  }
  // One set of options often serves a reader too.
  reader.Ignore({"includeHeaders", "checkpointLocation", "failOnDataLoss", "startingOffsets",
                 "maxOffsetsPerTrigger", "minPartitions"});
  reader.RefuseUnknown();
  return options;
}

Producer::Producer(Settings settings, std::string way_out)
    : client_(std::make_unique<Client>(std::move(settings))),
      way_out_(std::move(way_out)),
      sent_(client_->session().delivered),
      delivered_(sent_) {}

Producer::~Producer() = default;

void Producer::Send(const std::string& topic, std::optional<std::int32_t> partition,
                    const Payload& payload) {
  if (sent_ == delivered_) client_->NoteProgress();
  while (const rd_kafka_resp_err_t code = Enqueue(
             client_->handle(), topic, partition.value_or(RD_KAFKA_PARTITION_UA), payload)) {
    if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
      Await(0);
      if (code != RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        throw client_->Failure(code, fmt::format("take a record for '{}'", topic));
      throw Error(
          codes::kSourceRefused, client_->settings().location,
          {.cause = fmt::format("a record for '{}' is larger than `kafka.max.request.size`", topic),
           .remedy = "raise that, and the topic's max.message.bytes; or " + way_out_});
    }
    Await(kPollMillis);
  }
  constexpr std::int64_t kRecordsPerCheck = 256;
  if (++sent_ % kRecordsPerCheck == 0) Await(0);
}

void Producer::Flush() {
  while (delivered_ < sent_) Await(kPollMillis);
}

void Producer::Await(int millis) {
  rd_kafka_poll(client_->handle(), millis);
  const Session& session = client_->session();
  if (session.delivery_error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    const Error failure = client_->Failure(
        session.delivery_error, fmt::format("take a record for '{}'", session.failed_topic));
    const bool is_too_large = session.delivery_error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
                              session.delivery_error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
    throw failure.WithRemedy(failure.remedy() +
                             (is_too_large ? "; if one row is too large, " + way_out_ : ""));
  }
  if (std::exchange(delivered_, session.delivered) < session.delivered) client_->NoteProgress();
  client_->KeepWaiting();
}

}  // namespace weir::connectors::kafka
