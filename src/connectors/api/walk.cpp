#include "connectors/api/walk.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/ids.h"
#include "base/text.h"

namespace weir::connectors::api {
namespace {

using PagingType = Paging::Type;

/// The anchors are the last so many records of a page.
constexpr std::size_t kMostAnchors = 200;

std::string ShortDigest(std::string_view text) { return Sha256Hex(text).substr(0, 16); }

[[noreturn]] void ThrowRepeated(const Endpoint& endpoint) {
  endpoint.Refuse("gives the same records for page after page",
                  "check `paging.parameter`; if the API repeats its last page, give "
                  "`paging.more_path` or `paging.total_path`");
}

std::string NumberText(std::optional<std::int64_t> number) {
  return number ? std::to_string(*number) : "";
}

}  // namespace

Walk::Walk(Service& service, const Endpoint& endpoint, std::optional<std::int64_t> bound,
           Fetch fetch)
    : service_(service),
      endpoint_(endpoint),
      paging_(endpoint.paging),
      bound_(bound),
      fetch_(std::move(fetch)),
      number_(paging_.first) {}

http::TextMap Walk::Save() const {
  return {{"next", next_},
          {"number", NumberText(number_)},
          {"pages", NumberText(pages_)},
          {"passed", NumberText(passed_)},
          {"page_size", NumberText(page_size_)},
          {"total", NumberText(total_)},
          {"least_total", NumberText(least_total_)},
          {"started", NumberText(started_)},
          {"has_said_more", has_said_more_ ? "true" : ""},
          {"anchors", anchors_},
          {"overlaps", overlaps_ ? "true" : ""},
          {"steps_back", steps_back_ ? "true" : ""},
          {"content", content_},
          {"repeats", NumberText(repeats_)},
          {"farthest_return", NumberText(farthest_return_)},
          {"vain_returns", NumberText(vain_returns_)},
          {"landmark", landmark_}};
}

void Walk::Resume(http::TextMap saved, bool may_have_expired) {
  next_ = saved["next"];
  number_ = ParseInteger(saved["number"]).value_or(paging_.first);
  pages_ = ParseInteger(saved["pages"]).value_or(0);
  passed_ = ParseInteger(saved["passed"]).value_or(0);
  page_size_ = std::max<std::int64_t>(ParseInteger(saved["page_size"]).value_or(1), 1);
  total_ = ParseInteger(saved["total"]);
  least_total_ = ParseInteger(saved["least_total"]);
  started_ = ParseInteger(saved["started"]).value_or(0);
  has_said_more_ = !saved["has_said_more"].empty();
  anchors_ = saved["anchors"];
  overlaps_ = !saved["overlaps"].empty();
  steps_back_ = !saved["steps_back"].empty();
  content_ = saved["content"];
  repeats_ = ParseInteger(saved["repeats"]).value_or(0);
  farthest_return_ = ParseInteger(saved["farthest_return"]).value_or(0);
  vain_returns_ = ParseInteger(saved["vain_returns"]).value_or(0);
  landmark_ = saved["landmark"];
  may_have_expired_ = may_have_expired && !next_.empty();
}

Page Walk::Next() {
  if (pages_ >= paging_.most_pages) {
    throw Error(
        codes::kLimitExceeded, endpoint_.location,
        {.cause = fmt::format("{} has not ended after {}", endpoint_.name, Count(pages_, "page")),
         .remedy = "ask for larger pages in `query`, or raise `paging.max_pages`"});
  }
  const http::Reply reply = Ask();
  Page page = Page::Read(reply, endpoint_);
  ++pages_;
  RefuseStrayReply(page, reply);
  page_size_ = std::max(page_size_, std::ssize(page.records));
  const std::int64_t fallen = NoteTotal(page);
  RefuseRepeats(page);
  if (paging_.type == PagingType::kNone) {
    is_done_ = true;
  } else if (paging_.type == PagingType::kOffset) {
    AfterOffset(page);
  } else if (paging_.type == PagingType::kPage) {
    AfterNumber(page, fallen);
  } else {
    passed_ += std::ssize(page.records);
    paging_.type == PagingType::kToken ? AfterToken(page, reply) : AfterLink(page, reply);
  }
  return page;
}

http::Url Walk::Address() const {
  http::Url url = endpoint_.url;
  if (!next_.empty() && paging_.type != PagingType::kToken) {
    const std::size_t mark = next_.find('?');
    url.path = next_.substr(0, mark);
    url.query = mark == std::string::npos ? "" : next_.substr(mark + 1);
    return url;
  }
  if (bound_) url.SetParameter(endpoint_.cursor.parameter, endpoint_.cursor.Spell(*bound_));
  if (paging_.IsNumbered()) url.SetParameter(paging_.parameter, std::to_string(number_));
  if (!next_.empty()) url.SetParameter(paging_.parameter, next_);
  return url;
}

http::Reply Walk::Ask() {
  http::Reply reply = fetch_ ? fetch_(Address()) : service_.Get(Address());
  if (pages_ == 0) started_ = reply.Began();
  const bool may_have_expired = std::exchange(may_have_expired_, false);
  if (reply.IsSuccess()) return reply;
  const bool is_about_the_page =
      reply.status / 100 == 4 && reply.status != 401 && !http::IsPassing(reply);
  if (is_about_the_page && may_have_expired) {
    throw Error(codes::kPositionLost, endpoint_.location,
                {.cause = fmt::format("the place where the reading of {} stopped has expired "
                                      "(status {})",
                                      endpoint_.name, reply.status),
                 .remedy = "run again to read it from the start"});
  }
  try {
    service_.Refuse(reply, pages_ == 0 ? endpoint_.name
                                       : fmt::format("page {} of {}", pages_ + 1, endpoint_.name));
  } catch (const Error& error) {
    if (pages_ == 0 || !is_about_the_page || reply.status == 403)
      throw error.OrAt(endpoint_.location);
    throw Error(codes::kSourceRefused, endpoint_.location,
                {.cause = error.cause(),
                 .remedy = "check `paging`; if the API refuses a page past its last, give "
                           "`paging.more_path` or `paging.total_path`"});
  }
}

std::int64_t Walk::NoteTotal(const Page& page) {
  if (paging_.total_path.empty()) return 0;
  const auto total = ParseInteger(http::ScalarText(page.At(paging_.total_path)));
  if (!total || *total < 0) {
    if (pages_ > 1 || page.records.empty()) return 0;
    endpoint_.Refuse(fmt::format("came with no count at '{}'", Printable(paging_.total_path)),
                     "correct `paging.total_path`, or remove it");
  }
  least_total_ = std::min(least_total_.value_or(*total), *total);
  return std::exchange(total_, total).value_or(*total) - *total;
}

/// A reply with neither records nor word of more is no page, but a failure in an unknown form.
void Walk::RefuseStrayReply(const Page& page, const http::Reply& reply) {
  if (SaysMore(page).has_value()) {
    has_said_more_ = true;
  } else if (has_said_more_ && page.lacks_list) {
    throw Error(codes::kSourceUnavailable, endpoint_.location,
                {.cause = fmt::format("page {} of {} has neither a list nor '{}': {}", pages_,
                                      endpoint_.name, Printable(paging_.more_path),
                                      http::Excerpt(reply.body)),
                 .remedy = "try again; if the API ends its lists so, remove `paging.more_path`"});
  }
}

void Walk::RefuseRepeats(const Page& page) {
  std::string text;
  for (const Record& record : page.records) text += record.Identity(endpoint_.version_keys);
  const std::string before = std::exchange(content_, text.empty() ? "" : ShortDigest(text));
  repeats_ = !content_.empty() && content_ == before ? repeats_ + 1 : 0;
  // Records added at the front can shift a list by just one page. Keys let such a page be dropped.
  if (repeats_ > (paging_.IsNumbered() && !endpoint_.keys.empty() ? 2 : 0))
    ThrowRepeated(endpoint_);
}

/// When an earlier record goes, the later ones move up, and a plain offset would skip one. So each
/// page starts at the last record of the one before, and the walk steps back until it finds that.
void Walk::AfterOffset(Page& page) {
  std::vector<Record>& records = page.records;
  const std::int64_t size = std::ssize(records);
  const auto anchor =
      std::ranges::find_if(records, [&](const auto& each) { return IsAnchor(each); });
  const bool is_joined = anchor != records.end() && (steps_back_ || anchor == records.begin());
  const bool was_stepping =
      std::exchange(steps_back_, overlaps_ && !is_joined && number_ > paging_.first);
  if (steps_back_) {
    if (!was_stepping) NoteReturn();
    number_ = std::max(number_ - std::max<std::int64_t>(page_size_ - 1, 1), paging_.first);
    records.clear();
    return;
  }
  if (is_joined) records.erase(records.begin(), anchor);
  const bool has_news = size > (overlaps_ && is_joined ? 1 : 0);
  Reanchor(page);
  passed_ = number_ - paging_.first + size;
  if (!has_news || SaysMore(page) == false || IsAtTotal(page)) return Finish();
  overlaps_ = !endpoint_.keys.empty() && size > 1;
  number_ += size - (overlaps_ ? 1 : 0);
}

void Walk::NoteReturn() {
  constexpr int kMostVainReturns = 5;
  vain_returns_ = number_ > farthest_return_ ? 0 : vain_returns_ + 1;
  farthest_return_ = std::max(farthest_return_, number_);
  if (vain_returns_ < kMostVainReturns) return;
  endpoint_.Refuse("has pages that do not join up",
                   "ask for a fixed order in `query`, and check that `paging.parameter` counts "
                   "records, not pages");
}

/// Numbered pages cannot overlap, so only a falling total shows that records have moved up.
void Walk::AfterNumber(Page& page, std::int64_t fallen) {
  if (fallen > 0 && !endpoint_.keys.empty() && number_ > paging_.first) {
    const std::int64_t pages = std::min((fallen - 1) / page_size_ + 1, number_ - paging_.first);
    number_ -= pages;
    passed_ = std::max<std::int64_t>(passed_ - (pages * page_size_), 0);
    content_.clear();
    page.records.clear();
    return;
  }
  const std::int64_t size = std::ssize(page.records);
  Reanchor(page);
  passed_ += size;
  ++number_;
  if (!SaysMore(page).value_or(size > 0) || IsAtTotal(page)) Finish();
}

void Walk::AfterLink(const Page& page, const http::Reply& reply) {
  const std::string link =
      paging_.next_path.empty() ? reply.Link("next").value_or("") : NextOf(page);
  if (link.empty() || SaysMore(page) == false) {
    RefuseUnfollowed(page, reply);
    return Finish();
  }
  if (link.find_first_of("/?") == std::string::npos) {
    endpoint_.Refuse("gives a token for its next page, not a link",
                     "set `paging.type` to token, with the `parameter` that takes it");
  }
  const std::optional<http::Url> url = reply.url.Resolve(link);
  if (!url || url->Origin() != service_.base().Origin()) {
    endpoint_.Refuse(fmt::format("has its next page at {}, and weir takes no credentials there",
                                 url ? url->Origin() : "no http address"),
                     "give that address as `base_url`, or page by token, offset or number");
  }
  MoveTo(service_.WithoutToken(*url).Target());
}

void Walk::AfterToken(const Page& page, const http::Reply& reply) {
  std::string token = NextOf(page);
  if (!paging_.last_field.empty() && !page.records.empty()) {
    token = http::ScalarText(http::Descend(page.records.back().object, paging_.last_field));
    if (token.empty()) {
      endpoint_.Refuse(fmt::format("has a record with no '{}'", Printable(paging_.last_field)),
                       "correct `paging.last_field`");
    }
  }
  // Some APIs end with an empty page and the token that asked for it.
  if (token.empty() || SaysMore(page) == false || (token == next_ && page.records.empty())) {
    RefuseUnfollowed(page, reply);
    return Finish();
  }
  MoveTo(std::move(token));
}

/// Finds loops by Brent's method, which needs only one landmark.
void Walk::MoveTo(std::string next) {
  const std::string digest = ShortDigest(next);
  if (next == next_ || digest == landmark_) {
    endpoint_.Refuse("has pages that lead in a circle",
                     "check `paging`; if a field says when to stop, give it as `paging.more_path`");
  }
  if (std::has_single_bit(static_cast<std::uint64_t>(pages_))) landmark_ = digest;
  next_ = std::move(next);
}

/// A forgotten or misspelt `paging` would else pass the first page off as the whole table.
void Walk::RefuseUnfollowed(const Page& page, const http::Reply& reply) const {
  const std::optional<bool> says_more = SaysMore(page);
  std::string sign = says_more == true ? paging_.more_path : "";
  if (!says_more && pages_ == 1 && page.At(paging_.next_path) == nullptr)
    sign = page.SignOfMore(reply, /*counts_totals=*/!total_);  // Finish checks a stated total.
  if (sign.empty()) return;
  endpoint_.Refuse(
      fmt::format("has more pages, by its '{}', but `paging` leads to none", http::Excerpt(sign)),
      paging_.type == PagingType::kUnstated
          ? "give `paging` a `type`: link, token, offset, page, or none for one page"
          : "correct `paging.next_path`; for a Link header, use the type link without it");
}

void Walk::Finish() {
  if (repeats_ > 0) ThrowRepeated(endpoint_);
  is_done_ = true;
  if (!least_total_ || passed_ >= *least_total_) return;
  throw Error(codes::kSourceUnavailable, endpoint_.location,
              {.cause = fmt::format("{} ended after {} of its {}", endpoint_.name,
                                    WithThousands(passed_), Count(*least_total_, "record")),
               .remedy = "try again; if it lasts, check `paging`, and whether the API gives only "
                         "so many records for one query"});
}

std::string Walk::NextOf(const Page& page) const {
  const http::JsonNode* node = page.At(paging_.next_path);
  if (node == nullptr || node->kind == http::JsonNode::Kind::kNull) return "";
  if (node->kind == http::JsonNode::Kind::kString || node->kind == http::JsonNode::Kind::kNumber)
    return std::string(node->text);
  if (!IsTruthy(*node)) return "";
  endpoint_.Refuse(fmt::format("has no link or token at '{}'", Printable(paging_.next_path)),
                   "let `paging.next_path` lead to the text itself, as in links.next.href");
}

std::optional<bool> Walk::SaysMore(const Page& page) const {
  const http::JsonNode* node = page.At(paging_.more_path);
  return node == nullptr ? std::nullopt : std::optional(IsTruthy(*node));
}

bool Walk::IsAtTotal(const Page& page) const {
  if (!total_ || passed_ < *total_) return false;
  return !SaysMore(page).value_or(page.FlagOfMore().value_or(false));
}

bool Walk::IsAnchor(const Record& record) const {
  return !anchors_.empty() &&
         anchors_.find(ShortDigest(record.Identity(endpoint_.version_keys))) != std::string::npos;
}

void Walk::Reanchor(Page& page) {
  if (endpoint_.keys.empty()) return;
  std::string anchors;
  const std::size_t size = page.records.size();
  for (std::size_t i = size - std::min(size, kMostAnchors); i < size; ++i)
    anchors += ShortDigest(page.records[i].Identity(endpoint_.version_keys)) + " ";
  const auto news =
      std::ranges::find_if_not(page.records, [&](const auto& each) { return IsAnchor(each); });
  page.records.erase(page.records.begin(), news);
  anchors_ = std::move(anchors);
}

}  // namespace weir::connectors::api
