#include "sources/kafka/spool.h"

#include <array>
#include <limits>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "plan/resolver.h"
#include "sql/parser.h"

namespace weir::sources {
namespace {

using connectors::kafka::Header;
using connectors::kafka::NullableBytes;
using formats::Cell;

constexpr std::size_t kSpoolBytes = std::size_t{24} << 20U;
/// The end of the year 9999. A later time is a producer's mistake, such as nanoseconds.
constexpr std::int64_t kLastMillis = 253'402'300'799'999;
constexpr std::int64_t kNoTime = std::numeric_limits<std::int64_t>::max();

Schema PackedCells() {
  return {{"key", TypeKind::kBinary},
          {"value", TypeKind::kBinary},
          {"topic", TypeKind::kString},
          {"headers", TypeKind::kString}};
}

/// Spark's columns, from packed rows. Those cannot nest, so headers are packed as JSON.
std::vector<plan::NamedExpr> KafkaColumns(const plan::Plan& packed, bool has_headers) {
  std::vector<std::pair<const char*, std::string>> columns = {
      {"key", "key"},
      {"value", "value"},
      {"topic", "topic"},
      {"partition", "int(number)"},
      {"offset", "place"},
      {"timestamp", "timestamp_micros(nullif(micros, " + std::to_string(kNoTime) + "L))"},
      {"timestampType", "int(clock)"}};
  if (has_headers)
    columns.emplace_back("headers", "from_json(headers, 'array<struct<key:string,value:binary>>')");
  std::vector<plan::NamedExpr> named;
  named.reserve(columns.size());
  for (const auto& [name, text] : columns) {
    named.push_back(
        {name, plan::ResolveRowExpression(sql::ParseExpression(text, {}), packed.output, {}, {})});
  }
  return named;
}

plan::PlanPtr Unpacked(std::shared_ptr<const formats::PackedRows> rows, bool has_headers) {
  Schema schema;
  for (const char* name : {"number", "place", "micros", "clock"})
    schema.push_back({name, TypeKind::kLong});
  for (const Field& field : PackedCells()) schema.push_back(field);
  schema.push_back({"rescued", TypeKind::kString});
  const plan::PlanPtr packed =
      plan::MakePlan(plan::Packed{std::move(rows)}, {}, plan::NewColumns(schema));
  return plan::MakeProject(packed, KafkaColumns(*packed, has_headers));
}

Cell CellOf(const NullableBytes& bytes) { return bytes ? Cell::Text(*bytes) : Cell(); }

void EncodeHeaders(const std::vector<Header>& headers, std::string& text) {
  text.clear();
  for (const Header& header : headers) {
    text += text.empty() ? R"([{"key":)" : R"(},{"key":)";
    AppendJsonString(text, header.key);
    if (header.value) text += R"(,"value":")" + EncodeBase64(*header.value) + '"';
  }
  if (!text.empty()) text += "}]";
}

}  // namespace

plan::PlanPtr EmptyKafkaScan(const std::string& label, bool stream, bool has_headers) {
  plan::Plan scan = *engine::ScanWritten({}, VisibleSchema(*Unpacked(nullptr, has_headers)));
  auto& node = std::get<plan::TableScan>(scan.node);
  node.label = label;
  node.streaming = stream;
  if (stream) {
    const Field origin{plan::kOriginColumn, TypeKind::kLong};
    node.columns.push_back({.kind = plan::TableColumn::Kind::kConstant, .stored = origin});
    scan.output.emplace_back(plan::NewColumn(origin.name, origin.type)).hidden = true;
  }
  return std::make_shared<const plan::Plan>(std::move(scan));
}

Spool::Spool(engine::Engine& engine, plan::PlanPtr empty, std::int64_t origin)
    : engine_(engine), empty_(std::move(empty)), origin_(origin) {}

void Spool::Add(const connectors::kafka::Record& record) {
  const bool has_time = record.millis >= -kLastMillis && record.millis <= kLastMillis;
  untimed_ += has_time ? 0 : 1;
  EncodeHeaders(record.payload.headers, headers_);
  const std::array<std::int64_t, 4> numbers = {record.partition->number, record.offset,
                                               has_time ? record.millis * kMicrosPerMilli : kNoTime,
                                               record.timestamp_type};
  const std::array cells = {CellOf(record.payload.key), CellOf(record.payload.value),
                            Cell::Text(record.partition->topic),
                            headers_.empty() ? Cell() : Cell::Text(headers_)};
  if (!rows_) rows_ = std::make_shared<formats::PackedRows>(numbers.size(), PackedCells());
  rows_->Add(numbers, cells);
  if (rows_->bytes() >= kSpoolBytes) Write();
}

plan::PlanPtr Spool::EndStep() {
  if (rows_) Write();
  return ScanFrom(std::exchange(step_start_, files_.size()));
}

void Spool::Write() {
  const Schema schema = VisibleSchema(*empty_);
  const engine::WriteResult written = engine_.Write(
      {.plan = Unpacked(std::exchange(rows_, nullptr), FindField(schema, "headers").has_value()),
       .layout = {.folder = engine_.ScratchFolder(), .name_prefix = NewUuid(), .schema = schema}});
  for (const engine::WrittenFile& file : written.files) {
    files_.push_back(
        {.path = file.path, .size = file.size, .constants = {Value{origin_}}, .rows = file.rows});
  }
}

plan::PlanPtr Spool::ScanFrom(std::size_t first_file) const {
  plan::Plan scan = *empty_;
  std::get<plan::TableScan>(scan.node).files.assign(
      files_.begin() + static_cast<std::ptrdiff_t>(first_file), files_.end());
  return std::make_shared<const plan::Plan>(std::move(scan));
}

}  // namespace weir::sources
