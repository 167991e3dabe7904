#include "cli/commands.h"

namespace weir::cli {

int Maintain(const update::Workspace& /*workspace*/, const update::MaintainOptions& /*options*/,
             bool /*json*/) {
  throw Error(codes::kUnsupported, {.cause = "weir does not maintain tables"});
}

}  // namespace weir::cli
