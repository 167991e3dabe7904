#include <openssl/evp.h>
#include <zlib.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/calendar_interval.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

using std::uint32_t;
using std::uint64_t;
using Bytes = std::string_view;

static_assert(std::endian::native == std::endian::little, "numbers are hashed as they lie");

constexpr uint64_t kSparkSeed = 42;
constexpr int kLongDecimalDigits = 18;

std::string Digest(Bytes bytes, const EVP_MD* algorithm) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  Require(EVP_Digest(bytes.data(), bytes.size(), digest.data(), &length, algorithm, nullptr) == 1,
          "OpenSSL computes a digest");
  constexpr Bytes kDigits = "0123456789abcdef";
  std::string hex(2 * length, '0');
  for (unsigned i = 0; i < length; ++i) {
    hex[2 * i] = kDigits[digest[i] / 16];
    hex[2 * i + 1] = kDigits[digest[i] % 16];
  }
  return hex;
}

/// Looking an algorithm up costs more than a digest, so callers keep it for good.
const EVP_MD* Fetch(const char* name) { return EVP_MD_fetch(nullptr, name, nullptr); }

std::string Sha1(Bytes bytes) {
  static const EVP_MD* const kSha1 = Fetch("SHA1");
  return Digest(bytes, kSha1);
}

std::optional<std::string> Sha2(Bytes bytes, std::int64_t bits) {
  static const std::pair<int, const EVP_MD*> kAlgorithms[] = {{256, Fetch("SHA256")},
                                                              {0, Fetch("SHA256")},
                                                              {224, Fetch("SHA224")},
                                                              {384, Fetch("SHA384")},
                                                              {512, Fetch("SHA512")}};
  for (const auto& [size, algorithm] : kAlgorithms) {
    if (size == bits) return Digest(bytes, algorithm);
  }
  return std::nullopt;
}

std::int64_t Crc32(Bytes bytes) {
  return static_cast<std::int64_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

constexpr std::int64_t kBitsPerBucket = 32'768;

std::int64_t BitmapBitPosition(std::int64_t number) {
  return number > 0 ? (number - 1) % kBitsPerBucket : -(number % kBitsPerBucket);
}

std::int64_t BitmapBucketNumber(std::int64_t number) {
  return number > 0 ? 1 + ((number - 1) / kBitsPerBucket) : number / kBitsPerBucket;
}

std::int64_t BitmapCount(Bytes bitmap) {
  std::int64_t count = 0;
  for (const char byte : bitmap) count += std::popcount(static_cast<unsigned char>(byte));
  return count;
}

template <class Word>
Word Take(Bytes& bytes) {
  Word word = 0;
  std::memcpy(&word, bytes.data(), sizeof(word));
  bytes.remove_prefix(sizeof(word));
  return word;
}

/// XXH64, as its specification has it.
uint64_t XxHash64(Bytes bytes, uint64_t seed) {
  constexpr uint64_t kPrime1 = 0x9E3779B185EBCA87;
  constexpr uint64_t kPrime2 = 0xC2B2AE3D27D4EB4F;
  constexpr uint64_t kPrime3 = 0x165667B19E3779F9;
  constexpr uint64_t kPrime4 = 0x85EBCA77C2B2AE63;
  constexpr uint64_t kPrime5 = 0x27D4EB2F165667C5;
  const auto round = [](uint64_t lane, uint64_t word) {
    return std::rotl(lane + word * kPrime2, 31) * kPrime1;
  };

  const uint64_t length = bytes.size();
  uint64_t hash = seed + kPrime5;
  if (std::array lanes = {seed + kPrime1 + kPrime2, seed + kPrime2, seed, seed - kPrime1};
      length >= sizeof(lanes)) {
    while (bytes.size() >= sizeof(lanes)) {
      for (uint64_t& lane : lanes) lane = round(lane, Take<uint64_t>(bytes));
    }
    hash = std::rotl(lanes[0], 1) + std::rotl(lanes[1], 7) + std::rotl(lanes[2], 12) +
           std::rotl(lanes[3], 18);
    for (const uint64_t lane : lanes) hash = (hash ^ round(0, lane)) * kPrime1 + kPrime4;
  }
  hash += length;
  while (bytes.size() >= 8) {
    hash = std::rotl(hash ^ round(0, Take<uint64_t>(bytes)), 27) * kPrime1 + kPrime4;
  }
  if (bytes.size() >= 4) {
    hash = std::rotl(hash ^ (Take<uint32_t>(bytes) * kPrime1), 23) * kPrime2 + kPrime3;
  }
  while (!bytes.empty())
    hash = std::rotl(hash ^ (Take<std::uint8_t>(bytes) * kPrime5), 11) * kPrime1;
  hash = (hash ^ (hash >> 33)) * kPrime2;
  hash = (hash ^ (hash >> 29)) * kPrime3;
  return hash ^ (hash >> 32);
}

template <class Number>
std::string BytesOf(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

/// Values that compare equal must hash alike, so there is one zero and one NaN.
template <class Floating>
std::string CanonicalBytes(double number) {
  if (std::isnan(number)) return BytesOf(std::numeric_limits<Floating>::quiet_NaN());
  return BytesOf(static_cast<Floating>(number == 0 ? 0 : number));
}

/// Java's BigInteger.toByteArray: the fewest bytes of two's complement, the highest first.
std::string BigIntegerBytes(Int128 number) {
  std::string bytes(1, static_cast<char>(number));
  while (number < INT8_MIN || number > INT8_MAX) {
    number >>= 8;
    bytes.insert(0, 1, static_cast<char>(number));
  }
  return bytes;
}

/// What Spark hashes for a value that is not nested.
std::string HashedBytes(const Value& value, const DataType& type) {
  switch (type.kind()) {
    case kString:
    case kBinary:
      return value.AsString();
    case kBoolean:
      return BytesOf<std::int32_t>(value.AsBool() ? 1 : 0);
    case kFloat:
      return CanonicalBytes<float>(value.AsDouble());
    case kDouble:
      return CanonicalBytes<double>(value.AsDouble());
    case kDecimal:
      if (type.precision() > kLongDecimalDigits) return BigIntegerBytes(value.AsDecimal());
      return BytesOf(static_cast<std::int64_t>(value.AsDecimal()));
    case kLong:
    case kTimestamp:
    case kTimestampNtz:
    case kDayTimeInterval:
      return BytesOf(value.AsInt());
    default:
      return BytesOf(static_cast<std::int32_t>(value.AsInt()));
  }
}

using HashFunction = uint64_t (*)(Bytes, uint64_t seed);

/// Each value's hash is the seed of the next, and a NULL leaves it as it is.
uint64_t Hash(HashFunction hash, const Value& value, const DataType& type, uint64_t seed) {
  if (value.IsNull()) return seed;
  if (type.Is(kCalendarInterval)) {  // Spark's generated code leaves out the days.
    const CalendarInterval interval = CalendarInterval::FromBytes(value.AsString());
    return hash(BytesOf(interval.months), hash(BytesOf(interval.micros), seed));
  }
  if (!type.IsNested()) return hash(HashedBytes(value, type), seed);
  const std::vector<Value>& parts = value.AsList();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    seed = Hash(hash, parts[i], type.fields()[type.Is(kArray) ? 0 : i].type, seed);
  }
  return seed;
}

Renderer Hashing(HashFunction hash) {
  return Native(NeverFails({.run = [hash](const Batch& batch) {
    for (idx_t row = 0; row < batch.rows; ++row) {
      uint64_t seed = kSparkSeed;
      for (const KernelVector& arg : batch.args) {
        seed = Hash(hash, arg.Read<Value>(row), arg.type(), seed);
      }
      batch.result.Write(row, static_cast<std::int64_t>(seed));
    }
  }}));
}

}  // namespace

uint64_t Murmur3(Bytes bytes, uint64_t seed) {
  const auto length = static_cast<uint32_t>(bytes.size());
  auto hash = static_cast<uint32_t>(seed);
  while (!bytes.empty()) {
    const uint32_t word =
        bytes.size() >= 4 ? Take<uint32_t>(bytes) : static_cast<uint32_t>(Take<std::int8_t>(bytes));
    hash =
        std::rotl(hash ^ (std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U), 13) * 5 + 0xE6546B64U;
  }
  hash ^= length;
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return static_cast<uint64_t>(static_cast<std::int32_t>(hash ^ (hash >> 16)));
}

std::vector<Function> HashFunctions() {
  return {
      {"md5", Template("md5($0)")},
      {"sha1", Native(NeverFails(RowWise(Sha1)))},
      {"sha2", Native(NeverFails(RowWise(Sha2)))},
      {"crc32", Native(NeverFails(RowWise(Crc32)))},
      {"bitmap_bit_position", Native(NeverFails(RowWise(BitmapBitPosition)))},
      {"bitmap_bucket_number", Native(NeverFails(RowWise(BitmapBucketNumber)))},
      {"bitmap_count", Native(NeverFails(RowWise(BitmapCount)))},
      {"hash", Hashing(Murmur3)},
      {"xxhash64", Hashing(XxHash64)},
  };
}

}  // namespace weir::engine::duck::functions
