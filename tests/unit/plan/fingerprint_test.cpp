#include "plan/fingerprint.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>

#include "support/fake_catalog.h"

namespace weir::plan {
namespace {

PlanPtr Resolve(const std::string& query, const Session& session = {}) {
  testing::FakeCatalog catalog;
  catalog.Add("t", "a INT, b INT");
  catalog.Add("u", "a INT, b INT");
  return catalog.Resolve(query, session);
}

TEST(FingerprintTest, IgnoresLayoutTableAliasesAndTheClock) {
  EXPECT_EQ(
      Fingerprint(Resolve("SELECT a, current_timestamp() AS at, transform(array(b), x -> x) l "
                          "FROM t WHERE b > 1",
                          {.now = 1})),
      Fingerprint(Resolve("select x.a, current_timestamp at,\n transform(array(B), y -> y) l "
                          "-- note\nfrom T x where (x.b > 1)",
                          {.now = 2})));
}

TEST(FingerprintTest, DiffersWheneverTheRowsOrTheSchemaMay) {
  std::map<std::string, std::string> seen;
  for (const char* query : {
           "SELECT a FROM t",
           "SELECT a FROM u",
           "SELECT a FROM STREAM t",
           "SELECT b AS a FROM t",
           "SELECT a AS b FROM t",
           "SELECT DISTINCT a FROM t",
           "SELECT CAST(a AS TINYINT) AS a FROM t",
           "SELECT TRY_CAST(a AS TINYINT) AS a FROM t",
           "SELECT 'null' AS a FROM t",
           "SELECT CAST(NULL AS STRING) AS a FROM t",
           "SELECT array('x, y') AS a FROM t",
           "SELECT array('x', 'y') AS a FROM t",
           "SELECT a FROM t LIMIT 1",
           "SELECT a FROM t LIMIT 1 OFFSET 1",
           "SELECT a FROM t ORDER BY a",
           "SELECT a FROM t ORDER BY a NULLS LAST",
           "SELECT a FROM t ORDER BY a DESC NULLS LAST",
           "SELECT a FROM t GROUP BY a",
           "SELECT a FROM t GROUP BY ROLLUP (a)",
           "SELECT count(a) AS a FROM t",
           "SELECT count(DISTINCT a) AS a FROM t",
           "SELECT count(a) OVER (PARTITION BY b) AS a FROM t",
           "SELECT count(a) OVER (ORDER BY b) AS a FROM t",
           "SELECT count(a) OVER (ORDER BY b ROWS 1 PRECEDING) AS a FROM t",
           "SELECT count(a) OVER (ORDER BY b ROWS 2 PRECEDING) AS a FROM t",
           "SELECT t.a FROM t JOIN u ON t.a = u.b",
           "SELECT t.a FROM t JOIN u ON u.a = t.b",
           "SELECT t.a FROM t LEFT JOIN u ON t.a = u.b",
           "SELECT a FROM t UNION SELECT a FROM u",
           "SELECT a FROM t UNION ALL SELECT a FROM u",
           "SELECT a FROM t EXCEPT SELECT a FROM u",
           "SELECT a FROM t WHERE a IN (SELECT a FROM u)",
           "SELECT a FROM t WHERE a IN (SELECT b AS a FROM u)",
           "SELECT explode(array(a)) AS a FROM t",
           "SELECT explode_outer(array(a)) AS a FROM t",
       }) {
    const auto [other, is_new] = seen.emplace(Fingerprint(Resolve(query)), query);
    EXPECT_TRUE(is_new) << query << " is taken for " << other->second;
  }
}

TEST(FingerprintTest, IgnoresTheFilesOfAScan) {
  const auto scan = [](std::vector<TableFile> files) {
    return MakePlan(TableScan{.label = "t", .files = std::move(files)}, {},
                    {NewColumn("a", TypeKind::kInt)});
  };
  EXPECT_EQ(Explain(scan({})), Explain(scan({{.path = "/part-1.parquet", .size = 9}})));
}

TEST(FingerprintTest, CoversExpressionsOverTheOutput) {
  const PlanPtr plan = Resolve("SELECT a, b FROM t");
  const PlanPtr again = Resolve("SELECT a, b FROM t");
  EXPECT_EQ(Fingerprint(plan, {Ref(plan->output[0])}), Fingerprint(again, {Ref(again->output[0])}));
  EXPECT_NE(Fingerprint(plan, {Ref(plan->output[0])}), Fingerprint(plan, {Ref(plan->output[1])}));
}

TEST(FingerprintTest, PrintsASharedPlanOnce) {
  std::string query = "WITH t0 AS (SELECT a FROM t)";
  for (int i = 1; i <= 40; ++i) {
    query += fmt::format(", t{0} AS (SELECT * FROM t{1} UNION ALL SELECT * FROM t{1})", i, i - 1);
  }
  EXPECT_LT(Explain(Resolve(query + " SELECT * FROM t40")).size(), 100'000);
}

TEST(FingerprintTest, TheClockAndRandomNumbersAreVolatileWhereverTheyAre) {
  EXPECT_FALSE(IsVolatile(Resolve("SELECT a + 1 FROM t")));
  EXPECT_TRUE(IsVolatile(Resolve("SELECT current_date FROM t")));
  EXPECT_TRUE(IsVolatile(Resolve("SELECT a FROM t WHERE a IN (SELECT a FROM u WHERE rand() < 1)")));
}

}  // namespace
}  // namespace weir::plan
