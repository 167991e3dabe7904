#include "formats/input.h"

#include "formats/reading.h"
#include "storage/storage.h"
#include "support/temp_folder.h"

namespace weir::formats {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using std::string_literals::operator""s;

// "v\none\n" and "two\n", gzipped.
const std::string kFirstMember =
    "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x2b\xe3\xca\xcf"
    "\x4b\xe5\x02\x00\x5d\x20\x5a\xff\x06\x00\x00\x00"s;
const std::string kSecondMember =
    "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x2b\x29"
    "\xcf\xe7\x02\x00\x74\x08\x17\x96\x04\x00\x00\x00"s;

Outcome Read(const std::string& bytes, Options options = {}) {
  return Reading{.options = std::move(options), .block_bytes = 3}.Of(std::vector{bytes});
}

TEST(Gzip, EveryMemberIsRead) {
  EXPECT_THAT(Read(kFirstMember + kSecondMember + "\0\0"s).rows, ElementsAre("one", "two"));
}

TEST(Gzip, AFileCutAtAnyByteFailsByName) {
  const std::string whole = kFirstMember + kSecondMember;
  for (std::size_t length = 1; length < whole.size(); ++length) {
    if (length == kFirstMember.size()) continue;
    EXPECT_THAT(Reading().ErrorOf(whole.substr(0, length)),
                AllOf(HasSubstr("/1"), HasSubstr("truncated")))
        << length;
  }
}

TEST(Gzip, AWrongChecksumOrTrailingTextFails) {
  std::string damaged = kFirstMember;
  damaged[damaged.size() - 6] ^= 1;
  EXPECT_THAT(Reading().ErrorOf(damaged), HasSubstr("corrupt"));
  EXPECT_THAT(Reading().ErrorOf(kFirstMember + "more text"), HasSubstr("corrupt"));
}

TEST(Encoding, IsDetectedOrObeyed) {
  EXPECT_THAT(Read("\xff\xfev\0\n\0\xe9\0"s).rows, ElementsAre("é"));
  EXPECT_THAT(Read("\xfe\xff\0v\0\n\xd8\x3d\xde\x00"s).rows, ElementsAre("😀"));
  EXPECT_THAT(Read("v\0\n\0\xe9\0"s).rows, ElementsAre("é"));
  EXPECT_THAT(Read("v\n\xe4", {{"encoding", "ISO-8859-7"}}).rows, ElementsAre("δ"));
  EXPECT_THAT(Reading().ErrorOf("\xff\xfev\0\n\0x"s), HasSubstr("not valid UTF-16LE"));
}

TEST(Encoding, Windows1252IsFoundHoweverLate) {
  const Outcome outcome = Read("v\n" + std::string(5000, '\n') + "5 \x80\n");
  EXPECT_THAT(outcome.rows, ElementsAre("5 €"));
  EXPECT_THAT(outcome.notices, HasSubstr("Windows-1252"));
}

TEST(Encoding, AStrayByteInUtf8CostsOnlyItsRecord) {
  const Outcome outcome = Read("v\néé\n\xff\nü\n");
  EXPECT_THAT(outcome.rows, ElementsAre("éé", "ü"));
  EXPECT_EQ(outcome.tally.rejects.at(0).line, 3);
  EXPECT_EQ(Read("v\n\xe9\n", {{"charset", "utf8"}}).tally.malformed, 1);
}

TEST(Input, WhatIsNotTextIsNamed) {
  EXPECT_THAT(Reading().ErrorOf("PK\3\4rest"), HasSubstr("Excel"));
  EXPECT_THAT(Reading().ErrorOf("BZh11AY&SYrest"), HasSubstr("the bzip2 data is"));
}

TEST(Input, AFileThatGrewSinceItWasListedFails) {
  const test::TempFolder folder;
  const auto storage = storage::OpenLocalStorage();
  storage->Put(folder / "a", "v\n1\n2\n");
  const InputFile listed{folder / "a", 4, storage->Stat(folder / "a")->modified};
  EXPECT_THAT([&] { OpenText(*storage, listed, "", nullptr); },
              ::testing::ThrowsMessage<Error>(HasSubstr("FILE_CHANGED")));
}

TEST(Input, PathsAreGivenAsSparkGivesThem) {
  EXPECT_EQ(FileUri("/in/a=1/é 5%\xff.csv"), "file:/in/a=1/é%205%25%FF.csv");
}

}  // namespace
}  // namespace weir::formats
