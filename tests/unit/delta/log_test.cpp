#include "delta/log.h"

#include <fmt/format.h>

#include "delta/deletion_vectors.h"
#include "delta/json.h"
#include "delta/log_files.h"
#include "support/delta_table.h"

namespace weir::delta {
namespace {

using test::Fails;
using test::Fault;
using test::Ids;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

class LogTest : public ::testing::Test {
 protected:
  void PutCommit(Version version, std::string_view text) {
    table_.storage().Put(CommitPath(table_.root(), version), text);
  }

  /// Logs the rows 0 to `last`, one in each version, with a checkpoint at every second version.
  void AppendWithCheckpoints(Version last) {
    table_.shape.properties["delta.checkpointInterval"] = "2";
    for (Version version = 0; version <= last; ++version) {
      table_.Append(Ids({version}));
      CheckpointIfDue(table_.io(), table_.snapshot(), 0);
    }
  }

  void RemoveCommitsUpTo(Version last) {
    for (Version version = 0; version <= last; ++version) {
      table_.storage().Remove(CommitPath(table_.root(), version));
    }
  }

  void Delete(std::vector<std::int64_t> rows) {
    Commit commit = table_.Prepare();
    DeleteRows(table_.io(), table_.root(), {{table_.snapshot().files.at(0), std::move(rows)}},
               "run-1", commit.time, commit);
    table_.Log(commit);
  }

  test::DeltaTable table_;
};

TEST(JsonTest, KeepsNumbersExactAndRefusesWhatIsNotJson) {
  const std::string text = R"({"a":[12345678901234567890.123456789,true,null,"é\n"],"b":{}})";
  EXPECT_EQ(Json::Parse(text).value_or(Json()).ToString(), text);
  for (const char* bad : {"", "1,2", "1][2", "{\"a\":NaN}", "{\"a\":1", "nul", "{} x", "1x"}) {
    EXPECT_FALSE(Json::Parse(bad)) << bad;
  }
  EXPECT_FALSE(Json::Parse(std::string(5000, '[') + std::string(5000, ']')));
  EXPECT_EQ(Json::PeekInteger(R"({"a":{"n":1},"n":7})", "n"), 7);
  EXPECT_FALSE(Json::PeekInteger("", "n"));
}

TEST_F(LogTest, ACommitReadsBackAsItWasWritten) {
  table_.shape = {.description = "a \"quoted\" comment",
                  .schema = {{"id", TypeKind::kLong, false, {{"comment", "\"key\""}}},
                             {"day", TypeKind::kString}},
                  .partition_columns = {"day"},
                  .properties = {{"quality", "gold"}}};
  Commit commit = table_.Prepare({{test::Int(1), Value()}});
  commit.transactions["flow"] = 9007199254740993;
  commit.removed.push_back({.path = "a%20b", .deletion_vector = DeletionVector{.offset = 1}});
  commit.change_files.push_back({.path = "c", .data_change = false, .tags = {{"k", "v"}}});
  const std::string text = SerializeCommit(commit);
  EXPECT_EQ(SerializeCommit(ParseCommit(text, kNoVersion, "log")), text);
  EXPECT_THAT(text, HasSubstr(R"("partitionValues":{"day":null})"));
  EXPECT_THAT(text, HasSubstr("9007199254740993"));
}

TEST_F(LogTest, TheNewestActionForAFileWinsHoweverItsPathIsSpelt) {
  table_.Append({});
  PutCommit(1, R"({"add":{"path":"a%20b"}})"
               "\n"
               R"({"add":{"path":"c","future":1}})"
               "\n"
               R"({"future":{}})");
  PutCommit(2, fmt::format(R"({{"remove":{{"path":"file://{}/a b"}}}})", table_.root()));
  PutCommit(3, R"({"remove":{"path":"c"}})");
  PutCommit(4, R"({"add":{"path":"c","size":4}})");
  const Snapshot snapshot = table_.Reload();
  ASSERT_THAT(snapshot.files, SizeIs(1));
  EXPECT_EQ(snapshot.files[0].size, 4);
  EXPECT_THAT(snapshot.tombstones, SizeIs(1));
}

TEST_F(LogTest, DamageIsReportedWithItsPlace) {
  table_.Append({});
  PutCommit(2, "");
  EXPECT_THAT([&] { table_.Reload(); }, Fails(codes::kCorruptTable, "lacks version 1"));
  PutCommit(1, "{}\n{\"add\":");
  EXPECT_THAT([&] { table_.Reload(); }, Fails(codes::kCorruptTable, "01.json:2"));
  PutCommit(1, R"({"add":{"size":1}})");
  EXPECT_THAT([&] { table_.Reload(); }, Fails(codes::kCorruptTable, "'path'"));
}

TEST_F(LogTest, AnUnknownFeatureIsRefusedByNameWhereItBinds) {
  table_.Append({});
  PutCommit(1, R"({"protocol":{"minReaderVersion":1,"minWriterVersion":7,)"
               R"("writerFeatures":["rowTracking"]}})");
  Commit commit;
  const Snapshot readable = table_.Reload();
  EXPECT_THAT([&] { Reshape(readable, table_.shape, commit); },
              Fails(codes::kUnsupported, "rowTracking"));
  PutCommit(2, R"({"protocol":{"minReaderVersion":3,"minWriterVersion":7,)"
               R"("readerFeatures":["catalogManaged"]}})");
  EXPECT_THAT([&] { table_.Reload(); }, Fails(codes::kUnsupported, "catalogManaged"));
}

TEST_F(LogTest, ASchemaThatCannotBeReadMattersOnlyWhileItIsInForce) {
  std::string first = SerializeCommit(table_.Prepare());
  first.replace(first.find("long"), 4, "geometry");
  PutCommit(0, first);
  EXPECT_THAT([&] { table_.Reload(); }, Fails(codes::kUnsupported, "'id' has the type 'geometry'"));
  PutCommit(1, SerializeCommit(table_.Prepare()));
  EXPECT_EQ(table_.Reload().version, 1);
}

TEST_F(LogTest, OfTwoWritersOneWins) {
  const Commit first = table_.Prepare(Ids({1}));
  const Commit second = table_.Prepare(Ids({2}));
  EXPECT_EQ(Append(table_.io(), table_.root(), first), CommitOutcome::kCommitted);
  EXPECT_EQ(Append(table_.io(), table_.root(), second), CommitOutcome::kConflicted);
  EXPECT_THAT(table_.Rows(), ElementsAre("1"));
}

TEST_F(LogTest, R2ACommitWhoseReplyIsLostIsRecognised) {
  const Commit commit = table_.Prepare(Ids({1}));
  table_.storage().Arm(0, Fault::kLoseReply);
  EXPECT_EQ(Append(table_.io(), table_.root(), commit), CommitOutcome::kCommitted);
  EXPECT_EQ(Append(table_.io(), table_.root(), commit), CommitOutcome::kCommitted);
  EXPECT_THAT(table_.Rows(), ElementsAre("1"));
}

TEST_F(LogTest, AFailedCommitSaysWhetherItsOutcomeIsKnown) {
  const Commit commit = table_.Prepare();
  const auto append = [&] { return Append(table_.io(), table_.root(), commit); };
  table_.storage().Arm(0, Fault::kFailBefore);
  EXPECT_THAT(append, Fails(codes::kIo));
  table_.storage().Arm(0, Fault::kCrash);
  EXPECT_THAT(append, Fails(codes::kCommitOutcomeUnknown));
}

TEST_F(LogTest, ACheckpointStandsForTheCommitsBeforeIt) {
  table_.shape.properties = {{"delta.checkpointInterval", "3"},
                             {"delta.enableDeletionVectors", "true"},
                             {"delta.deletedFileRetentionDuration", "interval 1 hour"}};
  Commit first = table_.Prepare(Ids({1}));
  first.transactions["flow"] = 7;
  table_.Log(first);
  table_.Log(table_.PrepareRewrite(Ids({2, 3, 4}), true));
  Delete({0});
  table_.Append(Ids({5}));
  CheckpointIfDue(table_.io(), table_.snapshot(), kMicrosPerHour + (3 * kMicrosPerSecond));
  RemoveCommitsUpTo(3);

  const Snapshot loaded = table_.Reload();
  EXPECT_EQ(loaded.protocol, table_.snapshot().protocol);
  EXPECT_EQ(loaded.metadata.configuration, table_.shape.properties);
  EXPECT_EQ(loaded.transactions.at("flow"), 7);
  EXPECT_THAT(loaded.tombstones, SizeIs(1)) << "the older one has expired";
  EXPECT_EQ(CountRows(loaded.files), 3);
  EXPECT_THAT(table_.Rows(), UnorderedElementsAre("3", "4", "5"));
}

TEST_F(LogTest, ABrokenCheckpointOrHintIsPassedOver) {
  AppendWithCheckpoints(4);
  RemoveCommitsUpTo(1);
  table_.storage().Put(LogFolder(table_.root()) + "/_last_checkpoint", "{\"version\":9");
  table_.storage().Put(CheckpointPath(table_.root(), 4), "");
  table_.storage().Put(CheckpointPath(table_.root(), 5, 1, 2), "");
  EXPECT_THAT(table_.Rows(), SizeIs(5));
}

TEST_F(LogTest, ACrashWhileCheckpointingLeavesAReadableTable) {
  AppendWithCheckpoints(1);
  table_.Append(Ids({2}));
  bool crashed = true;
  for (int call = 0; crashed; ++call) {
    table_.storage().Arm(call, Fault::kCrash);
    try {
      CheckpointIfDue(table_.io(), table_.snapshot(), 0);
    } catch (const Error& error) {
      EXPECT_TRUE(error.Is(codes::kIo)) << error.what();
    }
    crashed = table_.storage().fired();
    table_.storage().Reset();
    EXPECT_THAT(table_.Rows(), SizeIs(3)) << "crash at call " << call;
  }
  RemoveCommitsUpTo(2);
  EXPECT_THAT(table_.Rows(), SizeIs(3));
}

TEST_F(LogTest, VectorsAccumulateUntilTheFileGoes) {
  table_.shape.properties["delta.enableDeletionVectors"] = "true";
  table_.Append(Ids({10, 11, 12, 13}));
  Delete({3, 0, 3});
  Delete({1});
  EXPECT_THAT(table_.Rows(), ElementsAre("12"));
  const DataFile file = table_.snapshot().files.at(0);
  EXPECT_THAT(file.statistics, HasSubstr(R"("tightBounds":false)"));
  EXPECT_THAT(VectorPath(table_.root(), file.deletion_vector.value_or(DeletionVector())),
              ::testing::Optional(HasSubstr("/run-1/deletion_vector_")));

  Delete({1});
  EXPECT_THAT(ReadCommit(table_.io(), table_.root(), 3).value_or(Commit()).removed, IsEmpty());
  Delete({2});
  EXPECT_THAT(table_.Reload().files, IsEmpty());
}

TEST_F(LogTest, AVectorHasTheBytesThatSparkWritesAndIsCheckedOnReading) {
  table_.Append(Ids({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
  Commit commit;
  const std::string path = DeleteRows(table_.io(), table_.root(),
                                      {{table_.snapshot().files.at(0), {9, 0}}}, "", 0, commit)
                               .value_or("");
  std::string bytes = table_.storage().Read(path).value_or("");
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  EXPECT_EQ(hex,
            "0100000024d1d339640100000000000000000000003a30000001000000000001001000000000000900"
            "2a671846");

  bytes[bytes.size() - 6] = 8;
  table_.storage().Put(path, bytes);
  EXPECT_THAT([&] { ReadDeletedRows(table_.io(), table_.root(), commit.added.at(0)); },
              Fails(codes::kCorruptTable, "damaged"));
}

TEST_F(LogTest, AnInlineVectorIsReadWithEitherPaddingAndMustFitItsFile) {
  const auto read = [&](const std::string& last_group, int rows) {
    const DeletionVector vector{
        .storage_type = 'i',
        .path_or_data = "^Bg9^0rr910000000000iXQKl0rr91000005c8Xg" + last_group,
        .cardinality = 1};
    const std::string statistics = fmt::format(R"({{"numRecords":{}}})", rows);
    return ReadDeletedRows(table_.io(), "/t",
                           {.statistics = statistics, .deletion_vector = vector});
  };
  EXPECT_THAT(read("0@@r3", 4), ElementsAre(3));
  EXPECT_THAT(read("##093", 4), ElementsAre(3));
  EXPECT_THAT([&] { read("$$093", 1'000'000); }, Fails(codes::kCorruptTable));
  EXPECT_THAT([&] { read("0@@r3", 3); }, Fails(codes::kCorruptTable));
}

TEST_F(LogTest, PositionsCountDeletedRowsToo) {
  table_.Append(Ids({10, 11}));
  Delete({0});
  table_.Append(Ids({12}));
  const auto scan =
      Scan(table_.io(), table_.snapshot(), table_.snapshot().files, {.with_positions = true});
  const auto positions = plan::MakeProject(scan, {{"id", plan::Ref(scan->output.at(0))},
                                                  {"file", plan::Ref(scan->output.at(3))},
                                                  {"row", plan::Ref(scan->output.at(4))}});
  EXPECT_THAT(table_.Rows(positions), UnorderedElementsAre("11|0|1", "12|1|0"));
}

}  // namespace
}  // namespace weir::delta
