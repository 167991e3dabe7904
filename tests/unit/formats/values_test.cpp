#include "base/text.h"
#include "formats/reading.h"
#include "formats/typed_values.h"

namespace weir::formats {
namespace {

using ::testing::HasSubstr;

/// What `text` becomes in a CSV column of `type`.
std::string ReadAs(const DataType& type, const std::string& text, Options options = {}) {
  const Reading reading{.schema = {{"v", type}}, .options = std::move(options), .rescue = false};
  return reading.Of(std::vector{"v\n\"" + text + "\"\n"}).rows.at(0);
}

std::string Inferred(const std::vector<std::string>& texts, Options options = {}) {
  const Outcome outcome =
      Reading{.options = std::move(options)}.Of(std::vector{"v\n" + Join(texts, "\n")});
  EXPECT_EQ(outcome.tally.rescued, 0) << "an inferred type holds every value";
  return outcome.schema.substr(2);
}

TEST(Values, NothingIsCoerced) {
  const std::vector<std::pair<DataType, std::vector<std::string>>> misfits = {
      {TypeKind::kInt, {"1.5", "1.0", "1e2", "0x1F", "1_000", "2147483648", "+-1", "1,000", "-"}},
      {TypeKind::kByte, {"128"}},
      {TypeKind::kLong, {"9223372036854775808"}},
      {DataType::Decimal(4, 2), {"1.005", "100", "1e2", "1_0.5", ".", "NaN", "1e999999"}},
      {TypeKind::kDouble, {"1e999", "1e", "0x1p3", "nan(1)", "1d"}},
      {TypeKind::kFloat, {"1e39"}},
      {TypeKind::kBoolean, {"t", "yes", "1"}},
      {TypeKind::kDate, {"25-1-2", "2025-01-02x", "epoch", "2025-02-29", "2025-01-02 10:00:00"}},
      {TypeKind::kTimestamp,
       {"2025-01-02 24:00:00", "2025-01-02 10:00:00.1234567", "2025-01-02 10:00 IST", "10:00"}},
      {TypeKind::kTimestampNtz, {"2025-01-02 10:00:00+02:00"}}};
  for (const auto& [type, texts] : misfits) {
    for (const std::string& text : texts) EXPECT_EQ(ReadAs(type, text), "null") << text;
  }
}

TEST(Values, ExactSpellingsAreRead) {
  EXPECT_EQ(ReadAs(TypeKind::kInt, " +007 "), "7");
  EXPECT_EQ(ReadAs(TypeKind::kLong, "-9223372036854775808"), "-9223372036854775808");
  EXPECT_EQ(ReadAs(DataType::Decimal(4, 2), "-001.500"), "-1.50");
  EXPECT_EQ(ReadAs(DataType::Decimal(4, 2), "125e-1"), "12.50");
  EXPECT_EQ(ReadAs(DataType::Decimal(2, 2), "0.5"), "0.50");
  EXPECT_EQ(ReadAs(DataType::Decimal(38, 0), std::string(38, '9')), std::string(38, '9'));
  EXPECT_EQ(ReadAs(TypeKind::kDouble, "+.5"), "0.5");
  EXPECT_EQ(ReadAs(TypeKind::kDouble, "-Inf"), "-Infinity");
  EXPECT_EQ(ReadAs(TypeKind::kBoolean, "TRUE"), "true");
  EXPECT_EQ(ReadAs(TypeKind::kDate, "2024-2-29"), "2024-02-29");
  EXPECT_EQ(ReadAs(TypeKind::kTimestamp, "2025-01-02T10:00:00.250000000+02:00"),
            "2025-01-02 08:00:00.25");
}

TEST(Values, FormatsAndZonesAreObeyed) {
  EXPECT_EQ(ReadAs(TypeKind::kDate, "03/04/2026", {{"dateFormat", "dd/MM/yyyy"}}), "2026-04-03");
  const Options paris = {{"timeZone", "Europe/Paris"}, {"timestampFormat", "d.M.yyyy HH:mm[XXX]"}};
  EXPECT_EQ(ReadAs(TypeKind::kTimestamp, "1.7.2026 12:00", paris), "2026-07-01 10:00:00");
  EXPECT_EQ(ReadAs(TypeKind::kTimestamp, "1.7.2026 12:00Z", paris), "2026-07-01 12:00:00");
  EXPECT_THAT((Reading{.options = {{"timeZone", "Mars"}}}.ErrorOf("v\n")), HasSubstr("'Mars'"));
}

TEST(Inference, ChoosesATypeThatChangesNoValue) {
  EXPECT_EQ(Inferred({"1", "-2"}), "int");
  EXPECT_EQ(Inferred({"1", "5000000000"}), "bigint");
  EXPECT_EQ(Inferred({"1", "007"}), "string");
  EXPECT_EQ(Inferred({"+4712345678"}), "string");
  EXPECT_EQ(Inferred({"12345678901234567890"}), "decimal(20,0)");
  EXPECT_EQ(Inferred({std::string(39, '1')}), "string");
  EXPECT_EQ(Inferred({"4", "2.75", "1e300", "NaN"}), "double");
  EXPECT_EQ(Inferred({"0.30000000000000004", "0.10000000000000001"}), "double");
  EXPECT_EQ(Inferred({"9007199254740993", "0.5"}), "decimal(17,1)");
  EXPECT_EQ(Inferred({"1e999"}), "string");
  EXPECT_EQ(Inferred({"true", "False"}), "boolean");
  EXPECT_EQ(Inferred({"true", "1"}), "string");
  EXPECT_EQ(Inferred({"2025-01-02"}), "date");
  EXPECT_EQ(Inferred({"2025-01-02", "2025-01-02 00:00:00"}), "timestamp");
  EXPECT_EQ(Inferred({"03/04/2026"}), "string");
  EXPECT_EQ(Inferred({"20260403"}, {{"dateFormat", "yyyyMMdd"}}), "date");
  EXPECT_EQ(Inferred({"20260403", "5"}, {{"dateFormat", "yyyyMMdd"}}), "int");
}

TEST(Inference, KnownTypesOnlyWiden) {
  const auto grown = [](const DataType& type, const std::string& values) {
    return Reading{.schema = {{"v", type}}}.GrownBy("v\n" + values);
  };
  EXPECT_EQ(grown(TypeKind::kInt, "5000000000\nheavy"), "v:bigint");
  EXPECT_EQ(grown(TypeKind::kInt, "2.75"), "v:double");
  EXPECT_EQ(grown(TypeKind::kInt, "true\n007"), "v:int");
  EXPECT_EQ(grown(TypeKind::kLong, "2.75"), "v:decimal(22,2)");
  EXPECT_EQ(grown(TypeKind::kLong, "1"), "v:bigint");
  EXPECT_EQ(grown(DataType::Decimal(20, 0), "0.5"), "v:decimal(21,1)");
  EXPECT_EQ(grown(TypeKind::kString, "1"), "v:string");
}

TEST(Inference, NestedFieldsAreAddedAfterTheKnownOnes) {
  const DataType point = DataType::Struct({{"y", TypeKind::kLong}});
  const Reading reading{.format = Format::kJson,
                        .schema = {{"p", point}, {"l", DataType::Array(point)}}};
  EXPECT_EQ(reading.GrownBy(R"({"p":{"x":1},"l":[{"z":"a"}],"b":true,"a":null,"c":[]})"),
            "p:struct<y:bigint,x:bigint>,l:array<struct<y:bigint,z:string>>,b:boolean");
  EXPECT_EQ(reading.GrownBy(R"({"p":null,"l":5})"), "p:struct<y:bigint>,l:array<struct<y:bigint>>");
}

TEST(Inference, HintsReachInside) {
  Schema schema = {{"l", DataType::Array(DataType::Struct({{"x", TypeKind::kString}}))},
                   {"m", DataType::Map(TypeKind::kString, TypeKind::kString)}};
  ApplyHint(schema, {"L", "element", "x"}, TypeKind::kInt);
  ApplyHint(schema, {"m", "value"}, TypeKind::kDate);
  ApplyHint(schema, {"n", "a"}, TypeKind::kInt);
  EXPECT_EQ(DataType::Struct(schema).ToString(),
            "struct<l:array<struct<x:int>>,m:map<string,date>,n:struct<a:int>>");
}

TEST(TypedValues, OnlyWideningIsDoneAndTheRestIsKept) {
  const DataType stored = DataType::Struct(
      {{"a", TypeKind::kInt}, {"b", TypeKind::kDouble}, {"c", TypeKind::kBoolean}});
  const DataType wanted =
      DataType::Struct({{"b", TypeKind::kInt}, {"A", DataType::Decimal(12, 2)}});
  EXPECT_FALSE(Holds(wanted, stored));
  const Conformed result = Conform({Row{{std::int64_t{7}}, {2.6}, {true}}}, stored, wanted, true);
  EXPECT_EQ(FormatValue(result.value, wanted), "{null, 7.00}");
  EXPECT_EQ(result.rest, R"({"b":2.6,"c":true})");
  EXPECT_EQ(Unite(wanted, stored, true).ToString(), "struct<b:double,A:decimal(12,2),c:boolean>");
  EXPECT_EQ(Unite(TypeKind::kInt, DataType::Decimal(6, 3), true).ToString(), "decimal(13,3)");
  EXPECT_EQ(Unite(TypeKind::kLong, TypeKind::kDouble, true).ToString(), "bigint");
}

}  // namespace
}  // namespace weir::formats
