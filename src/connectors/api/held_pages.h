#pragma once

#include <cstddef>
#include <deque>
#include <string>

#include "connectors/api/service.h"

namespace weir::connectors::api {

/// The latest replies of a walk, so that it can be repeated without asking for them again.
class HeldPages {
 public:
  static constexpr std::size_t kMostBytes = std::size_t{32} << 20;

  /// As Service::Get. After Rewind, it gives the held replies while they are asked for in their
  /// order. No held reply follows a new one, which would mix two states of the list.
  http::Reply Get(Service& service, const http::Url& url);
  void Rewind();
  /// Rewinds by one reply.
  void TakeBack();

  /// The size of all replies so far.
  [[nodiscard]] std::size_t bytes_given() const { return bytes_given_; }

 private:
  struct Entry {
    std::string target;
    http::Reply reply;
  };

  std::deque<Entry> given_;
  std::deque<Entry> ahead_;
  std::size_t bytes_held_ = 0;  // In `given_`.
  std::size_t bytes_given_ = 0;
};

}  // namespace weir::connectors::api
