#include "formats/avro_rows.h"

#include <fmt/format.h>
#include <snappy-c.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <iterator>
#include <utility>

#include "base/cancel.h"
#include "base/text.h"
#include "base/value.h"
#include "formats/avro_schema.h"
#include "formats/compression.h"
#include "formats/framing.h"
#include "formats/json_document.h"

namespace weir::formats {
namespace {

class HeldBytes final : public ByteStream {
 public:
  explicit HeldBytes(std::string bytes) : bytes_(std::move(bytes)) {}

  bool Append(std::string& out, std::size_t bytes) override {
    out.append(bytes_, given_, bytes);
    given_ = std::min(given_ + bytes, bytes_.size());
    return given_ < bytes_.size();
  }

 private:
  std::string bytes_;
  std::size_t given_ = 0;
};

/// Avro's primitive encodings.
class AvroInput {
 public:
  AvroInput(std::unique_ptr<ByteStream> bytes, const std::string& path)
      : bytes_(std::move(bytes)), path_(path) {}

  bool AtEnd() { return !Fill(1); }

  /// Valid until the next call.
  std::string_view Take(std::size_t count) {
    if (count > kMaxRecordBytes) throw RecordTooLong(Location::InFile(path_));
    if (!Fill(count)) throw DamagedFile(path_, "the Avro file is truncated or corrupt");
    at_ += count;
    return std::string_view(buffer_).substr(at_ - count, count);
  }

  std::int64_t Long() {
    std::uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(Take(1).front());
      bits |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<std::int64_t>((bits >> 1U) ^ (0 - (bits & 1U)));
    }
    Fail();
  }

  /// A number from 0 to below `end`.
  std::size_t Below(std::size_t end) {
    const auto number = static_cast<std::uint64_t>(Long());
    if (number >= end) Fail();
    return number;
  }

  std::string_view Bytes() { return Take(Below(INT64_MAX)); }

  /// How many items the next block of an array or a map has.
  std::uint64_t BlockLength() {
    const std::int64_t count = Long();
    if (count >= 0) return count;
    Long();  // Its size.
    return 0 - static_cast<std::uint64_t>(count);
  }

  template <class Float>
  double Floating() {
    static_assert(std::endian::native == std::endian::little);
    Float value = 0;
    std::memcpy(&value, Take(sizeof(value)).data(), sizeof(value));
    return value;
  }

  [[noreturn]] void Fail() const { throw DamagedFile(path_, "the Avro file is corrupt"); }

 private:
  bool Fill(std::size_t count) {
    while (buffer_.size() - at_ < count && more_) {
      buffer_.erase(0, std::exchange(at_, 0));
      more_ = bytes_->Append(buffer_, std::max(kStepBytes, buffer_.size()));
    }
    return buffer_.size() - at_ >= count;
  }

  std::unique_ptr<ByteStream> bytes_;
  const std::string& path_;
  std::string buffer_;
  std::size_t at_ = 0;
  bool more_ = true;
};

/// Turns one value into JSON.
class AvroPrinter {
 public:
  AvroPrinter(AvroInput& in, std::string& out, const std::string& path)
      : in_(in), out_(out), path_(path), start_(out.size()) {}

  void Print(const AvroType& type) {
    using enum AvroType::Kind;
    if (out_.size() - start_ > kMaxRecordBytes) throw RecordTooLong(Location::InFile(path_));
    switch (type.kind) {
      case kNull:
        return Add("null");
      case kBoolean:
        return Add(in_.Take(1).front() != 0 ? "true" : "false");
      case kInteger:
        return PrintInteger(in_.Long(), type);
      case kFloat:
        return PrintFloating(in_.Floating<float>());
      case kDouble:
        return PrintFloating(in_.Floating<double>());
      case kBytes:
      case kFixed:
        return PrintBytes(type.kind == kFixed ? in_.Take(type.size) : in_.Bytes(), type.type);
      case kString:
        return PrintText(in_.Bytes());
      case kEnum:
        return Add(type.names[in_.Below(type.names.size())]);
      case kArray:
      case kMap:
        return PrintList(*type.children.front(), type.kind == kMap);
      case kRecord:
        return PrintFields(type, 0, type.children.size());
      case kUnion: {
        const std::size_t branch = in_.Below(type.children.size());
        const AvroType& chosen = *type.children[branch];
        if (type.names.empty() || chosen.kind == kNull) return Print(chosen);
        return PrintFields(type, branch, branch + 1);
      }
    }
  }

 private:
  void Add(std::string_view text) { out_ += text; }

  void PrintFields(const AvroType& type, std::size_t first, std::size_t end) {
    out_ += '{';
    for (std::size_t i = first; i < end; ++i) {
      out_.append(i > first ? "," : "").append(type.names[i]) += ':';
      Print(*type.children[i]);
    }
    out_ += '}';
  }

  void PrintList(const AvroType& item, bool is_map) {
    out_ += is_map ? '{' : '[';
    const char* separator = "";
    for (std::uint64_t left = in_.BlockLength(); left > 0;) {
      out_ += std::exchange(separator, ",");
      if (is_map) {
        PrintText(in_.Bytes());
        out_ += ':';
      }
      Print(item);
      if (--left == 0) left = in_.BlockLength();
    }
    out_ += is_map ? '}' : ']';
  }

  /// A time outside the years 1 to 9999 stays a number, and is rescued.
  void PrintInteger(std::int64_t value, const AvroType& type) {
    constexpr Micros kYear1 = -62'135'596'800 * kMicrosPerSecond;
    constexpr Micros kYear10000 = 253'402'300'800 * kMicrosPerSecond;
    const auto out = std::back_inserter(out_);
    const bool is_date = type.type.Is(TypeKind::kDate);
    const std::int64_t tick = is_date ? kMicrosPerDay : type.micros_per_tick;
    if ((!is_date && !type.type.IsTimestamp()) || value < kYear1 / tick ||
        value >= kYear10000 / tick) {
      fmt::format_to(out, "{}", value);
    } else {
      fmt::format_to(out, "\"{}\"", is_date ? FormatDate(value) : FormatTimestamp(value * tick));
    }
  }

  void PrintFloating(double value) {
    if (std::isnan(value)) return Add("NaN");
    if (std::isinf(value)) return Add(value > 0 ? "Infinity" : "-Infinity");
    const std::size_t start = out_.size();
    fmt::format_to(std::back_inserter(out_), "{}", value);
    if (out_.find_first_of(".e", start) == std::string::npos) Add(".0");
  }

  void PrintBytes(std::string_view bytes, const DataType& type) {
    if (!type.Is(TypeKind::kDecimal)) return AppendJsonString(out_, EncodeBase64(bytes));
    const Int128 most = PowerOfTen(kMaxDecimalPrecision);
    Int128 unscaled = !bytes.empty() && static_cast<signed char>(bytes.front()) < 0 ? -1 : 0;
    for (const char byte : bytes) {
      if (unscaled > most / 256 || unscaled < (-most / 256) - 1) in_.Fail();
      unscaled = (unscaled * 256) + static_cast<unsigned char>(byte);
    }
    Add(FormatDecimal(unscaled, type.scale()));
  }

  /// Text that is not UTF-8 spoils the JSON, so that the record is malformed and nothing is
  /// guessed.
  void PrintText(std::string_view text) {
    if (!IsValidUtf8(text)) Add("not UTF-8: ");
    AppendJsonString(out_, text);
  }

  AvroInput& in_;
  std::string& out_;
  const std::string& path_;
  std::size_t start_;
};

class AvroRows final : public ByteStream {
 public:
  AvroRows(storage::Storage& storage, const InputFile& file)
      : path_(file.path), file_(OpenUnpacked(storage, file), path_) {
    if (file_.Take(4) != "Obj\1")
      throw DamagedFile(path_, "the file is no Avro container file, as it lacks their header");
    std::string schema;
    for (std::uint64_t left = file_.BlockLength(); left > 0;) {
      const std::string key(file_.Bytes());
      const std::string_view value = file_.Bytes();
      if (key == "avro.schema") schema = value;
      if (key == "avro.codec") codec_ = value;
      if (--left == 0) left = file_.BlockLength();
    }
    marker_ = file_.Take(kMarkerBytes);
    root_ = ParseAvroSchema(schema, path_);
  }

  [[nodiscard]] const Schema& schema() const { return root_->type.fields(); }

  bool Append(std::string& out, std::size_t bytes) override {
    for (const std::size_t goal = out.size() + bytes; out.size() < goal; --left_) {
      while (left_ == 0 || !block_) {
        if (block_ && !block_->AtEnd()) file_.Fail();
        if (file_.AtEnd()) return false;
        OpenBlock();
      }
      AvroPrinter(*block_, out, path_).Print(*root_);
      out += {kRecordEnd, '\n'};
    }
    return true;
  }

 private:
  static constexpr std::size_t kMarkerBytes = 16;

  void OpenBlock() {
    ThrowIfCancelled();
    left_ = file_.Below(INT64_MAX);
    std::string data(file_.Bytes());
    if (file_.Take(kMarkerBytes) != marker_) file_.Fail();
    block_.emplace(Unpack(std::move(data)), path_);
  }

  [[nodiscard]] std::unique_ptr<ByteStream> Unpack(std::string data) const {
    auto bytes = std::make_unique<HeldBytes>(codec_ == "snappy" ? Unsnap(data) : std::move(data));
    if (codec_ == "null" || codec_ == "snappy") return bytes;
    if (codec_ == "deflate") return Decompress(Codec::kDeflate, std::move(bytes), path_);
    if (codec_ == "zstandard") return Decompress(Codec::kZstd, std::move(bytes), path_);
    if (codec_ == "bzip2") return Decompress(Codec::kBzip2, std::move(bytes), path_);
    throw Error(codes::kUnsupported, Location::InFile(path_),
                {.cause = fmt::format("the Avro file is compressed with '{}'", Printable(codec_)),
                 .remedy = "write it with deflate, snappy, zstandard or bzip2"});
  }

  /// The data's CRC-32 follows it, big-endian.
  [[nodiscard]] std::string Unsnap(std::string_view data) const {
    std::uint32_t sum = 0;
    std::size_t size = 0;
    if (data.size() < sizeof(sum)) file_.Fail();
    for (const char byte : data.substr(data.size() - sizeof(sum)))
      sum = (sum << 8U) | static_cast<unsigned char>(byte);
    data.remove_suffix(sizeof(sum));
    if (snappy_validate_compressed_buffer(data.data(), data.size()) != SNAPPY_OK) file_.Fail();
    snappy_uncompressed_length(data.data(), data.size(), &size);
    if (size > kMaxRecordBytes) throw RecordTooLong(Location::InFile(path_));
    std::string plain(size, '\0');
    if (snappy_uncompress(data.data(), data.size(), plain.data(), &size) != SNAPPY_OK ||
        crc32_z(0, reinterpret_cast<const Bytef*>(plain.data()), size) != sum) {
      file_.Fail();
    }
    return plain;
  }

  std::string path_;
  AvroInput file_;
  std::string codec_ = "null";
  std::string marker_;
  std::shared_ptr<const AvroType> root_;
  std::optional<AvroInput> block_;
  std::size_t left_ = 0;  // Records of the block.
};

}  // namespace

Schema ReadAvroSchema(storage::Storage& storage, const InputFile& file) {
  return AvroRows(storage, file).schema();
}

std::unique_ptr<ByteStream> OpenAvroRows(storage::Storage& storage, const InputFile& file) {
  return std::make_unique<AvroRows>(storage, file);
}

}  // namespace weir::formats
