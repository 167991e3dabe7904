#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "connectors/api/page.h"
#include "connectors/api/service.h"

namespace weir::connectors::api {

/// Goes through an endpoint's pages, and sees to it that they end and that none is left out.
class Walk {
 public:
  using Fetch = std::function<http::Reply(const http::Url&)>;

  /// With a `bound`, only records from that cursor on are asked for. `fetch` stands in for
  /// Service::Get. The references must outlive the walk.
  Walk(Service& service, const Endpoint& endpoint, std::optional<std::int64_t> bound = {},
       Fetch fetch = nullptr);

  /// How far it has come. A link or a token in it may hold a secret.
  [[nodiscard]] http::TextMap Save() const;
  /// With `may_have_expired`, a refusal of the next page throws kPositionLost.
  void Resume(http::TextMap saved, bool may_have_expired);

  /// Requires !is_done(). It may have no records, and lacks those that a shifting list repeats
  /// from the page before.
  Page Next();

  [[nodiscard]] bool is_done() const { return is_done_; }
  [[nodiscard]] std::int64_t pages() const { return pages_; }
  /// What the last page said at `total_path`.
  [[nodiscard]] std::optional<std::int64_t> total() const { return total_; }
  /// By the server's clock, no later than the first request. Requires pages() > 0.
  [[nodiscard]] Micros started() const { return started_; }

 private:
  [[nodiscard]] http::Url Address() const;
  http::Reply Ask();
  /// Gives how far the total has fallen since the page before.
  std::int64_t NoteTotal(const Page& page);
  void RefuseStrayReply(const Page& page, const http::Reply& reply);
  void RefuseRepeats(const Page& page);
  void AfterOffset(Page& page);
  /// Throws if the walk steps back again and again without getting further.
  void NoteReturn();
  void AfterNumber(Page& page, std::int64_t fallen);
  void AfterLink(const Page& page, const http::Reply& reply);
  void AfterToken(const Page& page, const http::Reply& reply);
  void MoveTo(std::string next);
  void RefuseUnfollowed(const Page& page, const http::Reply& reply) const;
  void Finish();

  /// The text at `next_path`.
  [[nodiscard]] std::string NextOf(const Page& page) const;
  /// What `more_path` says, if anything.
  [[nodiscard]] std::optional<bool> SaysMore(const Page& page) const;
  /// Whether the total has been read, and the page does not say that there is more.
  [[nodiscard]] bool IsAtTotal(const Page& page) const;
  [[nodiscard]] bool IsAnchor(const Record& record) const;
  /// Drops the records that the page before had, and makes this one the page before.
  void Reanchor(Page& page);

  Service& service_;
  const Endpoint& endpoint_;
  const Paging& paging_;
  std::optional<std::int64_t> bound_;
  Fetch fetch_;
  bool may_have_expired_ = false;
  bool is_done_ = false;

  std::string next_;         // A link's path and query, or a token.
  std::int64_t number_ = 0;  // The next offset or page.
  std::int64_t pages_ = 0;
  std::int64_t passed_ = 0;     // The records before the next page.
  std::int64_t page_size_ = 1;  // The most that a page has had.
  std::optional<std::int64_t> total_;
  std::optional<std::int64_t> least_total_;
  Micros started_ = 0;
  bool has_said_more_ = false;  // A page has had the field at `more_path`.
  std::string anchors_;         // Digests of the last records of the page before.
  bool overlaps_ = false;       // The next page should start with an anchor.
  bool steps_back_ = false;
  std::int64_t farthest_return_ = 0;
  std::int64_t vain_returns_ = 0;
  std::string content_;  // A digest of the page before.
  std::int64_t repeats_ = 0;
  std::string landmark_;  // A digest of an earlier `next_`, to which a loop would return.
};

}  // namespace weir::connectors::api
