#include "formats/xml_document.h"

#include <fmt/format.h>
#include <libxml/parser.h>
#include <libxml/xpath.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <new>

#include "base/error.h"
#include "base/number_parse.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/value.h"

namespace weir::formats {

template <auto kFree>
struct XmlDeleter {
  void operator()(auto* object) const { kFree(object); }
};

namespace {

template <class T, auto kFree>
using XmlHandle = std::unique_ptr<T, XmlDeleter<kFree>>;
using XmlDocument = XmlHandle<xmlDoc, xmlFreeDoc>;
using XPathContext = XmlHandle<xmlXPathContext, xmlXPathFreeContext>;

std::string_view XmlText(const xmlChar* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

const xmlChar* XmlChars(const std::string& text) {
  return reinterpret_cast<const xmlChar*>(text.c_str());
}

std::string TakeXmlText(xmlChar* text) {
  std::string copy(XmlText(text));
  xmlFree(text);
  return copy;
}

void StartLibxml() { [[maybe_unused]] static const bool kStarted = (xmlInitParser(), true); }

/// Null if `xml` is malformed, or deeper or larger than libxml2 allows.
XmlDocument ParseXml(std::string_view xml, int options, bool allow_trailer = false) {
  StartLibxml();
  options |= XML_PARSE_NONET | XML_PARSE_NO_XXE | XML_PARSE_IGNORE_ENC | XML_PARSE_NODICT;
  const XmlHandle<xmlParserCtxt, xmlFreeParserCtxt> parser(xmlNewParserCtxt());
  if (!parser) throw std::bad_alloc();
  int first_fault = XML_ERR_OK;
  const auto note = [](void* first, const xmlError* error) {
    int& code = *static_cast<int*>(first);
    if (code == XML_ERR_OK && error->level == XML_ERR_FATAL) code = error->code;
  };
  xmlCtxtSetErrorHandler(parser.get(), note, &first_fault);
  const auto read = [&](int more) {
    return XmlDocument(xmlCtxtReadMemory(parser.get(), xml.data(), static_cast<int>(xml.size()),
                                         nullptr, "UTF-8", options | more));
  };
  XmlDocument document = read(0);
  return allow_trailer && first_fault == XML_ERR_DOCUMENT_END ? read(XML_PARSE_RECOVER)
                                                              : std::move(document);
}

std::string QualifiedName(const xmlNs* space, const xmlChar* name) {
  if (space == nullptr || space->prefix == nullptr) return std::string(XmlText(name));
  return fmt::format("{}:{}", XmlText(space->prefix), XmlText(name));
}

/// False for a reference to an entity, which only a DTD could define.
bool AddXmlEvents(const xmlNode& element, std::vector<XmlEvent>& events) {
  XmlEvent start = {XmlEvent::Kind::kStart, QualifiedName(element.ns, element.name)};
  for (const xmlNs* space = element.nsDef; space != nullptr; space = space->next) {
    const std::string_view prefix = XmlText(space->prefix);
    start.attributes.emplace_back(fmt::format("xmlns{}{}", prefix.empty() ? "" : ":", prefix),
                                  XmlText(space->href));
  }
  for (const xmlAttr* each = element.properties; each != nullptr; each = each->next) {
    start.attributes.emplace_back(
        QualifiedName(each->ns, each->name),
        TakeXmlText(xmlNodeListGetString(element.doc, each->children, 1)));
  }
  events.push_back(start);
  for (const xmlNode* child = element.children; child != nullptr; child = child->next) {
    if (child->type == XML_ENTITY_REF_NODE) return false;
    if (child->type == XML_ELEMENT_NODE && !AddXmlEvents(*child, events)) return false;
    if (child->type == XML_TEXT_NODE && !XmlText(child->content).empty()) {
      events.push_back({XmlEvent::Kind::kText, std::string(XmlText(child->content))});
    }
  }
  events.push_back({XmlEvent::Kind::kEnd, std::move(start.text)});
  return true;
}

/// For an element or an attribute. Returns whether it had a prefix.
template <class Node>
bool DropPrefix(Node& node) {
  const std::string name = QualifiedName(node.ns, node.name);
  const std::size_t colon = name.find(':');
  node.ns = nullptr;
  if (colon == std::string::npos) return false;
  xmlNodeSetName(reinterpret_cast<xmlNode*>(&node), XmlChars(name.substr(colon + 1)));
  return true;
}

bool DropPrefixes(xmlNode& element) {
  bool found = DropPrefix(element);
  for (xmlAttr* each = element.properties; each != nullptr; each = each->next) {
    found |= DropPrefix(*each);
  }
  for (xmlNode* child = element.children; child != nullptr; child = child->next) {
    if (child->type == XML_ELEMENT_NODE) found |= DropPrefixes(*child);
  }
  return found;
}

XPathContext NewXPathContext(xmlDoc* document) {
  StartLibxml();
  XPathContext context(xmlXPathNewContext(document));
  if (!context) throw std::bad_alloc();
  context->node = reinterpret_cast<xmlNode*>(document);
  xmlXPathSetErrorHandler(context.get(), [](void* /*data*/, const xmlError* /*error*/) {}, nullptr);
  return context;
}

Error InvalidXPath(std::string_view path, std::string_view problem) {
  return {codes::kInvalidParameterValue,
          {fmt::format("the path '{}' {}", Printable(path), problem),
           "write XPath 1.0 without prefixes, such as 'a/b/text()'"}};
}

bool IsTextNode(const xmlNode* node) {
  return node != nullptr && (node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE);
}

}  // namespace

bool XmlEvent::IsBlank() const {
  return kind == Kind::kText && text.find_first_not_of(" \t\r\n") == std::string::npos;
}

std::vector<XmlEvent> ReadXmlEvents(std::string_view xml) {
  const XmlDocument document = ParseXml(xml, XML_PARSE_NOCDATA, /*allow_trailer=*/true);
  const xmlNode* root = document ? xmlDocGetRootElement(document.get()) : nullptr;
  std::vector<XmlEvent> events;
  if (root != nullptr && !AddXmlEvents(*root, events)) events.clear();
  return events;
}

struct XPath::Program {
  XmlHandle<xmlXPathCompExpr, xmlXPathFreeCompExpr> code;
  bool reads_prefixes = false;
};

/// What a path gives for one document.
class XPath::Result {
 public:
  Result(const XPath& path, std::string_view xml, int options)
      : document_(ParseXml(xml, options | XML_PARSE_NOENT)) {
    if (!document_) {
      throw Error(codes::kInvalidValue, {fmt::format("'{}' is not valid XML", Printable(xml)),
                                         "correct the text, or leave out such rows first"});
    }
    if (DropPrefixes(*xmlDocGetRootElement(document_.get())) && path.program_->reads_prefixes) {
      throw Error(codes::kUnsupported,
                  {"name(), and a name after // or ::, are not supported in XML that has prefixes",
                   "write //*[local-name() = 'a'] for //a"});
    }
    object_.reset(
        xmlXPathCompiledEval(path.program_->code.get(), NewXPathContext(document_.get()).get()));
    if (!object_) throw InvalidXPath(path.path_, "cannot be evaluated");
  }

  [[nodiscard]] xmlXPathObject* get() const { return object_.get(); }

 private:
  XmlDocument document_;
  XmlHandle<xmlXPathObject, xmlXPathFreeObject> object_;
};

XPath::XPath(std::string path) : path_(std::move(path)), program_(std::make_unique<Program>()) {
  // Java ignores a prefix when it steps to a child or an attribute, and not always otherwise.
  static const Regex kHeedsPrefix(
      R"((?<![\w-])name\s*\(|(?://|::)\s*@?[\p{L}_][\w.-]*+(?!\s*[(:]))");
  program_->code.reset(xmlXPathCtxtCompile(NewXPathContext(nullptr).get(), XmlChars(path_)));
  if (!program_->code) throw InvalidXPath(path_, "is not valid");
  program_->reads_prefixes = Matches(kHeedsPrefix, path_).Next();
}

XPath::~XPath() = default;

bool XPath::Boolean(std::string_view xml) const {
  return xmlXPathCastToBoolean(Result(*this, xml, XML_PARSE_NOCDATA).get()) != 0;
}

/// libxml2's own conversions between numbers and text take exponents, and lose digits.
double XPath::Number(std::string_view xml) const {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const Result result(*this, xml, XML_PARSE_NOCDATA);
  if (result.get()->type == XPATH_NUMBER || result.get()->type == XPATH_BOOLEAN) {
    return xmlXPathCastToNumber(result.get());
  }
  const std::string text = TakeXmlText(xmlXPathCastToString(result.get()));
  if (Trim(text).find_first_not_of("-.0123456789") != std::string_view::npos) return kNan;
  return ParseSparkDouble(text).value_or(kNan);
}

std::string XPath::String(std::string_view xml) const {
  const Result result(*this, xml, XML_PARSE_NOCDATA);
  if (result.get()->type != XPATH_NUMBER || !std::isfinite(result.get()->floatval)) {
    return TakeXmlText(xmlXPathCastToString(result.get()));
  }
  const double number = result.get()->floatval;
  const Decimal shortest = ShortestDecimal(number == 0 ? 0 : number);
  std::string text = FormatDecimal(shortest.unscaled, std::max(shortest.scale, 0));
  if (shortest.scale < 0) text.append(static_cast<std::size_t>(-shortest.scale), '0');
  return text;
}

std::vector<std::optional<std::string>> XPath::Values(std::string_view xml) const {
  const Result result(*this, xml, 0);
  if (result.get()->type != XPATH_NODESET) throw InvalidXPath(path_, "does not give nodes");
  const xmlNodeSet* nodes = result.get()->nodesetval;
  std::vector<std::optional<std::string>> values;
  for (int i = 0; nodes != nullptr && i < nodes->nodeNr; ++i) {
    const xmlNode* node = nodes->nodeTab[i];
    if (node->type == XML_ELEMENT_NODE || node->type == XML_DOCUMENT_NODE) {
      values.emplace_back();
    } else if (!IsTextNode(node) || !IsTextNode(node->prev)) {  // Java gives a run's first piece.
      values.emplace_back(TakeXmlText(xmlNodeGetContent(node)));
    }
  }
  return values;
}

}  // namespace weir::formats
