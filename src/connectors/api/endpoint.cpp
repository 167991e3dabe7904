#include "connectors/api/endpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "connectors/cursor.h"
#include "connectors/web_settings.h"

namespace weir::connectors::api {
namespace {

using formats::OptionReader;

/// Moves the options below `prefix` out of `options`. Their names are the API's, in which case
/// counts.
Options ExtractBelow(Options& options, std::string_view prefix) {
  const auto is_below = [&](const Option& option) { return option.name.starts_with(prefix); };
  Options below;
  for (const Option& option : options) {
    if (is_below(option))
      below.push_back({option.name.substr(prefix.size()), option.value, option.location});
  }
  std::erase_if(options, is_below);
  return below;
}

DataType HintedType(const Option& hint) {
  static const std::map<std::string, TypeKind> kKinds = {{"string", TypeKind::kString},
                                                         {"boolean", TypeKind::kBoolean},
                                                         {"int", TypeKind::kInt},
                                                         {"bigint", TypeKind::kLong},
                                                         {"double", TypeKind::kDouble},
                                                         {"date", TypeKind::kDate},
                                                         {"timestamp", TypeKind::kTimestamp}};
  constexpr std::string_view kDecimal = "decimal(";
  std::string text = ToLower(hint.value);
  std::erase(text, ' ');
  if (kKinds.contains(text)) return kKinds.at(text);
  if (text.starts_with(kDecimal) && text.ends_with(')')) {
    text.pop_back();
    const std::vector<std::string> digits = Split(text.substr(kDecimal.size()), ',');
    const auto precision = digits.size() == 2 ? ParseInteger(digits[0]).value_or(0) : 0;
    const auto scale = digits.size() == 2 ? ParseInteger(digits[1]).value_or(-1) : -1;
    if (precision >= 1 && precision <= kMaxDecimalPrecision && scale >= 0 && scale <= precision)
      return DataType::Decimal(static_cast<int>(precision), static_cast<int>(scale));
  }
  OptionReader::Fail(hint, fmt::format("cannot be '{}'", Printable(hint.value)),
                     "write string, boolean, int, bigint, double, \"decimal(18,2)\", date or "
                     "timestamp");
}

http::Url TableUrl(http::Url url, OptionReader& options, const TableRequest& request) {
  const Option* option = options.Find("path");
  if (option != nullptr && (option->value.find_first_of("?#") != std::string::npos ||
                            option->value.find("://") != std::string::npos)) {
    OptionReader::Fail(*option, "is more than a path",
                       "give only what follows `base_url`, and the parameters under `query`");
  }
  const std::string path = option == nullptr ? PercentEncode(request.id.name, "/")
                                             : PercentEncode(option->value, "/:@!$&'()*+,;=%");
  if (path.empty()) return url;
  if (!url.path.ends_with('/')) url.path += '/';
  url.path += path.substr(path.starts_with('/') ? 1 : 0);
  return url;
}

class PagingReader {
 public:
  explicit PagingReader(OptionReader& options) : options_(options) {}

  Paging Read() {
    using Type = Paging::Type;
    type_ = options_.Find("paging.type");
    if (const auto type =
            options_.Choice("paging.type", {"none", "link", "token", "offset", "page"}))
      paging_.type = static_cast<Type>(*type);
    const bool is_token = paging_.type == Type::kToken;
    const bool is_link = paging_.type == Type::kLink;
    const bool has_parameter = is_token || paging_.IsNumbered();
    paging_.parameter = Take("paging.parameter", has_parameter);
    paging_.next_path = Take("paging.next_path", is_token || is_link);
    paging_.last_field = Take("paging.last_field", is_token);
    paging_.more_path = Take("paging.more_path", has_parameter || is_link);
    paging_.total_path = Take("paging.total_path", has_parameter || is_link);
    const bool has_first = !Take("paging.first", paging_.IsNumbered()).empty();
    TakeNumber("paging.first", 0, paging_.first);
    TakeNumber("paging.max_pages", 1, paging_.most_pages);
    if (has_parameter && paging_.parameter.empty())
      Lacks("a `parameter`", "name the query parameter that chooses the page");
    if (is_token && paging_.next_path.empty() == paging_.last_field.empty()) {
      Lacks("either a `next_path` or a `last_field`",
            "name the reply's field that has the token, or else the field of its last record");
    }
    if (paging_.type == Type::kPage && !has_first)
      Lacks("a `first`", "give the first page's number, 0 or 1");
    return paging_;
  }

 private:
  std::string Take(std::string_view name, bool applies) {
    const Option* option = options_.Find(name);
    if (option == nullptr) return "";
    if (applies) return option->value;
    OptionReader::Fail(*option,
                       type_ == nullptr ? "needs a `paging.type`"
                                        : "does not go with the type " + Printable(type_->value),
                       "the types are link, token, offset, page and none");
  }

  void TakeNumber(std::string_view name, std::int64_t least, std::int64_t& number) {
    constexpr std::int64_t kLargest = 1'000'000'000;
    const Option* option = options_.Find(name);
    if (option == nullptr) return;
    number = ParseInteger(option->value).value_or(-1);
    if (number >= least && number <= kLargest) return;
    OptionReader::Fail(*option, "has no usable value",
                       fmt::format("write a whole number from {}", least));
  }

  [[noreturn]] void Lacks(std::string_view what, std::string remedy) const {
    OptionReader::Fail(*type_, fmt::format("is {}, which needs {}", Printable(type_->value), what),
                       std::move(remedy));
  }

  OptionReader& options_;
  const Option* type_ = nullptr;
  Paging paging_;
};

}  // namespace

Endpoint Endpoint::Read(const http::Url& base, const TableRequest& request) {
  Options own = request.options;
  for (const Option& option : own) {
    if (option.value.find("${") == std::string::npos) continue;
    OptionReader::Fail(option, "has a ${...}, which only a connection can have",
                       "give a secret as the connection's `token`, with `token_parameter`");
  }
  const Options query = ExtractBelow(own, "query.");
  const Options hints = ExtractBelow(own, "column_types.");
  OptionReader options(std::move(own));
  Endpoint endpoint{.name = request.id.ToString(),
                    .location = request.location,
                    .url = TableUrl(base, options, request),
                    .records_path = options.Text("records_path").value_or(""),
                    .may_omit_records = options.Flag("may_omit_records").value_or(false),
                    .keys = request.primary_keys,
                    .version_keys = request.primary_keys,
                    .paging = PagingReader(options).Read(),
                    .cursor = CursorStyle::Read(options, request)};
  if (!endpoint.keys.empty() && !request.cursor.empty())
    endpoint.version_keys.push_back(request.cursor);
  if (const auto names = options.Text("flatten")) endpoint.flattened = Split(*names, ',');
  for (const Option& hint : hints) endpoint.declared.push_back({hint.name, HintedType(hint)});
  for (const Option& parameter : query) endpoint.url.SetParameter(parameter.name, parameter.value);
  for (const char* name : {"query", "column_types", "paging"}) {
    if (const Option* option = options.Find(name)) {
      OptionReader::Fail(
          *option, "must be a map",
          option->name == "paging" ? "write it as {type: link}" : "write it as {name: value}");
    }
  }
  options.RefuseUnknown();
  if (!request.cursor.empty()) RequireFittingOverlap(request, endpoint.cursor.IsTime());
  if (!request.cursor.empty() && endpoint.cursor.parameter.empty()) {
    throw Error(codes::kInvalidOption, request.location,
                {.cause = endpoint.name + " has a cursor, but no `cursor_parameter`",
                 .remedy = "in connector_options, name the query parameter that asks for records "
                           "from a given time on"});
  }
  return endpoint;
}

std::string Endpoint::Digest() const {
  std::vector<std::string> parameters = Split(url.query, '&');
  std::ranges::sort(parameters);
  return Sha256Hex(fmt::format("{}{} {} {:?} {}", url.Origin(), url.path, Join(parameters, "&"),
                               records_path, static_cast<int>(cursor.type)))
      .substr(0, 16);
}

void Endpoint::Refuse(const std::string& predicate, std::string remedy) const {
  throw Error(codes::kSourceRefused, location,
              {.cause = name + " " + predicate, .remedy = std::move(remedy)});
}

}  // namespace weir::connectors::api
