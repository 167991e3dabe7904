#include "sources/file_ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "base/ids.h"
#include "base/text.h"

namespace weir::sources {
namespace {

constexpr std::string_view kHeader = "weir files 1\n";
constexpr std::string_view kTrailer = "end\n";

[[noreturn]] void FailDamaged(const std::string& name) {
  throw Error(codes::kCorruptTable,
              {.cause = fmt::format("the list of files read, '{}', is damaged or is from a later "
                                    "version of weir",
                                    name),
               .remedy = "restore it, or read all files again with --full-refresh"});
}

std::optional<std::string_view> TakeUntil(std::string_view& text, char end) {
  const std::size_t length = text.find(end);
  if (length == std::string_view::npos) return std::nullopt;
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length + 1);
  return taken;
}

std::optional<FileLedger::Entry> TakeEntry(std::string_view& text) {
  const auto size = ParseInteger(TakeUntil(text, ' ').value_or(""));
  const auto modified = ParseInteger(TakeUntil(text, ' ').value_or(""));
  const auto origin = ParseInteger(TakeUntil(text, ' ').value_or(""));
  const auto path = TakeUntil(text, '\0');
  if (!size || !modified || !origin || !path) return std::nullopt;
  return {{.path = *path, .size = *size, .modified = *modified, .origin = *origin}};
}

}  // namespace

FileLedger::FileLedger(const std::vector<std::string>& names, const AttachmentReader& attachments) {
  for (const std::string& name : names) {
    std::string text = attachments(name);
    if (!text.starts_with(kHeader) || !text.ends_with(kTrailer)) FailDamaged(name);
    text.resize(text.size() - kTrailer.size());
    text.erase(0, kHeader.size());
    Segment& segment = segments_.emplace_back(Segment{.name = name, .body = std::move(text)});
    entries_.reserve(entries_.size() + std::ranges::count(segment.body, '\0'));
    for (std::string_view rest = segment.body; !rest.empty(); ++segment.entries) {
      const auto entry = TakeEntry(rest);
      if (!entry) FailDamaged(name);
      Take(*entry);
    }
  }
}

const FileLedger::Entry* FileLedger::Find(std::string_view path) const {
  const auto found = entries_.find(path);
  return found == entries_.end() ? nullptr : &found->second;
}

std::vector<FileLedger::Entry> FileLedger::Readings() const {
  std::vector<Entry> readings = overwritten_;
  for (const auto& [path, entry] : entries_) readings.push_back(entry);
  std::erase_if(readings, [](const Entry& entry) { return entry.origin == 0; });
  return readings;
}

void FileLedger::Take(const Entry& entry) {
  if (entry.size < 0) {
    entries_.erase(entry.path);
    std::erase_if(overwritten_, [&](const Entry& old) { return old.path == entry.path; });
    return;
  }
  const auto [slot, is_new] = entries_.try_emplace(entry.path, entry);
  if (!is_new) overwritten_.push_back(std::exchange(slot->second, entry));
}

void FileLedger::Save(const std::vector<Entry>& added, Batch& batch) const {
  std::size_t kept = segments_.size();
  for (std::size_t merged = added.size(); kept > 0 && segments_[kept - 1].entries <= 2 * merged;) {
    merged += segments_[--kept].entries;
  }
  for (std::size_t i = 0; i < kept; ++i) batch.position.attachments.push_back(segments_[i].name);
  if (added.empty()) return;

  std::string text(kHeader);
  for (std::size_t i = kept; i < segments_.size(); ++i) text += segments_[i].body;
  for (const Entry& entry : added) {
    fmt::format_to(std::back_inserter(text), "{} {} {} {}", entry.size, entry.modified,
                   entry.origin, entry.path);
    text += '\0';
  }
  text += kTrailer;
  const std::string name = "files-" + NewUuid();
  batch.position.attachments.push_back(name);
  batch.new_attachments[name] = std::move(text);
}

}  // namespace weir::sources
