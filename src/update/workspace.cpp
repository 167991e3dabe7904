#include "update/workspace.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace weir::update {

Workspace::Workspace(storage::Storage& storage, pipeline::Project project)
    : project_(std::move(project)),
      engine_(engine::OpenLocalEngine(storage, project_.engine)),
      warehouse_({storage, *engine_}, project_.storage) {}

std::string CurrentUser() {
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &account, buffer.data(), buffer.size(), &found);
  return found == nullptr ? std::to_string(geteuid()) : found->pw_name;
}

}  // namespace weir::update
