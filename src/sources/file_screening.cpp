#include "sources/file_screening.h"

#include <algorithm>
#include <array>

#include "engine/engine.h"
#include "formats/row_reader.h"
#include "storage/writers.h"

namespace weir::sources {

bool IsArriving(const formats::InputFile& file, Micros least_age) {
  constexpr std::array kEndings = {".part", ".partial", ".filepart", ".crdownload", ".tmp"};
  const auto has_ending = [&](const char* ending) { return file.path.ends_with(ending); };
  return std::ranges::any_of(kEndings, has_ending) ||
         (least_age > 0 && Now() - file.modified < least_age) ||
         storage::IsOpenForWriting(file.path);
}

std::optional<Error> FindDamage(storage::Storage& storage, engine::Engine& engine,
                                formats::ReadSpec spec, const formats::InputFile& file) try {
  if (spec.format == formats::Format::kParquet) {
    engine.ReadParquetSchemas({file.path});
  } else {
    spec.mode = formats::Mode::kPermissive;
    formats::ForEachReject(storage, spec, {file}, [](const formats::Reject& /*reject*/) {});
  }
  return std::nullopt;
} catch (const Error& error) {
  for (const ErrorCode code : {codes::kMalformedFile, codes::kUnsupported, codes::kLimitExceeded,
                               codes::kFileChanged, codes::kPathNotFound, codes::kIo}) {
    if (error.Is(code)) return error;
  }
  throw;
}

}  // namespace weir::sources
