#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "pipeline/paths.h"
#include "storage/storage.h"
#include "update/selection.h"

namespace weir::cli {
namespace {

std::string RowCount(const std::optional<std::int64_t>& rows) {
  return rows ? WithThousands(*rows) : "";
}

std::string RollbackJson(const update::RollbackReport& report) {
  using Object = nlohmann::ordered_json;
  const auto or_null = [](const auto& value) { return value ? Object(*value) : Object(); };
  Object tables = Object::array();
  for (const update::RestoredTable& table : report.tables) {
    tables.push_back({{"name", table.name},
                      {"state", table.is_new ? "emptied" : "restored"},
                      {"rows_before", or_null(table.rows_before)},
                      {"rows_after", or_null(table.rows_after)}});
  }
  const Object object = {{"from", report.from},
                         {"to", report.to},
                         {"release", or_null(report.release)},
                         {"tables", tables}};
  return object.dump(-1, ' ', false, Object::error_handler_t::replace) + "\n";
}

std::string RollbackText(const update::RollbackReport& report) {
  if (report.tables.empty()) return fmt::format("No table goes back to release {}.\n", report.to);
  std::vector<std::vector<std::string>> rows = {{"table", "state", "rows before", "rows after"}};
  for (const update::RestoredTable& table : report.tables) {
    rows.push_back({table.label, table.is_new ? "emptied" : "restored", RowCount(table.rows_before),
                    RowCount(table.rows_after)});
  }
  return Columns({false, false, true, true}).Table(rows) +
         (report.release
              ? fmt::format("Published release {}, which restores release {}. To undo it: weir "
                            "rollback --to {}\n",
                            *report.release, report.to, report.from)
              : fmt::format("This would restore release {}. Nothing was written.\n", report.to));
}

update::RollbackReport RollBackWithNotices(const update::Workspace& workspace,
                                           const update::RollbackOptions& options) {
  ProgressDisplay display;
  return update::Rollback(workspace, options, display);
}

}  // namespace

flows::Repair BackfillOf(const std::string& table, const std::string& where) {
  const Location option{std::make_shared<SourceFile>("--where", where), 1};
  return {.kind = flows::Repair::Kind::kBackfill,
          .edit = {.table = update::NameIn(table), .where = sql::ParseExpression(where, option)}};
}

flows::Repair ReplayOf(const update::Workspace& workspace, const std::string& working_folder,
                       const std::vector<std::string>& paths) {
  flows::Repair repair{.kind = flows::Repair::Kind::kReplay};
  for (const std::string& path : paths) {
    if (path.empty()) {
      throw Error(codes::kCannotRepair,
                  {.cause = "a file's name is empty", .remedy = "name the file to replay"});
    }
    const std::string here = pipeline::NormalizePath(working_folder, path);
    const bool is_here =
        !path.starts_with('/') && workspace.storage().Stat(storage::ParentPath(here));
    repair.paths.push_back(is_here ? here : Locate(workspace.project(), path, {}).Absolute());
  }
  return repair;
}

int Rollback(const update::Workspace& workspace, const update::RollbackOptions& options,
             bool json) {
  const update::RollbackReport report = RollBackWithNotices(workspace, options);
  Print(json ? RollbackJson(report) : RollbackText(report));
  return kDone;
}

}  // namespace weir::cli
