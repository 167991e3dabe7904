#include "engine_fixture.h"

namespace weir::engine {
namespace {

using enum TypeKind;
using enum Rule::Action;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

class RulesTest : public EngineTest {
 protected:
  /// Parcels whose weights are 3, -1 and NULL, under the rule that they are above 0.
  WriteRequest Parcels(Rule::Action action) {
    WriteRequest request = RequestFor(plan::MakeRows({{"kg", kLong}}, {{Int(3)}, {Int(-1)}, {{}}}));
    request.rules = {{"has_weight", Op(Col(request.plan, 0), ">", 0), action}};
    request.keep_dropped = true;
    return request;
  }

  std::vector<std::string> Written(const WriteRequest& request, const WriteResult& result) {
    return Lines(ScanWritten(result.files, request.layout.schema));
  }
};

TEST_F(RulesTest, WarnCountsNullAndWritesEveryRow) {
  const WriteRequest request = Parcels(kWarn);
  const WriteResult result = engine_->Write(request);
  EXPECT_THAT(Written(request, result), UnorderedElementsAre("3", "-1", "null"));
  EXPECT_THAT(result.violations, ElementsAre(2));
  EXPECT_EQ(result.dropped, nullptr);
  EXPECT_EQ(result.rejected, nullptr);
}

TEST_F(RulesTest, DropPutsEachRowInExactlyOnePlace) {
  const WriteRequest request = Parcels(kDrop);
  const WriteResult result = engine_->Write(request);
  EXPECT_THAT(Written(request, result), ElementsAre("3"));
  EXPECT_THAT(Lines(result.dropped), UnorderedElementsAre("-1|[has_weight]", "null|[has_weight]"));
  EXPECT_EQ(result.rows_seen, 3);
  EXPECT_EQ(result.rows_dropped, 2);
}

TEST_F(RulesTest, DroppedRowsAreKeptOnlyOnRequest) {
  WriteRequest request = Parcels(kDrop);
  request.keep_dropped = false;
  const WriteResult result = engine_->Write(request);
  EXPECT_EQ(result.rows_dropped, 2);
  EXPECT_EQ(result.dropped, nullptr);
}

TEST_F(RulesTest, NullFailsEvenInARowThatWouldBeDropped) {
  WriteRequest request = Parcels(kDrop);
  request.rules.push_back({"is_light", Op(Col(request.plan, 0), "<", 9), kFail});
  const WriteResult result = engine_->Write(request);
  EXPECT_TRUE(result.failing_row == Row(1));
  EXPECT_EQ(result.failed_rule, 1);
}

TEST_F(RulesTest, ARowThatBreaksSeveralRulesIsDroppedOnceAndNamesThemAll) {
  WriteRequest request = RequestFor(Numbers(5));
  const plan::ExprPtr id = Col(request.plan, 0);
  request.rules = {{"it's positive", Op(id, ">", 0), kDrop},
                   {"small", Op(id, "<", 4), kWarn},
                   {"not zero", Op(id, ">=", 1), kDrop},
                   {"large", Op(id, ">", 1), kWarn}};
  request.keep_dropped = true;
  const WriteResult result = engine_->Write(request);
  EXPECT_EQ(result.rows_dropped, 1);
  EXPECT_THAT(result.violations, ElementsAre(1, 1, 1, 2));
  EXPECT_THAT(Lines(result.dropped), ElementsAre("0|[it's positive, not zero, large]"));
}

TEST_F(RulesTest, FailCountsToTheEndShowsTheFirstRowAndLeavesNoFile) {
  WriteRequest request = RequestFor(Numbers(900'000));
  const plan::ExprPtr id = Col(request.plan, 0);
  request.rules = {{"early", Op(id, "<", 400'000), kFail},
                   {"even", Op(Op(id, "%", 2), "=", 0), kDrop}};
  request.keep_dropped = true;
  const WriteResult result = engine_->Write(request);
  EXPECT_TRUE(result.failing_row == Row{Int(400'000)});
  EXPECT_EQ(result.rows_seen, 900'000);
  EXPECT_THAT(result.violations, ElementsAre(500'000, 450'000));
  EXPECT_THAT(result.files, IsEmpty());
  EXPECT_THAT(storage_->ListNames(table_), IsEmpty());
}

TEST_F(RulesTest, RulesSeeColumnsThatAreNotWritten) {
  WriteRequest request =
      RequestFor(plan::MakeRows({{"a", kInt}, {"b", kLong}}, {{Int(1), Int(0)}, {Int(2), Int(5)}}));
  request.layout.schema.pop_back();
  request.rules = {{"b", Op(Col(request.plan, 1), ">", 0), kDrop}};
  request.keep_dropped = true;
  const WriteResult result = engine_->Write(request);
  EXPECT_THAT(Written(request, result), ElementsAre("2"));
  EXPECT_THAT(Lines(result.dropped), ElementsAre("1|0|[b]"));
}

TEST_F(RulesTest, TheCountStaysAboveGroupsAndJoins) {
  const auto numbers = Numbers(100'000);
  const auto keys = plan::MakeProject(numbers, {{"key", Op(Col(numbers, 0), "%", 5)}});
  const auto groups = plan::MakePlan(plan::Distinct{}, {keys}, keys->output);
  const auto few = Numbers(5);
  const auto joined = plan::MakePlan(
      plan::Join{plan::JoinKind::kSemi, plan::MakeCall("=", {Col(numbers, 0), Col(few, 0)})},
      {numbers, few}, numbers->output);
  for (const plan::PlanPtr& plan : {groups, joined}) {
    std::atomic<std::int64_t> progress = 0;
    WriteRequest request = RequestFor(plan);
    request.rules = {{"positive", Op(Col(plan, 0), ">", 0), kDrop}};
    request.progress = &progress;
    const WriteResult result = engine_->Write(request);
    EXPECT_EQ(result.rows_seen, 5);
    EXPECT_EQ(progress, 5);
    EXPECT_THAT(result.violations, ElementsAre(1));
  }
}

TEST_F(RulesTest, ConstantConditionsCountEveryRow) {
  WriteRequest request = RequestFor(Numbers(5000));
  request.rules = {{"always", plan::BoolLiteral(true), kFail},
                   {"unknown", plan::NullOf(kBoolean), kDrop}};
  const WriteResult result = engine_->Write(request);
  EXPECT_THAT(result.violations, ElementsAre(0, 5000));
  EXPECT_THAT(storage_->ListNames(table_), IsEmpty());
}

TEST_F(RulesTest, MoreRowsCanBeDroppedThanMemoryHolds) {
  LimitMemory(200);
  const auto numbers = Numbers(1'000'000);
  WriteRequest request = RequestFor(plan::MakeProject(
      numbers, {{"id", Col(numbers, 0)}, {"padding", plan::StringLiteral(std::string(200, 'x'))}}));
  request.rules = {{"first", Op(Col(request.plan, 0), "=", 0), kDrop}};
  request.keep_dropped = true;
  EXPECT_EQ(Aggregated("count", engine_->Write(request).dropped).AsInt(), 999'999);
}

}  // namespace
}  // namespace weir::engine
