#include "connectors/salesforce/salesforce.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "connectors/salesforce/bulk_query.h"
#include "connectors/salesforce/polling.h"
#include "connectors/salesforce/rest_query.h"
#include "connectors/web_settings.h"

namespace weir::connectors::salesforce {
namespace {

class Salesforce final : public Connector {
 public:
  explicit Salesforce(const SourceRequest& request) : org_(OrgSettings::Read(request)) {}

  std::vector<Finding> Test(std::span<const TableRequest> tables) override {
    org_.LimitRetries(1);
    std::vector<Finding> findings;
    try {
      const auto objects = ListObjects(org_, {});
      findings.push_back(
          {.text = fmt::format("signed in to {}, which has {} to replicate",
                               org_.Address("").Origin(), Count(std::ssize(objects), "object"))});
    } catch (const Error& error) {
      return {FaultOf(error)};
    }
    for (const TableRequest& request : tables) {
      try {
        if (request.id.name.empty()) {
          RequireSchema(request.id, request.location);
        } else {
          TestObject(request, findings);
        }
      } catch (const Error& error) {
        findings.push_back(FaultOf(error));
      }
    }
    if (const std::optional<Usage> usage = org_.usage()) {
      findings.push_back({.text = usage->ToString()});
      if (usage->IsNearLimit()) {
        findings.back().level = Finding::Level::kWarning;
        findings.back().fixes = {
            "update less often, or set `api_reserve` to leave calls for others"};
      }
    }
    return findings;
  }

  std::vector<TableId> ListTables(const TableId& schema) override {
    return ListObjects(org_, schema);
  }

  SourceTable Describe(const TableRequest& request, const SourceTable* earlier) override {
    return DescribeObject(org_, request, earlier);
  }

  std::string Begin(const Reading& reading) override { return FirstPosition(org_, reading); }

  /// A bookmark has a Bulk job and its locator, or the last Id that REST gave.
  void Copy(const Reading& reading, Bookmark& bookmark, std::int64_t rows, RowSink& sink) override {
    Selection selection(reading);
    http::TextMap after = http::ParseTextMap(bookmark.after);
    if (after.contains("job")) {
      BulkPlace place{after["job"], after["query"], after["locator"]};
      if (ReadBulkPage(org_, selection, place, rows, sink)) return MoveTo(place, bookmark);
    }
    RestQuery query(org_, selection, selection.LiveCondition(), after["id"]);
    if (bookmark.after.empty() && selection.SuitsBulk() && IsLarge(query)) {
      if (const auto place = StartBulkJob(org_, selection)) return MoveTo(*place, bookmark);
    }
    do {
      query.ReadPage([&](std::span<const Cell> record) {
        --rows;
        if (!selection.IsDeleted(record)) selection.Give(Change::kUpsert, record, sink);
      });
    } while (!query.is_done() && (rows > 0 || !selection.object().is_ordered));
    bookmark.after = http::ToJson({{"id", query.last_id()}});
    bookmark.is_done = query.is_done();
  }

 protected:
  void ReadTableChanges(Follower& follower) override { Poll(org_, follower); }

 private:
  static void MoveTo(const BulkPlace& place, Bookmark& bookmark) {
    bookmark.after =
        http::ToJson({{"job", place.job}, {"query", place.query}, {"locator", place.locator}});
    bookmark.is_done = place.is_done;
  }

  bool IsLarge(RestQuery& query) const {
    const std::optional<std::int64_t> size = query.Size();
    return !size || *size >= org_.settings().bulk_threshold;
  }

  void TestObject(const TableRequest& request, std::vector<Finding>& findings) {
    const SourceTable table = DescribeObject(org_, request, nullptr);
    const std::string name = ObjectFacts::Of(table).name;
    const std::string field = table.columns.empty() ? kIdField : table.columns.front().id;
    Org::Expect(QueryAll(org_, fmt::format("SELECT {} FROM {} LIMIT 1", field, name)), name);
    const auto formulas = std::ranges::count(table.columns, true, &SourceColumn::is_formula);
    findings.push_back(
        {.text = fmt::format(
             "{} can be read: {}{}; {}", name, Count(std::ssize(table.columns), "field"),
             formulas == 0 ? "" : fmt::format(", with {}", Count(formulas, "formula")),
             table.cursor.empty() ? "it has no cursor, so every update reads all of it"
                                  : "its cursor is " + table.cursor)});
    const std::string stamp = ObjectFacts::Of(table).stamp;
    if (stamp != kSystemStamp || table.cursor == stamp) return;
    findings.push_back({.level = Finding::Level::kWarning,
                        .text = fmt::format("a change to {} that leaves {} as it is will be missed",
                                            name, table.cursor),
                        .fixes = {"remove `cursor_columns`, so that " + stamp + " is used"}});
  }

  Org org_;
};

}  // namespace
}  // namespace weir::connectors::salesforce

namespace weir::connectors {

std::unique_ptr<Connector> OpenSalesforce(const SourceRequest& request) {
  return std::make_unique<salesforce::Salesforce>(request);
}

}  // namespace weir::connectors
