#include "connectors/api/checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "connectors/api/columns.h"
#include "connectors/api/progress.h"

namespace weir::connectors::api {
namespace {

class NoSink final : public RowSink {
 public:
  void Add(Change /*change*/, std::span<const Cell> /*cells*/, Micros /*time*/) override {}
};

std::set<std::string> KeysOf(const Page& page, const Endpoint& endpoint) {
  std::set<std::string> keys;
  for (const Record& record : page.records) keys.insert(record.Identity(endpoint.keys));
  return keys;
}

/// An API that counts from 0 gives other records for the page before 1; the others refuse it, or
/// take it for 1.
void CheckFirstPage(Service& service, const Endpoint& endpoint, const Page& first,
                    std::vector<Finding>& findings) {
  if (!endpoint.paging.IsNumbered() || endpoint.paging.first != 1) return;
  http::Url url = endpoint.url;
  url.SetParameter(endpoint.paging.parameter, "0");
  const http::Reply reply = service.Get(url);
  if (!reply.IsSuccess() || http::Json(reply.body).root() == nullptr) return;
  const std::set<std::string> before = KeysOf(Page::Read(reply, endpoint), endpoint);
  if (std::ranges::includes(KeysOf(first, endpoint), before)) return;
  findings.push_back({.level = Finding::Level::kFault,
                      .text = endpoint.name + " has records before its page 1",
                      .fixes = {"set `paging.first` to 0"}});
}

/// Asks for the records from the first page's greatest cursor on.
void CheckCursor(Service& service, const Endpoint& endpoint, const Reading& reading,
                 const Page& first, std::vector<Finding>& findings) {
  const std::string& cursor = reading.table.cursor;
  const auto values_of = [&](const Page& page) {
    std::set<std::int64_t> values;
    for (const Record& record : page.records) {
      if (const auto value = endpoint.cursor.Parse(http::ScalarText(record.Find(cursor))))
        values.insert(*value);
    }
    return values;
  };
  const std::set<std::int64_t> all = values_of(first);
  if (cursor.empty() || all.empty()) return;
  const std::int64_t bound =
      endpoint.cursor.Before(*all.rbegin(), {.time = kMicrosPerSecond, .count = 1});
  Walk walk(service, endpoint, bound);
  const std::set<std::int64_t> some = values_of(walk.Next());
  const std::string asked = fmt::format("{}={}", Printable(endpoint.cursor.parameter),
                                        Printable(endpoint.cursor.Spell(bound)));
  if (some.empty() && walk.is_done() && bound < *all.rbegin()) {
    findings.push_back(
        {.level = Finding::Level::kFault,
         .text = fmt::format("{} gives nothing for {}, though it has a later '{}'", endpoint.name,
                             asked, Printable(cursor)),
         .fixes = {"correct `cursor_format`, or name the field that the parameter filters by"}});
  } else if (!some.empty() &&
             endpoint.cursor.Spell(*some.begin()) != endpoint.cursor.Spell(bound) &&
             *some.begin() < bound) {
    findings.push_back({.level = Finding::Level::kWarning,
                        .text = fmt::format("{} gives earlier records too for {}, so every update "
                                            "may read all of it",
                                            endpoint.name, asked),
                        .fixes = {"check `cursor_parameter` and `cursor_format`"}});
  }
}

}  // namespace

void CheckEndpoint(Service& service, const TableRequest& request, const SourceTable& table,
                   std::vector<Finding>& findings) {
  const Endpoint endpoint = Endpoint::Read(service.base(), request);
  const Reading reading{.request = request, .table = table, .columns = table.columns};
  Walk walk(service, endpoint);
  const Page first = walk.Next();
  CursorProgress(reading, endpoint, "").Note(first, walk);
  RowMaker rows(reading, endpoint);
  NoSink sink;
  for (const Record& record : first.records) rows.Give(record, sink);
  if (!table.keys.empty() && KeysOf(first, endpoint).size() < first.records.size())
    endpoint.Refuse("has records with the same key", "add to `primary_keys` what tells them apart");
  // A parameter that the API ignores shows only when the same page has come several times.
  constexpr int kCheckedPages = 4;
  bool has_more = false;
  while (!walk.is_done() && walk.pages() < kCheckedPages) has_more |= !walk.Next().records.empty();

  findings.push_back({.text = fmt::format("{} can be read: {} with {} on {} page; {}",
                                          endpoint.name, Count(std::ssize(first.records), "record"),
                                          Count(std::ssize(table.columns), "field"),
                                          has_more ? "its first" : "its only",
                                          table.cursor.empty()
                                              ? "it has no cursor, so every update reads all of it"
                                              : "its cursor is " + Printable(table.cursor))});
  if (first.records.empty() && !has_more) {
    findings.back().level = Finding::Level::kWarning;
    findings.back().fixes = {"if it should have records, check `query` and `records_path`"};
  }
  if (table.keys.empty() && !request.is_append_only) {
    findings.push_back({.level = Finding::Level::kFault,
                        .text = endpoint.name + " has no key",
                        .fixes = {"name the fields that identify a record in `primary_keys`"}});
  }
  CheckFirstPage(service, endpoint, first, findings);
  CheckCursor(service, endpoint, reading, first, findings);
}

}  // namespace weir::connectors::api
