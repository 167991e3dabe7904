#include "update/table_gates.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <variant>

#include "base/text.h"
#include "delta/scan.h"
#include "delta/statistics.h"
#include "flows/cdc/target.h"
#include "flows/expectations.h"
#include "flows/internal_query.h"
#include "update/offenders.h"

namespace weir::update {
namespace {

using flows::cdc::kEndColumn;
using flows::cdc::kStartColumn;

void RequireRate(const pipeline::Dataset& dataset, const warehouse::RuleCount& count) {
  // A share that equals its limit passes, however either was rounded.
  constexpr double kRounding = 1e-12;
  const auto limit = dataset.properties.MaxFailureRate(count.name);
  const std::int64_t rows = count.passed + count.failed;
  if (!limit || count.failed == 0) return;
  const double rate = static_cast<double>(count.failed) / static_cast<double>(rows);
  if (rate <= *limit * (1 + kRounding)) return;
  Location location;
  for (const sql::Expectation& rule : dataset.definition.expectations) {
    if (rule.name.text == count.name) location = rule.name.location;
  }
  throw Error(codes::kExpectationFailed, location,
              {.cause = fmt::format("{} of {} of '{}' broke the expectation '{}': {:.6g}%, where "
                                    "weir.maxFailureRate allows {:.6g}%",
                                    WithThousands(count.failed), Count(rows, "row"), dataset.label,
                                    Printable(count.name), 100 * rate, 100 * *limit),
               .remedy = "see the table and its quarantine with `weir sql --staged`; then correct "
                         "the input, or raise the limit"});
}

bool KeepsHistory(const pipeline::Dataset& dataset) {
  return std::ranges::any_of(dataset.flows, [](const pipeline::Flow& flow) {
    const sql::CdcTarget* target = flows::cdc::TargetOf(flow);
    return target != nullptr && target->scd_type == 2;
  });
}

/// A table's key, and the queries about it, in which its columns are k0, k1 and so on.
class PrimaryKey {
 public:
  PrimaryKey(const delta::Io& io, const pipeline::Dataset& dataset, const delta::Snapshot& table)
      : io_(io), table_(table), of_current_rows_(KeepsHistory(dataset)) {
    for (const sql::Identifier& column : dataset.definition.primary_key) {
      const std::string& alias = aliases_.emplace_back(fmt::format("k{}", names_.size()));
      names_.push_back(column.text);
      const bool is_end = EqualsIgnoreCase(column.text, kEndColumn);
      if (is_end || EqualsIgnoreCase(column.text, kStartColumn)) of_current_rows_ = false;
      if (!is_end) null_tests_ += fmt::format(" OR {} IS NULL", alias);
    }
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// `added`, and the other files that may share a key with them.
  [[nodiscard]] std::vector<delta::DataFile> FilesNear(
      const std::vector<delta::DataFile>& added) const {
    const Row bounds =
        engine::Collect(io_.engine, Query(fmt::format("SELECT {} FROM t",
                                                      flows::Each(aliases_, "min({0}), max({0})")),
                                          added))
            .at(0);
    std::vector<delta::ColumnRange> ranges;
    ranges.reserve(names_.size());
    for (std::size_t i = 0; i < names_.size(); ++i) {
      ranges.push_back({names_[i], bounds[2 * i], bounds[(2 * i) + 1], true});
    }
    return delta::FilesThatMayMatch(table_, ranges);
  }

  /// Each key that is repeated or NULL in `files`, with the number of its rows.
  [[nodiscard]] plan::PlanPtr BadKeys(const std::vector<delta::DataFile>& files) const {
    const plan::PlanPtr bad =
        Query(fmt::format("SELECT {0}, count(*) FROM t GROUP BY {0} HAVING count(*) > 1{1}",
                          Join(aliases_, ", "), null_tests_),
              files);
    std::vector<plan::NamedExpr> columns;
    columns.reserve(bad->output.size());
    for (std::size_t i = 0; i < bad->output.size(); ++i) {
      columns.push_back({i < names_.size() ? names_[i] : "rows", Ref(bad->output[i])});
    }
    return plan::MakeProject(bad, columns);
  }

 private:
  [[nodiscard]] plan::PlanPtr Query(const std::string& sql,
                                    const std::vector<delta::DataFile>& files) const {
    const plan::PlanPtr scan = delta::Scan(io_, table_, files, {.label = "keys"});
    std::vector<plan::NamedExpr> columns;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      columns.push_back({aliases_[i], flows::ColumnOf(scan, names_[i])});
    }
    if (of_current_rows_) columns.push_back({"ended", flows::ColumnOf(scan, kEndColumn)});
    plan::PlanPtr keys = plan::MakeProject(scan, columns);
    if (of_current_rows_) {
      keys = flows::InternalQuery("SELECT * FROM t WHERE ended IS NULL", {{"t", keys}});
    }
    return flows::InternalQuery(sql, {{"t", keys}});
  }

  const delta::Io& io_;
  const delta::Snapshot& table_;
  bool of_current_rows_;  ///< The versions of a row in an SCD 2 table share its key.
  std::vector<std::string> names_;
  std::vector<std::string> aliases_;
  std::string null_tests_;
};

/// Whether the rows that `commit` starts from passed under this key. A key that is new or other
/// changes the metadata, and another program's commit makes a version that no release has.
bool StartsFromCheckedRows(const warehouse::StagedTable& staged, const delta::Commit& commit) {
  if (!staged.base || commit.metadata) return false;
  const auto released = staged.base->parts.find(warehouse::kRows);
  return released != staged.base->parts.end() && released->second.version == commit.read_version;
}

}  // namespace

void RequireFailureRates(const pipeline::Graph& graph,
                         const std::vector<flows::FlowReport>& flows) {
  for (const warehouse::RuleCount& count : flows::SumRules(flows)) {
    const auto owner =
        std::ranges::find(graph.datasets(), count.dataset, &pipeline::Dataset::label);
    if (owner != graph.datasets().end()) RequireRate(**owner, count);
  }
}

void RequirePrimaryKey(const delta::Io& io, const pipeline::Dataset& dataset,
                       const warehouse::StagedTable& staged) {
  const auto rows = staged.parts.find(warehouse::kRows);
  if (!dataset.properties.enforces_key || rows == staged.parts.end()) return;
  const delta::Snapshot& table = rows->second->snapshot;
  const delta::Commit& commit = rows->second->unlogged.back();
  const PrimaryKey key(io, dataset, table);

  std::vector<delta::DataFile> files;
  if (!StartsFromCheckedRows(staged, commit)) {
    files = table.files;
  } else {
    std::ranges::copy_if(commit.added, std::back_inserter(files), &delta::DataFile::data_change);
    if (!files.empty() && files.size() < table.files.size()) files = key.FilesNear(files);
  }
  if (files.empty()) return;
  const Offenders bad = FindOffenders(io.engine, key.BadKeys(files));
  if (bad.count == 0) return;
  throw Error(codes::kConstraintViolated, dataset.definition.primary_key.front().location,
              {.cause = fmt::format("the primary key ({}) of '{}' has {} repeated or NULL: {}",
                                    Printable(Join(key.names(), ", ")), dataset.label,
                                    Count(bad.count, "value"), bad.examples),
               .remedy = "see the rows with `weir sql --staged`; then correct the input, or keep "
                         "one row for each key with an AUTO CDC flow"});
}

std::optional<Error> FindLateFeed(const std::string& label, const pipeline::Deadline& deadline,
                                  Micros fed_at, const delta::Snapshot& rows, Micros now) {
  Micros arrived = fed_at;
  if (fed_at == 0) {
    for (const delta::DataFile& file : rows.files) arrived = std::max(arrived, file.time);
  }
  if (!deadline.IsMissed(arrived, rows.metadata.created, now)) return std::nullopt;
  const std::string last = FormatTimestamp(arrived - (arrived % kMicrosPerSecond));
  return Error(
      codes::kFeedLate, deadline.location(),
      {.cause = fmt::format(
           "the feed of '{}' is late: it is due {}, and {}", label, deadline.description(),
           arrived == 0 ? "has never arrived" : fmt::format("was last read at {} UTC", last)),
       .remedy = "run again when it has arrived, or publish without it by setting "
                 "weir.onLate to 'stale'"});
}

}  // namespace weir::update
