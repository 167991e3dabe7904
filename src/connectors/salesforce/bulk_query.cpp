#include "connectors/salesforce/bulk_query.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/cancel.h"
#include "base/ids.h"
#include "base/text.h"
#include "formats/csv_splitter.h"

namespace weir::connectors::salesforce {
namespace {

/// Each look at a job is an API call, so they grow rare.
constexpr Micros kFirstLook = 100 * kMicrosPerMilli;
constexpr Micros kRarestLook = 30 * kMicrosPerSecond;
constexpr Micros kLongestJob = kMicrosPerDay;
constexpr std::int64_t kCellsPerPage = 2'000'000;

std::string BulkSoql(const Selection& selection) {
  return selection.Soql(selection.fields(), {selection.LiveCondition()});
}

std::string QueryDigest(const Org& org, const Selection& selection) {
  return Sha256Hex(org.settings().api_version + BulkSoql(selection)).substr(0, 16);
}

void AnnounceRest(const Org& org, const Selection& selection, std::string_view reason) {
  org.Notify(Notice::Level::kWarning,
             fmt::format("the Bulk API did not give {} ({}), so it is read through REST, which "
                         "takes more API calls",
                         selection.object().name, http::Excerpt(reason)));
}

[[noreturn]] void ThrowJobLost(const Selection& selection, std::string_view reason) {
  throw Error(codes::kPositionLost,
              {.cause = fmt::format("the Bulk job for {} {}", selection.object().name, reason),
               .remedy = "run again to start another"});
}

[[noreturn]] void ThrowBadResults(const Selection& selection, std::string_view problem) {
  throw Error(
      codes::kSourceUnavailable,
      {.cause = fmt::format("a page of Bulk results for {} {}", selection.object().name, problem),
       .remedy = "try again; if it lasts, raise `bulk_threshold` so that REST is used"});
}

void RequireJob(const http::Reply& reply, const Selection& selection) {
  if (reply.status == 404) ThrowJobLost(selection, "has expired or was deleted");
  if (!reply.IsSuccess()) Org::Refuse(reply, selection.object().name);
}

bool AwaitJob(Org& org, const Selection& selection, const std::string& resource) {
  Micros waited = 0;
  for (Micros wait = kFirstLook; waited < kLongestJob; wait = std::min(wait * 2, kRarestLook)) {
    const http::Reply reply = org.Call({.url = org.Address(resource)});
    RequireJob(reply, selection);
    const http::Json job = Org::Expect(reply, selection.object().name);
    const std::string state = http::MemberText(job.root(), "state");
    if (state == "JobComplete") return true;
    if (state == "Failed" || state == "Aborted") {
      const std::string message = http::MemberText(job.root(), "errorMessage");
      AnnounceRest(org, selection, message.empty() ? state : message);
      return false;
    }
    Pause(wait);
    waited += wait;
  }
  AnnounceRest(org, selection, "the job did not end in a day");
  return false;
}

/// Asks for fewer rows while long texts make the page too large.
http::Reply FetchResults(Org& org, http::Url url, std::int64_t rows) {
  for (;; rows = (rows + 3) / 4) {
    url.SetParameter("maxRecords", std::to_string(rows));
    try {
      return org.Call({.url = url, .headers = {{"Accept", "text/csv"}}});
    } catch (const Error& error) {
      if (!error.Is(codes::kLimitExceeded) || rows == 1) throw;
    }
  }
}

/// For each column of the header, its field's position. Nothing for a record that is no header.
std::optional<std::vector<std::size_t>> ReadHeader(const formats::CsvRecord& record,
                                                   const Selection& selection) {
  std::vector<std::size_t> positions;
  for (const formats::CsvField& field : record.fields) {
    const std::size_t position = selection.PositionOf(field.text);
    if (position == selection.fields().size() || std::ranges::count(positions, position) > 0)
      return std::nullopt;
    positions.push_back(position);
  }
  if (positions.size() != selection.fields().size()) return std::nullopt;
  return positions;
}

void GiveResults(const http::Reply& reply, Selection& selection, RowSink& sink) {
  const formats::CsvDialect dialect{.escape = '"'};
  formats::CsvSplitter splitter(dialect, reply.body, /*last=*/true);
  std::int64_t rows = 0;
  if (const formats::CsvRecord* header = splitter.Next()) {
    const auto positions = ReadHeader(*header, selection);
    if (!positions) ThrowBadResults(selection, "does not start with the names of the fields");
    std::vector<Cell> record(positions->size());
    for (const formats::CsvRecord* line = nullptr; (line = splitter.Next()) != nullptr; ++rows) {
      if (line->fault != formats::CsvRecord::Fault::kNone || line->fields.size() != record.size())
        ThrowBadResults(selection, "has a broken record");
      for (std::size_t i = 0; i < record.size(); ++i)
        record[(*positions)[i]] = Cell::Text(line->fields[i].text);
      if (!selection.IsDeleted(record)) selection.Give(Change::kUpsert, record, sink);
    }
  }
  const auto stated = ParseInteger(reply.Find("Sforce-NumberOfRecords").value_or(""));
  if (stated && *stated != rows)
    ThrowBadResults(selection, fmt::format("has {} of {}", rows, Count(*stated, "record")));
}

}  // namespace

std::optional<BulkPlace> StartBulkJob(Org& org, const Selection& selection) {
  const http::Reply reply =
      org.Call({.method = "POST",
                .url = org.Address("jobs/query"),
                .headers = {{"Content-Type", "application/json"}},
                .body = http::ToJson({{"operation", "queryAll"}, {"query", BulkSoql(selection)}})});
  const std::string job = http::MemberText(http::Json(reply.body).root(), "id");
  if (reply.IsSuccess() && !job.empty())
    return BulkPlace{.job = job, .query = QueryDigest(org, selection)};
  // What is wrong with the query itself, REST will say too.
  const Fault fault = Fault::Of(reply);
  AnnounceRest(org, selection,
               fault.code.empty() ? fmt::format("status {}", reply.status) : fault.message);
  return std::nullopt;
}

bool ReadBulkPage(Org& org, Selection& selection, BulkPlace& place, std::int64_t rows,
                  RowSink& sink) {
  if (place.query != QueryDigest(org, selection))
    ThrowJobLost(selection, "was started for other fields or another `api_version`");
  const std::string resource = "jobs/query/" + PercentEncode(place.job);
  if (place.locator.empty() && !AwaitJob(org, selection, resource)) return false;

  http::Url url = org.Address(resource + "/results");
  if (!place.locator.empty()) url.SetParameter("locator", place.locator);
  const std::int64_t most = kCellsPerPage / std::ssize(selection.fields());
  const http::Reply reply = FetchResults(org, url, std::max<std::int64_t>(std::min(rows, most), 1));
  RequireJob(reply, selection);
  const std::string locator = reply.Find("Sforce-Locator").value_or("");
  if (locator.empty() || locator == place.locator)
    ThrowBadResults(selection, "does not say which is next");
  GiveResults(reply, selection, sink);
  place.locator = locator;
  place.is_done = locator == "null";
  return true;
}

}  // namespace weir::connectors::salesforce
