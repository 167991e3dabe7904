#include "formats/row_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "base/unicode.h"
#include "formats/spelling.h"

namespace weir::formats {
void Tally::CountRescued(const RescuedValues& values) {
  ++rescued;
  for (const auto& [column, json] : values) ++rescued_by_column[column];
}

std::string RescuedJson(const RescuedValues& values, const std::string& file_uri) {
  std::string text = "{";
  for (const auto& [column, json] : values) {
    AppendJsonString(text, column);
    text += fmt::format(":{},", json);
  }
  text += R"("_file_path":)";
  AppendJsonString(text, file_uri);
  return text + '}';
}

RowReader::RowReader(BlockQueue& queue, bool reject_rescued)
    : queue_(queue), reject_rescued_(reject_rescued), discarded_(spec().schema.size(), &Discard()) {
  const std::set<std::string> names(spec().inferred_columns.begin(), spec().inferred_columns.end());
  for (const Field& field : spec().schema) inferred_.push_back(names.contains(field.name) ? 1 : 0);
}

std::size_t RowReader::Read(const RowWriter& out, std::size_t capacity) {
  if (!in_block_) {
    done_ = !queue_.Next(cursor_, block_);
    if (done_) return 0;
    StartBlock(block_);
    in_block_ = true;
    counted_ = 0;
    line_ = block_.first_line;
  }
  std::size_t rows = 0;
  while (rows < capacity) {
    const std::string_view record = NextRecord();
    in_block_ = record.data() != nullptr;
    if (!in_block_) break;
    ++tally_.records;
    if (WriteRecord(record, out, rows)) ++rows;
  }
  return rows;
}

Tally RowReader::TakeTally() { return std::exchange(tally_, {}); }

bool RowReader::WriteRecord(std::string_view record, const RowWriter& out, std::size_t row) {
  if (const auto fault = Fault(); !fault.empty()) {
    RequireWhole(record);
    return WriteMalformed(record, fault, out, row);
  }

  // A row cannot be taken back, so one that might be dropped is tried first.
  const Mode mode = spec().mode;
  rescued_.clear();
  const std::string_view flaw =
      WriteValues(mode == Mode::kDropMalformed ? discarded_ : out.columns, row);
  if (!flaw.empty()) RequireWhole(record);
  const bool misfit = !rescued_.empty() && !RescuesUnknown();
  if (mode != Mode::kPermissive && (misfit || !flaw.empty())) {
    return WriteMalformed(record, flaw.empty() ? Misfit() : std::string(flaw), out, row);
  }
  if (mode == Mode::kDropMalformed) {
    rescued_.clear();
    WriteValues(out.columns, row);
  }

  if (!flaw.empty()) {
    Remark(Notice::Level::kWarning, fmt::format("a record was kept although {}", flaw), record);
  }
  if (misfit || !flaw.empty()) {
    out.corrupt->SetBytes(row, record);
  } else {
    out.corrupt->SetNull(row);
  }
  if (rescued_.empty()) {
    out.rescued->SetNull(row);
  } else {
    WriteRescued(record, *out.rescued, row);
  }
  return true;
}

bool RowReader::WriteMalformed(std::string_view record, std::string_view fault,
                               const RowWriter& out, std::size_t row) {
  const std::string& path = queue_.path(block_);
  if (spec().mode == Mode::kFailFast) {
    throw Error(
        codes::kMalformedRecord, Location::InFile(path, LineOf(record)),
        {.cause = fmt::format("the record is malformed, as {}: {}", fault, Printable(record)),
         .remedy = "repair the file, or set the option `mode` to 'PERMISSIVE'"});
  }
  if (spec().mode == Mode::kPermissive && !spec().corrupt_column.empty()) {
    for (ColumnWriter* column : out.columns) column->SetNull(row);
    out.corrupt->SetBytes(row, ToValidUtf8(record));
    out.rescued->SetNull(row);
    return true;
  }
  ++tally_.malformed;
  tally_.rejects.push_back({.malformed = true,
                            .file = FileUri(path),
                            .line = LineOf(record),
                            .text = std::string(record),
                            .reason = std::string(fault)});
  Remark(Notice::Level::kWarning, fmt::format("a record gave no row, as {}", fault), record);
  return false;
}

void RowReader::WriteRescued(std::string_view record, ColumnWriter& out, std::size_t row) {
  const std::string file = FileUri(queue_.path(block_));
  std::string json = RescuedJson(rescued_, file);
  out.SetBytes(row, json);
  tally_.CountRescued(rescued_);
  if (reject_rescued_) {
    tally_.rejects.push_back({.file = file, .line = LineOf(record), .text = std::move(json)});
  }
}

void RowReader::Rescue(std::string_view column, std::string_view json) {
  rescued_.emplace_back(column, json);
}

void RowReader::RequireWhole(std::string_view record) {
  if (!spec().needs_whole_files || !block_.is_last || !IsUnfinished()) return;
  const std::string_view after =
      std::string_view(block_.text).substr(record.data() + record.size() - block_.text.data());
  if (after.find_first_not_of(" ,") != std::string_view::npos) return;
  throw Error(codes::kMalformedFile, Location::InFile(queue_.path(block_), LineOf(record)),
              {.cause = fmt::format("the file seems truncated, as it ends within a record: {}",
                                    Printable(record)),
               .remedy = "replace it with the whole file or, if it is whole, end its last line; "
                         "the option `ignoreCorruptFiles` sets such files aside"});
}

void RowReader::Suggest(const Field& column, std::string_view text, std::string_view record) {
  constexpr std::size_t kMostColumns = 8;
  if (suggested_.size() == kMostColumns || !suggested_.insert(column.name).second) return;
  queue_.remarks().Add(
      Notice::Level::kWarning, queue_.path(block_), LineOf(record),
      fmt::format("a value does not fit the {} column '{}' ({})", column.type.ToString(),
                  Printable(column.name), SuggestOption(text, column.type)),
      text);
}

std::string RowReader::Misfit() const {
  return fmt::format("a value does not fit the column '{}'", Printable(rescued_.front().first));
}

void RowReader::Remark(Notice::Level level, const std::string& what, std::string_view record) {
  queue_.remarks().Add(level, queue_.path(block_), LineOf(record), what, record);
}

std::int64_t RowReader::LineOf(std::string_view record) {
  const auto start = static_cast<std::size_t>(record.data() - block_.text.data());
  line_ += CountLineEnds(std::string_view(block_.text).substr(counted_, start - counted_));
  counted_ = start;
  return line_;
}

std::unique_ptr<RowReader> MakeRowReader(BlockQueue& queue, bool reject_rescued) {
  if (IsTabular(queue.spec().format)) return MakeCsvReader(queue, reject_rescued);
  if (IsOpaque(queue.spec().format)) return MakeWholeReader(queue, reject_rescued);
  return MakeJsonReader(queue, reject_rescued);
}

void ForEachReject(storage::Storage& storage, const ReadSpec& spec, std::vector<InputFile> files,
                   const std::function<void(const Reject&)>& take) {
  constexpr std::size_t kRowsAtOnce = 2048;
  BlockQueue queue(storage, spec, std::move(files));
  const std::unique_ptr<RowReader> reader = MakeRowReader(queue, /*reject_rescued=*/false);
  const RowWriter nowhere{.columns = {spec.schema.size(), &Discard()}};
  while (!reader->done()) {
    reader->Read(nowhere, kRowsAtOnce);
    for (const Reject& reject : reader->TakeTally().rejects) take(reject);
  }
}

}  // namespace weir::formats
