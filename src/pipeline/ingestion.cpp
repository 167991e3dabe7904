#include "pipeline/ingestion.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "pipeline/project.h"

namespace weir::pipeline {
namespace {

bool MatchesAny(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return pattern == name || fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
  });
}

}  // namespace

std::string AsTableName(std::string name) {
  const auto is_unfit = [](unsigned char c) {
    return c <= ' ' || std::string_view("./\\`").find(static_cast<char>(c)) != std::string::npos;
  };
  std::ranges::replace_if(name, is_unfit, '_');
  return name;
}

bool IsNamed(const Ingestion& ingestion, const connectors::TableId& table) {
  return std::ranges::any_of(ingestion.objects, [&](const IngestedTable& object) {
    const connectors::TableId& named = object.request.id;
    return named.name == table.name &&
           (named.schema.empty() || EqualsIgnoreCase(named.schema, table.schema));
  });
}

std::string ScdName(Scd scd) {
  constexpr std::array kNames = {"SCD_TYPE_1", "SCD_TYPE_2", "APPEND_ONLY"};
  return kNames.at(static_cast<std::size_t>(scd));
}

bool RefreshWindow::IsOpen(Micros now) const {
  constexpr int kThursday = 3;  // Of 1970-01-01.
  const Micros local = zone.ToLocal(now).value_or(now);
  const std::int64_t date = FloorDiv(local, kMicrosPerDay);
  if (!days.empty() && !days.contains(static_cast<int>(FloorMod(date + kThursday, 7))))
    return false;
  // An hour that the clocks skip is the one after it.
  const Micros start = zone.ToInstant((date * kMicrosPerDay) + (hour * kMicrosPerHour)).value_or(0);
  return now >= start && now < start + kMicrosPerHour;
}

Micros RefreshWindow::NextOpening(Micros now) const {
  for (std::int64_t date = zone.DateAt(now);; ++date) {
    const Micros start = zone.ToInstant((date * kMicrosPerDay) + (hour * kMicrosPerHour)).value();
    if (start > now && IsOpen(start)) return start;
  }
}

bool Ingestion::HasSchemas() const {
  return std::ranges::any_of(objects,
                             [](const auto& each) { return each.request.id.name.empty(); });
}

std::vector<IngestedTable> ExpandSchemas(const Ingestion& ingestion, const TableLister& list) {
  std::vector<IngestedTable> tables;
  for (const IngestedTable& object : ingestion.objects) {
    if (!object.request.id.name.empty()) {
      tables.push_back(object);
      continue;
    }
    for (const connectors::TableId& id : list(object.request.id)) {
      const auto names_it = [&](const IngestedTable& other) {
        const connectors::TableId& named = other.request.id;
        return EqualsIgnoreCase(named.name, id.name) &&
               (named.schema.empty() || EqualsIgnoreCase(named.schema, id.schema));
      };
      if (std::ranges::any_of(ingestion.objects, names_it) ||
          MatchesAny(object.exclude_tables, id.name) ||
          (!object.include_tables.empty() && !MatchesAny(object.include_tables, id.name))) {
        continue;
      }
      tables.emplace_back(object).request.id.name = id.name;
    }
  }
  return tables;
}

sql::CreateDataset DefinitionOf(const IngestedTable& table, const Project& project) {
  const connectors::TableRequest& request = table.request;
  const auto or_else = [](const std::string& given, const std::string& usual) {
    return given.empty() ? usual : given;
  };
  return {.name = {{or_else(table.catalog, project.defaults.catalog),
                    or_else(table.schema, project.defaults.schema),
                    or_else(table.name, AsTableName(request.id.name))},
                   request.location},
          .cluster_by = table.cluster_by,
          .properties = table.properties,
          .flow = sql::FlowBody{.work = sql::IngestFlow{}, .location = request.location}};
}

}  // namespace weir::pipeline
