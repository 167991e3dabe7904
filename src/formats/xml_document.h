#pragma once

// XML text, read by libxml2. Nothing outside the text is ever loaded, and elements may be nested
// 256 deep. As in Spark, namespaces mean nothing: a prefix is a part of a name.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::formats {

struct XmlEvent {
  enum class Kind : std::uint8_t { kStart, kText, kEnd };

  Kind kind = Kind::kText;
  std::string text;  ///< Or the element's name.
  std::vector<std::pair<std::string, std::string>> attributes;

  [[nodiscard]] bool IsBlank() const;
};

/// The root element and all within it, but for comments. None if the text is malformed.
std::vector<XmlEvent> ReadXmlEvents(std::string_view xml);

/// An XPath 1.0 expression, for one thread; a copy is compiled anew. Names in it match those in a
/// document whatever their prefix. Every call throws kInvalidValue for malformed XML.
class XPath {
 public:
  /// Throws kInvalidParameterValue.
  explicit XPath(std::string path);
  XPath(const XPath& other) : XPath(other.path_) {}
  XPath& operator=(const XPath&) = delete;
  ~XPath();

  [[nodiscard]] bool Boolean(std::string_view xml) const;
  [[nodiscard]] double Number(std::string_view xml) const;
  [[nodiscard]] std::string String(std::string_view xml) const;
  /// The value of each node that is found. An element has none.
  [[nodiscard]] std::vector<std::optional<std::string>> Values(std::string_view xml) const;

 private:
  struct Program;
  class Result;

  std::string path_;
  std::unique_ptr<Program> program_;
};

}  // namespace weir::formats
