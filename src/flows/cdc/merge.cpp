#include "flows/cdc/merge.h"

#include <fmt/format.h>

#include "base/text.h"
#include "delta/change_feed.h"
#include "delta/properties.h"
#include "delta/scan.h"
#include "flows/internal_query.h"

namespace weir::flows::cdc {
namespace {

using plan::PlanPtr;

/// Compares a table's rows with what they should be. Column i of the table is c<i> in the SQL.
class Comparison {
 public:
  Comparison(const Schema& schema, const History& history) : schema_(schema), history_(history) {
    for (std::size_t i = 0; i < schema.size(); ++i) columns_.push_back(fmt::format("c{}", i));
    columns_.emplace_back("origin");
  }

  /// A row for each difference. `file` and `position` say where the old row is, or are NULL;
  /// `is_new` whether there is a new one; the rest are the new row and, `with_old`, the old one.
  [[nodiscard]] PlanPtr Differences(const PlanPtr& scan, const PlanPtr& rows, const Scope& scope,
                                    bool with_old) const {
    std::vector<std::string> same_row;
    std::vector<std::string> same_key;
    for (std::size_t i = 0; i < history_.keys().size(); ++i) {
      const std::string column = Positional(history_.columns().keys[i].name);
      same_row.push_back(fmt::format("old.{0} <=> new.{0}", column));
      same_key.push_back(fmt::format("stored.{} <=> touched.{}", column, history_.keys()[i]));
    }
    if (history_.columns().scd_type == 2) {
      same_row.push_back(fmt::format("old.{0} <=> new.{0}", Positional(kStartColumn)));
    }
    std::vector<std::string> same_values;
    for (std::size_t i = 0; i < schema_.size(); ++i) {
      same_values.push_back(fmt::format("{} <=> {}",
                                        Comparable("old." + columns_[i], schema_[i].type),
                                        Comparable("new." + columns_[i], schema_[i].type)));
    }
    std::string old = fmt::format("SELECT *, true AS is_known FROM stored {}",
                                  scope.keys ? "SEMI JOIN touched ON " + AllOf(same_key) : "");
    const bool is_expected = scope.expected && !with_old;
    if (is_expected) old = WithExpectedValues(old);
    const std::string sql = fmt::format(
        "SELECT file, position, is_new <=> true AS is_new, {}{} "
        "FROM ({}) old "
        "FULL JOIN (SELECT *, true AS is_new FROM wanted) new ON {} "
        "WHERE file IS NULL OR is_new IS NULL OR is_known IS NULL OR NOT ({})",
        Each(columns_, "new.{0} AS {0}"),
        with_old ? ", " + Each(columns_, "old.{0} AS old_{0}") : "", old, AllOf(same_row),
        AllOf(same_values));
    return InternalQuery(sql, {{"stored", ToPositional(scan)},
                               {"wanted", ToPositional(rows)},
                               {"touched", scope.keys},
                               {"expected", is_expected ? ToPositional(scope.expected) : nullptr}});
  }

  [[nodiscard]] PlanPtr NewRows(const PlanPtr& differences) const {
    return ToNamed(
        InternalQuery(fmt::format("SELECT {} FROM differences WHERE is_new", Join(columns_, ", ")),
                      {{"differences", differences}}));
  }

  [[nodiscard]] PlanPtr ChangeFeed(const PlanPtr& differences) const {
    const std::string sql = fmt::format(
        "SELECT {}, if(file IS NULL, '{}', '{}') AS change FROM differences WHERE is_new UNION ALL "
        "SELECT {}, if(is_new, '{}', '{}') FROM differences WHERE file IS NOT NULL",
        Join(columns_, ", "), delta::kInsert, delta::kUpdatePostimage, Each(columns_, "old_{0}"),
        delta::kUpdatePreimage, delta::kDelete);
    return ToNamed(InternalQuery(sql, {{"differences", differences}}));
  }

 private:
  /// `stored`, which is SQL, with the values of the expected rows in place of its own.
  [[nodiscard]] std::string WithExpectedValues(const std::string& stored) const {
    std::vector<std::string> read;
    for (const Field& key : history_.columns().keys) read.push_back(Positional(key.name));
    if (history_.columns().scd_type == 2)
      read.insert(read.end(), {Positional(kStartColumn), Positional(kEndColumn)});
    return fmt::format(
        "SELECT file, position, {}, e.* EXCEPT ({}) FROM ({}) s "
        "LEFT JOIN (SELECT *, true AS is_known FROM expected) e ON {}",
        Each(read, "s.{0}"), Join(read, ", "), stored, Each(read, "s.{0} <=> e.{0}", " AND "));
  }

  [[nodiscard]] std::string Positional(std::string_view name) const {
    return columns_[FindField(schema_, name).value()];
  }

  [[nodiscard]] PlanPtr ToPositional(const PlanPtr& plan) const {
    std::vector<plan::NamedExpr> columns;
    for (std::size_t i = 0; i < schema_.size(); ++i)
      columns.push_back({columns_[i], Ref(plan->output[i])});
    columns.push_back({"origin", ColumnOf(plan, plan::kOriginColumn)});
    if (FindColumn(*plan, delta::kFileIndexColumn) != nullptr) {
      columns.push_back({"file", ColumnOf(plan, delta::kFileIndexColumn)});
      columns.push_back({"position", ColumnOf(plan, delta::kRowIndexColumn)});
    }
    return plan::MakeProject(plan, columns);
  }

  [[nodiscard]] PlanPtr ToNamed(const PlanPtr& plan) const {
    std::vector<plan::NamedExpr> columns;
    for (std::size_t i = 0; i < schema_.size(); ++i)
      columns.push_back({schema_[i].name, Ref(plan->output[i])});
    if (const plan::Column* change = FindColumn(*plan, "change")) {
      columns.push_back({delta::kChangeTypeColumn, Ref(*change)});
    }
    columns.push_back({plan::kOriginColumn, ColumnOf(plan, "origin"), true});
    return plan::MakeProject(plan, columns);
  }

  const Schema& schema_;
  const History& history_;
  std::vector<std::string> columns_;
};

}  // namespace

std::vector<delta::ColumnRange> KeyRanges(engine::Engine& engine, const History& history,
                                          const PlanPtr& keys) {
  const std::string bounds = Each(history.keys(), "min({0}), max({0}), count({0}) < count(*)");
  const Row row =
      Collect(engine, InternalQuery("SELECT " + bounds + " FROM keys", {{"keys", keys}})).at(0);
  std::vector<delta::ColumnRange> ranges;
  for (std::size_t i = 0; i < history.keys().size(); ++i) {
    const Field& key = history.columns().keys[i];
    if (key.type.IsNested() || key.type.IsFloating()) continue;
    ranges.push_back({.column = key.name,
                      .min = row[3 * i],
                      .max = row[(3 * i) + 1],
                      .wants_null = row[(3 * i) + 2].AsBool(),
                      .wants_values = !row[3 * i].IsNull()});
  }
  return ranges;
}

std::int64_t Merge(PartWriter& table, engine::Engine& engine, const History& history,
                   const PlanPtr& rows, const Scope& scope) {
  const std::vector<delta::DataFile> files = table.KeptFiles(scope.ranges);
  if (files.empty()) return table.Append(rows);

  const bool has_feed = IsEnabled(table.metadata(), delta::kChangeFeedProperty);
  const Comparison comparison(table.metadata().schema, history);
  const Materialized differences =
      Materialize(engine, comparison.Differences(table.Scan(files, true), rows, scope, has_feed));
  if (differences.rows == 0) return 0;

  std::vector<delta::RowDeletion> deletions;
  deletions.reserve(files.size());
  for (const delta::DataFile& file : files) deletions.push_back({file});
  std::int64_t only_deleted = 0;
  engine.Query(
      InternalQuery("SELECT file, position, is_new FROM differences WHERE file IS NOT NULL",
                    {{"differences", differences.plan}}),
      [&](const std::vector<Row>& batch) {
        for (const Row& row : batch) {
          deletions.at(row[0].AsInt()).rows.push_back(row[1].AsInt());
          only_deleted += row[2].AsBool() ? 0 : 1;
        }
      });
  std::erase_if(deletions,
                [](const delta::RowDeletion& deletion) { return deletion.rows.empty(); });

  // Readers derive the feed of a commit that only appends.
  if (has_feed && !deletions.empty()) table.AddChangeFeed(comparison.ChangeFeed(differences.plan));
  table.Update(std::move(deletions), comparison.NewRows(differences.plan));
  return differences.rows - only_deleted;
}

}  // namespace weir::flows::cdc
