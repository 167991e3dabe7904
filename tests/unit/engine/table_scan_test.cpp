#include <fmt/format.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "engine/duckdb/callback.h"
#include "engine/duckdb/render.h"
#include "engine/duckdb/vectors.h"
#include "engine_fixture.h"

namespace weir::engine {
namespace {

using enum TypeKind;
using Kind = plan::TableColumn::Kind;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

plan::PlanPtr Where(const plan::PlanPtr& scan, const std::string& comparison, const Value& value) {
  const plan::ExprPtr constant = plan::MakeLiteral(value, scan->output[0].type);
  return plan::MakeFilter(scan, plan::MakeCall(comparison, {Col(scan, 0), constant}));
}

class TableScanTest : public EngineTest {
 protected:
  /// The constant, the file's index, the row's index and the stored column `file_index`.
  static plan::PlanPtr ScanAllKinds(std::vector<plan::TableFile> files) {
    const Field stored = {"file_index", kLong};
    return plan::MakePlan(
        plan::TableScan{.files = std::move(files),
                        .columns = {{Kind::kConstant},
                                    {Kind::kFileIndex},
                                    {Kind::kRowIndex},
                                    {Kind::kStored, stored}}},
        {}, plan::NewColumns({{"p", kString}, {"file", kLong}, {"row", kLong}, stored}));
  }
};

TEST_F(TableScanTest, ColumnsBindByNameAndWiden) {
  const DataType point = DataType::Struct({{"x", kLong}, {"z", kInt}});
  const auto scan = ScanWritten(
      {ForeignFile("old.parquet", "SELECT [{X: 3::INT}] AS l, 1::SMALLINT AS ID, 0 AS gone"),
       ForeignFile("new.parquet",
                   "SELECT 5000000000 AS id, 2.6::DOUBLE AS v, [{z: 5, x: 4}] AS l")},
      {{"id", kLong}, {"v", kDouble}, {"l", DataType::Array(point)}});
  EXPECT_THAT(Lines(scan), ElementsAre("1|null|[{3, null}]", "5000000000|2.6|[{4, 5}]"));
}

TEST_F(TableScanTest, TimestampsOfAnyUnitAreTheSameInstant) {
  for (const char* type : {"TIMESTAMP", "TIMESTAMP_MS", "TIMESTAMP_NS", "TIMESTAMPTZ"}) {
    const WrittenFile file = ForeignFile(
        "a.parquet", fmt::format("SELECT '1969-07-20 20:17:40.123'::{} AS t, [t] AS l", type));
    for (const DataType time : {kTimestamp, kTimestampNtz}) {
      EXPECT_THAT(Lines(ScanWritten({file}, {{"t", time}, {"l", DataType::Array(time)}})),
                  ElementsAre("1969-07-20 20:17:40.123|[1969-07-20 20:17:40.123]"))
          << type;
    }
  }
}

TEST_F(TableScanTest, StructFieldsAreRenamedByPosition) {
  const auto nest = [](const char* first, const char* second) {
    return DataType::Map(kInt, DataType::Struct({{first, kInt}, {second, kInt}}));
  };
  const WrittenFile file = ForeignFile("a.parquet", "SELECT MAP {0: {a: 1, b: 2}, 9: NULL} AS m");
  const auto scan = plan::MakePlan(
      plan::TableScan{.files = {{file.path}}, .columns = {{.stored = {"m", nest("b", "a")}}}}, {},
      {plan::NewColumn("renamed", nest("a", "b"))});
  EXPECT_THAT(Lines(scan), ElementsAre("{0 -> {2, 1}, 9 -> null}"));
}

TEST_F(TableScanTest, AFilterOnAWidenedColumnIsNotRounded) {
  const WrittenFile file = ForeignFile("a.parquet", "SELECT 2 AS n, DATE '1970-01-01' AS d");
  const auto scan = [&](const Field& field) { return ScanWritten({file}, {field}); };
  EXPECT_THAT(Lines(Where(scan({"n", kDouble}), ">=", {2.4})), IsEmpty());
  EXPECT_THAT(Lines(Where(scan({"n", DataType::Decimal(12, 1)}), "=", {Int128{24}})), IsEmpty());
  EXPECT_THAT(Lines(Where(scan({"d", kTimestampNtz}), ">=", Int(1))), IsEmpty());
  EXPECT_THAT(Lines(Where(scan({"n", kLong}), "<", Int(5'000'000'000))), ElementsAre("2"));
}

TEST_F(TableScanTest, AFilterOnAFieldOfAMissingStructFindsNothing) {
  const auto scan = ScanWritten({ForeignFile("a.parquet", "SELECT 1 AS id")},
                                {{"s", DataType::Struct({{"a", kLong}})}});
  const auto field = plan::MakeExpr(plan::GetField{Col(scan, 0), 0}, kLong);
  EXPECT_THAT(Lines(plan::MakeFilter(scan, Op(field, "=", 1))), IsEmpty());
}

TEST_F(TableScanTest, AStructWithNoFieldInCommonIsRefused) {
  const auto scan = ScanWritten({ForeignFile("a.parquet", "SELECT {a: 1} AS s")},
                                {{"s", DataType::Struct({{"b", kInt}})}});
  EXPECT_EQ(Thrown([&] { Lines(scan); }).code(), codes::kUnsupported.name);
}

TEST_F(TableScanTest, PathsAreNeitherPatternsNorPartitions) {
  ForeignFile("a=9/g1.parquet", "SELECT 0 AS a");
  const auto scan = ScanWritten({ForeignFile("a=9/g[1].parquet", "SELECT 1 AS a"),
                                 ForeignFile("a=9/g?.parquet", "SELECT 2 AS a"),
                                 ForeignFile("a=9/*.parquet", "SELECT 3 AS a")},
                                {{"a", kInt}});
  EXPECT_THAT(Lines(scan), ElementsAre("1", "2", "3"));
}

TEST_F(TableScanTest, ConstantsIndexesAndDeletionsFollowEachFile) {
  const std::string path =
      ForeignFile("a.parquet", "SELECT range + 7 AS file_index FROM range(3)").path;
  const auto deleted =
      std::make_shared<const std::vector<std::int64_t>>(std::vector<std::int64_t>{0, 2});
  const auto scan = ScanAllKinds({{path, 0, {Text("x")}, deleted}, {path, 0, {{}}}});
  EXPECT_THAT(Lines(scan), ElementsAre("x|0|1|8", "null|1|0|7", "null|1|1|8", "null|1|2|9"));
  EXPECT_THAT(Lines(Where(scan, "=", Text("x"))), ElementsAre("x|0|1|8"));
  EXPECT_THAT(Lines(ScanAllKinds({})), IsEmpty());
}

TEST_F(TableScanTest, MillionsOfDeletedRowsAreLeftOut) {
  auto deleted = std::make_shared<std::vector<std::int64_t>>();
  for (std::int64_t row = 0; row < 3'000'000; ++row) {
    if (row % 3 != 0) deleted->push_back(row);
  }
  const WrittenFile file =
      ForeignFile("a.parquet", "SELECT range % 3 + 1 AS n FROM range(3000000)");
  const auto scan =
      plan::MakePlan(plan::TableScan{.files = {{.path = file.path, .deleted_rows = deleted}},
                                     .columns = {{.stored = {"n", kLong}}}},
                     {}, {plan::NewColumn("n", kLong)});
  EXPECT_EQ(Aggregated("sum", scan).AsInt(), 1'000'000);
  EXPECT_EQ(Aggregated("count", Where(scan, ">", Int(1))).AsInt(), 0);
}

TEST_F(TableScanTest, FiltersReachTheFilesAndUnusedConstantsVanish) {
  const std::string path = ForeignFile("a.parquet", "SELECT 1 AS file_index").path;
  const auto scan = ScanAllKinds({{path}, {path}});
  duck::Execution execution(*storage_, Judge());
  const std::string query =
      fmt::format("EXPLAIN (FORMAT json) SELECT {0} FROM ({1}) WHERE {0} > 5",
                  duck::ColumnName(scan->output[3].id), duck::RenderTableScan(scan, execution));
  const std::string steps =
      duck::Connection(Judge()).Fetch(query, Schema(2, {"", kString})).at(0).at(1).AsString();
  EXPECT_THAT(steps, HasSubstr(R"("Filters": "stored0>5")"));
  EXPECT_THAT(steps, HasSubstr(R"("Projections": "stored0")"));
}

TEST_F(TableScanTest, ASingleFileIsReadBySeveralThreads) {
  duck::Database database({.threads = 2, .memory_limit_bytes = 1 << 30});
  duck::Execution execution(*storage_, database);
  std::mutex mutex;
  std::condition_variable arrived;
  std::set<std::thread::id> threads;
  const auto wait_for_another = [&](duckdb_data_chunk input, duckdb_vector output) {
    std::unique_lock lock(mutex);
    if (threads.insert(std::this_thread::get_id()).second) {
      arrived.notify_all();
      arrived.wait_for(lock, std::chrono::seconds(20), [&] { return threads.size() > 1; });
    }
    std::fill_n(duck::VectorData<bool>(output), duckdb_data_chunk_get_size(input), true);
  };
  const auto scan =
      ScanWritten({ForeignFile("a.parquet", "FROM range(300000)")}, {{"range", kLong}});
  const std::string query = fmt::format(
      "SELECT count(*) FROM ({}) WHERE {}", duck::RenderTableScan(scan, execution),
      RenderCallback(execution, {kBoolean, duck::Callback::Purity::kVolatile, wait_for_another},
                     {}));
  EXPECT_EQ(duck::Connection(database).Fetch(query, {{"n", kLong}}).at(0).at(0).AsInt(), 300'000);
  EXPECT_EQ(threads.size(), 2);
}

TEST_F(TableScanTest, AMissingOrDamagedFileIsNamed) {
  const std::string path = ForeignFile("a.parquet", "FROM range(9999)").path;
  const std::string bytes = storage_->Read(path).value();
  const auto failure = [&] {
    return Thrown([&] { Lines(ScanWritten({{path}}, {{"range", kLong}})); });
  };

  storage_->Put(path, bytes.substr(0, 100));
  EXPECT_EQ(failure().code(), codes::kMalformedFile.name);
  EXPECT_EQ(failure().location().ToString(), path);

  storage_->Put(path, std::string(bytes).replace(4, 50, 50, '\xff'));
  EXPECT_EQ(failure().code(), codes::kMalformedFile.name);
  EXPECT_THAT(failure().cause(), HasSubstr("while reading temporary files"));

  storage_->Remove(path);
  EXPECT_EQ(failure().code(), codes::kPathNotFound.name);
  EXPECT_EQ(failure().location().ToString(), path);
}

}  // namespace
}  // namespace weir::engine
