#include "connectors/api/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>

#include "base/text.h"

namespace weir::connectors::api {
namespace {

using http::JsonNode;
using JsonKind = JsonNode::Kind;

/// In lower case, and with letters only.
constexpr std::array kNamesOfNext = {
    "next",        "nexturl",     "nexturi",       "nextlink",       "nextpage",
    "nextpageurl", "nextpageuri", "nextpagelink",  "nextpagetoken",  "nexttoken",
    "nextcursor",  "nextoffset",  "odatanextlink", "nextrecordsurl", "continuationtoken",
    "hasmore",     "hasnext",     "hasnextpage",   "more",           "moreresults"};
constexpr std::array kNamesOfTotal = {"total",      "count",        "totalcount",
                                      "totalitems", "totalresults", "totalrecords",
                                      "totalsize",  "totalelements"};
constexpr std::array kNamesOfPageCount = {"totalpages", "lastpage", "pagecount"};

std::string LettersOf(std::string_view name) {
  std::string letters = ToLower(name);
  std::erase_if(letters, [](unsigned char c) { return std::isalpha(c) == 0; });
  return letters;
}

/// Some APIs give these on their last page too, beside a flag that says so.
bool IsPlaceAfter(std::string_view name, const JsonNode& node) {
  return name == "aftercursor" || name == "afterurl" ||
         (name == "offset" && node.kind == JsonKind::kString && !ParseInteger(node.text));
}

/// Visits the fields of `object` and of the objects in it, with their paths.
void VisitEnvelope(const JsonNode* object, const std::string& prefix, int levels,
                   const std::function<void(const std::string&, const JsonNode&)>& visit) {
  if (levels == 0 || !http::IsKind(object, JsonKind::kObject)) return;
  for (const JsonNode* field : http::Children(object)) {
    const std::string path = prefix + std::string(field->key);
    visit(path, *field);
    VisitEnvelope(field, path + ".", levels - 1, visit);
  }
}

void VisitEnvelope(const JsonNode* root,
                   const std::function<void(const std::string&, const JsonNode&)>& visit) {
  VisitEnvelope(root, "", 4, visit);
}

[[noreturn]] void ThrowNoJson(const http::Reply& reply, const Endpoint& endpoint) {
  const std::string_view body = Trim(reply.body);
  if (!formats::IsValidUtf8(body))
    endpoint.Refuse("came in another encoding than UTF-8", "ask for UTF-8, which JSON requires");
  if (body.starts_with('<')) {
    endpoint.Refuse("came as HTML or XML, not as JSON",
                    "check `base_url` and `path`, and that no sign-in page answers instead");
  }
  // A proxy may have cut it short.
  throw Error(codes::kSourceUnavailable, endpoint.location,
              {.cause = fmt::format("a page of {} is {}", endpoint.name,
                                    body.empty() ? "empty" : "not one valid JSON object or array"),
               .remedy = "try again; if it lasts, check `path`, and ask for JSON with `headers`"});
}

[[noreturn]] void ThrowNoRecords(const JsonNode* root, const Endpoint& endpoint) {
  std::vector<std::string> lists;
  VisitEnvelope(root, [&](const std::string& path, const JsonNode& node) {
    if (node.kind == JsonKind::kArray) lists.push_back(http::Excerpt(path));
  });
  const std::string& path = endpoint.records_path;
  std::string remedy = "set `records_path` to where the list is: " + ListNames(lists);
  if (lists.empty()) {
    remedy =
        "check `path` and `records_path`; if the API leaves an empty list out, set "
        "`may_omit_records: true`";
  }
  if (http::IsKind(root, JsonKind::kArray)) remedy = "remove `records_path`: the reply is the list";
  endpoint.Refuse(path.empty() ? "came as a reply that is no list"
                               : fmt::format("came with no list at '{}'", Printable(path)),
                  remedy);
}

/// Some APIs report a failure with the status 200. Taken for an empty list, it would delete rows.
void RefuseReportedError(const JsonNode* root, const Endpoint& endpoint) {
  const auto refuse = [&](const JsonNode& error) {
    std::string text;
    formats::AppendJson(text, error);
    endpoint.Refuse("came as an error: " + http::Excerpt(text),
                    "check the credentials and the table's connector_options");
  };
  for (const char* name : {"error", "errors"}) {
    const JsonNode* error = http::Member(root, name);
    if (error != nullptr && IsTruthy(*error)) refuse(*error);
  }
  if (!http::IsKind(root, JsonKind::kObject)) return;
  for (const JsonNode* field : http::Children(root)) {
    const std::string name = ToLower(field->key);
    const std::string text = ToLower(http::ScalarText(field));
    if (((name == "success" || name == "ok") && (text == "false" || text == "0")) ||
        (name == "status" && (text == "error" || text == "fail" || text == "failed"))) {
      refuse(*root);
    }
  }
}

void AddFields(const JsonNode* object, const std::string& path, const std::string& prefix,
               const Endpoint& endpoint, Record& record) {
  for (const JsonNode* field = object->First(); field != object->After(); field = field->After()) {
    const std::string key(field->key.empty() ? "_unnamed" : field->key);
    const bool is_flattened =
        !endpoint.flattened.empty() && std::ranges::count(endpoint.flattened, path + key) > 0;
    if (is_flattened && field->kind == JsonKind::kObject) {
      AddFields(field, path + key + ".", prefix + key + "_", endpoint, record);
    } else if (!is_flattened || field->kind != JsonKind::kNull) {
      record.fields.push_back({prefix + key, field});
    }
  }
}

}  // namespace

bool IsTruthy(const JsonNode& node) {
  if (node.kind == JsonKind::kArray || node.kind == JsonKind::kObject) return node.children > 0;
  const std::string_view text = http::ScalarText(&node);
  return !text.empty() && text != "false" && text != "0";
}

const JsonNode* Record::Find(std::string_view column) const {
  auto found = std::ranges::find(fields, column, &Field::column);
  if (found == fields.end()) {
    found = std::ranges::find_if(
        fields, [&](const Field& field) { return EqualsIgnoreCase(field.column, column); });
  }
  return found == fields.end() || found->value->kind == JsonKind::kNull ? nullptr : found->value;
}

std::string Record::Identity(const std::vector<std::string>& keys) const {
  std::string text;
  if (keys.empty()) formats::AppendJson(text, *object);
  for (const std::string& key : keys) {
    if (const JsonNode* value = Find(key)) formats::AppendJson(text, *value);
    text += ',';
  }
  return text;
}

Page Page::Read(const http::Reply& reply, const Endpoint& endpoint) {
  constexpr int kNoContent = 204;
  if (reply.status == kNoContent) return {};
  Page page{.json = http::Json(reply.body)};
  const JsonNode* root = page.json.root();
  if (root == nullptr) ThrowNoJson(reply, endpoint);
  const JsonNode* list = endpoint.records_path.empty() ? root : page.At(endpoint.records_path);
  if (list == nullptr || list->kind != JsonKind::kArray || list->children == 0)
    RefuseReportedError(root, endpoint);
  page.lacks_list =
      http::IsKind(list, JsonKind::kNull) ||
      (list == nullptr && endpoint.may_omit_records && root->kind == JsonKind::kObject);
  if (page.lacks_list) return page;
  if (!http::IsKind(list, JsonKind::kArray)) ThrowNoRecords(root, endpoint);
  for (const JsonNode* object : http::Children(list)) {
    if (object->kind != JsonKind::kObject) {
      endpoint.Refuse("has a record that is no JSON object",
                      "set `records_path` to a list of objects");
    }
    Record& record = page.records.emplace_back(Record{.object = object});
    record.fields.reserve(object->children);
    AddFields(object, "", "", endpoint, record);
  }
  return page;
}

const JsonNode* Page::At(std::string_view path) const {
  return path.empty() ? nullptr : http::Descend(json.root(), path);
}

std::string Page::SignOfMore(const http::Reply& reply, bool counts_totals) const {
  std::string next;
  std::string total;
  const auto note_total = [&](const std::string& path, const std::string& name,
                              std::string_view text) {
    const std::int64_t number = ParseInteger(text).value_or(0);
    if ((std::ranges::count(kNamesOfTotal, name) > 0 && number > std::ssize(records)) ||
        (std::ranges::count(kNamesOfPageCount, name) > 0 && number > 1)) {
      total = path;
    }
  };
  for (const http::Header& header : reply.headers) {
    const std::string name = LettersOf(header.name);
    if (name.starts_with('x'))
      note_total(header.name, name.substr(name.starts_with("xwp") ? 3 : 1), Trim(header.value));
  }
  const bool is_last = FlagOfMore() == false;
  VisitEnvelope(json.root(), [&](const std::string& path, const JsonNode& node) {
    const std::string name = LettersOf(node.key);
    const bool leads_on =
        std::ranges::count(kNamesOfNext, name) > 0 || (!is_last && IsPlaceAfter(name, node));
    if (next.empty() && leads_on && IsTruthy(node)) next = path;
    note_total(path, name, http::ScalarText(&node));
  });
  if (next.empty() && reply.Link("next")) next = "Link";
  return next.empty() && counts_totals ? total : next;
}

std::optional<bool> Page::FlagOfMore() const {
  std::optional<bool> flag;
  VisitEnvelope(json.root(), [&](const std::string& /*path*/, const JsonNode& node) {
    const std::string_view text = http::ScalarText(&node);
    if ((text == "true" || text == "false") &&
        std::ranges::count(kNamesOfNext, LettersOf(node.key)) > 0) {
      flag = flag.value_or(false) || text == "true";
    }
  });
  return flag;
}

}  // namespace weir::connectors::api
