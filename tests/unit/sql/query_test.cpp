#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <utility>

#include "sql/trees.h"

namespace weir::sql::test {
namespace {

using Cases = std::initializer_list<std::pair<const char*, const char*>>;

void ExpectExpressions(Cases cases) {
  for (const auto& [text, tree] : cases) EXPECT_EQ(Show(ParseExpression(text, {})), tree) << text;
}

void ExpectQueries(Cases cases) {
  for (const auto& [text, tree] : cases) EXPECT_EQ(Show(ParseQuery(text, {})), tree) << text;
}

void ExpectFromClauses(Cases cases) {
  for (const auto& [text, tree] : cases) {
    const RelationPtr query = ParseQuery(std::string("SELECT * FROM ") + text, {});
    EXPECT_EQ(Show(std::get<Select>(query->node).from), tree) << text;
  }
}

TEST(Literals, NumbersTakeSparksTypes) {
  ExpectExpressions({
      {"-2147483648", "-2147483648"},
      {"2147483648", "2147483648:bigint"},
      {"-9223372036854775808", "-9223372036854775808:bigint"},
      {"9223372036854775808", "9223372036854775808:decimal(19,0)"},
      {"f(-128y, 1S, 1l, 1.5F, 1d)",
       "f(-128:tinyint, 1:smallint, 1:bigint, 1.5:float, 1.0:double)"},
      {"f(1.50, .5, 5., 0.001, 0.0)",
       "f(1.50:decimal(3,2), 0.5:decimal(1,1), 5:decimal(1,0), 0.001:decimal(3,3), "
       "0.0:decimal(1,1))"},
      {"f(1e3, 1.5E-2, 1e2BD, 15e-1bd)",
       "f(1000.0:double, 0.015:double, 100:decimal(3,0), 1.5:decimal(2,1))"},
      {"f(1st, 30_days, 1e, t.2nd, 1days)", "f(1st, 30_days, 1e, t.2nd, 1days)"},
  });
}

TEST(Literals, StringsAreUnescapedAndJoined) {
  ExpectExpressions({
      {R"('it\'s' " and " 'it''s')", "'it's and it's'"},
      {R"('\t\\\q\%\_')", "'\t\\q\\%\\_'"},
      {R"('\u00e9\U0001F600\uD83D\uDE00\101\u12')", "'é😀😀Au12'"},
      {R"(r'C:\new\' R"\d")", R"('C:\new\\d')"},
      {"'-- /* ;'", "'-- /* ;'"},
      {"X'576' = `a``b`", "=(\x05v:binary, a`b)"},
  });
}

TEST(Literals, TimesAndIntervals) {
  ExpectExpressions({
      {"date '2024-3-5'", "2024-03-05:date"},
      {"TIMESTAMP'2024-03-05 10:00:00+01:00'", "2024-03-05 09:00:00:timestamp"},
      {"TIMESTAMP_NTZ'2024-03-05'", "2024-03-05 00:00:00:timestamp_ntz"},
      {"DATE'yesterday'", "cast<date>(date_sub(current_date(), 1))"},
      {"INTERVAL 2 WEEKS", "INTERVAL '14' DAY"},
      {"INTERVAL 1 day -2 hours - 1", "-(INTERVAL '0 22' DAY TO HOUR, 1)"},
      {"INTERVAL -'-1' YEAR", "INTERVAL '1' YEAR"},
      {"INTERVAL '1 minute 1.5 seconds'", "INTERVAL '01:01.5' MINUTE TO SECOND"},
      {"INTERVAL -'1-2' YEAR TO MONTH", "INTERVAL '-1-2' YEAR TO MONTH"},
      {"INTERVAL '1 02:03:04.5' DAY TO SECOND", "INTERVAL '1 02:03:04.5' DAY TO SECOND"},
      {"interval - 1", "-(interval, 1)"},
  });
}

TEST(Expressions, OperatorsBindAsInSpark) {
  ExpectExpressions({
      {"1 + 2 * 3 || a - -b", "-(concat(+(1, *(2, 3)), a), negative(b))"},
      {"a | b ^ c & d >>> 1 + 1", "|(a, ^(b, &(c, >>>(d, +(1, 1)))))"},
      {"NOT a <> b OR c AND !d", "or(not(not(=(a, b))), and(c, not(d)))"},
      {"a AND b AND c AND d", "and(and(a, b), and(c, d))"},
      {"a -1", "-(a, 1)"},
      {"a /* x /* y */ z */ div -- b\n /*+ hint */ 2", "div(a, 2)"},
      {"a\u00A0+\u3000b", "+(a, b)"},
  });
}

TEST(Expressions, PredicatesBecomeCalls) {
  ExpectExpressions({
      {"a NOT BETWEEN 1 AND 2 AND b", "and(not(between(a, 1, 2)), b)"},
      {"a = b IS NOT NULL", "isnotnull(=(a, b))"},
      {"a IS NOT FALSE", "not(<=>(a, false:boolean))"},
      {"a IS DISTINCT FROM b", "not(<=>(a, b))"},
      {"a IS NOT DISTINCT FROM b", "<=>(a, b)"},
      {"a NOT LIKE ANY ('x', 'y')", "or(not(like(a, 'x')), not(like(a, 'y')))"},
      {"a ILIKE 'x' ESCAPE '!'", "ilike(a, 'x', '!')"},
      {"a REGEXP b", "rlike(a, b)"},
      {"a IN ((SELECT 1), 2)", "in(a, scalar(){select 1}, 2)"},
      {"(a, b) NOT IN (SELECT 1, 2)", "not(in(a, b){select 1, 2})"},
      {"EXISTS (SELECT 1) OR exists(a, x -> x)", "or(exists(){select 1}, exists(a, |x| x))"},
      {"CASE a WHEN 1 THEN 2 ELSE end END", "case(=(a, 1), 2, end)"},
  });
}

TEST(Expressions, SuffixesAndSpecialForms) {
  ExpectExpressions({
      {"a.b[0].c::array<array<int>>", "cast<array<array<int>>>([](a.b, 0)->c)"},
      {"j:a.`b c`[0]['d'][*]::int", "cast<int>(:(j, '$.a.['b c'][0]['d'][*]'))"},
      {"TRY_CAST(a AS VARCHAR(3))", "try<string>(a)"},
      {"struct(a AS x, b y, t.*)", "struct(a as x, b as y, t*)"},
      {"((SELECT 1) + 2)", "+(scalar(){select 1}, 2)"},
      {"((SELECT 1) UNION (SELECT 2))", "scalar(){union {select 1}, {select 2}}"},
      {"f((a, b) -> a, `x.y` => (a, b), TABLE(s.t))",
       "f(|a, b| a, x.y => struct(a, b), table s.t)"},
      {"EXTRACT(year FROM a)", "extract('year', a)"},
      {"datediff(day, a, b) + datediff(day, a)", "+(timestampdiff('day', a, b), datediff(day, a))"},
      {"f(trim(BOTH c FROM a), trim(LEADING c FROM a), trim(TRAILING FROM a), trim(both))",
       "f(btrim(a, c), ltrim(c, a), rtrim(a), trim(both))"},
      {"f(substr(a FROM 1 FOR 2), position(a IN b), overlay(a PLACING b FROM 1))",
       "f(substr(a, 1, 2), position(a, b), overlay(a, b, 1))"},
  });
}

TEST(Expressions, AggregatesAndWindows) {
  ExpectExpressions({
      {"COUNT(DISTINCT a) FILTER (WHERE b)", "count(a) distinct filter b"},
      {"p(0) WITHIN GROUP (ORDER BY a DESC)", "p(0) within a desc nulls-last"},
      {"first(a IGNORE NULLS) OVER w", "first(a) ignore-nulls over[w]"},
      {"lag(a) IGNORE NULLS OVER (PARTITION BY b ORDER BY c NULLS LAST ROWS 2 PRECEDING)",
       "lag(a) ignore-nulls over[ by b order c nulls-last rows -2..here]"},
      {"count(*) OVER (RANGE BETWEEN UNBOUNDED PRECEDING AND 1 FOLLOWING)",
       "count(*) over[ range start..+1]"},
  });
}

TEST(Queries, KeywordsAreNotReserved) {
  ExpectQueries({
      {"SELECT from, to, order, all, values, 1 limit, 2 AS select FROM stream WHERE group IS NULL",
       "{select from, to, order, all, values, 1 as limit, 2 as select from stream where "
       "isnull(group)}"},
      {"SELECT left(a, 1) left, (values), date FROM values",
       "{select left(a, 1) as left, values, date from values}"},
  });
}

TEST(Queries, Clauses) {
  ExpectQueries({
      {"SELECT DISTINCT * EXCEPT (a.b), f(x) AS (k, v) FROM t WHERE a GROUP BY ALL HAVING b WINDOW "
       "w AS (ORDER BY c) QUALIFY d ORDER BY ALL DESC LIMIT 1 OFFSET 2",
       "{{select distinct * except a.b, f(x) as k, v from t where a group all having b window w[ "
       "order c] qualify d} all order  desc nulls-last limit 1 offset 2}"},
      {"FROM t SELECT a DISTRIBUTE BY a SORT BY b LIMIT ALL", "{{select a from t} order b}"},
      {"TABLE a UNION ALL TABLE b UNION ALL VALUES 1 INTERSECT SELECT 2 MINUS SELECT 3",
       "{except {union all {select * from a}, {select * from b}, {intersect {select * from {values "
       "(1)}}, {select 2}}}, {select 3}}"},
      {"SELECT * EXCEPT (SELECT 1)", "{except {select *}, {select 1}}"},
      {"WITH RECURSIVE a (n) AS (SELECT 1), b (SELECT 2) SELECT 3",
       "{with recursive a(n) {select 1}, b() {select 2} {select 3}}"},
  });
}

TEST(Queries, GroupingSetsAreSpeltOut) {
  ExpectQueries({
      {"SELECT 1 GROUP BY a, ROLLUP (b, (c, d))",
       "{select 1 group (a, b, c, d) [[0, 1, 2, 3], [0, 1], [0]]}"},
      {"SELECT 1 GROUP BY a, b WITH CUBE", "{select 1 group (a, b) [[0, 1], [0], [1], []]}"},
      {"SELECT 1 GROUP BY GROUPING SETS ((a, b), (a) + 1, a, ())",
       "{select 1 group (a, b, +(a, 1)) [[0, 1], [2], [0], []]}"},
      {"SELECT 1 GROUP BY a, b GROUPING SETS (b, CUBE (a))",
       "{select 1 group (a, b) [[1], [0], []]}"},
  });
}

TEST(Queries, Joins) {
  ExpectFromClauses({
      {"a x LEFT OUTER JOIN b ON c ANTI JOIN d USING (k)",
       "{{{a as x()} left b on c} anti d using k}"},
      {"a, LATERAL f(x) NATURAL FULL JOIN (b CROSS JOIN c)",
       "{{a inner {f(x)} lateral} full {b inner c} natural}"},
      {"((SELECT 1) a JOIN (SELECT 2))", "{{{select 1} as a()} inner {{select 2} as ()}}"},
      {"VALUES (1, 2), (3, 4) t(a, b) LATERAL VIEW OUTER f(a) v AS x, y",
       "{{{values (1, 2), (3, 4)} as t(a, b)} view outer f(a) v(x, y)}"},
  });
}

TEST(Queries, Sources) {
  ExpectFromClauses({
      {"STREAM(LIVE.t) s", "{LIVE.t stream as s()}"},
      {"STREAM t WITH (SKIPCHANGECOMMITS, startingVersion = 2)",
       "t stream[SKIPCHANGECOMMITS=true][startingVersion=2]"},
      {"STREAM read_files('p', format => 'csv')", "{read_files('p', format => 'csv') stream}"},
      {"cloud_files('p', 'csv')", "{cloud_files('p', 'csv') stream}"},
      {"STREAM(t) WATERMARK ts DELAY OF INTERVAL 5 DAYS s",
       "{t stream watermark ts INTERVAL '5' DAY as s()}"},
      {"delta.`/a b` VERSION AS OF 3", "delta./a b[versionAsOf=3]"},
      {"t FOR TIMESTAMP AS OF '2024-01-01'", "t[timestampAsOf=2024-01-01]"},
      {"(TABLE t) WATERMARK ts DELAY OF INTERVAL 5 DAYS s",
       "{{{select * from t} as s()} watermark ts INTERVAL '5' DAY}"},
      {"t TABLESAMPLE (BUCKET 1 OUT OF 4) s", "{{t sample 0.25} as s()}"},
      {"IDENTIFIER('a.' || 'b')", "a.b"},
  });
}

TEST(Commands, DescribeAndShow) {
  EXPECT_EQ(ParseAsCommand("show tables;").kind, Command::Kind::kShowTables);
  for (const char* text : {"DESC t", "DESCRIBE TABLE t", "DESCRIBE QUERY SELECT * FROM t"}) {
    const Command command = ParseAsCommand(text);
    EXPECT_EQ(command.kind, Command::Kind::kDescribe) << text;
    EXPECT_EQ(Show(command.query), "{select * from t}") << text;
  }
}

TEST(Types, OneTypeOrAListOfColumns) {
  for (const auto& [text, type] : Cases{
           {"DEC(5)", "decimal(5,0)"},
           {"map<string, struct<a: long NOT NULL COMMENT 'x'>>", "map<string,struct<a:bigint>>"},
           {"interval day to second", "interval day to second"},
           {"date DATE, `a b` ARRAY<REAL>", "struct<date:date,a b:array<float>>"},
           {"interval INT", "struct<interval:int>"},
       }) {
    EXPECT_EQ(ParseDataType(text, {}).ToString(), type) << text;
  }
  const auto hints = ParseSchemaHints("a INT, b.element.c STRING", {});
  ASSERT_EQ(hints.size(), 2U);
  EXPECT_THAT(hints[1].path, testing::ElementsAre("b", "element", "c"));
}

TEST(Names, QuotedNamesReadBack) {
  for (const char* name : {"a_1", "1e3", "a b", "a`b", "a.b", "é"}) {
    EXPECT_THAT(ParseName(QuoteName(name), {}).parts, testing::ElementsAre(name));
  }
}

}  // namespace
}  // namespace weir::sql::test
