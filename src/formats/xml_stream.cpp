#include "formats/xml_stream.h"

#include <fmt/format.h>
#include <libxml/SAX2.h>
#include <libxml/parser.h>

#include <algorithm>
#include <exception>
#include <new>
#include <utility>
#include <vector>

#include "base/text.h"
#include "formats/input.h"

namespace weir::formats {

class XmlStream::Parser {
 public:
  Parser(XmlHandler& handler, std::string path, std::string part, bool is_utf8)
      : handler_(handler), path_(std::move(path)), part_(std::move(part)) {
    xmlInitParser();
    xmlSAXHandler calls{.entityDecl = OnEntity,
                        .characters = OnText,
                        .ignorableWhitespace = OnText,
                        .cdataBlock = OnText,
                        .initialized = XML_SAX2_MAGIC,
                        .startElementNs = OnStart,
                        .endElementNs = OnEnd,
                        .serror = OnError};
    context_.reset(xmlCreatePushParserCtxt(&calls, this, nullptr, 0, nullptr));
    if (!context_) throw std::bad_alloc();
    // NOENT resolves `&amp;` in attributes, and is safe as no other entity can be declared.
    xmlCtxtSetOptions(context_.get(), XML_PARSE_NONET | XML_PARSE_NO_XXE | XML_PARSE_NOENT |
                                          XML_PARSE_HUGE | (is_utf8 ? XML_PARSE_IGNORE_ENC : 0));
  }

  void Feed(std::string_view piece, bool last) {
    unheard_ += piece.size();
    xmlParseChunk(context_.get(), piece.data(), static_cast<int>(piece.size()), last ? 1 : 0);
    if (failure_) std::rethrow_exception(failure_);
    if (unheard_ > kMaxRecordBytes) throw RecordTooLong(Place());
  }

  [[nodiscard]] std::int64_t line() const { return xmlSAX2GetLineNumber(context_.get()); }

 private:
  static std::string_view View(const xmlChar* text) {
    return text == nullptr ? "" : reinterpret_cast<const char*>(text);
  }
  static std::string_view View(const xmlChar* text, std::ptrdiff_t length) {
    return {reinterpret_cast<const char*>(text), static_cast<std::size_t>(length)};
  }

  [[nodiscard]] Location Place() const {
    return Location::InFile(path_, part_.empty() ? line() : 0);
  }

  /// No exception may pass through libxml2.
  template <class Work>
  static void Guard(void* data, const Work& work) {
    Parser& self = *static_cast<Parser*>(data);
    if (self.failure_) return;
    self.unheard_ = 0;
    try {
      work(self);
    } catch (...) {
      self.failure_ = std::current_exception();
    }
  }

  static void OnStart(void* data, const xmlChar* local, const xmlChar* prefix,
                      const xmlChar* /*uri*/, int /*namespace_count*/,
                      const xmlChar** /*namespaces*/, int count, int /*defaulted*/,
                      const xmlChar** given) {
    constexpr int kSlots = 5;  // Local name, prefix, URI, and the start and end of the value.
    Guard(data, [&](Parser& self) {
      if (++self.depth_ > kMaxXmlNesting) throw NestedTooDeep(self.Place(), kMaxXmlNesting);
      self.attributes_.clear();
      for (int i = 0; i < count; ++i, given += kSlots) {
        self.attributes_.push_back(
            {{View(given[1]), View(given[0])}, View(given[3], given[4] - given[3])});
      }
      self.handler_.OnStart({View(prefix), View(local)}, self.attributes_);
    });
  }

  static void OnEnd(void* data, const xmlChar* local, const xmlChar* prefix,
                    const xmlChar* /*uri*/) {
    Guard(data, [&](Parser& self) {
      --self.depth_;
      self.handler_.OnEnd({View(prefix), View(local)});
    });
  }

  static void OnText(void* data, const xmlChar* text, int length) {
    Guard(data, [&](Parser& self) { self.handler_.OnText(View(text, length)); });
  }

  static void OnEntity(void* data, const xmlChar* name, int /*type*/, const xmlChar* /*public_id*/,
                       const xmlChar* /*system_id*/, xmlChar* /*content*/) {
    Guard(data, [&](Parser& self) {
      xmlStopParser(self.context_.get());
      throw Error(codes::kUnsupported, self.Place(),
                  {.cause = fmt::format("the XML declares the entity '{}'", Printable(View(name))),
                   .remedy = "expand its entities first, as with `xmllint --noent --dropdtd`"});
    });
  }

  /// As in Spark, a prefix needs no declaration.
  static void OnError(void* data, const xmlError* error) {
    if (error->level < XML_ERR_ERROR || error->domain == XML_FROM_NAMESPACE) return;
    Guard(data, [&](Parser& self) {
      const std::string_view message = error->message == nullptr ? "" : Trim(error->message);
      throw DamagedFile(
          self.path_,
          fmt::format("the XML{}{} is malformed or cut short ({})",
                      self.part_.empty() ? "" : " of ", Printable(self.part_), Printable(message)),
          self.Place().line);
    });
  }

  static void Free(xmlParserCtxt* context) {
    xmlFreeDoc(context->myDoc);  // It makes one for the entities of a DTD.
    xmlFreeParserCtxt(context);
  }

  XmlHandler& handler_;
  std::string path_;
  std::string part_;
  std::unique_ptr<xmlParserCtxt, decltype(&Free)> context_{nullptr, Free};
  std::vector<XmlAttribute> attributes_;
  std::exception_ptr failure_;
  std::size_t unheard_ = 0;  // Bytes since the last call, which libxml2 may be holding.
  int depth_ = 0;
};

std::string_view AttributeOf(std::span<const XmlAttribute> attributes, std::string_view local) {
  const auto found = std::ranges::find_if(
      attributes, [&](const XmlAttribute& each) { return each.name.local == local; });
  return found == attributes.end() ? std::string_view() : found->value;
}

XmlStream::XmlStream(XmlHandler& handler, std::string path, std::string part, bool is_utf8)
    : parser_(std::make_unique<Parser>(handler, std::move(path), std::move(part), is_utf8)) {}
XmlStream::~XmlStream() = default;

void XmlStream::Feed(std::string_view piece, bool last) { parser_->Feed(piece, last); }
std::int64_t XmlStream::line() const { return parser_->line(); }

}  // namespace weir::formats
