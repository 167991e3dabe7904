#pragma once

// XML of any size, read piece by piece by libxml2. Nothing outside the text is ever loaded.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace weir::formats {

struct XmlName {
  std::string_view prefix;
  std::string_view local;
};

struct XmlAttribute {
  XmlName name;
  std::string_view value;
};

/// The value of the attribute with this local name; empty if there is none.
std::string_view AttributeOf(std::span<const XmlAttribute> attributes, std::string_view local);

/// Its calls may throw. Declarations of namespaces are not among the attributes.
class XmlHandler {
 public:
  virtual ~XmlHandler() = default;
  virtual void OnStart(XmlName name, std::span<const XmlAttribute> attributes) = 0;
  virtual void OnText(std::string_view piece) = 0;
  virtual void OnEnd(XmlName name) = 0;
};

class XmlStream {
 public:
  /// Errors name `path`, and also `part` if the text is only a part of that file. With `is_utf8`,
  /// the encoding that the text declares is not heeded.
  XmlStream(XmlHandler& handler, std::string path, std::string part, bool is_utf8);
  ~XmlStream();
  XmlStream(const XmlStream&) = delete;
  XmlStream& operator=(const XmlStream&) = delete;

  /// Throws kMalformedFile, kUnsupported for a text that declares entities, kLimitExceeded, and
  /// what the handler does.
  void Feed(std::string_view piece, bool last);

  /// Where the present tag ends.
  [[nodiscard]] std::int64_t line() const;

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace weir::formats
