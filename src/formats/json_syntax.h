#pragma once

// What has to be done to JSON text before a strict parser can take it.

#include <memory>
#include <string>
#include <string_view>

#include "formats/blocks.h"

namespace weir::formats {

/// A framer for JSON Lines, or for documents over many lines, whose outer arrays it streams element
/// by element. It throws kMalformedFile for a document that is cut short. The arguments must
/// outlive it.
std::unique_ptr<Framer> MakeJsonFramer(const ReadSpec& spec, const std::string& path);

/// Whether `text` opens an object or an array, and does not close it.
bool IsUnclosed(std::string_view text, const JsonSpec& spec);

/// `text` up to where its first value seems to end. The value itself is not checked.
std::string_view FirstJsonValue(std::string_view text, const JsonSpec& spec);

/// `text` with the quotes, escapes, names and comments that `spec` allows rewritten as standard
/// JSON. Other faults are left in.
std::string ToStandardJson(std::string_view text, const JsonSpec& spec);

}  // namespace weir::formats
