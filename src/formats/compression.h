#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "formats/input.h"

namespace weir::formats {

enum class Codec : std::uint8_t { kGzip, kZstd, kBzip2, kDeflate };

/// The codec of a file that starts with `head`, or that is too short to show more than its start.
std::optional<Codec> CodecOf(std::string_view head);

/// Any number of members one after another, each checked against its checksum if it has one.
/// Reading throws kMalformedFile for a member that is damaged or cut short, and as CheckExpansion.
std::unique_ptr<ByteStream> Decompress(Codec codec, std::unique_ptr<ByteStream> input,
                                       std::string path);

/// Throws kLimitExceeded for more than both kFreeExpansionBytes and kMaxExpansion times `packed`.
void CheckExpansion(const std::string& path, std::size_t unpacked, std::size_t packed);

/// `input`, which is made of `file`, under CheckExpansion.
std::unique_ptr<ByteStream> LimitExpansion(std::unique_ptr<ByteStream> input, InputFile file);

}  // namespace weir::formats
