#include "formats/reading.h"

namespace weir::formats {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const Schema kId = {{"id", TypeKind::kLong}};

Reading Json(Schema schema = {}, Options options = {}) {
  return {.format = Format::kJson, .schema = std::move(schema), .options = std::move(options)};
}

TEST(Json, EveryLayoutGivesTheSameRows) {
  for (const char* file : {
           "{\"id\":1}\n{\"id\":2}\n",
           "\uFEFF{\"id\":1}\r\n\r\n {\"ID\":2} ",
           "{\"id\":1}\r{'id':2}",
           "{\"id\":1}{\"id\":2}",
           "{\"id\":1},\n{\"id\":2},\n",
           "{\"id\":1}\n[{\"id\":2}]\n[]\n",
           "[{\"id\":1},{\"id\":2}]",
           "[\n  {\n    \"id\": 1\n  },\n  {\"id\": 2}\n]\n",
           "{\n  \"id\": 1\n}\n{\n  \"id\": 2\n}\n",
       }) {
    for (const std::size_t block_bytes : {1, 2, 5, 1000}) {
      Reading reading = Json();
      reading.block_bytes = block_bytes;
      EXPECT_THAT(reading.Of(file).rows, ElementsAre("1", "2")) << file << block_bytes;
    }
  }
}

TEST(Json, BrokenLinesAreKeptWithTheirNumbers) {
  const Outcome outcome = Json(kId).Of(R"({"id":1,"na
{"id":2}
{"id":3,"z":[1,,]}
{"id":4} trailing
// note
7
[1]
{"id":05}
{"id":tru}
{"id":6}}
{"id":9})");
  EXPECT_THAT(outcome.rows, ElementsAre("2", "9"));
  EXPECT_EQ(outcome.tally.malformed, 9);
  EXPECT_EQ(outcome.tally.records, 11);
  EXPECT_EQ(outcome.tally.rejects.at(1).line, 3);
  EXPECT_EQ(outcome.tally.rejects.at(1).text, R"({"id":3,"z":[1,,]})");
}

TEST(Json, TheCorruptColumnTakesBrokenLinesAsValidText) {
  Reading reading = Json(kId);
  reading.corrupt_column = true;
  EXPECT_THAT(reading.Of("\uFEFF{\"id\":1}\n{\"id\xff\n").rows,
              ElementsAre("1|null", "null|{\"id\uFFFD"));
}

TEST(Json, ADocumentCutShortFailsByName) {
  for (const char* file : {"[{\"id\":1},\n{\"id\":2}", "[{\"id\":1},{\"id", "{\n \"id\": 1"}) {
    EXPECT_THAT(Json(kId).ErrorOf(file), AllOf(HasSubstr("/1:"), HasSubstr("cut short"))) << file;
  }
}

TEST(Json, ValuesOfAnotherKindAreRescued) {
  EXPECT_THAT(Json(kId)
                  .Of(R"({"id":1.5}
{"id":true}
{"id":"2"}
{"id":{"a":[1.10]}}
{"id":1,"id":2,"x":null,"y":"é"})")
                  .rows,
              ElementsAre(R"(null|{"id":1.5})", R"(null|{"id":true})", R"(null|{"id":"2"})",
                          R"(null|{"id":{"a":[1.10]}})", R"(2|{"id":1,"y":"é"})"));
}

TEST(Json, NumbersStayExact) {
  const Outcome outcome = Json().Of(
      R"({"a":12345678901234567890.12,"b":123456789012345678901,"c":0.1,"d":9007199254740993})");
  EXPECT_EQ(outcome.schema, "a:decimal(22,2),b:decimal(21,0),c:double,d:bigint");
  EXPECT_THAT(outcome.rows,
              ElementsAre("12345678901234567890.12|123456789012345678901|0.1|9007199254740993"));
  EXPECT_THAT(Json({{"s", TypeKind::kString}}).Of(R"({"s":1.10})").rows, ElementsAre("1.10"));
}

TEST(Json, NestedFieldsAreBoundByName) {
  const DataType point = DataType::Struct({{"x", TypeKind::kInt}, {"y", TypeKind::kInt}});
  const Reading reading = Json({{"p", point},
                                {"l", DataType::Array(point)},
                                {"m", DataType::Map(TypeKind::kString, TypeKind::kInt)}});
  EXPECT_THAT(reading
                  .Of(R"({"p":{"y":2,"x":1},"l":[{"y":4},null],"m":{"k":5}}
{"p":{"x":"one","z":3},"l":[{"x":1.5}],"m":{"k":1,"k":2}})")
                  .rows,
              ElementsAre("{1, 2}|[{null, 4}, null]|{k -> 5}",
                          R"({null, null}|[{null, null}]|null|{"p":{"z":3,"x":"one"},)"
                          R"("l":[{"x":1.5}],"m":{"k":1,"k":2}})"));
}

TEST(Json, TimesAndBytesAreReadAsSparkWritesThem) {
  const Reading reading = Json({{"t", TypeKind::kTimestamp}, {"b", TypeKind::kBinary}});
  EXPECT_THAT(reading.Of("{\"t\":86400,\"b\":\"aGk=\"}\n{\"t\":1700000000000,\"b\":\"?\"}").rows,
              ElementsAre("1970-01-02 00:00:00|hi", R"(null|null|{"t":1700000000000,"b":"?"})"));
}

TEST(Json, LenientSyntaxNeedsItsOption) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"allowComments", R"({"id":/* it's */1} // one)"},
      {"allowUnquotedFieldNames", "{id :1}"},
      {"allowNumericLeadingZeros", R"({"id":001})"},
      {"allowUnquotedControlChars", "{\"id\":1,\"s\":\"\t\"}"},
      {"allowBackslashEscapingAnyCharacter", R"({"\i\d":1})"},
      {"allowSingleQuotes", R"({'id':1,'s':'"\''})"},
      {"allowNonNumericNumbers", R"({"id":1,"x":-Infinity,"y":NaN})"}};
  for (const auto& [option, file] : cases) {
    Reading reading = Json(kId, {{option, "true"}});
    reading.rescue = false;
    EXPECT_THAT(reading.Of(file).rows, ElementsAre("1")) << option;
    EXPECT_EQ(Json(kId, {{option, "false"}}).Of(file).tally.malformed, 1) << option;
  }
}

TEST(Json, CaseMattersOnlyWhenAsked) {
  EXPECT_THAT(Json(kId, {{"readerCaseSensitive", "true"}}).Of(R"({"ID":1})").rows,
              ElementsAre(R"(null|{"ID":1})"));
}

TEST(Json, DeepNestingIsMalformed) {
  const std::string deep = "{\"id\":" + std::string(100'000, '[') + std::string(100'000, ']') + "}";
  EXPECT_THAT(Json(kId, {{"mode", "FAILFAST"}}).ErrorOf(deep), HasSubstr("64 levels"));
}

TEST(Json, KeysThatAreDataMeetTheColumnLimit) {
  std::string file;
  for (std::size_t i = 0; i <= kMaxColumns; ++i) file += "{\"k" + std::to_string(i) + "\":1}\n";
  EXPECT_THAT(Json().ErrorOf(file), AllOf(HasSubstr("LIMIT_EXCEEDED"), HasSubstr("MAP")));
}

}  // namespace
}  // namespace weir::formats
