#include "connectors/odbc/drivers.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/error.h"

namespace weir::connectors::odbc {

std::string LibraryFolder() {
  Dl_info found{};
  void* library = dlopen("libodbc.so.2", RTLD_LAZY);
  void* function = library != nullptr ? dlsym(library, "SQLDriverConnectW") : nullptr;
  Require(function != nullptr && dladdr(function, &found) != 0, "unixODBC is a shared library");
  return std::filesystem::path(found.dli_fname).parent_path();
}

std::string DriverValue(const std::string& driver) {
  if (std::ranges::all_of(driver, [](unsigned char byte) { return byte < 0x80; })) return driver;
  static std::mutex mutex;
  static std::map<std::filesystem::path, int> folders;
  const std::filesystem::path path(driver);
  const std::scoped_lock lock(mutex);
  int& folder = folders.try_emplace(path.parent_path(), -1).first->second;
  if (folder < 0) folder = open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  return folder < 0 ? driver : fmt::format("/proc/self/fd/{}/{}", folder, path.filename().string());
}

}  // namespace weir::connectors::odbc
