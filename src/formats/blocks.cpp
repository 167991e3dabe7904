#include "formats/blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/cancel.h"
#include "base/text.h"
#include "formats/framing.h"

namespace weir::formats {

std::int64_t CountLineEnds(std::string_view text) {
  constexpr auto kNone = std::string_view::npos;
  std::int64_t count = 0;
  for (auto at = text.find('\n'); at != kNone; at = text.find('\n', at + 1)) ++count;
  for (auto at = text.find('\r'); at != kNone; at = text.find('\r', at + 1)) {
    if (at + 1 == text.size() || text[at + 1] != '\n') ++count;
  }
  return count;
}

std::size_t WholeLines(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  const std::size_t last = text.find_last_of("\r\n");
  return last == std::string_view::npos ? 0 : last + 1;
}

void Remarks::Add(Notice::Level level, const std::string& path, std::int64_t line,
                  const std::string& what, std::string_view quote) {
  constexpr std::size_t kFilesNamed = 3;
  constexpr std::size_t kQuoteLength = 80;
  const std::scoped_lock lock(mutex_);
  std::set<std::string>& files = files_by_kind_[what];
  if (files.size() > kFilesNamed || !files.insert(path).second) return;
  std::string message = fmt::format("{}: {}", Location::InFile(path, line).ToString(), what);
  if (!quote.empty()) message += ": " + Printable(quote, kQuoteLength);
  if (files.size() > kFilesNamed) message += " (more files like it are not named)";
  notices_.push_back({.level = level, .message = std::move(message)});
}

Detected Remarks::About(const std::string& path) {
  return [this, &path](const std::string& what) { Add(Notice::Level::kInfo, path, 0, what); };
}

std::vector<Notice> Remarks::Take() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(notices_, {});
}

struct BlockQueue::OpenFile {
  std::size_t index = 0;
  std::atomic<bool> done = false;

  std::mutex mutex;  // Guards the rest.
  std::unique_ptr<ByteStream> text;
  std::unique_ptr<Framer> framer;
  std::string rest;  // Read, but not yet part of a block.
  std::int64_t line = 1;
};

BlockQueue::BlockQueue(storage::Storage& storage, const ReadSpec& spec,
                       std::vector<InputFile> files, std::size_t block_bytes)
    : storage_(storage), spec_(spec), files_(std::move(files)), block_bytes_(block_bytes) {}

std::size_t BlockQueue::Parallelism() const {
  std::size_t blocks = 0;
  for (const InputFile& file : files_) blocks += 1 + (file.size / block_bytes_);
  return std::max<std::size_t>(blocks, 1);
}

bool BlockQueue::Next(Cursor& cursor, Block& block) {
  while (true) {
    if (!cursor || cursor->done) cursor = ChooseFile();
    if (!cursor) return false;
    const std::scoped_lock lock(cursor->mutex);
    if (cursor->done) continue;
    try {
      if (!cursor->text) Open(*cursor);
      ReadBlock(*cursor, block);
    } catch (...) {
      cursor->done = true;
      throw;
    }
    return true;
  }
}

BlockQueue::Cursor BlockQueue::ChooseFile() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(open_files_, [](const Cursor& file) { return file->done.load(); });
  if (next_file_ < files_.size()) {
    open_files_.push_back(std::make_shared<OpenFile>());
    open_files_.back()->index = next_file_++;
    return open_files_.back();
  }
  return open_files_.empty() ? nullptr : open_files_[turn_++ % open_files_.size()];
}

void BlockQueue::Open(OpenFile& file) {
  FramedFile framed = OpenFramed(storage_, files_[file.index], spec_, remarks_);
  file.text = std::move(framed.text);
  file.framer = std::move(framed.framer);
}

void BlockQueue::ReadBlock(OpenFile& file, Block& block) {
  block.file = file.index;
  block.first_line = file.line;
  block.text = file.rest;
  std::size_t length = 0;
  bool more = true;
  while (length == 0 && more) {
    ThrowIfCancelled();
    if (block.text.size() > kMaxRecordBytes)
      throw RecordTooLong(Location::InFile(path(block), file.line));
    // Doubling keeps the repeated search for the end of a long record linear.
    const std::size_t growth = std::min(block.text.size(), kMaxRecordBytes - block.text.size());
    more = file.text->Append(block.text, std::max(block_bytes_, growth));
    // Old programs end a text with Ctrl-Z, and block devices pad it with zeros.
    if (!more && (spec_.format == Format::kCsv || spec_.format == Format::kJson))
      block.text.erase(block.text.find_last_not_of(std::string_view("\x1a\0", 2)) + 1);
    length = file.framer->Cut(block, /*last=*/!more);
  }
  file.rest.assign(block.text, length);
  block.text.resize(length);
  if (more) file.line += CountLineEnds(block.text);
  file.done = block.is_last = !more;
}

}  // namespace weir::formats
