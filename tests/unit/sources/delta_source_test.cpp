#include "sources/delta_source.h"

#include "delta/change_feed.h"
#include "delta/deletion_vectors.h"
#include "delta/log_files.h"
#include "delta/properties.h"
#include "support/delta_table.h"

namespace weir::sources {
namespace {

using test::Fails;
using test::Ids;
using test::Int;
using test::Text;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

using Lines = std::vector<std::string>;

class DeltaSourceTest : public ::testing::Test {
 protected:
  Batch Read(bool stream, const Options& options) {
    return OpenDeltaSource(table_.io(), {.label = "t",
                                         .table = std::make_shared<delta::TableView>(table_.view()),
                                         .stream = stream,
                                         .options = options})
        ->Read(position_, {});
  }

  Lines All(const Options& options = {}) { return table_.Rows(Read(false, options).plan); }

  /// What is new to the stream, which then moves on.
  Lines Next(const Options& options = {}) {
    const Batch batch = Read(true, options);
    position_ = batch.position;
    Lines rows = table_.Rows(batch.plan);
    EXPECT_EQ(batch.has_rows, !rows.empty());
    EXPECT_EQ(batch.rows.value_or(std::ssize(rows)), std::ssize(rows));
    return rows;
  }

  void Compact(const std::vector<std::int64_t>& ids) {
    table_.Log(table_.PrepareRewrite(Ids(ids), /*data_change=*/false));
  }
  void Overwrite(const std::vector<std::int64_t>& ids) {
    table_.Log(table_.PrepareRewrite(Ids(ids), /*data_change=*/true));
  }

  void DeleteFromFirstFile(std::vector<std::int64_t> rows) {
    delta::Commit commit = table_.Prepare();
    delta::DeleteRows(table_.io(), table_.root(),
                      {{table_.snapshot().files.at(0), std::move(rows)}}, "", commit.time, commit);
    table_.Log(commit);
  }

  test::DeltaTable table_;
  Position position_;
};

TEST_F(DeltaSourceTest, AStreamReadsTheSnapshotAndThenWhatIsAppended) {
  table_.Append(Ids({1}));
  Overwrite({2, 3});
  EXPECT_EQ(Read(true, {}).rows, 2);
  EXPECT_THAT(Next(), UnorderedElementsAre("2", "3"));
  table_.Append(Ids({4}));
  table_.Stage(table_.Prepare(Ids({5})));
  EXPECT_THAT(Next({{"maxFilesPerTrigger", "1"}}), UnorderedElementsAre("4", "5"));
}

TEST_F(DeltaSourceTest, NothingNewCostsNoStorageCall) {
  table_.Append(Ids({1}));
  Next();
  table_.storage().Reset();
  const Batch batch = Read(true, {});
  EXPECT_FALSE(batch.has_rows);
  EXPECT_EQ(batch.position, position_);
  EXPECT_EQ(Read(false, {}).position, position_);
  EXPECT_EQ(table_.storage().calls(), 0);
}

TEST_F(DeltaSourceTest, V8CompactionEmitsNothing) {
  table_.Append(Ids({1, 2}));
  Next();
  table_.Append(Ids({3}));
  Compact({1, 2, 3});
  EXPECT_THAT(Next(), ElementsAre("3"));
  Compact({1, 2, 3});
  EXPECT_THAT(Next(), IsEmpty());
}

TEST_F(DeltaSourceTest, C8AChangeIsRefusedUnlessAnOptionSaysWhatToDo) {
  table_.Append(Ids({1, 2}));
  Next();
  Overwrite({1});
  table_.Append(Ids({3}));
  EXPECT_THAT([&] { Next(); }, Fails(codes::kSourceRowsChanged, "version 1 of 't'"));
  EXPECT_THAT([&] { Next({{"ignoreDeletes", "true"}}); }, Fails(codes::kSourceRowsChanged));
  EXPECT_EQ(Read(true, {{"ignoreChanges", "true"}}).rows, 2);
  EXPECT_THAT(Read(true, {{"skipChangeCommits", "true"}}).notices, SizeIs(1));
  EXPECT_THAT(Next({{"SKIPCHANGECOMMITS", "TRUE"}}), ElementsAre("3"));
  Overwrite({});
  EXPECT_THAT(Next({{"ignoreDeletes", "true"}}), IsEmpty());
}

TEST_F(DeltaSourceTest, AFullRefreshUpstreamAsksForOneDownstream) {
  table_.Append(Ids({1}));
  Next();
  delta::Commit commit = table_.PrepareRewrite(Ids({1}), true);
  commit.operation = delta::kFullRefreshOperation;
  table_.Stage(commit);
  EXPECT_THAT([&] { Next(); }, Fails(codes::kSourceRowsChanged, "weir run --full-refresh"));
}

TEST_F(DeltaSourceTest, B3AnotherTablesPositionIsRefused) {
  table_.Append(Ids({1}));
  table_.Append(Ids({2}));
  position_.json = R"({"table":"an earlier table","version":0})";
  EXPECT_THAT([&] { Next(); }, Fails(codes::kSourceReplaced));
  position_.json = R"({"table":")" + table_.snapshot().metadata.id + R"(","version":2})";
  EXPECT_THAT([&] { Next(); }, Fails(codes::kSourceReplaced, "has read version 2"));
}

TEST_F(DeltaSourceTest, R5AGapOrAVacuumedFileIsNeverJumped) {
  table_.Append(Ids({1}));
  Next();
  table_.Append(Ids({2}));
  const std::string vacuumed = delta::AbsolutePath(table_.root(), table_.snapshot().files.back());
  Compact({1, 2});
  table_.storage().Remove(vacuumed);
  EXPECT_THAT([&] { Next(); }, Fails(codes::kHistoryUnavailable, "vacuumed"));
  EXPECT_THAT([&] { All({{"versionAsOf", "1"}}); }, Fails(codes::kHistoryUnavailable, "vacuumed"));
  table_.storage().Remove(delta::CommitPath(table_.root(), 1));
  EXPECT_THAT([&] { Next(); }, Fails(codes::kHistoryUnavailable, "no longer has version 1"));
  EXPECT_THAT([&] { All({{"versionAsOf", "1"}}); }, Fails(codes::kHistoryUnavailable, "reaches"));
}

TEST_F(DeltaSourceTest, UnreadRowsAreReadUnderANewSchemaOnlyIfTheyFitIt) {
  table_.shape.schema = {{"id", TypeKind::kInt}};
  table_.Append({});
  Next();
  table_.Append(Ids({1}));
  table_.shape.schema = {{"id", TypeKind::kLong}, {"note", TypeKind::kString}};
  table_.Log(table_.PrepareRewrite({{Int(1), Value()}}, false));
  EXPECT_THAT(Next(), ElementsAre("1|null"));

  table_.Append({{Int(2), Text("unread")}});
  table_.shape.schema[1].name = "renamed";
  table_.Append({});
  EXPECT_THAT([&] { Next(); }, Fails(codes::kSourceSchemaChanged, "'note' was dropped"));
  table_.shape.schema[1] = {"note", TypeKind::kInt};
  table_.Append({});
  EXPECT_THAT([&] { Next(); }, Fails(codes::kSourceSchemaChanged, "from string to int"));
}

TEST_F(DeltaSourceTest, AStreamStartsWhereItIsTold) {
  for (const int id : {0, 1, 2}) table_.Append(Ids({id}));
  EXPECT_EQ(Read(true, {{"startingVersion", "1"}}).rows, 2);
  EXPECT_EQ(Read(true, {{"startingTimestamp", "1970-01-01 00:00:03"}}).rows, 1);
  EXPECT_EQ(Read(true, {{"startingTimestamp", "1970-01-02"}}).position, Position());
  EXPECT_THAT([&] { Next({{"startingVersion", "9"}}); }, Fails(codes::kHistoryUnavailable));
  EXPECT_THAT(Next({{"startingVersion", "latest"}}), IsEmpty());
  table_.Append(Ids({3}));
  EXPECT_THAT(Next({{"startingVersion", "latest"}}), ElementsAre("3"));
}

TEST_F(DeltaSourceTest, TimeTravelReachesLoggedAndStagedVersions) {
  table_.Append(Ids({0}));
  table_.Stage(table_.Prepare(Ids({1})));
  table_.Stage(table_.Prepare(Ids({2})));
  EXPECT_THAT(All({{"versionAsOf", "0"}}), ElementsAre("0"));
  EXPECT_THAT(All({{"timestampAsOf", "1970-01-01 00:00:02.5"}}), UnorderedElementsAre("0", "1"));
  EXPECT_THAT([&] { All({{"timestampAsOf", "1970-01-01"}}); }, Fails(codes::kHistoryUnavailable));
  EXPECT_THAT([&] { All({{"versionAsOf", "3"}}); }, Fails(codes::kHistoryUnavailable, "up to 2"));
}

TEST_F(DeltaSourceTest, WrongOptionsAreRefused) {
  table_.Append({});
  for (const Options& options :
       std::vector<Options>{{{"skipChangeCommit", "true"}},
                            {{"skipChangeCommits", "yes"}},
                            {{"versionAsOf", "0"}},
                            {{"startingVersion", "-1"}},
                            {{"startingVersion", "0"}, {"startingTimestamp", "2020-01-01"}},
                            {{"readChangeFeed", "true"}, {"endingVersion", "0"}},
                            {{"readChangeFeed", "true"}, {"skipChangeCommits", "true"}},
                            {{"failOnDataLoss", "false"}}}) {
    EXPECT_THAT([&] { Read(true, options); }, Fails(codes::kInvalidOption)) << options.back().name;
  }
  EXPECT_THAT([&] { All({{"readChangeFeed", "true"}}); }, Fails(codes::kInvalidOption, "start"));
}

TEST_F(DeltaSourceTest, TheFeedIsDerivedFromFilesAndVectors) {
  table_.shape.properties = {{delta::kChangeFeedProperty, "true"},
                             {delta::kDeletionVectorsProperty, "true"}};
  table_.Append(Ids({1, 2, 3}));
  DeleteFromFirstFile({0});
  DeleteFromFirstFile({2});
  Overwrite({4});
  Compact({4});
  EXPECT_THAT(
      All({{"readChangeFeed", "true"}, {"startingVersion", "1"}}),
      UnorderedElementsAre("1|delete|1|1970-01-01 00:00:02", "3|delete|2|1970-01-01 00:00:03",
                           "2|delete|3|1970-01-01 00:00:04", "4|insert|3|1970-01-01 00:00:04"));
  EXPECT_THAT(All({{"readChangeFeed", "true"},
                   {"startingVersion", "0"},
                   {"endingTimestamp", "1970-01-01 00:00:02"}}),
              SizeIs(4));
}

TEST_F(DeltaSourceTest, AStreamOfChangesStartsWithInsertsAndPrefersChangeFiles) {
  const Options feed = {{"readChangeFeed", "true"}};
  table_.Append(Ids({1, 2}));
  EXPECT_THAT([&] { Next(feed); }, Fails(codes::kChangeFeedOff, delta::kChangeFeedProperty));
  table_.shape.properties[delta::kChangeFeedProperty] = "true";
  table_.Append({});
  EXPECT_THAT([&] { All({feed[0], {"startingVersion", "0"}}); },
              Fails(codes::kChangeFeedOff, "version 0"));
  EXPECT_THAT(Next(feed), UnorderedElementsAre("1|insert|1|1970-01-01 00:00:02",
                                               "2|insert|1|1970-01-01 00:00:02"));

  delta::Commit commit = table_.PrepareRewrite(Ids({1}), true);
  const delta::Metadata& metadata = table_.snapshot().metadata;
  const auto layout = delta::ChangeLayoutFor(table_.root(), metadata, "run", /*with_origin=*/true);
  for (const auto& file : table_.Write(layout, layout.schema, {{Int(2), Text("delete"), Int(7)}})) {
    commit.change_files.push_back(delta::ToChangeFile(table_.root(), metadata, file));
  }
  table_.Stage(commit);
  EXPECT_THAT(Next(feed), ElementsAre("2|delete|2|1970-01-01 00:00:03"));
  EXPECT_THAT(Next(feed), IsEmpty());
}

}  // namespace
}  // namespace weir::sources
