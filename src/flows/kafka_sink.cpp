#include "flows/kafka_sink.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "connectors/kafka/producer.h"
#include "flows/kafka_input.h"

namespace weir::flows {
namespace {

using connectors::kafka::NullableBytes;
using connectors::kafka::WriteOptions;

/// The columns that make a record. A sink ignores others, as Spark's does.
enum RecordPart : std::uint8_t { kKeyPart, kValuePart, kTopicPart, kPartitionPart, kHeadersPart };
constexpr std::array kRecordParts = {"key", "value", "topic", "partition", "headers"};

WriteOptions OptionsOfSink(const pipeline::Project& project, const python::Sink& sink) {
  return ParseWriteOptions(KafkaOptionsIn(project, sink.kafka.value_or(Options()), sink.location));
}

bool IsHeaderList(const DataType& type) {
  if (!type.Is(TypeKind::kArray) || !type.element().Is(TypeKind::kStruct)) return false;
  const Schema& fields = type.element().fields();
  return fields.size() == 2 && fields[0].type.Is(TypeKind::kString) &&
         fields[1].type.Is(TypeKind::kBinary);
}

void RequireRecordColumns(const python::Sink& sink, const WriteOptions& options,
                          const Schema& columns) {
  const auto fail = [&](const std::string& problem, const char* remedy) {
    throw Error(
        codes::kInvalidDefinition, sink.outbox.location,
        {.cause = fmt::format("the rows for the sink '{}' {}", Printable(sink.name), problem),
         .remedy = remedy});
  };
  if (!FindField(columns, "value"))
    fail("have no column `value`", "make one, such as to_json(struct('*')).alias('value')");
  if (options.topic.empty() && !FindField(columns, "topic"))
    fail("have no topic", "give the sink the option `topic`, or the rows such a column");
  const auto require = [&](const char* name, auto&& fits, const char* remedy) {
    const auto index = FindField(columns, name);
    if (!index || fits(columns[*index].type)) return;
    fail(fmt::format("have a `{}` of the type {}", name, columns[*index].type.ToString()), remedy);
  };
  const auto is_text = [](const DataType& type) { return type.Is(TypeKind::kString); };
  const auto is_bytes = [&](const DataType& type) {
    return is_text(type) || type.Is(TypeKind::kBinary);
  };
  require("key", is_bytes, "cast it to STRING or BINARY");
  require("value", is_bytes, "cast it to STRING or BINARY, or use to_json");
  if (options.topic.empty()) require("topic", is_text, "cast it to STRING");
  require(
      "partition", [](const DataType& type) { return type.Is(TypeKind::kInt); }, "cast it to INT");
  require("headers", IsHeaderList, "make it an ARRAY<STRUCT<key: STRING, value: BINARY>>");
}

NullableBytes BytesOfValue(const Value& value) {
  return value.IsNull() ? std::nullopt : NullableBytes(value.AsString());
}

/// A row that waits for its sink is offered again until the waiting rows are made anew.
std::string WayPastRecord(const python::Sink& sink) {
  if (sink.outbox.parts.empty()) return "leave such rows out";
  return fmt::format("correct the flow, and make its rows anew with `weir run --full-refresh {}`",
                     Join(sink.outbox.parts, "."));
}

[[noreturn]] void RefuseRecord(const python::Sink& sink, const std::string& what) {
  throw Error(
      codes::kInvalidValue, sink.outbox.location,
      {.cause = fmt::format("a row for Kafka has {}", what), .remedy = WayPastRecord(sink)});
}

void SendRow(const python::Sink& sink, const WriteOptions& options, const Row& row,
             connectors::kafka::Producer& producer) {
  const bool names_topic = options.topic.empty();
  if (names_topic && row[kTopicPart].IsNull()) RefuseRecord(sink, "NULL as its topic");
  const std::string& topic = names_topic ? row[kTopicPart].AsString() : options.topic;
  if (names_topic && !connectors::kafka::IsTopicName(topic))
    RefuseRecord(sink, fmt::format("the topic '{}', which Kafka does not allow", Printable(topic)));
  std::optional<std::int32_t> partition;
  if (!row[kPartitionPart].IsNull())
    partition = static_cast<std::int32_t>(row[kPartitionPart].AsInt());
  if (partition.value_or(0) < 0) RefuseRecord(sink, "a negative partition");

  connectors::kafka::Payload payload{BytesOfValue(row[kKeyPart]), BytesOfValue(row[kValuePart])};
  if (!row[kHeadersPart].IsNull()) {
    for (const Value& header : row[kHeadersPart].AsList()) {
      if (header.IsNull() || header.AsList()[0].IsNull())
        RefuseRecord(sink, "a header without a key");
      payload.headers.push_back({header.AsList()[0].AsString(), BytesOfValue(header.AsList()[1])});
    }
  }
  producer.Send(topic, partition, payload);
}

}  // namespace

void CheckKafkaSink(const pipeline::Project& project, const python::Sink& sink,
                    const Schema& columns) {
  RequireRecordColumns(sink, OptionsOfSink(project, sink), columns);
}

void SendToKafka(const pipeline::Project& project, const python::Sink& sink, engine::Engine& engine,
                 const plan::PlanPtr& rows) {
  const WriteOptions options = OptionsOfSink(project, sink);
  const Schema columns = VisibleSchema(*rows);
  RequireRecordColumns(sink, options, columns);
  std::vector<plan::NamedExpr> parts;
  for (const char* name : kRecordParts) {
    const auto index = FindField(columns, name);
    parts.push_back({name, index ? Ref(rows->output[*index]) : plan::NullOf(TypeKind::kString)});
  }
  connectors::kafka::Producer producer(options.client, WayPastRecord(sink));
  engine.Query(plan::MakeProject(rows, parts), [&](const std::vector<Row>& some) {
    for (const Row& row : some) SendRow(sink, options, row, producer);
  });
  producer.Flush();
}

void WriteToKafka(const pipeline::Project& project, const sql::WriteTarget& target,
                  engine::Engine& engine, const plan::PlanPtr& rows) {
  using Mode = sql::WriteTarget::Mode;
  if (target.table || !target.path.empty() || !target.partition_by.empty() ||
      (target.mode != Mode::kCreate && target.mode != Mode::kAppend)) {
    throw Error(codes::kInvalidOption, target.location,
                {.cause = "rows can only be appended to Kafka, with no table, path or partitionBy",
                 .remedy = "call save() with no argument, and name the topic in an option"});
  }
  const python::Sink sink{.name = "kafka",
                          .outbox = {{}, target.location},
                          .location = target.location,
                          .kafka = target.options};
  SendToKafka(project, sink, engine, rows);
}

}  // namespace weir::flows
