#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::delta {

/// A JSON value whose numbers stay text, because statistics hold decimals that no double can.
/// Reading what is absent, or is of another kind, gives nothing, so lookups can be chained.
class Json {
 public:
  Json() = default;  ///< null.

  static Json String(std::string text);
  static Json Integer(std::int64_t number);
  static Json Boolean(bool value);
  /// `json` is valid JSON, and is written as it is.
  static Json Verbatim(std::string json);
  static Json Array();
  static Json Object();
  static Json Strings(const std::vector<std::string>& texts);

  /// Nothing if `text` is not JSON, or is nested over 900 deep.
  static std::optional<Json> Parse(std::string_view text);
  /// An integer member of the object in `text`, found without building the rest.
  static std::optional<std::int64_t> PeekInteger(std::string_view text, std::string_view key);

  [[nodiscard]] bool IsNull() const { return kind_ == Kind::kNull; }
  [[nodiscard]] bool IsString() const { return kind_ == Kind::kString; }
  [[nodiscard]] bool IsObject() const { return kind_ == Kind::kObject; }

  /// A string's contents, or how a number or a boolean is spelt.
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::optional<std::int64_t> AsInteger() const;
  [[nodiscard]] std::optional<bool> AsBoolean() const;
  [[nodiscard]] std::vector<std::string> AsStrings() const;

  /// An array's elements, or an object's members.
  [[nodiscard]] const std::vector<Json>& items() const { return items_; }
  /// The name that this member has in its object.
  [[nodiscard]] const std::string& key() const { return key_; }
  const Json& operator[](std::string_view key) const;

  void Push(Json element);
  /// Adds a member, or replaces the one of that name.
  void Set(std::string_view key, Json value);
  /// Adds a member that the object does not have yet.
  void Add(std::string_view key, Json value);

  [[nodiscard]] std::string ToString() const;

 private:
  enum class Kind : std::uint8_t { kNull, kVerbatim, kString, kArray, kObject };

  static Json Make(Kind kind, std::string text);
  void AppendTo(std::string& out) const;

  Kind kind_ = Kind::kNull;
  std::string key_;
  std::string text_;
  std::vector<Json> items_;
};

}  // namespace weir::delta
