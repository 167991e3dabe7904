#include <gmock/gmock.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <thread>

#include "storage/storage.h"
#include "support/faulty_storage.h"
#include "support/temp_folder.h"

namespace weir::storage {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

class LocalStorageTest : public ::testing::Test {
 protected:
  test::TempFolder folder_;
  std::unique_ptr<Storage> storage_ = OpenLocalStorage();
};

TEST(Paths, SplitAndJoinOnSlashes) {
  EXPECT_EQ(JoinPath("/a", "b"), "/a/b");
  EXPECT_EQ(JoinPath("/", "b"), "/b");
  EXPECT_EQ(ParentPath("/a/b/"), "/a");
  EXPECT_EQ(ParentPath("/a"), "/");
  EXPECT_EQ(ParentPath("/"), "/");
  EXPECT_EQ(BaseName("/a/b/"), "b");
  EXPECT_EQ(BaseName("b"), "b");
}

TEST_F(LocalStorageTest, WhatDoesNotExistIsNothing) {
  EXPECT_FALSE(storage_->Stat(folder_ / "none"));
  EXPECT_FALSE(storage_->Read(folder_ / "none"));
  EXPECT_THAT(storage_->List(folder_ / "none"), IsEmpty());
  storage_->Remove(folder_ / "none");
  EXPECT_THAT([&] { storage_->Open(folder_ / "none"); },
              ThrowsMessage<Error>(HasSubstr("PATH_NOT_FOUND")));
}

TEST_F(LocalStorageTest, PutCreatesFoldersReplacesAndLeavesNoTemporaryFile) {
  storage_->Put(folder_ / "a/b/file", "old");
  storage_->Put(folder_ / "a/b/file", std::string("n\0w!", 4));
  EXPECT_EQ(storage_->Read(folder_ / "a/b/file"), std::string("n\0w!", 4));
  EXPECT_THAT(storage_->ListNames(folder_ / "a/b"), ElementsAre("file"));
  EXPECT_EQ(storage_->List(folder_ / "a/b").at(0).size, 4);
  EXPECT_TRUE(storage_->List(folder_ / "a").at(0).is_folder);
}

TEST_F(LocalStorageTest, ReadAtStopsAtTheEnd) {
  storage_->Put(folder_ / "file", "abcdef");
  std::array<char, 8> buffer{};
  ASSERT_EQ(storage_->Open(folder_ / "file")->ReadAt(4, buffer), 2);
  EXPECT_STREQ(buffer.data(), "ef");
}

TEST_F(LocalStorageTest, OneOfManyRacingWritersWins) {
  std::atomic<int> wins = 0;
  std::atomic<int> winner = -1;
  std::vector<std::thread> writers;
  writers.reserve(8);
  for (int writer = 0; writer < 8; ++writer) {
    writers.emplace_back([&, writer] {
      if (!storage_->PutIfAbsent(folder_ / "log/0", std::to_string(writer))) return;
      ++wins;
      winner = writer;
    });
  }
  for (std::thread& writer : writers) writer.join();
  EXPECT_EQ(wins, 1);
  EXPECT_EQ(storage_->Read(folder_ / "log/0"), std::to_string(winner));
  EXPECT_THAT(storage_->ListNames(folder_ / "log"), ElementsAre("0"));
}

TEST_F(LocalStorageTest, ListingFollowsLinksButNeverInCircles) {
  storage_->Put(folder_ / "elsewhere/file", "12345");
  storage_->CreateFolder(folder_ / "in");
  std::filesystem::create_symlink("../elsewhere/file", folder_ / "in/file");
  std::filesystem::create_symlink("../elsewhere", folder_ / "in/folder");
  std::filesystem::create_symlink("../in", folder_ / "elsewhere/back");
  std::filesystem::create_symlink("..", folder_ / "in/up");
  std::filesystem::create_symlink("none", folder_ / "in/broken");
  std::filesystem::create_symlink("loop", folder_ / "in/loop");
  ASSERT_EQ(mkfifo((folder_ / "in/pipe").c_str(), 0600), 0);

  EXPECT_THAT(storage_->ListNames(folder_ / "in"), ElementsAre("file", "folder"));
  EXPECT_EQ(storage_->List(folder_ / "in").at(0).size, 5);
  EXPECT_THAT(storage_->ListNames(folder_ / "in/folder"), ElementsAre("file"));
}

TEST_F(LocalStorageTest, RemoveKeepsAFolderWithContents) {
  storage_->Put(folder_ / "a/file", "");
  storage_->Remove(folder_ / "a");
  EXPECT_TRUE(storage_->Stat(folder_ / "a/file"));
  storage_->Remove(folder_ / "a/file");
  storage_->Remove(folder_ / "a");
  EXPECT_FALSE(storage_->Stat(folder_ / "a"));
}

TEST_F(LocalStorageTest, ALockIsExclusiveUntilDropped) {
  auto held = storage_->TryLock(folder_ / "locks/one");
  ASSERT_NE(held, nullptr);
  EXPECT_EQ(storage_->TryLock(folder_ / "locks/one"), nullptr);
  held.reset();
  EXPECT_NE(storage_->TryLock(folder_ / "locks/one"), nullptr);
}

TEST_F(LocalStorageTest, AnErrorNamesPathCauseAndRemedy) {
  storage_->Put(folder_ / "file", "");
  EXPECT_THAT([&] { storage_->Put(folder_ / "file/below", ""); },
              ThrowsMessage<Error>(AllOf(HasSubstr(folder_ / "file"), HasSubstr("file exists"),
                                         HasSubstr("where a folder is needed"))));
  EXPECT_THROW(storage_->Read(folder_ / std::string("file\0x", 6)), Error);
}

TEST_F(LocalStorageTest, InjectedFaultsDifferInWhatTheyLeave) {
  test::FaultyStorage faulty;
  faulty.Arm(0, test::Fault::kFailBefore);
  EXPECT_THROW(faulty.Put(folder_ / "a", ""), Error);
  EXPECT_FALSE(faulty.Stat(folder_ / "a"));

  faulty.Arm(0, test::Fault::kLoseReply);
  EXPECT_THROW(faulty.Put(folder_ / "a", ""), Error);
  EXPECT_TRUE(faulty.Stat(folder_ / "a"));

  faulty.Arm(1, test::Fault::kCrash);
  faulty.Put(folder_ / "b", "");
  EXPECT_FALSE(faulty.fired());
  EXPECT_THROW(faulty.Remove(folder_ / "b"), Error);
  EXPECT_THROW(faulty.Stat(folder_ / "b"), Error);
  EXPECT_TRUE(faulty.fired());
  faulty.Reset();
  EXPECT_TRUE(faulty.Stat(folder_ / "b"));
}

}  // namespace
}  // namespace weir::storage
