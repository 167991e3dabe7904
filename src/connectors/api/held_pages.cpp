#include "connectors/api/held_pages.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace weir::connectors::api {
namespace {

constexpr Micros kLongestHold = 10 * kMicrosPerMinute;

/// With about as much as its headers take.
std::size_t HeldSize(const http::Reply& reply) { return reply.body.size() + 2048; }

}  // namespace

http::Reply HeldPages::Get(Service& service, const http::Url& url) {
  const std::string target = url.Target();
  ahead_.erase(ahead_.begin(), std::ranges::find(ahead_, target, &Entry::target));
  if (!ahead_.empty() && Now() - ahead_.front().reply.asked > kLongestHold) ahead_.clear();
  http::Reply reply = ahead_.empty() ? service.Get(url) : std::move(ahead_.front().reply);
  if (!ahead_.empty()) ahead_.pop_front();
  bytes_given_ += HeldSize(reply);
  if (!reply.IsSuccess()) return reply;
  given_.push_back({target, reply});
  for (bytes_held_ += HeldSize(reply); bytes_held_ > kMostBytes; given_.pop_front())
    bytes_held_ -= HeldSize(given_.front().reply);
  return reply;
}

void HeldPages::TakeBack() {
  if (given_.empty()) return;
  bytes_held_ -= HeldSize(given_.back().reply);
  ahead_.push_front(std::move(given_.back()));
  given_.pop_back();
}

void HeldPages::Rewind() {
  std::ranges::move(ahead_, std::back_inserter(given_));
  ahead_ = std::exchange(given_, {});
  bytes_held_ = 0;
}

}  // namespace weir::connectors::api
