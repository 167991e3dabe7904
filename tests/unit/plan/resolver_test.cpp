#include "plan/resolver.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/fake_catalog.h"

namespace weir::plan {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

template <class Node>
int CountNodes(const PlanPtr& plan) {
  int count = 0;
  ForEachNode(plan, [&](const Plan& node) { count += node.As<Node>() != nullptr ? 1 : 0; });
  return count;
}

class ResolverTest : public ::testing::Test {
 protected:
  ResolverTest() {
    catalog_.Add("orders", "id INT, customer STRING, amount DOUBLE, ship STRUCT<city: STRING>");
    catalog_.Add("people", "id INT, name STRING");
  }

  std::vector<std::string> Names(const std::string& query) {
    std::vector<std::string> names;
    const PlanPtr plan = catalog_.Resolve(query);
    for (const Column& column : plan->output) {
      EXPECT_FALSE(column.hidden) << column.name;
      names.push_back(column.name);
    }
    return names;
  }

  /// "CODE at <the text under the caret>: remedy".
  std::string Refusal(const std::string& query) {
    try {
      catalog_.Resolve(query);
    } catch (const Error& error) {
      const Location& place = error.location();
      const std::string marked =
          place.column > 0 ? query.substr(place.column - 1, place.length) : "";
      return fmt::format("{} at {}: {}", error.code(), marked, error.remedy());
    }
    return "accepted";
  }

  testing::FakeCatalog catalog_;
};

TEST_F(ResolverTest, AnyTailOfATablesNameQualifiesItsColumns) {
  EXPECT_THAT(Names("SELECT AMOUNT, orders.id, Shop.orders.ship.city, main.shop.orders.id, "
                    "shop.people.* FROM orders, people"),
              ElementsAre("AMOUNT", "id", "city", "id", "id", "name"));
  EXPECT_THAT(Refusal("SELECT orders.id FROM orders o"), HasSubstr("UNKNOWN_COLUMN"));
}

TEST_F(ResolverTest, UnknownNamesAreMarkedAndNearOnesSuggested) {
  EXPECT_EQ(Refusal("SELECT amuont FROM orders"),
            "UNKNOWN_COLUMN at amuont: did you mean 'amount'?");
  EXPECT_EQ(Refusal("SELECT o.custmer FROM orders o"),
            "UNKNOWN_COLUMN at o.custmer: did you mean 'customer'?");
  EXPECT_EQ(Refusal("SELECT peple.name FROM people"),
            "UNKNOWN_COLUMN at peple.name: did you mean 'people.name'?");
  EXPECT_EQ(Refusal("SELECT peple.* FROM people"),
            "UNKNOWN_COLUMN at peple.*: did you mean 'people'?");
  EXPECT_EQ(Refusal("SELECT id AS number FROM people ORDER BY numbr"),
            "UNKNOWN_COLUMN at numbr: did you mean 'number'?");
  EXPECT_EQ(Refusal("SELECT * EXCEPT (ship.cty) FROM orders"),
            "UNKNOWN_COLUMN at ship.cty: did you mean 'city'?");
  EXPECT_EQ(Refusal("SELECT * FROM orders JOIN people USING (customer)"),
            "UNKNOWN_COLUMN at customer: use one of: id, name");
}

TEST_F(ResolverTest, AnAmbiguousNameListsItsMeanings) {
  EXPECT_EQ(Refusal("SELECT id FROM orders o, people p"),
            "AMBIGUOUS_NAME at id: write o.id or p.id");
}

TEST_F(ResolverTest, AnUngroupedColumnIsMarkedWhereItIsUsed) {
  const std::string expected =
      "UNGROUPED_COLUMN at amount: add it to GROUP BY, or write any_value(amount)";
  EXPECT_EQ(Refusal("SELECT id, amount FROM orders GROUP BY id"), expected);
  EXPECT_EQ(Refusal("SELECT id + 2 * amount AS x FROM orders GROUP BY id"), expected);
  EXPECT_EQ(Refusal("SELECT id FROM orders GROUP BY id ORDER BY -amount"), expected);
  EXPECT_THAT(
      Refusal("SELECT (SELECT max(id) FROM people WHERE name = customer) FROM orders GROUP BY id"),
      HasSubstr("any_value(customer)"));
}

TEST_F(ResolverTest, MisplacedFunctionsNameTheRightClause) {
  EXPECT_THAT(Refusal("SELECT 1 FROM orders WHERE count(*) > 1"), HasSubstr("with HAVING"));
  EXPECT_THAT(Refusal("SELECT 1 FROM orders WHERE rank() OVER (ORDER BY id) = 1"),
              HasSubstr("with QUALIFY"));
  EXPECT_THAT(Refusal("SELECT rank() OVER (ORDER BY id) r FROM orders GROUP BY id HAVING r = 1"),
              HasSubstr("with QUALIFY"));
}

TEST_F(ResolverTest, WhatIsNotSupportedIsRefusedByName) {
  for (const char* query : {
           "SELECT (WITH RECURSIVE r AS (SELECT id UNION ALL TABLE r) TABLE r) FROM orders",
           "SELECT id FROM orders GROUP BY id HAVING EXISTS (SELECT sum(amount))",
           "SELECT input_file_name() FROM (SELECT * FROM read_files('a'))",
       }) {
    EXPECT_THAT(Refusal(query), ::testing::StartsWith("UNSUPPORTED")) << query;
  }
}

TEST_F(ResolverTest, MetadataIsReachedByNameAndNeverByAStar) {
  EXPECT_THAT(Names("SELECT * FROM read_files('a')"), ElementsAre("line"));
  EXPECT_THAT(Names("SELECT f.*, f._metadata.file_path FROM people JOIN read_files('a') f(l)"),
              ElementsAre("l", "file_path"));
  EXPECT_THAT(Names("SELECT * FROM (SELECT *, _metadata FROM read_files('a'))"),
              ElementsAre("line", "_metadata"));
  EXPECT_THAT(Names("SELECT _metadata.*, input_file_name() FROM read_files('a') "
                    "LATERAL VIEW explode(array(1)) e"),
              ElementsAre("file_path", "input_file_name()"));
  EXPECT_THAT(Refusal("SELECT _metadata FROM (SELECT * FROM read_files('a'))"),
              HasSubstr("* leaves it out"));
  EXPECT_THAT(Refusal("SELECT input_file_name() FROM read_files('a'), read_files('b')"),
              HasSubstr("t._metadata.file_path"));
}

TEST_F(ResolverTest, LiteralArgumentsOfTableFunctionsNeedNoEngine) {
  catalog_.Resolve(
      "SELECT * FROM STREAM cloud_files('in', map('header', true, 'sep', ';'), "
      "skip => -2, names => array('a'), t => TABLE(orders)), range(3) LIMIT 2");
  EXPECT_EQ(catalog_.evaluations, 0);
  const TableFunctionRequest& call = catalog_.calls.at(0);
  EXPECT_TRUE(call.stream);
  std::vector<std::string> args;
  for (const TableFunctionArgument& arg : call.args) {
    args.push_back(arg.name + "=" +
                   (arg.table ? arg.table->parts[0] : FormatValue(arg.value, arg.type)));
  }
  EXPECT_THAT(
      args, ElementsAre("=in", "={header -> true, sep -> ;}", "skip=-2", "names=[a]", "t=orders"));
}

TEST_F(ResolverTest, ComputedArgumentsOfTableFunctionsAreEvaluatedOnce) {
  catalog_.Resolve("SELECT * FROM read_files(CAST(current_date() AS STRING))");
  EXPECT_EQ(catalog_.evaluations, 1);
  EXPECT_EQ(catalog_.calls.at(0).args.at(0).value.AsString(), "evaluated");
  EXPECT_THAT(Refusal("SELECT * FROM people, LATERAL read_files(name)"), HasSubstr("not columns"));
}

TEST_F(ResolverTest, ScansAreInThePlanAsTheCatalogGaveThem) {
  const PlanPtr plan = catalog_.Resolve(
      "WITH o AS (SELECT * FROM STREAM orders) SELECT (SELECT max(id) FROM people) FROM o, o AS p");
  std::vector<const Plan*> nodes;
  ForEachNode(plan, [&](const Plan& node) { nodes.push_back(&node); });
  ASSERT_EQ(catalog_.scans.size(), 2);
  for (const PlanPtr& scan : catalog_.scans) EXPECT_THAT(nodes, Contains(scan.get()));
}

TEST_F(ResolverTest, OnlyACommonTableThatIsUsedTwiceIsShared) {
  const std::string with = "WITH p AS (SELECT * FROM people) ";
  EXPECT_EQ(CountNodes<Reference>(catalog_.Resolve(with + "SELECT * FROM p")), 0);
  EXPECT_EQ(CountNodes<Reference>(catalog_.Resolve(with + "SELECT * FROM p a, p b")), 2);
}

TEST_F(ResolverTest, AChainOfSelfJoinsGrowsLinearly) {
  std::string query = "WITH t0 AS (SELECT id FROM people)";
  for (int i = 1; i <= 100; ++i) {
    query += fmt::format(", t{} AS (SELECT id FROM t{} a JOIN t{} b USING (id))", i, i - 1, i - 1);
  }
  EXPECT_EQ(CountNodes<Reference>(catalog_.Resolve(query + " SELECT * FROM t100")), 200);
}

TEST_F(ResolverTest, AnAggregateThatIsRepeatedIsComputedOnce) {
  const PlanPtr plan = catalog_.Resolve(
      "SELECT max(amount), max(AMOUNT) + 1 FROM orders GROUP BY id HAVING max(orders.amount) > 0");
  std::size_t aggregates = 0;
  ForEachNode(plan, [&](const Plan& node) {
    if (const auto* aggregate = node.As<Aggregate>()) aggregates += aggregate->aggregates.size();
  });
  EXPECT_EQ(aggregates, 1);
}

TEST_F(ResolverTest, TooLongAChainOfAliasesIsRefused) {
  std::string query = "SELECT 1 AS a0";
  for (int i = 1; i <= 3000; ++i) query += fmt::format(", -a{} AS a{}", i - 1, i);
  EXPECT_THAT(Refusal(query), ::testing::StartsWith("LIMIT_EXCEEDED"));
}

TEST(RowExpressionTest, SeesOneRowOnly) {
  const std::vector<Column> columns = {NewColumn("id", TypeKind::kInt)};
  const auto resolve = [&](const char* text) {
    return ResolveRowExpression(sql::ParseExpression(text, {}), columns, {"shop", "t"}, {});
  };
  EXPECT_EQ(resolve("t.ID")->As<ColumnRef>()->id, columns[0].id);
  EXPECT_TRUE(resolve("exists(array(id), x -> x > shop.t.id)")->type.Is(TypeKind::kBoolean));
  for (const char* text : {"sum(id)", "id IN (SELECT 1)", "rank() OVER (ORDER BY id)",
                           "explode(array(id))", "grouping(id)", "other"}) {
    EXPECT_THROW(resolve(text), Error) << text;
  }
}

}  // namespace
}  // namespace weir::plan
