#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/salesforce/org.h"
#include "connectors/salesforce/selection.h"

namespace weir::connectors::salesforce {

/// Sends a query to queryAll, which also sees the recycle bin and archived activities.
http::Reply QueryAll(Org& org, const std::string& soql);

/// The records that meet a condition, a page at a time. Where the object allows it they come in
/// order of Id, and the query starts again after the last one if its locator expires.
///
/// Fields that do not fit one URI are read by several queries and joined by Id. A record that
/// changed between them is read again, so none is a mix of two versions.
class RestQuery {
 public:
  using Visitor = std::function<void(std::span<const Cell> record)>;

  /// Only records after the Id `after` are given, unless it is empty.
  RestQuery(Org& org, const Selection& selection, std::string condition, std::string after = "");

  /// Fetches the first page ahead, and gives the number of records. Nothing if Salesforce found
  /// the query too slow.
  std::optional<std::int64_t> Size();
  /// Visits the records of the next page, which may have none. Requires !is_done().
  void ReadPage(const Visitor& visit);

  [[nodiscard]] bool is_done() const { return is_done_; }
  [[nodiscard]] const std::string& last_id() const { return last_id_; }
  /// By Salesforce's clock, no later than the query began. Requires a page to have been read.
  [[nodiscard]] Micros started() const { return started_.value_or(0); }

 private:
  /// Positions among the selection's fields.
  using Group = std::vector<std::size_t>;
  /// Records whose cells point into `replies` and `texts`.
  struct Batch {
    std::vector<std::vector<Cell>> records;
    std::vector<http::Json> replies;
    std::deque<std::string> texts;
  };

  void SplitFields();
  http::Reply Ask(const Group& group, std::vector<std::string> conditions);
  http::Reply AskFirstGroup();
  /// Appends a reply's records, and gives where the next page is; nothing after the last.
  std::optional<http::Url> Take(const http::Reply& reply, const Group& group, Batch& batch) const;
  /// Fills in `group`, and drops the records from the first that has changed. False if it did so.
  bool Complete(const Group& group, Batch& batch);
  /// Throws for a failure that a new query cannot mend.
  void Recover(const http::Reply& reply);

  Org& org_;
  const Selection& selection_;
  std::string condition_;
  std::string last_id_;
  std::size_t id_;
  std::size_t stamp_;
  std::size_t list_bytes_;
  std::vector<Group> groups_;
  std::optional<http::Reply> ahead_;
  std::optional<http::Url> next_;  // Absent: the next page starts a query.
  std::optional<Micros> started_;
  int vain_restarts_ = 0;
  bool is_done_ = false;
};

}  // namespace weir::connectors::salesforce
