// The readers of landed files. An input's first byte chooses the format and the rest is the file,
// which is read with inference and rescue. Parquet, which DuckDB decodes, is not covered.

#include <sys/mman.h>
#include <unistd.h>
#include <zip.h>

#include <array>
#include <string>
#include <vector>

#include "base/text.h"
#include "formats/avro_rows.h"
#include "formats/inference.h"
#include "formats/row_reader.h"
#include "storage/storage.h"
#include "target.h"

namespace weir::formats {
namespace {

/// A workbook of the parts in `text`: each a name, a line end and its XML, with a form feed between
/// two. Changes to a real archive would only ever break its checksums.
std::string Zipped(std::string_view text) {
  const std::vector<std::string> parts = Split(text, '\f');
  zip_source_t* buffer = zip_source_buffer_create(nullptr, 0, 0, nullptr);
  zip_source_keep(buffer);
  zip_t* archive = zip_open_from_source(buffer, ZIP_TRUNCATE, nullptr);
  for (const std::string& part : parts) {
    const std::size_t end = std::min(part.find('\n'), part.size());
    zip_source_t* data = zip_source_buffer(archive, part.data() + end + (end < part.size() ? 1 : 0),
                                           part.size() - std::min(end + 1, part.size()), 0);
    const zip_int64_t index = zip_file_add(archive, part.substr(0, end).c_str(), data, 0);
    if (index < 0) zip_source_free(data);
    if (index >= 0) zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
  }
  if (zip_close(archive) != 0) zip_discard(archive);
  std::string bytes((text.size() * 100) + 1000, '\0');
  const bool is_open = zip_source_open(buffer) == 0;
  bytes.resize(is_open ? zip_source_read(buffer, bytes.data(), bytes.size()) : 0);
  if (is_open) zip_source_close(buffer);
  zip_source_free(buffer);
  return bytes;
}

void ReadAs(Format format, std::string_view bytes) {
  static const auto kStorage = storage::OpenLocalStorage();
  static const int kFile = memfd_create("input", 0);
  Require(ftruncate(kFile, 0) == 0 && pwrite(kFile, bytes.data(), bytes.size(), 0) >= 0,
          "the input is stored");
  const std::string path = "/proc/self/fd/" + std::to_string(kFile);
  const InputFile file{path, std::ssize(bytes), kStorage->Open(path)->Info().modified};

  ReadSpec spec{.rescued_column = "_rescued_data",
                .csv = {.header = true},
                .xml = {.row_tag = "row"},
                .needs_whole_files = bytes.size() % 2 == 0};
  SetFormat(spec, format);
  if (IsOpaque(format)) {
    spec.schema = OpaqueColumns(format);
  } else if (format == Format::kAvro) {
    spec.schema = ReadAvroSchema(*kStorage, file);
  } else {
    spec.schema = InferSchema(*kStorage, spec, {file}, {}).schema;
    spec.inferred_columns = FieldNames(spec.schema);
  }
  ForEachReject(*kStorage, spec, {file}, [](const Reject& /*reject*/) {});
  if (IsOpaque(format)) return;
  // Types that were not made for the file.
  spec.schema = {{"a", TypeKind::kInt},
                 {"b", TypeKind::kTimestamp},
                 {"c", DataType::Decimal(9, 2)},
                 {"d", DataType::Array(DataType::Struct({{"_VALUE", TypeKind::kDate}}))}};
  ForEachReject(*kStorage, spec, {file}, [](const Reject& /*reject*/) {});
}

void ReadInput(std::string_view input) {
  using enum Format;
  constexpr std::array kFormats = {kCsv, kJson, kXml, kAvro, kText, kExcel, kExcel, kCsv};
  constexpr std::size_t kUnzipped = 6;
  const std::size_t choice = static_cast<unsigned char>(input.front()) % kFormats.size();
  input.remove_prefix(1);
  ReadAs(kFormats.at(choice), choice == kUnzipped ? Zipped(input) : std::string(input));
}

}  // namespace
}  // namespace weir::formats

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 1)
    weir::fuzz::MayRefuse([&] { weir::formats::ReadInput(weir::fuzz::AsText(data, size)); });
  return 0;
}
