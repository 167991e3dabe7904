// What small recorded queries cannot show: large plans, and order and guards over many rows.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "engine/engine.h"
#include "storage/storage.h"
#include "support/fake_catalog.h"

namespace weir::engine {
namespace {

class RenderPlanTest : public ::testing::Test {
 protected:
  /// The first column of the result.
  std::vector<std::int64_t> Numbers(const std::string& query) {
    std::vector<std::int64_t> numbers;
    for (const Row& row : Collect(*engine_, testing::FakeCatalog().Resolve(query))) {
      numbers.push_back(row.front().AsInt());
    }
    return numbers;
  }

  std::int64_t Number(const std::string& query) { return Numbers(query).at(0); }

  std::unique_ptr<storage::Storage> storage_ = storage::OpenLocalStorage();
  std::unique_ptr<Engine> engine_ = OpenLocalEngine(*storage_, {.threads = 2});
};

TEST_F(RenderPlanTest, RunsHundredsOfStepsOnTopOfOneAnother) {
  std::string query = "WITH t0 AS (SELECT id FROM range(3))";
  for (int i = 1; i <= 350; ++i) {
    query += fmt::format(", t{} AS (SELECT id + 1 AS id FROM t{} WHERE id >= 0)", i, i - 1);
  }
  EXPECT_EQ(Number(query + " SELECT max(id) FROM t350"), 352);
}

TEST_F(RenderPlanTest, RunsAThousandColumns) {
  std::string query = "SELECT id AS c0";
  for (int i = 1; i < 1000; ++i) query += fmt::format(", {0} AS c{0}", i);
  query += " FROM range(2)";
  for (int i = 0; i < 10; ++i) query = fmt::format("SELECT * FROM ({}) WHERE c{} >= 0", query, i);
  EXPECT_EQ(Number(fmt::format("SELECT sum(c999) FROM ({})", query)), 1998);
}

TEST_F(RenderPlanTest, RunsAThousandArmsOfAUnion) {
  std::string query = "SELECT 0 AS n";
  for (int i = 1; i < 1000; ++i) query += fmt::format(" UNION ALL SELECT {}", i);
  EXPECT_EQ(Number(fmt::format("SELECT sum(n) FROM ({})", query)), 499'500);
}

TEST_F(RenderPlanTest, RunsEachLinkOfAChainOfSelfJoinsOnce) {
  std::string query = "WITH t0 AS (SELECT id FROM range(3))";
  for (int i = 1; i <= 40; ++i) {
    query += fmt::format(", t{0} AS (SELECT id FROM t{1} a JOIN t{1} b USING (id))", i, i - 1);
  }
  EXPECT_EQ(Number(query + " SELECT count(*) FROM t40"), 3);
}

TEST_F(RenderPlanTest, AnOrderSurvivesTheStepsAboveIt) {
  const std::vector<std::int64_t> numbers = Numbers(
      "SELECT n FROM (SELECT -id AS n FROM (SELECT id FROM range(150000) UNION ALL SELECT id FROM "
      "range(150000, 300000)) ORDER BY id DESC) WHERE n % 2 = 0 LIMIT 140000 OFFSET 1");
  ASSERT_EQ(numbers.size(), 140'000);
  EXPECT_EQ(numbers.front(), -299'996);
  EXPECT_TRUE(std::is_sorted(numbers.begin(), numbers.end()));
}

TEST_F(RenderPlanTest, AFilterGuardsTheCastsAboveIt) {
  const std::string numbers =
      "(SELECT * FROM (SELECT id, if(id % 2 = 0, CAST(id AS STRING), 'x') AS s FROM range(200000)) "
      "WHERE id % 2 = 0)";
  for (const char* shape : {
           "SELECT count(*) FROM {} WHERE CAST(s AS INT) > 9",
           "SELECT count(*) FROM (SELECT CAST(s AS INT) AS v FROM {}) WHERE v > 9",
           "SELECT count(*) FROM {} JOIN range(10, 200000) r ON CAST(s AS INT) = r.id",
       }) {
    EXPECT_EQ(Number(fmt::format(fmt::runtime(shape), numbers)), 99'995) << shape;
  }
}

}  // namespace
}  // namespace weir::engine
