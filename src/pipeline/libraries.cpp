#include "pipeline/libraries.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <filesystem>
#include <functional>
#include <set>
#include <span>

#include "base/text.h"
#include "pipeline/paths.h"
#include "storage/storage.h"

namespace weir::pipeline {
namespace {

constexpr int kDeepestFolder = 32;

bool IsPython(std::string_view path) { return path.ends_with(".py") || path.ends_with(".ipynb"); }

bool IsSource(const std::string& path) {
  const std::string lower = ToLower(path);
  return lower.ends_with(".sql") || IsPython(lower);
}

/// Adds the files below `path` that `pattern` matches. A folder stands for all that is in it.
void Expand(storage::Storage& storage, const storage::FileInfo& at,
            std::span<const std::string> pattern, int depth, std::set<std::string>& found) {
  if (!at.is_folder) {
    if (pattern.empty()) found.insert(at.path);
    return;
  }
  if (depth > kDeepestFolder) return;
  const bool any_depth = pattern.empty() || pattern.front() == "**";
  if (any_depth && !pattern.empty()) Expand(storage, at, pattern.subspan(1), depth, found);
  if (!any_depth) {
    if (const auto named = storage.Stat(storage::JoinPath(at.path, pattern.front()))) {
      return Expand(storage, *named, pattern.subspan(1), depth + 1, found);
    }
  }
  for (const storage::FileInfo& child : storage.List(at.path)) {
    const std::string name = storage::BaseName(child.path);
    if (name.starts_with('.')) continue;
    if (any_depth) {
      Expand(storage, child, pattern, depth + 1, found);
    } else if (fnmatch(pattern.front().c_str(), name.c_str(), 0) == 0) {
      Expand(storage, child, pattern.subspan(1), depth + 1, found);
    }
  }
}

std::vector<std::string> SplitPattern(const std::string& pattern) {
  std::vector<std::string> names = Split(pattern.empty() ? "**" : pattern, '/');
  // `**.sql` is `**/*.sql`.
  if (names.back().starts_with("**") && names.back() != "**") names.insert(names.end() - 1, "**");
  return names;
}

/// Whether the pattern takes all of a folder that exists, and so may match nothing yet.
bool IsWholeFolder(storage::Storage& storage, const Place& place) {
  const std::string path = place.Absolute();
  return path.ends_with('*') && storage.Stat(storage::ParentPath(path));
}

std::set<std::string> Match(storage::Storage& storage, const Project& project,
                            const Option& library) {
  const Place place = Locate(project, library.value, library.location);
  const std::vector<std::string> pattern = SplitPattern(place.rest);
  std::set<std::string> found;
  Expand(storage, {.path = place.base, .is_folder = true}, pattern, 0, found);
  // A notebook is named without its extension.
  if (found.empty() && storage.Stat(place.Absolute() + ".sql")) {
    found.insert(place.Absolute() + ".sql");
  }
  if (found.empty() && !IsWholeFolder(storage, place)) {
    throw Error(codes::kInvalidProject, library.location,
                {.cause = fmt::format("no file matches '{}'", Printable(library.value)),
                 .remedy = "paths start at the folder of the project file"});
  }
  if (found.contains(place.Absolute()) && !IsSource(library.value)) {
    throw Error(codes::kInvalidProject, library.location,
                {.cause = fmt::format("'{}' is not a .sql file", Printable(library.value)),
                 .remedy = "rename it if it holds SQL, or leave it out of `libraries`"});
  }
  return found;
}

}  // namespace

std::vector<std::shared_ptr<const SourceFile>> ReadLibraries(storage::Storage& storage,
                                                             const Project& project) {
  std::set<std::string> paths;
  for (const Option& library : project.libraries) paths.merge(Match(storage, project, library));

  std::vector<std::shared_ptr<const SourceFile>> files;
  for (const std::string& path : paths) {
    if (IsSource(path)) files.push_back(ReadSource(storage, project, path));
  }
  return files;
}

std::vector<std::string> SourcesAt(storage::Storage& storage, const Project& project,
                                   const std::vector<std::string>& paths) {
  std::set<std::string> sources;
  for (const std::string& path : paths) {
    const auto entry =
        storage.Stat((std::filesystem::path(project.folder) / path).lexically_normal());
    std::set<std::string> found;
    if (entry) Expand(storage, *entry, {}, 0, found);
    if (entry && entry->is_folder) std::erase_if(found, std::not_fn(IsSource));
    if (found.empty()) {
      throw Error(codes::kPathNotFound, {.cause = fmt::format("there is no source file {} '{}'",
                                                              entry ? "in" : "at", Printable(path)),
                                         .remedy = "name a pipeline's files, or their folder"});
    }
    sources.merge(found);
  }
  return {sources.begin(), sources.end()};
}

std::shared_ptr<const SourceFile> ReadSource(storage::Storage& storage, const Project& project,
                                             const std::string& path) {
  const std::string shown = ShownPath(project, path);
  if (IsPython(ToLower(path))) {
    throw Error(codes::kUnsupported, Location::InFile(shown),
                {.cause = "weir does not run Python files or .ipynb notebooks",
                 .remedy = "write these datasets in SQL, or leave the file out of `libraries`"});
  }
  return std::make_shared<SourceFile>(shown, storage.Read(path).value_or(""));
}

std::string ShownPath(const Project& project, const std::string& path) {
  return path.starts_with(project.folder + "/") ? path.substr(project.folder.size() + 1) : path;
}

}  // namespace weir::pipeline
