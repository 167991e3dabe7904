#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "connectors/api/columns.h"

namespace weir::connectors::api {
namespace {

/// The type of a column after updates in other processes, each of which sees a list of values.
std::string TypeAfter(const std::vector<std::vector<std::string>>& updates) {
  std::vector<SourceColumn> columns;
  for (const std::vector<std::string>& values : updates) {
    Sightings sightings;
    for (const std::string& value : values)
      sightings.Note(Page::Read({.body = "[{\"v\":" + value + "}]"}, {}), {}, {});
    columns = sightings.Grow(columns, {}, {});
    EXPECT_EQ(FirstChange(columns, sightings.Grow(columns, {}, {})), nullptr) << "it must settle";
  }
  return columns.at(0).type.ToString();
}

TEST(ApiColumns, TypesHoldEveryValueSoFar) {
  EXPECT_EQ(TypeAfter({{"null"}, {"1"}}), "int");
  EXPECT_EQ(TypeAfter({{"3000000000"}, {"1"}}), "bigint");
  EXPECT_EQ(TypeAfter({{"1"}, {"0.1", "NaN"}}), "double");
  EXPECT_EQ(TypeAfter({{"9007199254740993"}, {"0.5"}, {"0.25"}}), "decimal(22,2)");
  EXPECT_EQ(TypeAfter({{"0.5", "9007199254740993"}}), "decimal(17,1)");
  EXPECT_EQ(TypeAfter({{"1e300"}, {"9007199254740993"}}), "string");
  EXPECT_EQ(TypeAfter({{"\"a\""}, {"null"}, {"1"}}), "string");
  EXPECT_EQ(TypeAfter({{"true"}, {"1"}}), "string");
  EXPECT_EQ(TypeAfter({{"007"}}), "string");
}

TEST(ApiCursor, RefusesValuesOfAnotherKind) {
  using Type = CursorStyle::Type;
  EXPECT_EQ(CursorStyle{.type = Type::kUnixSeconds}.Parse("1709633100.25"), 1709633100000000);
  EXPECT_FALSE(CursorStyle{.type = Type::kUnixSeconds}.Parse("1709633100000"));
  for (const char* text : {"2024", "10:30:00", "03/04/2024", "1709633100"})
    EXPECT_FALSE(CursorStyle().Parse(text)) << text;
}

// Opening a connector makes no contact.
TEST(WebConnections, RefuseToSendCredentialsUnencrypted) {
  const auto open = [](const char* type, const Options& options) {
    return [=] { OpenConnector({.connection = {.name = "c", .type = type, .options = options}}); };
  };
  const auto refusal = testing::ThrowsMessage<Error>(testing::HasSubstr("unencrypted"));
  const Option url = {"base_url", "http://api.test"};
  const Option token = {"token", "a-web-token"};
  EXPECT_THAT(open("http", {url, token}), refusal);
  EXPECT_THAT(open("http", {url, {"headers.X-Api-Key", token.value}}), refusal);
  EXPECT_NO_THROW(open("http", {url})());
  EXPECT_NO_THROW(open("http", {url, token, {"allow_http", "true"}})());
  EXPECT_THAT(
      open("salesforce",
           {{"instance_url", url.value}, {"client_id", "id"}, {"client_secret", token.value}}),
      refusal);
}

}  // namespace
}  // namespace weir::connectors::api
