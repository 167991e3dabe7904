#include "formats/framing.h"

#include <map>

#include "base/text.h"
#include "formats/avro_rows.h"
#include "formats/compression.h"
#include "formats/csv_layout.h"
#include "formats/json_syntax.h"
#include "formats/sheet_rows.h"
#include "formats/xml_rows.h"
#include "storage/storage.h"

namespace weir::formats {
namespace {

class RecordEndFramer final : public Framer {
 public:
  std::size_t Cut(Block& block, bool last) override {
    const std::string_view text = block.text;
    block.records.emplace();
    std::size_t start = 0;
    for (std::size_t end = 0; (end = text.find(kRecordEnd, start)) != std::string_view::npos;) {
      block.records->push_back({.start = text.find_first_not_of('\n', start), .end = end});
      start = end + 1;
    }
    return last ? text.size() : start;
  }
};

/// For text, and for files that are one record.
class LineFramer final : public Framer {
 public:
  explicit LineFramer(const ReadSpec& spec)
      : separator_(spec.text.line_separator),
        is_whole_(spec.text.whole || spec.format == Format::kBinary) {}

  std::size_t Cut(Block& block, bool last) override {
    if (last) return block.text.size();
    if (is_whole_) return 0;
    if (separator_.empty()) return WholeLines(block.text);
    std::size_t length = 0;  // From the start, since separators such as `||` may overlap.
    for (std::size_t at = 0; (at = block.text.find(separator_, length)) != std::string::npos;)
      length = at + separator_.size();
    return length;
  }

 private:
  const std::string& separator_;
  bool is_whole_;
};

std::optional<Format> FormatOfName(const std::string& path) {
  using enum Format;
  static const std::map<std::string, Format> kExtensions = {
      {"csv", kCsv},    {"tsv", kCsv},     {"psv", kCsv},         {"json", kJson},
      {"jsonl", kJson}, {"ndjson", kJson}, {"parquet", kParquet}, {"xlsx", kExcel},
      {"xlsm", kExcel}, {"avro", kAvro},   {"xml", kXml}};
  std::vector<std::string> parts = Split(ToLower(storage::BaseName(path)), '.');
  if (parts.back() == "gz" || parts.back() == "zst" || parts.back() == "bz2") parts.pop_back();
  const auto found = parts.size() > 1 ? kExtensions.find(parts.back()) : kExtensions.end();
  return found == kExtensions.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

FramedFile OpenFramed(storage::Storage& storage, const InputFile& file, const ReadSpec& spec,
                      Remarks& remarks) {
  const auto text = [&] {
    return OpenText(storage, file, spec.encoding, remarks.About(file.path));
  };
  switch (spec.format) {
    case Format::kCsv:
      return {text(), MakeCsvFramer(spec, file.path, remarks)};
    case Format::kExcel:
      return {LimitExpansion(OpenSheetRows(storage, file, spec.sheet, remarks), file),
              MakeCsvFramer(spec, file.path, remarks)};
    case Format::kXml:
      return {OpenXmlRows(storage, file, spec, remarks), std::make_unique<RecordEndFramer>()};
    case Format::kAvro:
      return {LimitExpansion(OpenAvroRows(storage, file), file),
              std::make_unique<RecordEndFramer>()};
    case Format::kText:
      return {text(), std::make_unique<LineFramer>(spec)};
    case Format::kBinary:
      if (std::cmp_greater(file.size, kMaxRecordBytes))
        throw RecordTooLong(Location::InFile(file.path));
      return {OpenBytes(storage, file), std::make_unique<LineFramer>(spec)};
    default:
      return {text(), MakeJsonFramer(spec, file.path)};
  }
}

Format DetectFormat(storage::Storage& storage, const std::vector<InputFile>& files) {
  std::optional<Format> named;
  for (const InputFile& file : files) {
    const auto format = FormatOfName(file.path);
    if (named && format && format != named) {
      throw Error(codes::kInvalidOption, Location::InFile(file.path),
                  {.cause = "the file's name shows another format than the files before it",
                   .remedy = "set the option `format`, and choose files with `pathGlobFilter`"});
    }
    if (format) named = format;
  }
  if (named) return *named;

  const InputFile& file = files.front();
  std::string head;
  OpenBytes(storage, file)->Append(head, kHeadBytes);
  if (head.starts_with("PAR1")) return Format::kParquet;
  if (head.starts_with("Obj\1")) return Format::kAvro;
  head.clear();
  OpenText(storage, file, "", [](const std::string&) {})->Append(head, kHeadBytes);
  const std::string_view text = Trim(head);
  if (text.starts_with('{') || text.starts_with('[')) return Format::kJson;
  if (text.starts_with('<')) return Format::kXml;
  if (text.find_first_of(",;\t|") < text.find('\n')) return Format::kCsv;
  throw Error(codes::kInvalidOption, Location::InFile(file.path),
              {.cause = "neither its name nor its first line shows the file's format",
               .remedy = "set the option `format`, such as to 'csv' or 'text'"});
}

}  // namespace weir::formats
