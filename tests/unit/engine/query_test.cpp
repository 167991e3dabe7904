#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <limits>
#include <thread>

#include "base/cancel.h"
#include "engine_fixture.h"

namespace weir::engine {
namespace {

using enum TypeKind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

struct Sample {
  DataType type;
  Value value;
};

std::vector<Sample> Samples() {
  const DataType times = DataType::Struct({{"at", kTimestamp}, {"it's \"local\"", kTimestampNtz}});
  return {
      {kNull, {}},
      {kBoolean, {true}},
      {kByte, Int(-128)},
      {kShort, Int(-32768)},
      {kInt, Int(std::numeric_limits<int>::min())},
      {kLong, Int(std::numeric_limits<std::int64_t>::min())},
      {DataType::Decimal(4, 2), {Int128{-9999}}},
      {DataType::Decimal(9, 9), {Int128{1}}},
      {DataType::Decimal(18, 0), {PowerOfTen(18) - 1}},
      {DataType::Decimal(38, 10), {1 - PowerOfTen(38)}},
      {kFloat, {double{0.1F}}},
      {kDouble, {-std::numeric_limits<double>::infinity()}},
      {kDouble, {std::numeric_limits<double>::denorm_min()}},
      {kString, Text(std::string("it's \\ é; --\0 long enough", 26))},
      {kString, Text("")},
      {kBinary, Text(std::string("\xff\0'", 3))},
      {kDate, Int(-800'000)},
      {kTimestamp, Int(-62'135'596'800'000'001)},
      {kTimestampNtz, Int(1'709'632'800'123'456)},
      {kYearMonthInterval, Int(-14)},
      {kDayTimeInterval, Int(90'000'000'001)},
      {DataType::Array(kNull), List({})},
      {DataType::Array(DataType::Array(kTimestamp)), List({List({Int(1), {}}), {}, List({})})},
      {DataType::Map(kTimestamp, times),
       List({List({Int(1), List({Int(2), Int(3)})}), List({Int(4), {}})})},
      {DataType::Struct({{"s", times}, {"t", times}}), List({{}, List({{}, {}})})},
      {DataType::Struct({{"a", kInt}, {"A", kTimestamp}, {"", kInt}}),
       List({Int(1), Int(2), Int(3)})},
      {DataType::Struct({}), List({})},
  };
}

/// A column for each sample, and more rows than a vector holds, of which every third is NULL.
plan::PlanPtr SampleRows() {
  Schema schema;
  Row values;
  for (const auto& [type, value] : Samples()) {
    schema.push_back({fmt::format("column {}", schema.size()), type});
    values.push_back(value);
  }
  std::vector<Row> rows(2100, values);
  for (std::size_t i = 0; i < rows.size(); i += 3) rows[i] = Row(values.size());
  return plan::MakeRows(schema, rows);
}

using QueryTest = EngineTest;

TEST_F(QueryTest, EveryTypeSurvivesVectors) {
  const plan::PlanPtr rows = SampleRows();
  EXPECT_TRUE(Collect(*engine_, rows) == *rows->As<plan::Rows>()->rows);
}

TEST_F(QueryTest, EveryTypeSurvivesALiteral) {
  for (const auto& [type, value] : Samples()) {
    const auto plan = plan::MakeProject(
        Numbers(1), {{"value", plan::MakeLiteral(value, type)}, {"none", plan::NullOf(type)}});
    EXPECT_TRUE(Collect(*engine_, plan).at(0) == (Row{value, {}})) << type.ToString();
  }
}

TEST_F(QueryTest, EveryTypeSurvivesAFileAndBeingDropped) {
  const plan::PlanPtr rows = SampleRows();
  const std::vector<Row>& expected = *rows->As<plan::Rows>()->rows;
  WriteRequest request = RequestFor(rows);
  const auto written = ScanWritten(engine_->Write(request).files, request.layout.schema);
  EXPECT_TRUE(Collect(*engine_, written) == expected);

  request.rules = {{"never", plan::BoolLiteral(false), Rule::Action::kDrop}};
  request.keep_dropped = true;
  std::vector<Row> dropped = Collect(*engine_, engine_->Write(request).dropped);
  for (Row& row : dropped) row.pop_back();
  EXPECT_TRUE(dropped == expected);
}

TEST_F(QueryTest, EveryTypeSurvivesAsAFilesConstant) {
  plan::TableScan scan{.files = {{.path = ForeignFile("a.parquet", "FROM range(2)").path}}};
  Schema schema;
  for (const auto& [type, value] : Samples()) {
    scan.columns.push_back({.kind = plan::TableColumn::Kind::kConstant, .constant = schema.size()});
    scan.files[0].constants.push_back(value);
    schema.push_back({"constant", type});
  }
  const plan::TableFile file = scan.files[0];
  for (; scan.files.size() < 3; scan.files.push_back(file)) {
    const std::vector<Row> expected(2 * scan.files.size(), file.constants);
    EXPECT_TRUE(Collect(*engine_, plan::MakePlan(scan, {}, plan::NewColumns(schema))) == expected);
  }
}

TEST_F(QueryTest, TextThatIsNotUtf8IsMendedAndNotLost) {
  EXPECT_THAT(Lines(plan::MakeRows({{"s", kString}}, {{Text("a\xffz")}})), ElementsAre("a\uFFFDz"));
}

TEST_F(QueryTest, RowsNeedNoColumns) {
  EXPECT_EQ(Collect(*engine_, plan::MakeRows({}, {{}, {}})).size(), 2);
  EXPECT_THAT(Collect(*engine_, plan::MakeRows({{"a", kInt}}, {})), IsEmpty());
}

TEST_F(QueryTest, StreamsAndStopsWhenTheConsumerThrows) {
  const auto refuse = [](const std::vector<Row>&) { throw Error(codes::kIo, {}); };
  EXPECT_TRUE(Thrown([&] { engine_->Query(Numbers(1'000'000'000'000), refuse); }).Is(codes::kIo));
  EXPECT_THAT(Lines(Numbers(2)), ElementsAre("0", "1"));
}

TEST_F(QueryTest, AFailureAfterTheFirstRowsIsNotAnEnd) {
  const plan::PlanPtr numbers = Numbers(3'000'000);
  const auto sums = plan::MakeProject(
      numbers,
      {{"sum", Op(Col(numbers, 0), "+", std::numeric_limits<std::int64_t>::max() - 400'000)}});
  const Error error = Thrown([&] { engine_->Query(sums, [](const std::vector<Row>&) {}); });
  EXPECT_EQ(error.code(), codes::kArithmeticOverflow.name);
}

TEST_F(QueryTest, ThreadsShareAnEngine) {
  std::vector<std::int64_t> dropped(4);
  std::vector<std::thread> threads;
  for (std::int64_t i = 0; i < std::ssize(dropped); ++i) {
    threads.emplace_back([&, i] {
      WriteRequest request = RequestFor(Numbers(5000));
      request.rules = {{"large", Op(Col(request.plan, 0), ">", i), Rule::Action::kDrop}};
      request.keep_dropped = true;
      dropped[i] = std::ssize(Collect(*engine_, engine_->Write(request).dropped));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(dropped, ElementsAre(1, 2, 3, 4));
}

TEST_F(QueryTest, StartsOnFirstUseAndLeavesNothing) {
  EXPECT_FALSE(storage_->Stat(folder_ / "temp"));
  Collect(*engine_, Numbers(1));
  EXPECT_EQ(storage::ParentPath(engine_->ScratchFolder()), folder_ / "temp");
  engine_.reset();
  EXPECT_THAT(storage_->ListNames(folder_ / "temp"), IsEmpty());
}

// A process cannot take back RequestCancel, so this runs in one of its own.
using CancelDeathTest = EngineTest;

TEST_F(CancelDeathTest, AWriteStopsPromptlyAndRemovesItsFiles) {
  const auto cancel_a_write = [this] {
    std::chrono::steady_clock::time_point asked;
    std::thread canceller([&] {
      while (storage_->ListNames(table_).empty()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
      asked = std::chrono::steady_clock::now();
      RequestCancel();
    });
    const Error error = Thrown([&] { engine_->Write(RequestFor(Numbers(1'000'000'000'000))); });
    canceller.join();
    const bool prompt = std::chrono::steady_clock::now() - asked < std::chrono::seconds(1);
    fmt::print(stderr, "{} prompt={} files={}", error.code(), prompt,
               storage_->ListNames(table_).size());
    std::_Exit(0);
  };
  EXPECT_EXIT(cancel_a_write(), testing::ExitedWithCode(0), "CANCELLED prompt=true files=0");
}

class DatabaseTest : public EngineTest {
 protected:
  Error Failure(const std::string& sql) {
    return Thrown([&] { connection_.Run(sql); });
  }

  duck::Database database_{
      {.threads = 2, .memory_limit_bytes = 64 << 20, .spill_folder = folder_ / "spill"}};
  duck::Connection connection_{database_};
};

TEST_F(DatabaseTest, ErrorsAreRewordedAndShowNoSql) {
  const std::vector<std::pair<std::string, ErrorCode>> cases = {
      {"SELECT 2147483647::INT + 1", codes::kArithmeticOverflow},
      {"SELECT (FROM range(2))", codes::kSubqueryTooManyRows},
      {"SELECT 'x'::INT", codes::kInvalidValue},
      {"SELECT map([1, 1], [1, 2])", codes::kInvalidValue},
      {"SELECT list(range) FROM range(100000000)", codes::kOutOfMemory},
      {"COPY (SELECT 1) TO '/dev/full' (FORMAT parquet)", codes::kDiskFull},
      {"SELECT nothing", codes::kInternal},
  };
  for (const auto& [sql, code] : cases) {
    const Error error = Failure(sql);
    EXPECT_EQ(error.code(), code.name) << sql;
    EXPECT_THAT(error.what(), Not(HasSubstr("SELECT")));
    EXPECT_NE(error.remedy(), "");
  }
  EXPECT_EQ(Failure(cases[0].first).cause(), "overflow in addition of INT (2147483647 + 1)");
}

TEST_F(DatabaseTest, AFullTempDiskIsNotCalledALackOfMemory) {
  connection_.Run("SET max_temp_directory_size = '1MB'");
  EXPECT_EQ(Failure("CREATE TABLE t AS SELECT hash(range) FROM range(100000000)").code(),
            codes::kDiskFull.name);
}

TEST_F(DatabaseTest, TheLatestRowOfEachKeyIsFoundInLittleMemory) {
  const std::vector<Row> rows = connection_.Fetch(
      "SELECT count(name) FROM (SELECT range // 2 AS key, range AS version, "
      "'customer number ' || range AS name FROM range(1500000) "
      "QUALIFY row_number() OVER (PARTITION BY key ORDER BY version DESC) = 1)",
      {{"count", kLong}});
  EXPECT_EQ(rows.at(0).at(0).AsInt(), 750'000);
}

TEST_F(DatabaseTest, ARepeatedCastStaysBehindItsGuards) {
  EXPECT_THAT(Ask("SELECT (coalesce(a, s::INT) + coalesce(b, s::INT))::VARCHAR "
                  "FROM (VALUES (1, 2, 'x'), (NULL, NULL, '3')) t(a, b, s)"),
              ElementsAre("3", "6"));
}

TEST_F(DatabaseTest, NoExtensionIsFetchedOrLoaded) {
  EXPECT_THAT(Ask("SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%known_extensions'"),
              ElementsAre("false", "false"));
}

TEST_F(DatabaseTest, AResultOfAnotherTypeIsNeverMisread) {
  const Schema wanted = {{"n", DataType::Array(kLong)}};
  EXPECT_TRUE(Thrown([&] { connection_.Fetch("SELECT [1::INT]", wanted); }).Is(codes::kInternal));
}

}  // namespace
}  // namespace weir::engine
