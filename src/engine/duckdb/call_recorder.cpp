#include "engine/duckdb/call_recorder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <utility>

#include "base/scanner.h"
#include "base/text.h"
#include "engine/duckdb/render.h"
#include "engine/key_names.h"

namespace weir::engine::duck {
namespace {

CallRecorder*& InnermostRecorder() {
  thread_local CallRecorder* recorder = nullptr;  // NOLINT(*-avoid-non-const-global-variables)
  return recorder;
}

/// A node of DuckDB's profile.
struct Measured {
  duckdb_profiling_info info = nullptr;

  [[nodiscard]] std::string Text(const char* metric) const {
    const DuckValue value(duckdb_profiling_info_get_value(info, metric));
    if (value.get() == nullptr) return {};
    char* characters = duckdb_get_varchar(value.get());
    std::string text = characters;
    duckdb_free(characters);
    return text;
  }
  [[nodiscard]] std::int64_t Number(const char* metric) const {
    return ParseInteger(Text(metric)).value_or(0);
  }
  [[nodiscard]] Micros Time() const {
    const DuckValue seconds(duckdb_profiling_info_get_value(info, "OPERATOR_TIMING"));
    return static_cast<Micros>(duckdb_get_double(seconds.get()) * kMicrosPerSecond);
  }
  [[nodiscard]] std::int64_t Rows() const { return Number("OPERATOR_CARDINALITY"); }
  [[nodiscard]] std::string Type() const { return Text("OPERATOR_TYPE"); }
  /// It may quote values, so it is searched and never shown.
  [[nodiscard]] std::string Extra() const { return Text("EXTRA_INFO"); }
  [[nodiscard]] idx_t Inputs() const { return duckdb_profiling_info_get_child_count(info); }
  [[nodiscard]] Measured Input(idx_t i) const { return {duckdb_profiling_info_get_child(info, i)}; }
};

bool Mentions(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

/// What follows `start` in `text`, up to `end`.
std::string_view Between(std::string_view text, std::string_view start, std::string_view end) {
  const std::size_t at = text.find(start);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + start.size());
  return text.substr(0, text.find(end));
}

/// The numbers of the words such as c7, for the `letter` c.
std::vector<plan::ColumnId> IdsIn(std::string_view text, char letter) {
  std::vector<plan::ColumnId> ids;
  for (std::size_t at = text.find(letter); at != std::string_view::npos;
       at = text.find(letter, at + 1)) {
    if (const auto id = ParseInteger(Scanner(text.substr(at + 1)).TakeWhile(IsAsciiDigit)))
      ids.push_back(*id);
  }
  return ids;
}

std::string_view OperatorKind(std::string_view type) {
  constexpr std::array<std::array<std::string_view, 2>, 16> kKinds = {{{"TABLE_SCAN", "scan"},
                                                                       {"FILTER", "filter"},
                                                                       {"DELIM_JOIN", "subquery"},
                                                                       {"JOIN", "join"},
                                                                       {"CROSS_PRODUCT", "join"},
                                                                       {"GROUP_BY", "aggregate"},
                                                                       {"AGGREGATE", "aggregate"},
                                                                       {"WINDOW", "window"},
                                                                       {"ORDER_BY", "sort"},
                                                                       {"TOP_N", "sort"},
                                                                       {"LIMIT", "limit"},
                                                                       {"UNION", "union"},
                                                                       {"UNNEST", "explode"},
                                                                       {"CTE_SCAN", "reuse"},
                                                                       {"DELIM_SCAN", "reuse"},
                                                                       {"CTE", "share"}}};
  for (const auto& [part, kind] : kKinds) {
    if (Mentions(type, part)) return kind;
  }
  return "compute";
}

/// Puts DuckDB's operators for a plan in the terms of that plan.
class OperatorNamer {
 public:
  OperatorNamer(const plan::PlanPtr& plan, const Profiler& profiler)
      : profiler_(profiler), names_(plan) {
    plan::ForEachNode(plan, [this](const plan::Plan& node) {
      if (node.As<plan::TableScan>() != nullptr || node.As<plan::FileScan>() != nullptr)
        scans_.push_back(&node);
      // The flows' own queries name their columns by position, which would tell a user nothing.
      if (!node.location.file || node.location.file->path.empty()) return;
      for (const plan::Column& column : node.output) named_.insert(column.id);
      for (const plan::PlanPtr& input : node.inputs) {
        for (const plan::Column& column : input->output) named_.insert(column.id);
      }
    });
  }

  std::vector<OperatorProfile> OfQuery(Measured root) && {
    Add(root, 0);
    return std::move(operators_);
  }

  /// All that is above the rules' verdicts serves to write.
  std::vector<OperatorProfile> OfWrite(Measured root, std::size_t rules) && {
    OperatorProfile write{.kind = "write"};
    Measured node = root;
    const auto is_verdict = [](Measured each) {
      return each.Type() == "FILTER" && Mentions(each.Extra(), "verdict");
    };
    for (; node.Inputs() == 1 && !is_verdict(node); node = node.Input(0)) write.time += node.Time();
    if (!is_verdict(node)) {
      operators_.push_back({.kind = "write", .time = root.Time()});
      for (idx_t i = 0; i < root.Inputs(); ++i) Add(root.Input(i), 1);
      return std::move(operators_);
    }
    if (rules == 0) write.time += node.Time();
    operators_.push_back(write);
    if (rules > 0) {
      operators_.push_back({.kind = "expectations",
                            .detail = Count(static_cast<std::int64_t>(rules), "rule"),
                            .depth = 1,
                            .rows = node.Rows(),
                            .time = node.Time()});
    }
    Add(node.Input(0), operators_.back().depth + 1);
    return std::move(operators_);
  }

 private:
  void Add(Measured node, int depth) {
    OperatorProfile profile{.kind = std::string(OperatorKind(node.Type())),
                            .depth = depth,
                            .rows = node.Rows(),
                            .time = node.Time()};
    // One SELECT of a user's becomes many projections.
    while (profile.kind == "compute" && node.Inputs() == 1 &&
           node.Input(0).Type() == "PROJECTION") {
      node = node.Input(0);
      profile.time += node.Time();
    }
    profile.detail = Detail(profile.kind, node);
    operators_.push_back(std::move(profile));
    for (idx_t i = 0; i < node.Inputs(); ++i) Add(node.Input(i), depth + 1);
  }

  [[nodiscard]] std::string Detail(std::string_view kind, Measured node) const {
    const std::string extra = node.Extra();
    if (kind == "scan") return ScanDetail(extra);
    if (kind == "join") return JoinDetail(node.Type(), extra);
    if (kind == "filter") return Columns("on ", IdsIn(extra, 'c'));
    if (kind == "window")
      return Columns("by ",
                     IdsIn(Between(Between(extra, "PARTITION BY", "ORDER BY"), "", ")"), 'c'));
    if (kind == "aggregate" && node.Inputs() == 1)
      return Columns("by ", IdsIn(node.Input(0).Extra(), 'k'));
    return {};
  }

  [[nodiscard]] std::string JoinDetail(std::string_view type, std::string_view extra) const {
    if (type == "CROSS_PRODUCT") return "of every row with every row";
    std::vector<std::string> words;
    for (const char* side : {"LEFT", "RIGHT", "FULL", "SEMI", "ANTI"}) {
      // DuckDB may have swapped the sides.
      if (!Mentions(Between(extra, "Join Type", ","), side)) continue;
      words = {side[0] == 'S' || side[0] == 'A' ? ToLower(side) : "outer"};
    }
    if (std::string on = Columns("on ", IdsIn(extra, 'c')); !on.empty())
      words.push_back(std::move(on));
    if (type != "HASH_JOIN") words.emplace_back("with no equal keys");
    return Join(words, ", ");
  }

  [[nodiscard]] std::string ScanDetail(std::string_view extra) const {
    const std::vector<plan::ColumnId> ids = IdsIn(extra, 'c');
    const auto is_read = [&](const plan::Plan* scan) {
      const auto starts = [&](const auto* node) {
        return node != nullptr && !node->files.empty() && Mentions(extra, node->files.front().path);
      };
      if (Mentions(extra, "READ_PARQUET"))
        return starts(scan->As<plan::TableScan>()) || starts(scan->As<plan::FileScan>());
      return std::ranges::any_of(scan->output, [&](const plan::Column& column) {
        return std::ranges::count(ids, column.id) > 0;
      });
    };
    const auto found = std::ranges::find_if(scans_, is_read);
    if (found == scans_.end()) return Mentions(extra, "READ_PARQUET") ? "files" : "rows in memory";
    const auto* table = (*found)->As<plan::TableScan>();
    const std::int64_t files = table != nullptr ? std::ssize(table->files)
                                                : std::ssize((*found)->As<plan::FileScan>()->files);
    return fmt::format("{} ({})", profiler_.NameOf(**found), Count(files, "file"));
  }

  [[nodiscard]] std::string Columns(const char* before, std::vector<plan::ColumnId> ids) const {
    std::erase_if(ids, [this](plan::ColumnId id) { return !named_.contains(id); });
    const std::vector<std::string> names = names_.Of(ids);
    return names.empty() ? "" : before + ListNames(names, 6);
  }

  const Profiler& profiler_;
  std::vector<const plan::Plan*> scans_;
  KeyNames names_;
  std::set<plan::ColumnId> named_;
  std::vector<OperatorProfile> operators_;
};

}  // namespace

CallRecorder::CallRecorder(plan::PlanPtr plan, const WriteRequest* request)
    : profiler_(Profiler::OfThisThread()),
      outer_(std::exchange(InnermostRecorder(), profiler_ == nullptr ? nullptr : this)),
      start_(profiler_ == nullptr ? 0 : Now()),
      call_{.plan = std::move(plan), .request = request} {}

CallRecorder::~CallRecorder() { InnermostRecorder() = outer_; }

void CallRecorder::Finish(const WriteResult* result) {
  if (profiler_ == nullptr) return;
  call_.time = Now() - start_;
  call_.result = result;
  if (result != nullptr && !call_.operators.empty()) {
    for (const WrittenFile& file : result->files) call_.operators.front().rows += file.rows;
    call_.operators.front().detail = Count(std::ssize(result->files), "file");
  }
  profiler_->Tell(call_);
}

void CallRecorder::OnConnect(Connection& connection) {
  if (InnermostRecorder() == nullptr) return;
  connection.Run("SET enable_profiling = 'no_output'");
  connection.Run(R"(SET custom_profiling_settings = '{"OPERATOR_TYPE": "true", )"
                 R"("OPERATOR_TIMING": "true", "OPERATOR_CARDINALITY": "true", )"
                 R"("EXTRA_INFO": "true", "SYSTEM_PEAK_TEMP_DIR_SIZE": "true"}')");
}

void CallRecorder::OnStatement(const Connection& connection, const std::string& sql) {
  CallRecorder* recorder = InnermostRecorder();
  if (recorder == nullptr) return;
  CallProfile& call = recorder->call_;
  // Of a call's statements, the first that names the plan's columns is the one that runs it.
  const std::vector<plan::Column>& output = call.plan->output;
  if (!call.operators.empty() || output.empty() || !Mentions(sql, ColumnName(output.front().id)))
    return;
  const Measured query{duckdb_get_profiling_info(connection.get())};
  if (query.info == nullptr || query.Inputs() == 0) return;
  call.spilled_bytes = query.Number("SYSTEM_PEAK_TEMP_DIR_SIZE");
  OperatorNamer namer(call.plan, *recorder->profiler_);
  call.operators = call.request == nullptr
                       ? std::move(namer).OfQuery(query.Input(0))
                       : std::move(namer).OfWrite(query.Input(0), call.request->rules.size());
}

}  // namespace weir::engine::duck
