#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <initializer_list>
#include <random>
#include <string>
#include <tuple>

#include "base/text.h"
#include "sql/trees.h"

namespace weir::sql::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

/// The text, how its failure starts, and words that the failure holds.
using FailureCases = std::initializer_list<std::tuple<std::string, const char*, const char*>>;

std::string QueryFailure(const std::string& text) {
  return Failure([&] { ParseAsCommand(text); });
}

std::string FileFailure(const std::string& text) {
  const Parameters parameters = {
      .text = {{"landing", "a\nlong\nvalue"}, {"secret", "1 2 hunter2"}, {"loop", "${loop}"}}};
  return Failure([&] { ParseFile(text, parameters); });
}

void ExpectFailures(std::string (*failure)(const std::string&), FailureCases cases) {
  for (const auto& [text, start, words] : cases) {
    EXPECT_THAT(failure(text), AllOf(StartsWith(start), HasSubstr(words))) << Printable(text);
  }
}

std::string Repeat(const std::string& text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

TEST(Errors, MisspeltKeywordsGetASuggestion) {
  ExpectFailures(QueryFailure,
                 {
                     {"SELCT 1", "SYNTAX 1 [SELCT]", "did you mean 'SELECT'?"},
                     {"SELECT a\nFORM t", "SYNTAX 2 [FORM]", "did you mean 'FROM'?"},
                     {"SELECT * FROM t WHER a = 1", "SYNTAX 1 [WHER]", "did you mean 'WHERE'?"},
                     {"SELECT * FROM t GROPU BY a", "SYNTAX 1 [GROPU]", "did you mean 'GROUP'?"},
                     {"SELECT * FROM a LEFT JION b", "SYNTAX 1 [JION]", "did you mean 'JOIN'?"},
                     {"SELECT CAST(a AS STRNG)", "SYNTAX 1 [STRNG]", "did you mean 'STRING'?"},
                     {"SELECT INTERVAL 1 DAYZ", "SYNTAX 1 [DAYZ]", "did you mean 'DAYS'?"},
                 });
  ExpectFailures(
      FileFailure,
      {
          {"CREATE MATERIALISED VIEW v AS SELECT 1", "SYNTAX 1 [MATERIALISED]", "'MATERIALIZED'?"},
          {"CREATE STREAMING TABLE t PARTITION BY (a)", "SYNTAX 1 [PARTITION]", "'PARTITIONED'?"},
          {"CREATE STREAMING TABLE t (CONSTRANT a EXPECT (b))", "SYNTAX 1 [CONSTRANT]",
           "'CONSTRAINT'?"},
          {"CREATE STREAMING TABLE t (CONSTRAINT a EXPECT (b) ON VIOLATION DROP ROWS)",
           "SYNTAX 1 [ROWS]", "'ROW'?"},
      });
}

TEST(Errors, SayWhatWasExpected) {
  ExpectFailures(
      QueryFailure,
      {
          {"SELECT a,\nFROM t", "SYNTAX 2 [FROM]", "expected an expression"},
          {"SELECT f(a b)", "SYNTAX 1 [b]", "expected ',' or ')', found 'b'"},
          {"SELECT (1 -- open\n\n", "SYNTAX 1", "found the end of the statement"},
          {"SELECT 1 AS 'a'", "SYNTAX 1 ['a']", "backticks"},
          {"SELECT * FROM my-table", "SYNTAX 1 [-]", "backticks"},
          {"SELECT 1; SELECT 2", "SYNTAX 1 [SELECT]", "one statement"},
          {"SELECT 128Y", "SYNTAX 1 [128Y]", "does not fit"},
          {"SELECT 1e999", "SYNTAX 1 [1e999]", "does not fit"},
          {"SELECT DATE '2023-02-29'", "SYNTAX 1 [DATE '2023-02-29']", "not a valid date"},
          {"SELECT INTERVAL 1 MONTH 1 DAY", "SYNTAX 1 [INTERVAL 1 MONTH 1 DAY]", "mixes"},
          {"SELECT 1::DECIMAL(39)", "SYNTAX 1 [(39)]", "1 to 38"},
      });
  ExpectFailures(
      FileFailure,
      {
          {"CREATE VIEW a AS SELECT * FROM t\nCREATE VIEW b AS SELECT 1", "SYNTAX 2 [CREATE]",
           "expected ';'"},
          {"SET a = 1\nCREATE VIEW b AS SELECT 1", "SYNTAX 2 [CREATE]", "expected ';'"},
          {"CREATE TABLE t AS SELECT 1", "SYNTAX 1 [TABLE]", "STREAMING TABLE"},
          {"CREATE FLOW f AS INSERT INTO t SELECT 1", "SYNTAX 1 [SELECT]", "BY NAME"},
          {"APPLY CHANGES INTO t FROM STREAM s KEYS (k)", "SYNTAX 1", "expected SEQUENCE BY"},
          {"CREATE STREAMING TABLE t COMMENT 'a' COMMENT 'b'", "SYNTAX 1 [COMMENT]", "twice"},
      });
}

TEST(Errors, DamagedTextIsExplained) {
  ExpectFailures(FileFailure, {
                                  {std::string("\xFF\xFEU\0S\0E\0", 8), "SYNTAX 0", "UTF-16"},
                                  {"USE \u201Cx\u201D", "SYNTAX 1 [\u201C]", "typographic quote"},
                                  {"USE\u200B x", "SYNTAX 1 [\u200B]", "invisible"},
                                  {"USE café", "SYNTAX 1 [é]", "backticks"},
                                  {"-- caf\xE9\nUSE `caf\xE9`", "SYNTAX 2 [\xE9]", "not UTF-8"},
                                  {"USE a;\nUSE 'b;\nUSE c", "SYNTAX 2 [']", "never closed"},
                                  {"/* /* */ USE a", "SYNTAX 1 [/]", "never closed"},
                              });
}

TEST(Errors, PointAtTheTextBeforeParametersWereFilledIn) {
  ExpectFailures(
      FileFailure,
      {
          {"CREATE VIEW v AS\nSELECT '${landing}' AS a oops", "SYNTAX 2 [oops]", "'oops'"},
          {"CREATE VIEW v AS\nSELECT '${landng}'", "UNKNOWN_PARAMETER 2 [${landng}]",
           "did you mean 'landing'?"},
          {"CREATE VIEW v AS SELECT :day", "UNKNOWN_PARAMETER 1 [:day]", "'day'"},
          {"CREATE VIEW v AS SELECT ${secret}", "SYNTAX 1 [${secret}]", "found '${secret}'"},
          {"USE ${loop}", "LIMIT_EXCEEDED 1 [${loop}]", "itself"},
      });
}

TEST(Errors, WhatIsNotSupportedIsRefusedByName) {
  ExpectFailures(
      QueryFailure,
      {
          {"FROM t TABLESAMPLE (1 PERCENT) REPEATABLE (1)", "UNSUPPORTED 1 [REPEATABLE]", "keys"},
          {"FROM IDENTIFIER(reverse('t'))", "UNSUPPORTED 1 [reverse('t')]", "concat"},
          {"SELECT a::STRING COLLATE UTF8_LCASE", "UNSUPPORTED 1 [COLLATE]", "lower"},
          {"TRUNCATE TABLE t", "UNSUPPORTED 1 [TRUNCATE]", "weir run"},
      });
  ExpectFailures(FileFailure, {
                                  {"APPLY CHANGES INTO t FROM s KEYS (k) STORED AS BITEMPORAL",
                                   "UNSUPPORTED 1 [BITEMPORAL]", "SCD TYPE 2"},
                                  {"CREATE MATERIALIZED VIEW v SCHEDULE EVERY 1 DAY",
                                   "UNSUPPORTED 1 [SCHEDULE]", "update"},
                              });
}

TEST(Limits, EveryWayToGrowDeepIsRefused) {
  constexpr int kMany = 20'000;
  for (const std::string& text : {
           "SELECT " + Repeat("(", kMany),
           "SELECT " + Repeat("NOT ", kMany),
           "SELECT " + Repeat("- ", kMany),
           "SELECT " + Repeat("CASE WHEN ", kMany),
           "SELECT " + Repeat("a[", kMany),
           "SELECT a::" + Repeat("ARRAY<", kMany),
           "SELECT a" + Repeat(" + a", kMany),
           "SELECT a" + Repeat("::INT", kMany),
           "SELECT " + Repeat("(", 30) + "a" + Repeat(Repeat(" + a", 30) + ")", 30),
           "SELECT 1 FROM a" + Repeat(" JOIN a", kMany),
           "SELECT 1 FROM a" + Repeat(", a", kMany),
           "SELECT 1" + Repeat(" EXCEPT SELECT 1", kMany),
           "FROM a" + Repeat(" |> WHERE a", kMany),
           "FROM a" + Repeat(" |> SET a = 1" + Repeat(", a = 1", 30), 30),
           "FROM a" + Repeat(" |> AS a" + Repeat(" EXCEPT TABLE a", 30), 30),
           "FROM a" + Repeat(" UNPIVOT (a FOR b IN (c))", kMany),
           "WITH " + Repeat("a AS (SELECT 1), ", kMany),
           "SELECT " + Repeat("CASE ", 40) + "a" + Repeat(" WHEN 1 THEN 1 WHEN 2 THEN 2 END", 40),
           "SELECT 1 GROUP BY CUBE (" + Repeat("a, ", 40) + "a)",
           Repeat(" ", 17 << 20),
       }) {
    EXPECT_THAT(QueryFailure(text), StartsWith("LIMIT_EXCEEDED")) << Printable(text, 50);
  }
}

TEST(Limits, LongFlatTextIsAccepted) {
  constexpr int kMany = 2'000;
  for (const std::string& text : {
           "SELECT a = 1" + Repeat(" OR a + 1 = 1", kMany),
           "SELECT 1" + Repeat(" UNION ALL SELECT 1", kMany),
           "SELECT 1" + Repeat(", a + b", kMany),
           "SELECT " + Repeat("(", kMaxDepth - 10) + "1" + Repeat(")", kMaxDepth - 10),
       }) {
    EXPECT_EQ(QueryFailure(text), "no error") << Printable(text, 50);
  }
}

TEST(Errors, AMutatedStatementParsesOrFailsAtAPlace) {
  const std::vector<std::string> words = Split(
      "CREATE STREAMING TABLE t ( a INT , CONSTRAINT c EXPECT ( a IN ( 1 ) ) ) AS WITH q AS ( "
      "SELECT "
      "CASE WHEN x : y THEN INTERVAL - '1' DAY END , f ( ( a , b ) -> a [ 0 ] ) OVER ( ORDER BY a "
      ") "
      "FROM STREAM ( s ) JOIN VALUES ( '${landing}' ) v ON a :: INT GROUP BY ROLLUP ( a ) ) TABLE "
      "q ; SET k = v",
      ' ');
  ASSERT_EQ(FileFailure(weir::Join(words, " ")), "no error");
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::string> mutated = words;
    for (int i = 0; i < 2; ++i) mutated[random() % words.size()] = words[random() % words.size()];
    mutated.resize(words.size() - (random() % 2 * (random() % words.size())));
    EXPECT_THAT(FileFailure(weir::Join(mutated, " ")),
                testing::MatchesRegex("no error|(SYNTAX|UNSUPPORTED|UNKNOWN_PARAMETER) 1 .*"))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace weir::sql::test
