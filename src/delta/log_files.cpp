#include "delta/log_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/scanner.h"
#include "base/text.h"
#include "delta/json.h"
#include "storage/storage.h"

namespace weir::delta {
namespace {

constexpr std::size_t kVersionDigits = 20;
constexpr std::size_t kUuidLength = 36;

/// For what follows the version in a file's name: `.checkpoint.parquet`, or a V2 checkpoint's
/// `.checkpoint.<uuid>.json` or `.parquet`.
bool IsWholeCheckpoint(const std::vector<std::string>& words) {
  if (words.size() == 3) return words[2] == "parquet";
  return words.size() == 4 && words[2].size() == kUuidLength &&
         (words[3] == "parquet" || words[3] == "json");
}

/// The number of parts, for `.checkpoint.<part>.<parts>.parquet`.
std::optional<std::int64_t> CountParts(const std::vector<std::string>& words) {
  if (words.size() != 5 || words[4] != "parquet") return std::nullopt;
  const auto part = ParseInteger(words[2]);
  const auto parts = ParseInteger(words[3]);
  return part >= 1 && part <= parts ? parts : std::nullopt;
}

}  // namespace

std::string LogFolder(const std::string& root) { return storage::JoinPath(root, "_delta_log"); }

std::string CommitPath(const std::string& root, Version version) {
  return fmt::format("{}/{:020}.json", LogFolder(root), version);
}

std::string CheckpointPath(const std::string& root, Version version, std::size_t part,
                           std::size_t parts) {
  const std::string numbers = parts == 1 ? "" : fmt::format(".{:010}.{:010}", part, parts);
  return fmt::format("{}/{:020}.checkpoint{}.parquet", LogFolder(root), version, numbers);
}

std::string HintPath(const std::string& root) { return LogFolder(root) + "/_last_checkpoint"; }

std::optional<Version> HintedCheckpoint(const Io& io, const std::string& root) {
  return Json::PeekInteger(io.storage.Read(HintPath(root)).value_or(""), "version");
}

Version LogListing::Latest() const {
  return std::max(commits.empty() ? kNoVersion : commits.back(),
                  checkpoints.empty() ? kNoVersion : checkpoints.back().version);
}

Version LogListing::RunStart(Version version) const {
  Version start = version + 1;
  auto commit = std::upper_bound(commits.begin(), commits.end(), version);
  while (commit != commits.begin() && *--commit == start - 1) --start;
  return start;
}

LogListing ListLog(const Io& io, const std::string& root) {
  const std::string folder = LogFolder(root);
  LogListing listing;
  std::map<std::pair<Version, std::int64_t>, std::vector<std::string>> parts_seen;
  for (const std::string& name : io.storage.ListNames(folder)) {
    Scanner scanner(name);
    const std::string_view digits = scanner.TakeWhile(IsAsciiDigit);
    const auto version = ParseInteger(digits);
    if (digits.size() != kVersionDigits || !version) continue;
    if (scanner.rest() == ".json") listing.commits.push_back(*version);
    if (!scanner.rest().starts_with(".checkpoint.")) continue;

    const std::vector<std::string> words = Split(name, '.');
    if (IsWholeCheckpoint(words)) {
      listing.checkpoints.push_back({*version, {storage::JoinPath(folder, name)}});
    } else if (const auto parts = CountParts(words)) {
      std::vector<std::string>& paths = parts_seen[{*version, *parts}];
      paths.push_back(storage::JoinPath(folder, name));
      if (std::ssize(paths) == *parts) listing.checkpoints.push_back({*version, paths});
    }
  }
  return listing;
}

}  // namespace weir::delta
