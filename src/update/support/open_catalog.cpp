#include "update/support/open_catalog.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "flows/table_function_arguments.h"
#include "formats/read_spec.h"
#include "pipeline/graph.h"
#include "plan/resolver.h"
#include "sources/delta_options.h"
#include "sources/file_options.h"
#include "sources/kafka/spool.h"
#include "sql/parser.h"
#include "update/support/kafka_options.h"
#include "update/support/stand_ins.h"

namespace weir::update::support {
namespace {

/// Each guess resolves the query again.
constexpr int kMostGuessedColumns = 300;

Options WithoutStandIns(Options options) {
  std::erase_if(options, [](const Option& option) {
    return HasStandIn(option.name) || HasStandIn(option.value);
  });
  return options;
}

void CheckFileOptions(sources::FileRequest request) {
  request.options = WithoutStandIns(std::move(request.options));
  ParseFileOptions(request);
}

}  // namespace

plan::PlanPtr OpenCatalog::Resolve(const sql::RelationPtr& query) {
  for (int guesses = 0;; ++guesses) {
    try {
      tables_ = 0;
      return plan::ResolveQuery(query, *this, session_);
    } catch (const Error& error) {
      if (guesses == kMostGuessedColumns || (!AddColumn(query, error) && !ShareColumn(error)))
        throw;
    }
  }
}

bool OpenCatalog::ShareColumn(const Error& error) {
  if (!error.Is(codes::kUnsupported) || tables_ == 0) return false;
  const std::string written = ToLower(TextAt(error.location()));
  Schema& last = columns_[tables_ - 1];
  for (std::size_t table = 0; table + 1 < tables_; ++table) {
    for (const Field& column : columns_[table]) {
      if (FindField(last, column.name) || written.find(ToLower(column.name)) == std::string::npos)
        continue;
      last.push_back(column);
      return true;
    }
  }
  return false;
}

bool OpenCatalog::AddColumn(const sql::RelationPtr& query, const Error& error) {
  if (!error.Is(codes::kUnknownColumn)) return false;
  // A place in Python is a whole line, so the name is taken from between the message's quotes.
  const std::vector<std::string> quoted = Split(error.cause(), '\'');
  const std::string_view written = IsInPython(error.location()) && quoted.size() > 2
                                       ? quoted[quoted.size() - 2]
                                       : TextAt(error.location());
  std::string name(written.substr(written.rfind('.') + 1));
  std::erase(name, '`');
  for (std::size_t table = tables_; table-- > 0;) {
    if (FindField(columns_[table], name)) continue;
    columns_[table].push_back({name, {}});
    try {
      tables_ = 0;
      plan::ResolveQuery(query, *this, session_);
      return true;
    } catch (const Error& next) {
      if (next.cause() != error.cause() ||
          next.location().ToString() != error.location().ToString()) {
        return true;
      }
    }
    columns_[table].pop_back();
  }
  return false;
}

plan::PlanPtr OpenCatalog::NextTable(bool stream) {
  guessed_ = true;
  std::vector<plan::Column> columns = plan::NewColumns(columns_[tables_++]);
  columns.emplace_back(plan::NewColumn("_metadata", formats::MetadataType())).hidden = true;
  return plan::MakePlan(plan::TableScan{.streaming = stream}, {}, std::move(columns));
}

plan::Table OpenCatalog::FindTable(const plan::TableRequest& request) {
  const std::vector<std::string>& parts = request.name.parts;
  if (pipeline::IsPathName(request.name) && !EqualsIgnoreCase(parts[0], "delta")) {
    Options options = request.options;
    options.push_back({"format", ToLower(parts[0]), request.name.location});
    CheckFileOptions({.dialect = sources::FileRequest::Dialect::kPath,
                      .stream = request.stream,
                      .options = std::move(options)});
  } else if (const Options known = WithoutStandIns(request.options);
             known.size() == request.options.size()) {
    // Some of these options need others, so none can be left out.
    sources::ParseDeltaOptions(known, request.stream);
  }
  return {NextTable(request.stream), parts};
}

plan::PlanPtr OpenCatalog::CallTableFunction(const plan::TableFunctionRequest& request) {
  using enum flows::TableFunction;
  if (request.host) return NextTable(/*stream=*/true);
  const flows::TableFunction kind = flows::FindTableFunction(request.name);
  if (kind == kTable) return FindTable(flows::ToTableRequest(request)).plan;
  if (kind == kKafka) {
    const bool has_headers = CheckKafkaReader(request);
    return sources::EmptyKafkaScan("kafka", request.stream, has_headers);
  }
  if (kind == kQuarantine) flows::TableArgument(request);
  if (kind == kListing) flows::ToFileRequest(request);
  if (kind != kFiles) return NextTable(request.stream);
  const sources::FileRequest files = flows::ToFileRequest(request);
  CheckFileOptions(files);
  return NextTable(files.stream);
}

std::vector<Row> OpenCatalog::Evaluate(const plan::PlanPtr& plan) {
  const plan::SessionScope own_plans({});
  return engine::Collect(engine_, plan);
}

}  // namespace weir::update::support
