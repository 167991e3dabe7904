#include "engine/temp_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "base/error.h"

namespace weir::engine {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNamePrefix = "weir-temp-";
/// Written once the folder is locked, so one that is still being set up is never taken for dead.
constexpr const char* kOwnerFile = "owner";

int OpenFolder(const fs::path& path) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-vararg): the system call.
  return open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

void RemoveIfAbandoned(const fs::path& path) {
  const int folder = OpenFolder(path);
  if (folder < 0) return;
  struct stat status{};
  const bool ours = fstat(folder, &status) == 0 && status.st_uid == geteuid();
  if (ours && faccessat(folder, kOwnerFile, F_OK, 0) == 0 &&
      flock(folder, LOCK_EX | LOCK_NB) == 0) {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  close(folder);
}

void RemoveAbandoned(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(kNamePrefix)) RemoveIfAbandoned(*entry);
  }
}

fs::path SystemFolder() {
  const char* chosen = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

Error Unusable(const fs::path& parent, int error_number) {
  return {codes::kIo,
          Location::InFile(parent),
          {fmt::format("cannot write temporary files here: {}",
                       std::generic_category().message(error_number)),
           "set TMPDIR to a folder that is writable and has free space"}};
}

}  // namespace

TempFolder::TempFolder(const std::string& parent) {
  std::error_code ignored;  // What matters shows when the folder is made.
  const fs::path place = fs::absolute(parent.empty() ? SystemFolder() : fs::path(parent), ignored);
  fs::create_directories(place, ignored);
  RemoveAbandoned(place);

  path_ = (place / fmt::format("{}XXXXXX", kNamePrefix)).lexically_normal();
  if (mkdtemp(path_.data()) == nullptr) throw Unusable(place, errno);
  lock_ = OpenFolder(path_);
  // Where the file system has no locks, no sweep can take one either.
  flock(lock_, LOCK_EX);

  std::ofstream owner(fs::path(path_) / kOwnerFile);
  if (!(owner << getpid() << '\n' << std::flush)) {
    const int error_number = errno;
    Remove();
    throw Unusable(place, error_number);
  }
}

TempFolder::~TempFolder() { Remove(); }

void TempFolder::Remove() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  close(lock_);
}

}  // namespace weir::engine
