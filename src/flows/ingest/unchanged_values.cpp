#include "flows/ingest/unchanged_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <unordered_map>

#include "base/text.h"
#include "flows/cdc/target.h"
#include "flows/internal_query.h"

namespace weir::flows::ingest {
namespace {

using plan::PlanPtr;

/// The events of one row are a *lineage*, and those that it had under one key a *segment*. That
/// which begins with a key's earlier row has a negative number, and any other the time of a move.
class ValueFinder {
 public:
  ValueFinder(const WorkColumns& work, engine::Engine& engine, const Spooled& changes,
              const EarlierRows& earlier)
      : work_(work), engine_(engine), changes_(changes), earlier_(earlier) {
    for (const auto& [positions, number] : changes.unchanged) {
      for (const std::size_t i : positions)
        left_out_[work.all[i]].push_back(std::to_string(number));
    }
  }

  PlanPtr Find(const RowLookup& lookup) const {
    const PlanPtr boxed = Materialize(engine_, Boxed(Lineages())).plan;
    std::vector<std::string> absent;
    std::vector<std::string> values;
    for (const std::string& name : work_.all) {
      const bool is_boxed = left_out_.contains(name);
      if (is_boxed) absent.push_back(fmt::format("boxed.{} IS NULL", name));
      values.push_back(Each(
          {name}, is_boxed ? "if(boxed.{0} IS NULL, found.{0}, boxed.{0}.v) AS {0}" : "boxed.{0}"));
    }
    const std::string lacks_value =
        fmt::format("({}) AND act = {}", Join(absent, " OR "), cdc::kUpsert);
    const PlanPtr wanted = InternalQuery(
        fmt::format("SELECT {0}, lineage FROM boxed "
                    "SEMI JOIN (SELECT lineage FROM boxed WHERE {1}) lacking USING (lineage) "
                    "QUALIFY time = max(time) OVER (PARTITION BY lineage) AND {2}",
                    Join(work_.keys, ", "), lacks_value, IsUpsert()),
        {{"boxed", boxed}});
    const std::vector<std::vector<std::string>> keys = KeysAsText(wanted);
    const PlanPtr found = InternalQuery(
        fmt::format("SELECT lineage AS found_for, {} FROM wanted JOIN present ON {} "
                    "QUALIFY row_number() OVER (PARTITION BY lineage ORDER BY lineage) = 1",
                    work_.List("present.{0}"), work_.SameKey("wanted", "present")),
        {{"wanted", wanted},
         {"present", work_.Scan(keys.empty() ? Spool::Files() : lookup(keys))}});
    const std::string sql = fmt::format(
        "SELECT time, if({} AND found_for IS NULL, {}, act) AS act, {} "
        "FROM boxed LEFT JOIN found ON lineage = found_for",
        lacks_value, cdc::kDelete, Join(values, ", "));
    return Materialize(engine_, InternalQuery(sql, {{"boxed", boxed}, {"found", found}})).plan;
  }

 private:
  /// The changes and their keys' earlier rows, each with its `lineage`.
  [[nodiscard]] PlanPtr Lineages() const {
    PlanPtr changes = InternalQuery(
        fmt::format(
            "SELECT time, change, keeps, if({}, {}, {}) AS act, {} FROM spooled WHERE change <> {}",
            IsUpsert(), cdc::kUpsert, cdc::kDelete, work_.List(), kSpooledTruncate),
        {{"spooled", work_.Scan(changes_.files)}});
    // The source is not asked for the values of rows that are not wanted.
    const auto is_left_out = [&](const std::string& name) { return left_out_.contains(name); };
    if (std::ranges::none_of(work_.in_conditions, is_left_out))
      changes = work_.Conditioned(changes);
    PlanPtr segments = InternalQuery(
        fmt::format("SELECT *, coalesce(greatest("
                    "  max(if(change = {0}, time, NULL)) OVER (PARTITION BY {2} ORDER BY time "
                    "    ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW), "
                    "  max(if(change = {1}, time, NULL)) OVER (PARTITION BY {2} ORDER BY time "
                    "    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)), "
                    "  -max(time) OVER (PARTITION BY {2})) AS lineage "
                    "FROM (SELECT * FROM changes UNION ALL "
                    "  SELECT 0L, {3}L, 0L, {4}, {5} FROM earlier SEMI JOIN changes ON {6})",
                    kSpooledMoveIn, kSpooledMove, Join(work_.keys, ", "), kSpooledUpsert,
                    cdc::kUpsert, work_.List(), work_.SameKey("earlier", "changes")),
        {{"changes", changes}, {"earlier", earlier_.rows}});
    if (!changes_.has_moves) return segments;
    const PlanPtr kept = Materialize(engine_, segments).plan;
    return InternalQuery(
        "SELECT segments.* EXCEPT (lineage), coalesce(root, lineage) AS lineage "
        "FROM segments LEFT JOIN roots ON lineage = segment",
        {{"segments", kept}, {"roots", Roots(kept)}});
  }

  /// For each segment that a move begins, the first of its lineage.
  [[nodiscard]] PlanPtr Roots(const PlanPtr& segments) const {
    const auto rows = std::make_shared<formats::PackedRows>(2, Schema());
    std::unordered_map<std::int64_t, std::int64_t> roots;
    const PlanPtr moves = InternalQuery(
        fmt::format("SELECT time + 1, lineage FROM segments WHERE change = {} ORDER BY time",
                    kSpooledMove),
        {{"segments", segments}});
    engine_.Query(moves, [&](const std::vector<Row>& batch) {
      for (const Row& move : batch) {
        const std::int64_t left = move[1].AsInt();
        if (left < 0 && earlier_.may_be_ahead) continue;
        const std::int64_t root = roots.contains(left) ? roots.at(left) : left;
        roots.emplace(move[0].AsInt(), root);
        rows->Add(std::array{move[0].AsInt(), root}, {});
      }
    });
    const Schema schema = {
        {"segment", TypeKind::kLong}, {"root", TypeKind::kLong}, {"none", TypeKind::kString}};
    return Materialize(engine_, plan::MakePlan(plan::Packed{rows}, {}, plan::NewColumns(schema)))
        .plan;
  }

  /// Each column that some change leaves out becomes a struct of its value, NULL if that is
  /// unknown.
  /// No NULL is ever left out, so one in an earlier row only means that the table lacks the value.
  [[nodiscard]] PlanPtr Boxed(const PlanPtr& lineages) const {
    std::vector<std::string> columns;
    for (const std::string& name : work_.all) {
      const auto sets = left_out_.find(name);
      columns.push_back(
          sets == left_out_.end()
              ? name
              : fmt::format("last(if({0} AND keeps NOT IN ({1}) AND (time > 0 OR {2} IS NOT NULL), "
                            "named_struct('v', {2}), NULL), "
                            "true) OVER (PARTITION BY lineage ORDER BY time "
                            "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS {2}",
                            IsUpsert(), Join(sets->second, ", "), name));
    }
    return InternalQuery(
        fmt::format(
            "SELECT * FROM (SELECT time, change, act, lineage, {} FROM lineages) WHERE time > 0",
            Join(columns, ", ")),
        {{"lineages", lineages}});
  }

  [[nodiscard]] std::vector<std::vector<std::string>> KeysAsText(const PlanPtr& wanted) const {
    std::vector<std::vector<std::string>> keys;
    for (const Row& row : Collect(engine_, wanted)) {
      std::vector<std::string>& key = keys.emplace_back();
      for (std::size_t i = 0; i < work_.keys.size(); ++i) {
        const auto* text = std::get_if<std::string>(&row[i].data);
        key.push_back(text != nullptr ? *text : FormatValue(row[i], wanted->output[i].type));
      }
    }
    return keys;
  }

  const WorkColumns& work_;
  engine::Engine& engine_;
  const Spooled& changes_;
  const EarlierRows& earlier_;
  /// For each column that some change leaves out, the values of `keeps` with which it is.
  std::map<std::string, std::vector<std::string>> left_out_;
};

}  // namespace

PlanPtr WithUnchangedValues(const WorkColumns& work, engine::Engine& engine, const Spooled& changes,
                            const EarlierRows& earlier, const RowLookup& lookup) {
  return ValueFinder(work, engine, changes, earlier).Find(lookup);
}

}  // namespace weir::flows::ingest
