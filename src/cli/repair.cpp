#include <fmt/format.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/json_reports.h"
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
  Print(json ? ToJson(report) : RollbackText(report));
  return kDone;
}

}  // namespace weir::cli
