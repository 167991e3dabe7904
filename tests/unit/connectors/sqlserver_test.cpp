// What needs no server. tests/e2e/test_sqlserver*.py have the rest.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "connectors/sqlserver/login.h"
#include "connectors/sqlserver/position.h"
#include "connectors/sqlserver/tsql.h"

namespace weir::connectors::sqlserver {
namespace {

SourceColumn ColumnOfType(const std::string& type, std::int64_t size, std::int64_t scale = 0,
                          const std::string& collation = "") {
  SourceColumn column{.memo = collation};
  SetType(column, type, size, size, scale);
  return column;
}

TEST(SqlServerTypes, OnlyConversionsThatChangeNoValueNeedNoBackfill) {
  const auto of = [](auto... parts) { return ColumnOfType(parts...); };
  EXPECT_TRUE(KeepsValues(of("int", 4), of("bigint", 8)));
  EXPECT_TRUE(KeepsValues(of("decimal", 9, 2), of("decimal", 12, 4)));
  EXPECT_TRUE(KeepsValues(of("varchar", 9), of("varchar", -1)));
  EXPECT_TRUE(KeepsValues(of("char", 9, 0, "a"), of("nvarchar", 40, 0, "b")));
  EXPECT_FALSE(KeepsValues(of("decimal", 9, 4), of("decimal", 12, 2)));
  EXPECT_FALSE(KeepsValues(of("char", 5), of("char", 9)));
  EXPECT_FALSE(KeepsValues(of("binary", 5), of("binary", 9)));
  EXPECT_FALSE(KeepsValues(of("nvarchar", 10), of("varchar", 9)));
  EXPECT_FALSE(KeepsValues(of("varchar", 9, 0, "a"), of("varchar", 9, 0, "b")));
  EXPECT_FALSE(KeepsValues(of("datetime", 8), of("datetime2", 8, 7)));
  EXPECT_FALSE(KeepsValues(of("real", 4), of("float", 8)));
}

TEST(SqlServerTypes, AnUnknownOneIsNotRead) {
  EXPECT_EQ(ColumnOfType("hologram", 8).unreadable, "weir does not know the type hologram");
}

TEST(SqlServerPosition, KeepsAnyBytes) {
  const std::string bytes("\0\xFF%41\"\\ ", 8);
  const Position before{{Method::kCapture, "7 2024", "fork", bytes}, bytes, 5, 6, {bytes, ""}};
  const Position after = Position::FromText(before.ToText());
  EXPECT_EQ(after.ancestry.BreakSince(before.ancestry), "");
  EXPECT_EQ(std::tie(after.mark, after.time, after.snapshot_end, after.witness),
            std::tie(before.mark, before.time, before.snapshot_end, before.witness));
  EXPECT_EQ(PageEnd::FromText(PageEnd{"1 int", {bytes}}.ToText()).key, std::vector{bytes});
}

TEST(SqlServerPosition, OfAnotherConnectorFollowsFromNoTable) {
  const Ancestry now{Method::kTracking, "7 2024"};
  for (const char* text : {"", "0/16B3748", "[1]", R"({"slot": "weir"})"})
    EXPECT_NE(now.BreakSince(Position::FromText(text).ancestry), "") << text;
}

TEST(SqlServerLogin, MicrosoftsDriverIsToldToEncryptAndCheck) {
  const Login login = ReadLogin({.options = {{"host", "db.example"},
                                             {"user", "weir"},
                                             {"password", "a;b}cdef"},
                                             {"driver", "ODBC Driver 18 for SQL Server"}}});
  EXPECT_EQ(OptionsToConnect(login, "shop").connection_string,
            "Driver={ODBC Driver 18 for SQL Server};Server={tcp:db.example,1433};Encrypt=yes;"
            "TrustServerCertificate=no;ConnectRetryCount=0;Database=shop;APP=weir;UID=weir;"
            "PWD={a;b}}cdef};");
}

}  // namespace
}  // namespace weir::connectors::sqlserver
