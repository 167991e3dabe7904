#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "connectors/postgres/column_map.h"
#include "connectors/postgres/errors.h"
#include "connectors/postgres/pgoutput.h"
#include "connectors/postgres/position.h"
#include "connectors/postgres/values.h"

namespace weir::connectors::postgres {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
using Life = Candidate::Life;
using testing::ElementsAre;
using testing::Optional;

constexpr std::uint32_t kDrop = 100;

std::optional<std::vector<int>> Mapped(const std::vector<Candidate>& candidates,
                                       const std::vector<std::string>& names,
                                       std::uint32_t transaction = kDrop) {
  std::vector<LoggedColumn> logged;
  for (const std::string& name : names) logged.push_back({name});
  return MapColumns(candidates, logged, transaction);
}

TEST(PostgresColumnMap, StructureAloneDecidesWhereItCan) {
  const std::vector<Candidate> table = {{1, Life::kThroughout, {"id"}},
                                        {3, Life::kThroughout, {"a", "b"}},
                                        {4, Life::kAdded, {"c"}},
                                        {5, Life::kAdded, {"d"}}};
  EXPECT_THAT(Mapped(table, {"id", "c"}), Optional(ElementsAre(1, 3)));
  EXPECT_THAT(Mapped(table, {"id", "x", "d"}), Optional(ElementsAre(1, 3, 4)));
  EXPECT_EQ(Mapped(table, {"id"}), std::nullopt);
  EXPECT_EQ(Mapped(table, {"id", "a", "c", "d", "e"}), std::nullopt);
}

TEST(PostgresColumnMap, NamesDecideOnlyIfTheOrderOfTransactionsAgrees) {
  const std::vector<Candidate> table = {
      {1, Life::kThroughout, {"id"}}, {2, Life::kDropped, {"a"}, kDrop}, {3, Life::kAdded, {"b"}}};
  EXPECT_THAT(Mapped(table, {"id", "a"}, kDrop - 1), Optional(ElementsAre(1, 2)));
  EXPECT_THAT(Mapped(table, {"id", "a"}, 0xFFFFFFF0), Optional(ElementsAre(1, 2)));
  EXPECT_THAT(Mapped(table, {"id", "b"}, kDrop + 1), Optional(ElementsAre(1, 3)));
  EXPECT_EQ(Mapped(table, {"id", "a"}, kDrop + 1), std::nullopt);
  EXPECT_EQ(Mapped(table, {"id", "b"}, kDrop - 1), std::nullopt);
  EXPECT_EQ(Mapped(table, {"id", "x"}), std::nullopt);
}

TEST(PostgresColumnMap, AColumnThatWasNeverSeenMayHaveHadAnyName) {
  const std::vector<Candidate> table = {
      {1, Life::kThroughout, {"id"}}, {2, Life::kDropped, {}, kDrop}, {3, Life::kAdded, {"b"}}};
  EXPECT_THAT(Mapped(table, {"id", "x"}), Optional(ElementsAre(1, 2)));
  EXPECT_EQ(Mapped(table, {"id", "b"}), std::nullopt);
}

TEST(PostgresMessages, AnUpdateIsReadAndRefusedIfCutAtAnyByte) {
  const std::string update = "w" + std::string(24, '\0') + "U\0\0\1\2"s +
                             "K\0\2t\0\0\0\1"
                             "6n"s +
                             "N\0\2t\0\0\0\2"
                             "77u"s;
  LogMessage message;
  ParseLogMessage(update, message);
  EXPECT_EQ(message.kind, LogMessage::Kind::kUpdate);
  EXPECT_EQ(message.table, 258);
  EXPECT_EQ(message.old_row.at(0).text, "6");
  EXPECT_EQ(message.old_row.at(1).kind, Cell::Kind::kNull);
  EXPECT_EQ(message.row.at(0).text, "77");
  EXPECT_EQ(message.row.at(1).kind, Cell::Kind::kUnchanged);
  for (std::size_t size = 0; size < update.size(); ++size)
    EXPECT_THROW(ParseLogMessage(update.substr(0, size), message), Error) << size;
}

TEST(PostgresCopyText, ALineHasExactlyItsFields) {
  std::array<Cell, 4> fields;
  std::string line = "\\N\t\ta\\tb\\\\\t\\\\N\n";
  ASSERT_TRUE(SplitCopyLine(line, fields));
  EXPECT_EQ(fields[0].kind, Cell::Kind::kNull);
  EXPECT_EQ(fields[1].kind, Cell::Kind::kText);
  EXPECT_EQ(fields[1].text, "");
  EXPECT_EQ(fields[2].text, "a\tb\\");
  EXPECT_EQ(fields[3].text, "\\N");
  for (std::string wrong : {"", "1\t2\t3\n", "1\t2\t3\t4\t\n", "1\t2\t3\t4"})
    EXPECT_FALSE(SplitCopyLine(wrong, fields)) << wrong;
}

TEST(PostgresPosition, KeepsItsSpelling) {
  const std::string text = "wal 16/B374D848 2 7725.5 16411.16413 740";
  const std::optional<LogPosition> position = LogPosition::Parse(text);
  ASSERT_TRUE(position);
  EXPECT_EQ(position->lsn, 0x16B374D848);
  EXPECT_EQ(position->ToString(), text);
  EXPECT_FALSE(LogPosition::Parse("=2024-03-05 10:00:00"));
}

TEST(PostgresPosition, IsInAHistoryUpToWhereItsTimelineWasLeft) {
  const std::string history = "1\t0/300\tno recovery target\n\n3\t0/500\tno recovery target\n";
  EXPECT_TRUE(IsInHistory(history, {0x300, 1}));
  EXPECT_FALSE(IsInHistory(history, {0x301, 1}));
  EXPECT_FALSE(IsInHistory(history, {0x301, 2}));
  EXPECT_TRUE(IsInHistory(history, {0x301, 3}));
}

TEST(PostgresErrors, OnlyWhatMayPassIsTriedAgain) {
  const auto code = [](const std::string& reason) {
    return ConnectError({}, "connection to server at \"db\", port 5432 failed: " + reason).code();
  };
  EXPECT_EQ(code("FATAL:  57P03: the database system is starting up\n"), "SOURCE_UNAVAILABLE");
  EXPECT_EQ(code("FATAL:  53300: sorry, too many clients already\n"), "SOURCE_UNAVAILABLE");
  EXPECT_EQ(
      code("FATAL:  53300: number of requested standby connections exceeds max_wal_senders\n"),
      "SOURCE_UNAVAILABLE");
  EXPECT_EQ(code("SSL error: unexpected eof while reading\n"), "SOURCE_UNAVAILABLE");
  EXPECT_EQ(code("FATAL:  28P01: Passwort-Authentifizierung fehlgeschlagen\n"), "SOURCE_REFUSED");
  EXPECT_EQ(ServerError({}, "40P01", "deadlock detected").code(), "SOURCE_UNAVAILABLE");
  EXPECT_EQ(ServerError({}, "53400", "all replication slots are in use").code(), "SOURCE_REFUSED");
}

}  // namespace
}  // namespace weir::connectors::postgres
