#include "storage/retry.h"

#include <gtest/gtest.h>

#include <set>

#include "base/cancel.h"
#include "storage/retrying_storage.h"
#include "support/faulty_storage.h"
#include "support/temp_folder.h"

namespace weir::storage {
namespace {

TEST(Retry, OnlyPassingFaultsAreRetried) {
  const auto of_io = [](const char* cause) { return Classify({codes::kIo, {cause}}); };
  EXPECT_EQ(of_io("cannot read 'a': input/output error"), RetryLevel::kOperation);
  EXPECT_EQ(of_io("cannot open file \"a\": Permission denied"), RetryLevel::kNever);
  EXPECT_EQ(of_io("cannot write 'a': read-only file system"), RetryLevel::kNever);
  EXPECT_EQ(of_io("cannot write 'a': no space left on device"), RetryLevel::kNever);
  EXPECT_EQ(Classify({codes::kFileChanged, {"it grew"}}), RetryLevel::kUpdate);
  EXPECT_EQ(Classify({codes::kMalformedFile, {"it is cut short"}}), RetryLevel::kNever);
}

TEST(Retry, WaitsDoubleVaryAndStopGrowing) {
  std::set<Micros> waits;
  for (int i = 0; i < 50; ++i) waits.insert(Backoff(1000, 3));
  EXPECT_GT(waits.size(), 1);
  EXPECT_GE(*waits.begin(), 2000);
  EXPECT_LE(*waits.rbegin(), 4000);
  EXPECT_LE(Backoff(1000, 1'000'000), 64'000);
}

class RetriedCalls : public testing::Test {
 protected:
  test::TempFolder folder_;
  test::FaultyStorage faulty_;
  RetryingStorage storage_{faulty_, {.retries = 3, .first_wait = kMicrosPerMilli}};
};

TEST_F(RetriedCalls, APutWhoseReplyWasLostWinsOnlyIfTheFileIsItsOwn) {
  faulty_.Arm(0, test::Fault::kLoseReply);
  EXPECT_TRUE(storage_.PutIfAbsent(folder_ / "a", "ours"));
  faulty_.Arm(0, test::Fault::kLoseReply);
  EXPECT_FALSE(storage_.PutIfAbsent(folder_ / "a", "theirs"));
  EXPECT_FALSE(storage_.PutIfAbsent(folder_ / "a", "ours"));
}

TEST_F(RetriedCalls, AMoveIsMadeOnce) {
  for (const test::Fault fault : {test::Fault::kLoseReply, test::Fault::kFailBefore}) {
    storage_.Put(folder_ / "a", "text");
    faulty_.Arm(0, fault);
    storage_.Move(folder_ / "a", folder_ / "b");
    EXPECT_EQ(storage_.ListNames(folder_.path()), std::vector<std::string>{"b"});
  }
}

TEST_F(RetriedCalls, AFailedSyncIsNotRepeated) {
  faulty_.Arm(0, test::Fault::kFailBefore);
  EXPECT_THROW(storage_.Sync({}), Error);
}

TEST_F(RetriedCalls, ALastingFaultEndsTheRetries) {
  faulty_.Arm(0, test::Fault::kCrash);
  EXPECT_THROW(storage_.Stat(folder_.path()), Error);
  EXPECT_EQ(faulty_.calls(), 4);
}

TEST_F(RetriedCalls, ARequestToStopEndsAWait) {
  std::optional<ScopedCancel> stop;
  storage_.Exchange({.retries = 1,
                     .first_wait = kMicrosPerDay,
                     .on_retry = [&](const Error&, int, Micros) { stop.emplace(); }});
  faulty_.Arm(0, test::Fault::kFailBefore);
  EXPECT_THROW(storage_.Stat(folder_.path()), Error);
  EXPECT_TRUE(stop);
}

}  // namespace
}  // namespace weir::storage
