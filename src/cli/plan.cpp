#include "cli/commands.h"

namespace weir::cli {

int Plan(const update::Workspace& workspace, const update::UpdateOptions& options, bool json) {
  return Run(workspace, options, json);
}

}  // namespace weir::cli
