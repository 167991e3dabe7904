#include "connectors/salesforce/rest_query.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/text.h"

namespace weir::connectors::salesforce {
namespace {

/// The URI and the headers may have 16,384 bytes together. The rest is for conditions and a token.
constexpr std::size_t kLongestFieldList = 12'000;
constexpr std::size_t kShortestFieldList = 200;
constexpr int kMostVainRestarts = 5;

std::string IdCondition(std::string_view comparison, std::string_view id) {
  if (id.empty()) return "";
  std::string literal;
  for (const char c : id) literal += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return fmt::format("{} {} '{}'", kIdField, comparison, literal);
}

[[noreturn]] void ThrowOddReply(const std::string& object, std::string_view problem) {
  throw Error(codes::kSourceUnavailable,
              {.cause = fmt::format("a page of {} from Salesforce {}", object, problem),
               .remedy = "try again, and check that no proxy changes the replies"});
}

}  // namespace

http::Reply QueryAll(Org& org, const std::string& soql) {
  http::Url url = org.Address("queryAll");
  url.SetParameter("q", soql);
  return org.Call({.url = url});
}

RestQuery::RestQuery(Org& org, const Selection& selection, std::string condition, std::string after)
    : org_(org),
      selection_(selection),
      condition_(std::move(condition)),
      last_id_(std::move(after)),
      id_(selection.PositionOf(kIdField)),
      stamp_(selection.PositionOf(selection.object().stamp)),
      list_bytes_(kLongestFieldList) {
  SplitFields();
}

void RestQuery::SplitFields() {
  const std::vector<std::string>& fields = selection_.fields();
  Group shared = {id_, stamp_};
  std::erase(shared, fields.size());
  groups_ = {shared};
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (i == id_ || i == stamp_) continue;
    if (bytes + fields[i].size() > list_bytes_) {
      groups_.push_back(shared);
      bytes = 0;
    }
    groups_.back().push_back(i);
    bytes += fields[i].size() + 1;
  }
  if (groups_.size() == 1 || selection_.object().is_ordered) return;
  throw Error(codes::kSourceRefused,
              {.cause = fmt::format("{} has too many fields for one query, and no order of Id by "
                                    "which to join several",
                                    selection_.object().name),
               .remedy = "choose fewer with `include_columns`"});
}

http::Reply RestQuery::Ask(const Group& group, std::vector<std::string> conditions) {
  std::vector<std::string> fields;
  for (const std::size_t field : group) fields.push_back(selection_.fields()[field]);
  conditions.insert(conditions.begin(), condition_);
  const char* order = selection_.object().is_ordered ? " ORDER BY Id" : "";
  return QueryAll(org_, selection_.Soql(fields, std::move(conditions)) + order);
}

http::Reply RestQuery::AskFirstGroup() {
  http::Reply reply = Ask(groups_.front(), {IdCondition(">", last_id_)});
  if (!started_) started_ = reply.Began();
  return reply;
}

std::optional<std::int64_t> RestQuery::Size() {
  while (!(ahead_ = AskFirstGroup())->IsSuccess()) {
    const http::Reply reply = *std::exchange(ahead_, std::nullopt);
    if (Fault::Of(reply).code == "QUERY_TIMEOUT") return std::nullopt;
    Recover(reply);
  }
  const http::Json json = Org::Expect(*ahead_, selection_.object().name);
  return ParseInteger(http::MemberText(json.root(), "totalSize")).value_or(0);
}

void RestQuery::ReadPage(const Visitor& visit) {
  if (!ahead_) ahead_ = next_ ? org_.Call({.url = *next_}) : AskFirstGroup();
  const http::Reply reply = *std::exchange(ahead_, std::nullopt);
  if (!reply.IsSuccess()) return Recover(reply);

  Batch batch;
  next_ = Take(reply, groups_.front(), batch);
  bool is_whole = true;
  for (std::size_t i = 1; i < groups_.size() && !batch.records.empty(); ++i)
    is_whole = Complete(groups_[i], batch) && is_whole;
  for (const std::vector<Cell>& record : batch.records) visit(record);
  if (!batch.records.empty()) {
    if (selection_.object().is_ordered) last_id_ = batch.records.back()[id_].text;
    vain_restarts_ = 0;
  }
  is_done_ = is_whole && !next_;
  if (is_whole) return;
  next_.reset();
  if (++vain_restarts_ <= kMostVainRestarts) return;
  throw Error(codes::kSourceUnavailable,
              {.cause = fmt::format("a record of {} changes faster than its {} can be read",
                                    selection_.object().name,
                                    Count(std::ssize(selection_.fields()), "field")),
               .remedy = "try again, or choose fewer with `include_columns`"});
}

std::optional<http::Url> RestQuery::Take(const http::Reply& reply, const Group& group,
                                         Batch& batch) const {
  using Kind = http::JsonNode::Kind;
  const std::string& object = selection_.object().name;
  const std::vector<std::string>& fields = selection_.fields();
  const http::JsonNode* root = batch.replies.emplace_back(Org::Expect(reply, object)).root();
  const http::JsonNode* records = http::Member(root, "records");
  if (!http::IsKind(records, Kind::kArray)) ThrowOddReply(object, "has no records");

  for (const http::JsonNode* record : http::Children(records)) {
    std::vector<Cell>& cells = batch.records.emplace_back(fields.size());
    // Fields come in the order of the query, after the record's attributes.
    const std::vector<const http::JsonNode*> values = http::Children(record);
    for (std::size_t i = 0; i < group.size(); ++i) {
      const std::string& field = fields[group[i]];
      const bool is_in_place = i + 1 < values.size() && values[i + 1]->key == field;
      const http::JsonNode* value = is_in_place ? values[i + 1] : http::Member(record, field);
      if (value == nullptr) {
        throw Error(codes::kSourceSchemaChanged,
                    {.cause = fmt::format("a record of {} came without its {}", object, field),
                     .remedy = "if it lasts, name the field in `exclude_columns`"});
      }
      const bool is_nested = value->kind == Kind::kObject || value->kind == Kind::kArray;
      if (is_nested) formats::AppendJson(batch.texts.emplace_back(), *value);
      cells[group[i]] = Cell::Text(is_nested ? batch.texts.back() : http::ScalarText(value));
    }
  }
  if (http::MemberText(root, "done") == "true") return std::nullopt;
  const std::string link = http::MemberText(root, "nextRecordsUrl");
  auto next = link.empty() ? std::nullopt : reply.url.Resolve(link);
  if (!next || next->Target() == reply.url.Target())
    ThrowOddReply(object, "is not the last, and leads to no other");
  return next;
}

bool RestQuery::Complete(const Group& group, Batch& batch) {
  Batch part;
  http::Reply reply = Ask(group, {IdCondition(">=", batch.records.front()[id_].text),
                                  IdCondition("<=", batch.records.back()[id_].text)});
  while (reply.IsSuccess()) {
    const std::optional<http::Url> next = Take(reply, group, part);
    if (!next) break;
    reply = org_.Call({.url = *next});
  }
  if (!reply.IsSuccess()) {
    batch.records.clear();
    Recover(reply);
    return false;
  }

  std::unordered_map<std::string_view, const std::vector<Cell>*> by_id;
  for (const std::vector<Cell>& record : part.records) by_id[record[id_].text] = &record;
  const std::size_t expected = batch.records.size();
  for (std::size_t row = 0; row < batch.records.size(); ++row) {
    std::vector<Cell>& record = batch.records[row];
    const std::vector<Cell>* rest = by_id[record[id_].text];
    if (rest == nullptr ||
        (stamp_ < record.size() && (*rest)[stamp_].text != record[stamp_].text)) {
      batch.records.resize(row);
      break;
    }
    for (const std::size_t field : group)
      record[field].text = batch.texts.emplace_back((*rest)[field].text);
  }
  return batch.records.size() == expected;
}

void RestQuery::Recover(const http::Reply& reply) {
  const std::string code = Fault::Of(reply).code;
  const bool is_ordered = selection_.object().is_ordered;
  // Formulas count as their whole text, so that even a short list of them can be too much.
  const bool is_too_long =
      reply.status == 414 || reply.status == 431 || code == "QUERY_TOO_COMPLICATED";
  // A locator may not outlive the session that it was made in.
  const bool has_expired =
      code == "INVALID_QUERY_LOCATOR" || (reply.status == 401 && reply.url.query.empty());
  next_.reset();
  if (is_ordered && is_too_long && list_bytes_ > kShortestFieldList) {
    std::size_t bytes = 0;
    for (const std::string& field : selection_.fields()) bytes += field.size() + 1;
    list_bytes_ = std::min(list_bytes_, bytes) / 2;
    vain_restarts_ = 0;
    return SplitFields();
  }
  if (!is_ordered || !has_expired || ++vain_restarts_ > kMostVainRestarts)
    Org::Refuse(reply, selection_.object().name);
}

}  // namespace weir::connectors::salesforce
