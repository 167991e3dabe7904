#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// One of Spark's ways to compare text.
class Collation {
 public:
  /// UTF8_BINARY, UTF8_LCASE or UNICODE[_CI][_AI], each also with _RTRIM; in any case.
  static std::optional<Collation> Find(std::string_view name);

  /// Bytes that compare as the texts do.
  [[nodiscard]] std::string Key(std::string_view text) const;
  /// Whether a key is text, and that of a part is a part of it.
  [[nodiscard]] bool HasTextKeys() const { return !collator_; }

 private:
  class Collator;

  bool lowers_ = false;
  bool trims_ = false;
  std::shared_ptr<const Collator> collator_;
};

}  // namespace weir
