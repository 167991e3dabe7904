#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "engine/duckdb/database.h"
#include "engine/engine.h"
#include "plan/functions.h"
#include "storage/storage.h"
#include "support/temp_folder.h"

namespace weir::engine {

inline Value Int(std::int64_t number) { return {number}; }
inline Value Text(std::string text) { return {std::move(text)}; }
inline Value List(std::vector<Value> items) { return {std::move(items)}; }

/// The numbers from 0 up to `count`, as one BIGINT column.
inline plan::PlanPtr Numbers(std::int64_t count) {
  return plan::MakePlan(plan::Range{.end = count}, {}, {plan::NewColumn("id", TypeKind::kLong)});
}

inline plan::ExprPtr Col(const plan::PlanPtr& plan, std::size_t index) {
  return plan::Ref(plan->output.at(index));
}

inline plan::ExprPtr Op(plan::ExprPtr left, std::string name, std::int64_t right) {
  return plan::MakeCall(std::move(name), {std::move(left), plan::LongLiteral(right)});
}

/// What `work` throws.
inline Error Thrown(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  return {{"NOTHING_THROWN"}, {}};
}

/// An engine, a folder for one table, and DuckDB by itself, to make and inspect files.
class EngineTest : public testing::Test {
 protected:
  void LimitMemory(std::int64_t megabytes) {
    engine_ = OpenLocalEngine(*storage_, {.threads = 2, .memory_bytes = megabytes << 20});
  }

  /// A request to write all of the plan's output.
  [[nodiscard]] WriteRequest RequestFor(const plan::PlanPtr& plan) const {
    return {.plan = plan,
            .layout = {.folder = table_, .name_prefix = "part-", .schema = VisibleSchema(*plan)}};
  }

  /// The rows in order, each as "a|b|c".
  std::vector<std::string> Lines(const plan::PlanPtr& plan) {
    std::vector<std::string> lines;
    for (const Row& row : Collect(*engine_, plan)) {
      std::vector<std::string> cells;
      for (std::size_t i = 0; i < row.size(); ++i) {
        cells.push_back(FormatValue(row[i], plan->output[i].type));
      }
      lines.push_back(Join(cells, "|"));
    }
    return lines;
  }

  /// One aggregate of the plan's first column.
  Value Aggregated(const std::string& function, const plan::PlanPtr& plan) {
    const plan::ExprPtr call = plan::MakeExpr(
        plan::AggregateCall{.name = function, .args = {Col(plan, 0)}}, TypeKind::kLong);
    const plan::PlanPtr total = plan::MakePlan(plan::Aggregate{.aggregates = {call}}, {plan},
                                               {plan::NewColumn(function, TypeKind::kLong)});
    return Collect(*engine_, total).at(0).at(0);
  }

  /// Has DuckDB write the rows of a query of its own, as another writer would.
  WrittenFile ForeignFile(const std::string& name, const std::string& query,
                          const std::string& options = "") {
    const std::string path = folder_ / name;
    storage_->CreateFolder(storage::ParentPath(path));
    duck::Connection(Judge()).Run("COPY (" + query + ") TO '" + path + "' (FORMAT parquet" +
                                  options + ")");
    return {.path = path};
  }

  /// The first column of a query in DuckDB's dialect, which must be text.
  std::vector<std::string> Ask(const std::string& query) {
    std::vector<std::string> answers;
    for (const Row& row : duck::Connection(Judge()).Fetch(query, {{"answer", TypeKind::kString}})) {
      answers.push_back(FormatValue(row[0], TypeKind::kString));
    }
    return answers;
  }

  duck::Database& Judge() {
    if (!judge_) {
      judge_ = std::make_unique<duck::Database>(duck::DatabaseOptions{
          .memory_limit_bytes = std::int64_t{1} << 30, .spill_folder = folder_ / "spill"});
    }
    return *judge_;
  }

  test::TempFolder folder_;
  std::string table_ = folder_ / "table";
  std::unique_ptr<storage::Storage> storage_ = storage::OpenLocalStorage();
  std::unique_ptr<Engine> engine_ =
      OpenLocalEngine(*storage_, {.threads = 2, .temp_folder = folder_ / "temp"});

 private:
  std::unique_ptr<duck::Database> judge_;
};

}  // namespace weir::engine
