#include "formats/compression.h"

#include <bzlib.h>
#include <fmt/format.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/cancel.h"

namespace weir::formats {
namespace {

/// Drives a library that turns some bytes into some more.
class Decompressor : public ByteStream {
 public:
  Decompressor(std::string_view name, std::unique_ptr<ByteStream> input, std::string path)
      : name_(name), input_(std::move(input)), path_(std::move(path)) {}
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() override = default;

  bool Append(std::string& out, std::size_t bytes) final {
    const std::size_t goal = out.size() + bytes;
    while (out.size() < goal) {
      ThrowIfCancelled();
      if (pending_.empty() && more_) {
        buffer_.clear();
        more_ = input_->Append(buffer_, kStepBytes);
        pending_ = buffer_;
      }
      if (between_members_) {
        // Tape and block devices pad a file with zeros.
        while (pending_.starts_with('\0')) pending_.remove_prefix(1);
        if (has_one_member || (pending_.empty() && !more_)) return false;
        if (pending_.empty()) continue;
      }
      const std::size_t start = out.size();
      out.resize(start + std::min(goal - start, kStepBytes));
      const Progress progress = Step(pending_, std::span(out).subspan(start));
      out.resize(start + progress.given);
      pending_.remove_prefix(progress.taken);
      CheckExpansion(path_, given_ += progress.given, taken_ += progress.taken);
      between_members_ = progress.ends_member;
      if (!between_members_ && progress.given == 0 && pending_.empty() && !more_) Fail("truncated");
    }
    return true;
  }

  bool has_one_member = false;  ///< What follows it is ignored.

 protected:
  struct Progress {
    std::size_t taken = 0;
    std::size_t given = 0;
    bool ends_member = false;
  };

  virtual Progress Step(std::string_view in, std::span<char> out) = 0;

  [[noreturn]] void Fail(std::string_view state) const {
    throw DamagedFile(path_, fmt::format("the {} data is {}", name_, state));
  }

 private:
  std::string_view name_;
  std::unique_ptr<ByteStream> input_;
  std::string path_;
  std::string buffer_;
  std::string_view pending_;  // What the library has not yet taken of buffer_.
  bool more_ = true;
  bool between_members_ = false;
  std::size_t taken_ = 0;
  std::size_t given_ = 0;
};

class ZlibStream final : public Decompressor {
 public:
  ZlibStream(bool is_gzip, std::unique_ptr<ByteStream> input, std::string path)
      : Decompressor(is_gzip ? "gzip" : "deflate", std::move(input), std::move(path)) {
    constexpr int kGzipOnly = 16;
    has_one_member = !is_gzip;  // Python's Avro writers leave a piece of zlib's checksum behind it.
    Require(inflateInit2(&zlib_, is_gzip ? kGzipOnly + MAX_WBITS : -MAX_WBITS) == Z_OK,
            "zlib starts");
  }
  ~ZlibStream() override { inflateEnd(&zlib_); }
  ZlibStream(const ZlibStream&) = delete;
  ZlibStream& operator=(const ZlibStream&) = delete;

 private:
  Progress Step(std::string_view in, std::span<char> out) override {
    zlib_.next_in = reinterpret_cast<const Bytef*>(in.data());
    zlib_.avail_in = static_cast<uInt>(in.size());
    zlib_.next_out = reinterpret_cast<Bytef*>(out.data());
    zlib_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) Fail("corrupt");
    if (status == Z_STREAM_END) inflateReset(&zlib_);
    return {in.size() - zlib_.avail_in, out.size() - zlib_.avail_out, status == Z_STREAM_END};
  }

  z_stream zlib_{};
};

class ZstdStream final : public Decompressor {
 public:
  ZstdStream(std::unique_ptr<ByteStream> input, std::string path)
      : Decompressor("zstd", std::move(input), std::move(path)) {
    Require(zstd_ != nullptr, "zstd starts");
  }

 private:
  Progress Step(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(zstd_.get(), &to, &from);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
      Fail("compressed with a window of over 128 MiB");
    if (ZSTD_isError(status) != 0) Fail("corrupt");
    return {from.pos, to.pos, status == 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Bzip2Stream final : public Decompressor {
 public:
  Bzip2Stream(std::unique_ptr<ByteStream> input, std::string path)
      : Decompressor("bzip2", std::move(input), std::move(path)) {
    Start();
  }
  ~Bzip2Stream() override { BZ2_bzDecompressEnd(&bzip_); }
  Bzip2Stream(const Bzip2Stream&) = delete;
  Bzip2Stream& operator=(const Bzip2Stream&) = delete;

 private:
  void Start() { Require(BZ2_bzDecompressInit(&bzip_, 0, 0) == BZ_OK, "bzip2 starts"); }

  Progress Step(std::string_view in, std::span<char> out) override {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it only reads there.
    bzip_.next_in = const_cast<char*>(in.data());
    bzip_.avail_in = static_cast<unsigned>(in.size());
    bzip_.next_out = out.data();
    bzip_.avail_out = static_cast<unsigned>(out.size());
    const int status = BZ2_bzDecompress(&bzip_);
    if (status != BZ_OK && status != BZ_STREAM_END) Fail("corrupt");
    const Progress progress{in.size() - bzip_.avail_in, out.size() - bzip_.avail_out,
                            status == BZ_STREAM_END};
    if (progress.ends_member) {
      BZ2_bzDecompressEnd(&bzip_);
      Start();
    }
    return progress;
  }

  bz_stream bzip_{};
};

class LimitedStream final : public ByteStream {
 public:
  LimitedStream(std::unique_ptr<ByteStream> input, InputFile file)
      : input_(std::move(input)), file_(std::move(file)) {}

  bool Append(std::string& out, std::size_t bytes) override {
    const std::size_t start = out.size();
    const bool more = input_->Append(out, bytes);
    given_ += out.size() - start;
    CheckExpansion(file_.path, given_, file_.size);
    return more;
  }

 private:
  std::unique_ptr<ByteStream> input_;
  InputFile file_;
  std::size_t given_ = 0;
};

}  // namespace

void CheckExpansion(const std::string& path, std::size_t unpacked, std::size_t packed) {
  if (unpacked <= kFreeExpansionBytes || unpacked / kMaxExpansion < packed) return;
  throw Error(codes::kLimitExceeded, Location::InFile(path),
              {.cause = fmt::format("the file unpacks to over {} MiB, and over {} times its size",
                                    kFreeExpansionBytes >> 20, kMaxExpansion),
               .remedy = "if it really holds so much, land it as plain CSV or JSON"});
}

std::optional<Codec> CodecOf(std::string_view head) {
  // One byte of a compressed file must not pass for text, for it would then be marked as read.
  const auto starts = [&](std::string_view magic, std::size_t least) {
    return head.size() >= least && magic.starts_with(head.substr(0, magic.size()));
  };
  if (starts("\x1f\x8b", 1)) return Codec::kGzip;
  // pzstd starts with a frame that is to be skipped.
  if (starts("\x28\xb5\x2f\xfd", 1) || starts("\x50\x2a\x4d\x18", 4)) return Codec::kZstd;
  if (!starts("BZh", 3)) return std::nullopt;
  head.remove_prefix(std::min<std::size_t>(head.size(), 4));
  if (starts("1AY&SY", 0) || starts("\x17\x72\x45\x38\x50\x90", 0)) return Codec::kBzip2;
  return std::nullopt;
}

std::unique_ptr<ByteStream> Decompress(Codec codec, std::unique_ptr<ByteStream> input,
                                       std::string path) {
  if (codec == Codec::kZstd) return std::make_unique<ZstdStream>(std::move(input), std::move(path));
  if (codec == Codec::kBzip2)
    return std::make_unique<Bzip2Stream>(std::move(input), std::move(path));
  return std::make_unique<ZlibStream>(codec == Codec::kGzip, std::move(input), std::move(path));
}

std::unique_ptr<ByteStream> LimitExpansion(std::unique_ptr<ByteStream> input, InputFile file) {
  return std::make_unique<LimitedStream>(std::move(input), std::move(file));
}

}  // namespace weir::formats
