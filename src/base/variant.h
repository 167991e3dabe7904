#pragma once

// VARIANT values in Parquet's binary encoding. One is held as its metadata followed by its value.
// Whatever reads one throws kMalformedVariant if its bytes are not valid.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/error_codes.h"
#include "base/time_zone.h"
#include "base/value.h"

namespace weir {

inline constexpr int kMaxVariantNesting = 1000;
inline constexpr std::size_t kMaxVariantBytes = std::size_t{128} << 20;

/// The length of the metadata that `bytes` start with.
std::size_t VariantMetadataSize(std::string_view bytes);

/// A view of a VARIANT or of a part of one. The bytes must outlive it.
class Variant {
 public:
  enum class Kind : std::uint8_t { kNull, kScalar, kUuid, kArray, kObject };

  struct Scalar {
    Value value;
    DataType type;
  };

  explicit Variant(std::string_view held);

  [[nodiscard]] Kind kind() const;
  /// Integers are BIGINT, decimals lose their trailing zeros, and a UUID is its text.
  [[nodiscard]] Scalar scalar() const;

  /// The number of elements or fields; 0 for other kinds.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// An element, or a field's value. Fields are in the order of their keys.
  [[nodiscard]] Variant At(std::size_t index) const;
  [[nodiscard]] std::string_view Key(std::size_t index) const;
  [[nodiscard]] std::optional<Variant> Find(std::string_view key) const;

 private:
  friend class VariantBuilder;

  Variant(std::string_view metadata, std::string_view value, int depth);
  void ReadHeader();
  /// The whole encoding of a value that is not an array or an object.
  [[nodiscard]] std::string_view ScalarBytes() const;

  std::string_view metadata_;
  std::string_view value_;  // And whatever follows it.
  int depth_ = 0;
  std::size_t size_ = 0;
  std::size_t id_width_ = 0;
  std::size_t offset_width_ = 0;
  std::size_t ids_ = 0;  // Where these start in the value.
  std::size_t offsets_ = 0;
};

/// Makes one VARIANT, with the bytes that Spark would give it.
class VariantBuilder {
 public:
  /// An array or an object whose members are being added.
  class Open {
   private:
    friend class VariantBuilder;
    struct Member {
      std::size_t id = 0;
      std::size_t offset = 0;
    };
    std::size_t start_ = 0;
    std::vector<Member> members_;
  };

  VariantBuilder() = default;
  VariantBuilder(const VariantBuilder&) = delete;
  VariantBuilder& operator=(const VariantBuilder&) = delete;

  void AddNull();
  /// Structs and maps, whose keys must be strings, become objects. No type may be an interval.
  void Add(const Value& value, const DataType& type);
  void Add(const Variant& variant);
  void AddString(std::string_view text);

  /// Call NextElement or NextField before adding each member, and then the matching End.
  [[nodiscard]] Open Begin() const;
  void NextElement(Open& array) const;
  void NextField(Open& object, std::string_view key);
  void EndArray(const Open& array);
  /// Throws kVariantDuplicateKey.
  void EndObject(Open& object);

  /// The held form of what was added. Throws kLimitExceeded.
  [[nodiscard]] std::string Finish() const;

 private:
  void AddNumber(int type, Int128 number, std::size_t width);
  void AddDecimal(Int128 unscaled, int scale);
  void AddNested(const Row& items, const DataType& type);
  void InsertHeader(const Open& open, bool is_object);

  std::string value_;
  std::vector<const std::string*> keys_;  // By id.
  std::unordered_map<std::string, std::size_t> ids_;
};

inline constexpr ErrorCode kVariantDuplicateKey{"VARIANT_DUPLICATE_KEY"};

/// `value` or `part` as a VARIANT of its own.
std::string ToVariant(const Value& value, const DataType& type);
std::string ToVariant(const Variant& part);

/// JSON without spaces. Timestamps are shown in `zone`.
void AppendVariantJson(std::string& out, const Variant& variant, const TimeZone& zone);
/// The same in UTC.
std::string VariantToJson(std::string_view held);

/// The type that schema_of_variant shows. An object is a struct, and VARIANT stands for a mixture.
DataType VariantSchema(const Variant& variant);
DataType MergeVariantSchemas(const DataType& a, const DataType& b);

/// Whether `a` comes before `b` in Java, which compares UTF-16 units.
bool JavaLess(std::string_view a, std::string_view b);

}  // namespace weir
