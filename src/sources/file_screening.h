#pragma once

// Which files are fit to be read. One that is not is left out of the listing, so it is never marked
// as done, and is looked at again by the next update.

#include <optional>
#include <string>

#include "base/error.h"
#include "formats/input.h"

namespace weir::engine {
class Engine;
}  // namespace weir::engine

namespace weir::sources {

/// Whether a program is still writing the file: it has it open, it has given it a name such as
/// `a.csv.part`, or it changed it less than `least_age` ago.
bool IsArriving(const formats::InputFile& file, Micros least_age);

/// Reads all of the file, or the footer of a Parquet file. Gives what would stop a scan, if that is
/// the file's fault.
std::optional<Error> FindDamage(storage::Storage& storage, engine::Engine& engine,
                                formats::ReadSpec spec, const formats::InputFile& file);

}  // namespace weir::sources
