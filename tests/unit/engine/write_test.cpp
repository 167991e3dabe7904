#include <fmt/format.h>

#include <limits>
#include <map>

#include "engine/duckdb/parquet_writer.h"
#include "engine/duckdb/registration.h"
#include "engine/duckdb/render.h"
#include "engine_fixture.h"

namespace weir::engine {
namespace {

using enum TypeKind;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::MatchesRegex;
using ::testing::UnorderedElementsAreArray;

Field WithId(std::string name, DataType type, int id) {
  return {std::move(name), std::move(type), true, {{"parquet.field.id", std::to_string(id)}}};
}

class WriteTest : public EngineTest {
 protected:
  /// "path: nulls min max" for each column of a query that fills one file of three row groups.
  std::vector<std::string> StatisticsOf(const std::string& columns, const Schema& schema) {
    const WrittenFile source =
        ForeignFile("source.parquet", "SELECT " + columns + " FROM range(300000) t(i)");
    const WriteResult result = engine_->Write(RequestFor(ScanWritten({source}, schema)));
    EXPECT_EQ(result.files.size(), 1);
    std::vector<std::string> lines;
    for (const ColumnStatistics& column : result.files.at(0).statistics) {
      lines.push_back(
          fmt::format("{}: {} {} {}", Join(column.path, "/"), column.null_count.value_or(-1),
                      FormatValue(column.min, column.type), FormatValue(column.max, column.type)));
    }
    return lines;
  }

  /// Writes hashes and a partition column `p`, as files of about `file_bytes`.
  std::vector<WrittenFile> WriteSmallFiles(std::int64_t rows, std::vector<std::size_t> partitions,
                                           std::int64_t file_bytes) {
    const Schema schema = {{"p", kLong}, {"hash", kLong}};
    const std::vector<plan::Column> columns = plan::NewColumns(schema);
    duck::Execution execution(*storage_, Judge());
    duck::Connection connection(Judge());
    duck::RegisterRowsScan(connection.get());
    duck::ParquetWriter writer(connection, execution, {table_, "", schema, std::move(partitions)},
                               file_bytes);
    writer.Keep();
    return writer.Write(
        fmt::format("SELECT least(range, 1) AS {}, (hash(range) >> 1)::BIGINT AS {} FROM range({})",
                    duck::ColumnName(columns[0].id), duck::ColumnName(columns[1].id), rows),
        columns);
  }

  void ExpectFolderHolds(const std::vector<WrittenFile>& files, std::int64_t rows) {
    std::vector<std::string> names;
    for (const WrittenFile& file : files) {
      EXPECT_GT(file.rows, 0);
      EXPECT_EQ(file.size, storage_->Stat(file.path).value().size);
      names.push_back(storage::BaseName(file.path));
      rows -= file.rows;
    }
    EXPECT_EQ(rows, 0);
    EXPECT_THAT(storage_->ListNames(table_), UnorderedElementsAreArray(names));
  }
};

TEST_F(WriteTest, NoRowsGiveNoFile) {
  WriteRequest request = RequestFor(plan::MakeRows({{"a", kInt}, {"b", kInt}}, {}));
  EXPECT_THAT(engine_->Write(request).files, IsEmpty());
  request.layout.partition_columns = {0};
  EXPECT_THAT(engine_->Write(request).files, IsEmpty());
  EXPECT_THAT(storage_->ListNames(table_), IsEmpty());
}

TEST_F(WriteTest, RotationLeavesNoEmptyFile) {
  const std::int64_t two_row_groups = std::int64_t{2} * 122'880;
  const std::vector<WrittenFile> files = WriteSmallFiles(two_row_groups, {}, 1000);
  EXPECT_EQ(files.size(), 2);
  ExpectFolderHolds(files, two_row_groups);
}

TEST_F(WriteTest, ALargePartitionIsSplitBySize) {
  const std::vector<WrittenFile> files = WriteSmallFiles(300'000, {0}, 100'000);
  std::map<std::int64_t, int> files_by_value;
  for (const WrittenFile& file : files) ++files_by_value[file.partition_values.at(0).AsInt()];
  EXPECT_EQ(files_by_value[0], 1);
  EXPECT_GT(files_by_value[1], 1);
  ExpectFolderHolds(files, 300'000);
}

TEST_F(WriteTest, FilesHaveExactTypesNamesAndIds) {
  const DataType inner = DataType::Struct({{"a", kTimestamp}, {"b", kTimestampNtz}});
  WriteRequest request = RequestFor(plan::MakeRows(
      {{"p", kInt}, {"tiny", kByte}, {"at", kTimestamp}, {"list", DataType::Array(inner)}},
      {{Int(0), Int(1), Int(2), List({List({Int(3), Int(4)})})}}));
  const DataType swapped =
      DataType::Struct({WithId("b", kTimestamp, 5), WithId("a", kTimestampNtz, 6)});
  request.layout.schema = {WithId("p", kInt, 1),
                           WithId("it's \"x\"", kByte, 2),
                           {"at", kTimestamp},
                           WithId("col-4", DataType::Array(swapped), 4)};
  request.layout.partition_columns = {0};
  const std::string path = engine_->Write(request).files.at(0).path;

  EXPECT_THAT(Ask("SELECT concat_ws(' ', name, field_id, converted_type, nullif(regexp_extract("
                  "logical_type, 'UTC=.'), '')) FROM parquet_schema('" +
                  path + "') OFFSET 1"),
              ElementsAre("it's \"x\" 2 INT_8", "at TIMESTAMP_MICROS UTC=1", "col-4 4 LIST", "list",
                          "element", "b 5 TIMESTAMP_MICROS UTC=1", "a 6 TIMESTAMP_MICROS UTC=0"));
  EXPECT_THAT(Ask("SELECT epoch_us(\"col-4\"[1].b)::VARCHAR FROM '" + path + "'"),
              ElementsAre("3"));
  EXPECT_THAT(Ask("SELECT compression FROM parquet_metadata('" + path + "')"), Each("ZSTD"));
}

TEST_F(WriteTest, ASumOfLongsIsNotWrittenAsADouble) {
  const auto rows = plan::MakeRows({{"n", kLong}}, {{Int(9'007'199'254'740'992)}, {Int(1)}});
  const auto sum =
      plan::MakeExpr(plan::AggregateCall{.name = "sum", .args = {Col(rows, 0)}}, kLong);
  const WriteRequest request = RequestFor(plan::MakePlan(plan::Aggregate{.aggregates = {sum}},
                                                         {rows}, {plan::NewColumn("sum", kLong)}));
  EXPECT_THAT(Ask("SELECT sum::VARCHAR FROM '" + engine_->Write(request).files.at(0).path + "'"),
              ElementsAre("9007199254740993"));
}

TEST_F(WriteTest, PartitionValuesComeBackExactlyAndStayOutOfPaths) {
  const std::vector<std::pair<DataType, Row>> cases = {
      {kString,
       {{},
        Text(""),
        Text("NULL"),
        Text("__HIVE_DEFAULT_PARTITION__"),
        Text("../a=b/é%2F *"),
        Text(std::string(5000, 'x')),
        Text(std::string("a\0b", 3))}},
      {kBinary, {Text("\\x41\xff")}},
      {kBoolean, {{true}, {false}}},
      {kDouble, {{0.1 + 0.2}, {1e-300}}},
      {DataType::Decimal(38, 2), {{1 - PowerOfTen(38)}}},
      {kDate, {Int(-800'000), Int(19'787)}},
      {kTimestamp, {Int(-1), Int(1'709'632'800'123'456)}}};
  for (const auto& [type, values] : cases) {
    std::vector<Row> rows;
    for (const Value& value : values) rows.push_back({value, Int(std::ssize(rows)), Int(7)});
    WriteRequest request =
        RequestFor(plan::MakeRows({{"z", type}, {"n", kInt}, {"a", kInt}}, rows));
    request.layout.partition_columns = {2, 0};
    const WriteResult result = engine_->Write(request);
    EXPECT_EQ(result.files.size(), values.size());
    for (const WrittenFile& file : result.files) {
      ASSERT_EQ(file.statistics.size(), 1);
      EXPECT_TRUE(file.partition_values == (Row{Int(7), values.at(file.statistics[0].min.AsInt())}))
          << type.ToString();
    }
  }
  EXPECT_THAT(storage_->ListNames(table_), Each(MatchesRegex("part-[-0-9a-f]+\\.parquet")));
}

TEST_F(WriteTest, ManyInterleavedPartitionsGiveAboutOneFileEach) {
  LimitMemory(500);
  const auto numbers = Numbers(1'200'000);
  WriteRequest request = RequestFor(plan::MakeProject(
      numbers, {{"id", Col(numbers, 0)}, {"day", Op(Col(numbers, 0), "%", 1500)}}));
  request.layout.partition_columns = {1};
  const WriteResult result = engine_->Write(request);
  EXPECT_LT(result.files.size(), 1700);
  ExpectFolderHolds(result.files, 1'200'000);
}

TEST_F(WriteTest, AFailureRemovesItsOwnFilesAndNoOthers) {
  const WriteResult earlier = engine_->Write(RequestFor(Numbers(1)));
  const auto numbers = Numbers(500'000);
  const auto sums = plan::MakeProject(
      numbers,
      {{"sum", Op(Col(numbers, 0), "+", std::numeric_limits<std::int64_t>::max() - 400'000)}});
  EXPECT_EQ(Thrown([&] { engine_->Write(RequestFor(sums)); }).code(),
            codes::kArithmeticOverflow.name);
  ExpectFolderHolds(earlier.files, 1);
}

TEST_F(WriteTest, TheFolderMayHaveAnyName) {
  table_ = folder_ / "it's [a]=* {i}?";
  const WriteRequest request = RequestFor(Numbers(2));
  const WriteResult result = engine_->Write(request);
  EXPECT_EQ(result.files.at(0).statistics.at(0).max.AsInt(), 1);
  EXPECT_THAT(Lines(ScanWritten(result.files, request.layout.schema)), ElementsAre("0", "1"));
}

TEST_F(WriteTest, BoundsOfWideDecimalsHoldAcrossRowGroups) {
  EXPECT_THAT(
      StatisticsOf("(i - 5)::DECIMAL(38,2) AS wide, (i - 5)::DECIMAL(12,2) AS narrow",
                   {{"wide", DataType::Decimal(38, 2)}, {"narrow", DataType::Decimal(12, 2)}}),
      ElementsAre("wide: 0 -5.00 299994.00", "narrow: 0 -5.00 299994.00"));
}

TEST_F(WriteTest, NanOrInfinityInAnyRowGroupLeavesNoBounds) {
  EXPECT_THAT(
      StatisticsOf("if(i = 7, 'nan'::DOUBLE, i) AS a, if(i = 150000, 'inf'::DOUBLE, i) AS b, "
                   "if(i = 7, '-inf'::FLOAT, i) AS c, if(i = 7, -0.1::FLOAT, i) AS d",
                   {{"a", kDouble}, {"b", kDouble}, {"c", kFloat}, {"d", kFloat}}),
      ElementsAre("a: 0 null null", "b: 0 null null", "c: 0 null null", "d: 0 -0.1 299999.0"));
}

TEST_F(WriteTest, BoundsOfLongTextAreWiderOrAbsent) {
  EXPECT_THAT(
      StatisticsOf("if(i = 7, repeat('m', 300), 'a') AS a, if(i = 7, repeat('é', 300), 'a') AS b, "
                   "if(i = 7, 'é', '') AS c",
                   {{"a", kString}, {"b", kString}, {"c", kString}}),
      ElementsAre("a: 0 a " + std::string(255, 'm') + "n", "b: 0 null null", "c: 0  é"));
}

TEST_F(WriteTest, StructLeavesHaveStatisticsAndListsDoNot) {
  const DataType pair = DataType::Struct({{"x", kLong}, {"y", kLong}});
  const DataType outer = DataType::Struct({{"m", DataType::Map(kLong, pair)}, {"a.b", kTimestamp}});
  EXPECT_THAT(
      StatisticsOf(
          "[{x: i, y: i}] AS list, if(i >= 200000, {'a.b': make_timestamptz(i)}, NULL) AS s, "
          "i = 0 AS flag, make_date(-i::INT) AS day",
          {{"list", DataType::Array(pair)},
           {"s", outer},
           {"flag", kBoolean},
           {"day", kDate},
           {"missing", kInt}}),
      ElementsAre("s/a.b: 200000 1970-01-01 00:00:00.2 1970-01-01 00:00:00.299999",
                  "flag: 0 null null", "day: 0 1148-08-19 1970-01-01",
                  "missing: 300000 null null"));
}

}  // namespace
}  // namespace weir::engine
