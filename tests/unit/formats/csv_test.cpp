#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/text.h"
#include "formats/reading.h"

namespace weir::formats {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using Texts = std::vector<std::string>;

const Schema kIdAndName = {{"id", TypeKind::kInt}, {"name", TypeKind::kString}};

TEST(Csv, EverydayFormsGiveTheSameRows) {
  for (const char* file : {
           "id,name\n1,ann\n2,bo\n",
           "\uFEFFid,name\r\n1,ann\r\n2,bo",
           "id,name\r1,ann\r2,bo\r",
           "\n\nid,name\n\n1,ann\r\n  \r2,bo\n\n",
           "\"id\",\"name\"\n\"1\",\"ann\"\n\"2\" ,\"bo\"\n",
           "id;name\n1;ann\n2;bo\n",
           "id\tname\n1\tann\n2\tbo\n",
           "id|name\n1|ann\n2|bo\n",
           "sep=;\nid;name\n1;ann\n2;bo\n",
           "People in May\n\nid,name\n1,ann\n2,bo\n",
           "People,\n,\nid,name\n1,ann\n,\n2,bo\n",
           "id, name\n1, ann\n2, \"bo\"\n",
           "people\nid,name\n1,ann\n2,bo\n",
           " id , name,,\n 1 ,ann,,\n2,bo,,\n",
           "id,name\n1,ann\nid,name\n2,bo\n",
       }) {
    SCOPED_TRACE(file);
    EXPECT_THAT(Reading{.schema = kIdAndName}.Of(file).rows, ElementsAre("1|ann", "2|bo"));
    const Outcome inferred = Reading().Of(file);
    EXPECT_EQ(inferred.schema, "id:int,name:string");
    EXPECT_THAT(inferred.rows, ElementsAre("1|ann", "2|bo"));
  }
}

TEST(Csv, EachFileIsBoundByItsOwnHeader) {
  const Outcome outcome = Reading{.schema = kIdAndName}.Of(
      Texts{"id,name\n1,ann\n", "NAME,Id,age\nbo,2,40\n", "id\n3\n"});
  EXPECT_THAT(outcome.rows, ElementsAre("1|ann", R"(2|bo|{"age":"40"})", "3|null"));
  EXPECT_THAT(outcome.tally.rescued_by_column, ElementsAre(Pair("age", 1)));
}

TEST(Csv, EmptyAndRepeatedNamesAreNumbered) {
  const Outcome outcome = Reading().Of(",a,A,b\n1,2,3,4\n");
  EXPECT_EQ(outcome.schema, "_c0:int,a1:int,A2:int,b:int");
  EXPECT_THAT(outcome.rows, ElementsAre("1|2|3|4"));
  EXPECT_THAT(Reading{.schema = kIdAndName}.Of("id,id\n1,2\n").rows,
              ElementsAre(R"(1|null|{"id1":"2"})"));
}

TEST(Csv, QuotesMayBeDoubledOrBackslashed) {
  EXPECT_THAT(Reading{.schema = kIdAndName}
                  .Of(R"(id,name
1,"a ""b"", c"
2,"a \"b\", c"
3,"C:\dir\"
4,"5\", wide"
5,"a"b
6,5" nail
7,""
)")
                  .rows,
              ElementsAre(R"(1|a "b", c)", R"(2|a "b", c)", R"(3|C:\dir\)", R"(4|5", wide)",
                          R"(5|"a"b)", R"(6|5" nail)", "7|null"));
}

TEST(Csv, AnUnclosedQuoteCostsOnlyItsLine) {
  for (const std::size_t block_bytes : {1, 7, 1000}) {
    const Outcome outcome = Reading{.schema = kIdAndName, .block_bytes = block_bytes}.Of(
        "id,name\n1,\"ann\n2,bo\n3,\"cy\"\r\n4,\"di\n5,ed\n");
    EXPECT_THAT(outcome.rows, ElementsAre("2|bo", "3|cy", "5|ed"));
    ASSERT_EQ(outcome.tally.rejects.size(), 2);
    EXPECT_EQ(outcome.tally.rejects[0].text, "1,\"ann");
    EXPECT_EQ(outcome.tally.rejects[1].line, 5);
  }
}

TEST(Csv, WithoutMultiLineEveryLineIsARecord) {
  const Reading reading{.schema = kIdAndName, .options = {{"multiLine", "false"}}};
  EXPECT_THAT(reading.Of("id,name\n1,\"ann\n2,bo\"\n").rows, ElementsAre("2|bo\""));
}

TEST(Csv, RaggedRowsFollowTheMode) {
  const char* file = "id,name\n1\n2,bo,x\n3,cy,\n";
  const Outcome kept = Reading{.schema = kIdAndName, .corrupt_column = true}.Of(file);
  EXPECT_THAT(kept.rows, ElementsAre("1|null|1", R"(2|bo|2,bo,x|{"_c2":"x"})", "3|cy|null"));
  EXPECT_THAT(kept.notices, HasSubstr(":2: a record was kept although it has too few fields"));

  const Outcome dropped =
      Reading{.schema = kIdAndName, .options = {{"mode", "dropMalformed"}}}.Of(file);
  EXPECT_THAT(dropped.rows, ElementsAre("3|cy"));
  EXPECT_EQ(dropped.tally.malformed, 2);
  EXPECT_THAT((Reading{.schema = kIdAndName, .options = {{"mode", "FAILFAST"}}}.ErrorOf(file)),
              AllOf(HasSubstr("/1:2"), HasSubstr("too few fields")));
}

TEST(Csv, AMisfitIsMalformedOnlyWithoutARescuedColumn) {
  const char* file = "id,name\nx,ann\n";
  Reading reading{.schema = kIdAndName, .options = {{"mode", "FAILFAST"}}};
  EXPECT_THAT(reading.Of(file).rows, ElementsAre(R"(null|ann|{"id":"x"})"));
  reading.rescue = false;
  EXPECT_THAT(reading.ErrorOf(file), HasSubstr("column 'id'"));
  reading.options.clear();
  EXPECT_THAT(reading.Of(file).tally.rejects.at(0).text, HasSubstr(R"({"id":"x","_file_path")"));
}

TEST(Csv, AFileThatCannotBeMeantIsRefused) {
  EXPECT_THAT(Reading{.schema = kIdAndName}.ErrorOf("1,ann\n2,bo\n"), HasSubstr("`header`"));
  EXPECT_THAT((Reading{.options = {{"sep", ","}}}.ErrorOf("id;name\n1;ann\n")), HasSubstr("`sep`"));
  EXPECT_THROW(std::ignore = Reading().Of(Texts{"id,name\n1,ann\n", "2,bo\n"}), Error);
}

TEST(Csv, TheLowerOfTwoHeaderRowsNamesTheColumns) {
  EXPECT_EQ(Reading().Of("Who,,Sizes,\nid,name,w,h\n1,ann,2,3\n4,bo,5,6\n").schema,
            "id:int,name:string,w:int,h:int");
  EXPECT_EQ(Reading().Of(",score\nann,none\nbo,1\ncy,2\n").rows.size(), 3);
}

TEST(Csv, ASingleColumnIsNotSplitAtItsValues) {
  EXPECT_THAT(Reading().Of("tags\na|b\nc|d\n").rows, ElementsAre("a|b", "c|d"));
}

TEST(Csv, OptionsAreObeyed) {
  const Reading reading{.schema = kIdAndName,
                        .options = {{"header", "false"},
                                    {"delimiter", "||"},
                                    {"quote", "'"},
                                    {"escape", "^"},
                                    {"comment", "#"},
                                    {"skipRows", "1"},
                                    {"nullValue", "NA"},
                                    {"ignoreLeadingWhiteSpace", "true"},
                                    {"ignoreTrailingWhiteSpace", "true"}}};
  EXPECT_THAT(reading.Of("junk\n# it's\n1|| 'a||^'b^^' \nNA|| x|y \n3||''\n").rows,
              ElementsAre("1|a||'b^", "null|x|y", "3|"));
  EXPECT_THAT(
      (Reading{.schema = kIdAndName, .options = {{"enforceSchema", "true"}}}.Of("a,b\n1,x\n").rows),
      ElementsAre("1|x"));
}

TEST(Csv, ADecimalCommaIsReadOnlyWhereTheFileShowsIt) {
  EXPECT_THAT(Reading().Of("a;b\n1;4,5\n2;1,234\n").rows, ElementsAre("1|4.5", "2|1.234"));
  EXPECT_EQ(Reading().Of("a;b\n1;1,234\n").schema, "a:int,b:string");
}

/// The model is the writer: what it was given must come back, however the text is cut.
class RandomTable {
 public:
  explicit RandomTable(unsigned seed) : random_(seed), backslashes_(seed % 2 == 0) {
    text = "n,a,b\n";
    for (int n = 0; n < 120; ++n) {
      const std::string a = Cell();
      const std::string b = Cell();
      text += fmt::format("{},{},{}{}", n, Quote(a), Quote(b), Pick({"\n", "\r\n", "\r", "\n\n"}));
      rows.push_back(fmt::format("{}|{}|{}", n, a.empty() ? "null" : a, b.empty() ? "null" : b));
    }
    std::ranges::sort(rows);
  }

  [[nodiscard]] Options options() const {
    return backslashes_ ? Options{{"escape", "\\"}} : Options{};
  }

  std::string text;
  Texts rows;

 private:
  std::string Pick(const Texts& choices) { return choices[random_() % choices.size()]; }

  std::string Cell() {
    std::string cell;
    for (auto length = random_() % 6; length > 0; --length) {
      cell += Pick({"x", "word by word", "é", ",", "\"", "\\", "\n", "\r\n", " "});
    }
    return cell;
  }

  std::string Quote(const std::string& cell) {
    if (cell.find_first_of(",\"\r\n") == std::string::npos && random_() % 2 == 0) return cell;
    std::string quoted = "\"";
    for (const char c : cell) {
      if (c == '"' || (c == '\\' && backslashes_)) quoted += backslashes_ ? '\\' : '"';
      quoted += c;
    }
    return quoted + '"';
  }

  std::mt19937 random_;
  bool backslashes_;
};

const Schema kThreeTexts = {
    {"n", TypeKind::kString}, {"a", TypeKind::kString}, {"b", TypeKind::kString}};

TEST(CsvProperty, WhatWasWrittenComesBackAtEveryBlockSizeAndThreadCount) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const RandomTable table(seed);
    for (const std::size_t block_bytes : {1, 2, 3, 8, 61, 500, 100'000}) {
      const Reading reading{.schema = kThreeTexts,
                            .options = table.options(),
                            .block_bytes = block_bytes,
                            .threads = 2 + static_cast<int>(seed % 3)};
      ASSERT_EQ(reading.Of(Texts{table.text}).rows, table.rows)
          << "seed " << seed << ", blocks of " << block_bytes;
    }
  }
}

TEST(CsvProperty, BrokenTextReadsTheSameHoweverItIsCut) {
  const auto summary = [](const Outcome& outcome) {
    Texts lines = outcome.rows;
    for (const Reject& reject : outcome.tally.rejects) {
      lines.push_back(fmt::format("{}: {}", reject.line, reject.text));
    }
    return lines;
  };
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    constexpr std::string_view kAlphabet = "ab,,,\"\"\\\n\n\r ";
    std::string text = "n,a,b\n";
    while (text.size() < 1500) text += kAlphabet[random() % kAlphabet.size()];
    Reading reading{.schema = kThreeTexts};
    const Texts whole = summary(reading.Of(Texts{text}));
    for (const std::size_t block_bytes : {1, 5, 33}) {
      reading.block_bytes = block_bytes;
      ASSERT_EQ(summary(reading.Of(Texts{text})), whole) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace weir::formats
