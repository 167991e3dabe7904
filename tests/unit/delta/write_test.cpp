#include "delta/write.h"

#include <limits>

#include "base/time_parse.h"
#include "delta/properties.h"
#include "delta/schema.h"
#include "delta/statistics.h"
#include "delta/values.h"
#include "support/delta_table.h"

namespace weir::delta {
namespace {

using test::Fails;
using test::Int;
using test::Text;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

Commit Create(const TableShape& shape) {
  Commit commit;
  Reshape({.root = "/t"}, shape, commit);
  return commit;
}

Snapshot Created(const TableShape& shape) { return Apply({.root = "/t"}, Create(shape)); }

Snapshot WithProperties(Properties properties) {
  return Created({.schema = {{"id", TypeKind::kLong}}, .properties = std::move(properties)});
}

Value Time(const char* text) { return Int(ParseSparkTimestamp(text).value_or(0)); }

TEST(ReshapeTest, NothingIsSetWhenNothingChanges) {
  const TableShape shape{
      .schema = {{"a", DataType::Array(DataType::Struct({{"x", TypeKind::kTimestampNtz}}))},
                 {"b", TypeKind::kInt, false, {{"comment", "\"hi\""}}}},
      .partition_columns = {"B"},
      .properties = {{"DELTA.columnmapping.mode", "Name"}, {"mine", "x"}}};
  const Snapshot table = Apply({}, ParseCommit(SerializeCommit(Create(shape)), kNoVersion, ""));
  Commit commit;
  Reshape(table, shape, commit);
  EXPECT_FALSE(commit.protocol || commit.metadata);

  TableShape commented = shape;
  commented.schema[1].metadata["comment"] = "\"bye\"";
  Reshape(table, commented, commit);
  EXPECT_FALSE(commit.protocol);
  EXPECT_EQ(commit.metadata.value_or(Metadata()).id, table.metadata.id);
}

TEST(ReshapeTest, TheProtocolIsTheLowestThatServes) {
  EXPECT_EQ(WithProperties({{"delta.minReaderVersion", "3"}}).protocol, (Protocol{1, 2}));
  EXPECT_EQ(WithProperties({{kChangeFeedProperty, "true"}}).protocol, (Protocol{1, 4}));
  EXPECT_EQ(WithProperties({{kColumnMappingProperty, "id"}}).protocol, (Protocol{2, 5}));
  EXPECT_EQ(WithProperties({{kDeletionVectorsProperty, "TRUE"}}).protocol,
            (Protocol{3, 7, {"deletionVectors"}, {"appendOnly", "invariants", "deletionVectors"}}));
  EXPECT_THAT(
      WithProperties({{"delta.feature.timestampntz", "supported"}}).protocol.reader_features,
      ElementsAre("timestampNtz"));

  Commit commit;
  Reshape(WithProperties({{kChangeFeedProperty, "true"}}),
          {.schema = {{"at", TypeKind::kTimestampNtz}}}, commit);
  EXPECT_THAT(commit.protocol.value_or(Protocol()).writer_features, Contains("changeDataFeed"));
}

TEST(ReshapeTest, EveryDeltaPropertyIsHonouredHarmlessOrRefused) {
  EXPECT_EQ(WithProperties({{"delta.autoOptimize.optimizeWrite", "True"},
                            {"delta.enableRowTracking", "true"},
                            {"delta.enableIcebergCompatV2", "false"},
                            {"pipelines.reset.allowed", "false"}})
                .metadata.configuration,
            (Properties{{"delta.autoOptimize.optimizeWrite", "true"},
                        {"pipelines.reset.allowed", "false"}}));
  for (const char* name : {"delta.constraints.positive", "delta.enableIcebergCompatV2",
                           "delta.setTransactionRetentionDuration"}) {
    EXPECT_THAT([&] { WithProperties({{name, "true"}}); }, Fails(codes::kUnsupported, name));
  }
  EXPECT_THAT([] { WithProperties({{"delta.enableChangeDataFed", "true"}}); },
              Fails(codes::kUnsupported, "did you mean 'delta.enableChangeDataFeed'"));
  for (const char* name : {kAppendOnlyProperty, kCheckpointIntervalProperty,
                           "delta.logRetentionDuration", "delta.feature.timestampNtz"}) {
    EXPECT_THAT([&] { WithProperties({{name, "0"}}); }, Fails(codes::kInvalidOption, name));
  }
}

TEST(ReshapeTest, ColumnsThatNoTableCanHaveAreRefused) {
  const Field id{"id", TypeKind::kLong};
  const auto creating = [](const TableShape& shape) { return [shape] { Create(shape); }; };
  EXPECT_THAT(creating({.schema = {id, {"ID", TypeKind::kInt}}}),
              Fails(codes::kInvalidTable, "two"));
  EXPECT_THAT(creating({.schema = {{"s", DataType::Struct({id, id})}}}),
              Fails(codes::kInvalidTable, "s.id"));
  EXPECT_THAT(creating({.schema = {{"a", DataType::Array(TypeKind::kNull)}}}),
              Fails(codes::kUnsupported, "CAST(NULL"));
  EXPECT_THAT(creating({.schema = {{"i", TypeKind::kDayTimeInterval}}}),
              Fails(codes::kUnsupported, "interval"));
  EXPECT_THAT(creating({.schema = {id}, .partition_columns = {"id"}}),
              Fails(codes::kInvalidTable, "every column"));
  EXPECT_THAT(creating({.schema = {id}, .partition_columns = {"day"}}),
              Fails(codes::kInvalidTable, "'day'"));
  EXPECT_THAT(
      creating({.schema = {id, {"a", DataType::Array(id.type)}}, .partition_columns = {"a"}}),
      Fails(codes::kInvalidTable, "array<bigint>"));
  EXPECT_THAT(creating({.schema = {{"_change_type", TypeKind::kString}},
                        .properties = {{kChangeFeedProperty, "true"}}}),
              Fails(codes::kInvalidTable, "_change_type"));
}

TEST(ReshapeTest, AMappedColumnThatIsDroppedAndAddedAgainStartsEmpty) {
  test::DeltaTable table;
  const Field note{"my note", DataType::Struct({{"x", TypeKind::kString}})};
  table.shape.schema.push_back(note);
  table.Append({{Int(1), Value{Row{Text("unmapped")}}}});
  table.shape.properties[kColumnMappingProperty] = "name";
  table.Append({{Int(2), Value{Row{Text("mapped")}}}});
  EXPECT_THAT(table.Rows(), UnorderedElementsAre("1|{unmapped}", "2|{mapped}"));

  table.shape.properties.clear();
  table.shape.schema.pop_back();
  table.Append({});
  table.shape.schema.push_back(note);
  table.Append({{Int(3), Value{Row{Text("new")}}}});
  EXPECT_THAT(table.Rows(), UnorderedElementsAre("1|null", "2|null", "3|{new}"));
  EXPECT_EQ(table.snapshot().metadata.configuration.at(kMaxColumnIdProperty), "5");

  table.shape.properties[kColumnMappingProperty] = "none";
  EXPECT_THAT([&] { table.Prepare(); }, Fails(codes::kUnsupported, kColumnMappingProperty));
}

TEST(ReshapeTest, WideningIsRecordedAndOldFilesStayReadable) {
  test::DeltaTable table;
  table.shape = {.schema = {{"n", TypeKind::kInt}, {"a", DataType::Array(TypeKind::kShort)}},
                 .properties = {{kTypeWideningProperty, "true"}}};
  table.Append({{Int(1), Value{Row{Int(2)}}}});
  table.shape.schema = {{"n", DataType::Decimal(12, 2)}, {"a", DataType::Array(TypeKind::kLong)}};
  table.Append({});
  const Schema& schema = table.snapshot().metadata.schema;
  EXPECT_EQ(schema[0].metadata.at(kTypeChangesKey),
            R"json([{"fromType":"integer","toType":"decimal(12,2)"}])json");
  EXPECT_EQ(schema[1].metadata.at(kTypeChangesKey),
            R"([{"fromType":"short","toType":"long","fieldPath":"element"}])");
  EXPECT_FALSE(table.Prepare().metadata);
  EXPECT_THAT(table.Rows(), ElementsAre("1.00|[2]"));
}

TEST(WriteTest, AnAppendOnlyTableAllowsCompactionButNoDelete) {
  const Snapshot table = WithProperties({{kAppendOnlyProperty, "true"}});
  EXPECT_NO_THROW(CheckAppendOnly(table, {.removed = {{.data_change = false}}}));
  EXPECT_THAT([&] { CheckAppendOnly(table, {.removed = {{.path = "a"}}}); },
              Fails(codes::kAppendOnly));
}

TEST(WriteTest, PartitionsHaveFoldersThatNoValueCanEscape) {
  test::DeltaTable table;
  table.shape.schema.push_back({"a b", TypeKind::kString});
  table.shape.partition_columns = {"a b"};
  table.Append({{Int(1), Text("../é%")}, {Int(2), Value()}});
  const auto listing =
      UnorderedElementsAre("_delta_log", "a b=..%2Fé%25", "a b=__HIVE_DEFAULT_PARTITION__");
  EXPECT_THAT(table.storage().ListNames(table.root()), listing);
  EXPECT_THAT(table.Rows(), UnorderedElementsAre("1|../é%", "2|null"));

  const auto too_long = [&] {
    table.Prepare({{Int(3), Value()}, {Int(4), Text(std::string(300, 'x'))}});
  };
  EXPECT_THAT(too_long, Fails(codes::kLimitExceeded, "'a b'"));
  EXPECT_THAT(table.storage().ListNames(table.root()), listing);
}

TEST(PartitionValueTest, EveryTypeReadsBack) {
  struct Case {
    DataType type;
    Value value;
    const char* text;
  };
  const std::vector<Case> cases = {
      {TypeKind::kBoolean, {true}, "true"},
      {TypeKind::kLong, Int(std::numeric_limits<std::int64_t>::min()), "-9223372036854775808"},
      {DataType::Decimal(38, 9), {Int128{-5}}, "-0.000000005"},
      {TypeKind::kFloat, {double{0.1F}}, "0.1"},
      {TypeKind::kDouble, {-std::numeric_limits<double>::infinity()}, "-Infinity"},
      {TypeKind::kString, Text(" a/b=%20é"), " a/b=%20é"},
      {TypeKind::kBinary, Text("\x01"), "\x01"},
      {TypeKind::kDate, Int(-1), "1969-12-31"},
      {TypeKind::kTimestamp, Int(-1), "1969-12-31T23:59:59.999999Z"},
      {TypeKind::kTimestampNtz, Int(1), "1970-01-01 00:00:00.000001"}};
  for (const auto& [type, value, text] : cases) {
    EXPECT_EQ(FormatPartitionValue(value, {"p", type}), text);
    EXPECT_TRUE(ParseValue(text, type) == value) << text;
  }
}

TEST(PartitionValueTest, WhatWouldNotReadBackIsRefused) {
  EXPECT_EQ(FormatPartitionValue(Text(""), {"p", TypeKind::kString}), std::nullopt);
  EXPECT_THROW(FormatPartitionValue(Text(""), {"p", TypeKind::kString, false}), Error);
  EXPECT_THROW(FormatPartitionValue(Text("\xFF"), {"p", TypeKind::kBinary}), Error);
  EXPECT_TRUE(ParseValue("1.5E-3", DataType::Decimal(4, 4)) == Value{Int128{15}});
  EXPECT_FALSE(ParseValue("1.234", DataType::Decimal(9, 2)));
  EXPECT_FALSE(ParseValue("100", DataType::Decimal(4, 2)));
  EXPECT_FALSE(ParseValue("128", TypeKind::kByte));
}

std::string StatisticsOf(const DataType& type, const Value& min, const Value& max) {
  return SerializeStatistics({.schema = {{"c", type}}},
                             {.rows = 2, .statistics = {{{"c"}, type, {}, min, max}}});
}

TEST(StatisticsTest, R6BoundsHideNoRow) {
  const Value time = Time("2024-01-01 00:00:00.123456");
  EXPECT_EQ(StatisticsOf(TypeKind::kTimestamp, time, time),
            R"({"numRecords":2,"minValues":{"c":"2024-01-01T00:00:00.123Z"},)"
            R"("maxValues":{"c":"2024-01-01T00:00:00.124Z"}})");
  const std::string none = R"({"numRecords":2})";
  for (const double odd :
       {std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity()}) {
    EXPECT_EQ(StatisticsOf(TypeKind::kDouble, {1.0}, {odd}), none);
  }
  EXPECT_THAT(StatisticsOf(TypeKind::kTimestamp, time, Time("9999-12-31 23:59:59.999999")),
              HasSubstr("9999-12-31T23:59:59.999999Z"));
  EXPECT_EQ(StatisticsOf(TypeKind::kString, Text("a"), Text("\xFF")), none);
  EXPECT_THAT(StatisticsOf(DataType::Decimal(38, 1), {Int128{0}}, {PowerOfTen(38) - 1}),
              HasSubstr(std::string(37, '9') + ".9}"));

  const std::string start = std::string(31, 'a') + "é";
  EXPECT_THAT(StatisticsOf(TypeKind::kString, Text(start + "b"), Text(start + "é")),
              HasSubstr(start + R"("},"maxValues":{"c":")" + start + "\U0010FFFF\""));
}

TEST(StatisticsTest, CoverTheColumnsThatThePropertiesAskFor) {
  const Field a{"a", TypeKind::kInt};
  Metadata metadata{.schema = {{"s", DataType::Struct({a})}, a},
                    .configuration = {{kIndexedColumnsProperty, "1"}}};
  const engine::WrittenFile file{.statistics = {{{"s", "a"}, a.type, 1}, {{"a"}, a.type, 2}}};
  EXPECT_THAT(SerializeStatistics(metadata, file), HasSubstr(R"("nullCount":{"s":{"a":1}}})"));
  metadata.configuration[kStatisticsColumnsProperty] = "x, `A`";
  EXPECT_THAT(SerializeStatistics(metadata, file), HasSubstr(R"("nullCount":{"a":2}})"));
}

bool MayMatch(const DataType& type, const std::string& statistics, ColumnRange range) {
  range.column = "C";
  const Snapshot table{.metadata = {.schema = {{"c", type}}},
                       .files = {{.statistics = statistics}}};
  return !FilesThatMayMatch(table, {range}).empty();
}

std::string Bounds(const std::string& min, const std::string& max) {
  return R"({"numRecords":2,"nullCount":{"c":0},"minValues":{"c":)" + min +
         R"(},"maxValues":{"c":)" + max + "}}";
}

TEST(SkippingTest, AFileIsLeftOutOnlyWhenItCannotMatch) {
  const DataType number = TypeKind::kLong;
  EXPECT_TRUE(MayMatch(number, Bounds("3", "5"), {.min = Int(5)}));
  EXPECT_FALSE(MayMatch(number, Bounds("3", "5"), {.min = Int(6), .wants_null = true}));
  EXPECT_FALSE(MayMatch(number, Bounds("3", "5"), {.max = Int(2)}));
  EXPECT_TRUE(MayMatch(number, "", {.max = Int(2)}));
  const std::string all_null = R"({"numRecords":2,"nullCount":{"c":2}})";
  EXPECT_FALSE(MayMatch(number, all_null, {}));
  EXPECT_TRUE(MayMatch(number, all_null, {.wants_null = true, .wants_values = false}));
}

TEST(SkippingTest, R6AllowsForWhatOtherWritersCutOff) {
  const std::string millis = R"("2024-01-01T01:00:00.123+01:00")";
  const std::string times = Bounds(millis, millis);
  EXPECT_TRUE(MayMatch(TypeKind::kTimestamp, times, {.min = Time("2024-01-01 00:00:00.123456")}));
  EXPECT_FALSE(MayMatch(TypeKind::kTimestamp, times, {.min = Time("2024-01-01 00:00:01")}));
  EXPECT_TRUE(MayMatch(TypeKind::kString, Bounds("\"a\"", "\"ab\""), {.min = Text("abé")}));
  EXPECT_FALSE(MayMatch(TypeKind::kString, Bounds("\"a\"", "\"ab\""), {.min = Text("é")}));
  EXPECT_TRUE(MayMatch(TypeKind::kDouble, Bounds("1.0", "1.0"), {.min = {2.0}}));
}

TEST(SkippingTest, UsesPartitionValuesAndPhysicalNames) {
  test::DeltaTable table;
  table.shape = {.schema = {{"p", TypeKind::kString}, {"id", TypeKind::kLong}},
                 .partition_columns = {"p"},
                 .properties = {{kColumnMappingProperty, "id"}}};
  table.Append({{Text("a"), Int(1)}, {Text("b"), Int(2)}, {Value(), Int(3)}});
  const auto rows = [&](const std::vector<ColumnRange>& ranges) {
    const Snapshot& snapshot = table.snapshot();
    return table.Rows(Scan(table.io(), snapshot, FilesThatMayMatch(snapshot, ranges), {}));
  };
  EXPECT_THAT(rows({}), SizeIs(3));
  EXPECT_THAT(rows({{"p", Text("b"), Text("b"), true}}), UnorderedElementsAre("b|2", "null|3"));
  EXPECT_THAT(rows({{"p", Text("b")}, {"id", Int(0), Int(1)}}), IsEmpty());
}

}  // namespace
}  // namespace weir::delta
