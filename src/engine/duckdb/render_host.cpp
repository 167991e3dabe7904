// Users' functions that run outside the engine.

#include <fmt/format.h>

#include <utility>

#include "base/host_function.h"
#include "base/ids.h"
#include "base/text.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/functions/table.h"
#include "engine/duckdb/render.h"
#include "engine/duckdb/spool.h"
#include "plan/inspect.h"
#include "storage/storage.h"

namespace weir::engine::duck {
namespace {

/// As Spark's spark.sql.execution.arrow.maxRecordsPerBatch.
constexpr std::size_t kRowsPerFeed = 10'000;

/// Gives the rows of a MapGroups' input, which come in order of group, to its function.
class GroupFeeder {
 public:
  GroupFeeder(const plan::Plan& plan, Execution& execution, const Schema& input)
      : node_(*plan.As<plan::MapGroups>()), spool_(execution, SchemaOf(plan.output)) {
    std::vector<DataType> types;
    for (std::size_t i = 0; i < Given(); ++i) types.push_back(input[i].type);
    run_ = node_.function->Start(types, node_.keys, [this](ValueColumns rows) { Keep(rows); });
    waiting_.columns.resize(Given() + 1);
  }

  void Add(Row row) {
    Row group(row.begin(), row.begin() + static_cast<std::ptrdiff_t>(node_.keys));
    Row carried(row.begin() + static_cast<std::ptrdiff_t>(Given()), row.end());
    group.insert(group.end(), carried.begin(), carried.end());
    // NaN is unequal to itself, but is one group.
    if (number_ < 0 ||
        (group != group_ && plan::ValueLabel({group}) != plan::ValueLabel({group_}))) {
      ++number_;
      group_ = std::move(group);
      if (!carried.empty()) carried_.push_back(std::move(carried));
    }
    waiting_.columns[0].push_back({number_});
    for (std::size_t i = 0; i < Given(); ++i) waiting_.columns[i + 1].push_back(std::move(row[i]));
    if (++waiting_.rows == kRowsPerFeed) Feed();
  }

  /// Null if the function gave no rows.
  plan::PlanPtr Finish(const plan::Plan& plan, const std::string& folder) {
    if (waiting_.rows > 0) Feed();
    run_->Finish();
    std::vector<std::string> names;
    for (const plan::Column& column : spool_.columns()) names.push_back(ColumnName(column.id));
    return spool_.Finish(names, SchemaOf(plan.output), folder);
  }

  static Schema SchemaOf(const std::vector<plan::Column>& columns) {
    Schema schema;
    for (const plan::Column& column : columns) schema.push_back({column.name, column.type});
    return schema;
  }

 private:
  [[nodiscard]] std::size_t Given() const { return node_.keys + node_.sides; }

  void Feed() {
    run_->Feed(waiting_);
    waiting_.rows = 0;
    for (std::vector<Value>& column : waiting_.columns) column.clear();
  }

  void Keep(ValueColumns& result) {
    std::vector<Row> rows(result.rows);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t i = 1; i < result.columns.size(); ++i)
        rows[row].push_back(std::move(result.columns[i][row]));
      if (carried_.empty()) continue;
      const Row& carried = carried_.at(static_cast<std::size_t>(result.columns[0][row].AsInt()));
      rows[row].insert(rows[row].end(), carried.begin(), carried.end());
    }
    spool_.Append(rows);
  }

  const plan::MapGroups& node_;
  Spool spool_;
  std::unique_ptr<GroupRun> run_;
  ValueColumns waiting_;
  Row group_;
  std::int64_t number_ = -1;
  std::vector<Row> carried_;  ///< By the group's number.
};

plan::PlanPtr InOrderOfGroup(const plan::PlanPtr& input, const plan::MapGroups& node) {
  plan::Sort sort;
  for (std::size_t i = 0; i < input->output.size(); ++i) {
    if (i < node.keys || i >= node.keys + node.sides) sort.keys.push_back({Ref(input->output[i])});
  }
  return sort.keys.empty() ? input : plan::MakePlan(std::move(sort), {input}, input->output);
}

}  // namespace

plan::PlanPtr RunMapGroups(const plan::Plan& plan, Execution& execution) try {
  const plan::PlanPtr input = InOrderOfGroup(plan.inputs.front(), *plan.As<plan::MapGroups>());
  const Schema schema = GroupFeeder::SchemaOf(input->output);
  // Without rows, no process need be started.
  std::optional<GroupFeeder> feeder;
  Connection(execution.database())
      .Stream(RenderPlan(input, execution), schema, [&](std::vector<Row> rows) {
        if (!feeder && !rows.empty()) feeder.emplace(plan, execution, schema);
        for (Row& row : rows) feeder->Add(std::move(row));
      });
  const std::string folder = storage::JoinPath(
      storage::ParentPath(execution.database().options().spill_folder), NewUuid());
  const plan::PlanPtr scan = feeder ? feeder->Finish(plan, folder) : nullptr;
  return plan::MakePlan(scan ? scan->node : plan::Values{}, {}, plan.output);
} catch (const Error& error) {
  throw error.OrAt(plan.location);
}

std::string functions::RenderHostCall(Rendering& call) {
  const HostFunctionPtr& function = call.expr().As<plan::Call>()->host;
  const auto run = [function, types = Types(call.args())](const Batch& batch) {
    ValueColumns args{.rows = batch.rows};
    for (const KernelVector& arg : batch.args) {
      std::vector<Value>& values = args.columns.emplace_back();
      values.reserve(batch.rows);
      for (idx_t row = 0; row < batch.rows; ++row) values.push_back(arg.Read<Value>(row));
    }
    const std::vector<Value> results = function->Apply(types, args);
    for (idx_t row = 0; row < batch.rows; ++row) batch.result.Write(row, results[row]);
  };
  // As in Spark, it runs for each row even if its arguments are constants.
  return call.Native(
      {.run = run, .is_random = !function->traits().is_deterministic || !call.traits().reads_row});
}

}  // namespace weir::engine::duck
