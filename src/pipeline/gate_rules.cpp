#include "pipeline/gate_rules.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"

namespace weir::pipeline {
namespace {

[[noreturn]] void RefuseGate(const Option& property, std::string_view why, std::string remedy) {
  throw Error(codes::kInvalidOption, property.location,
              {.cause = fmt::format("{} has no effect: {}", Printable(property.name), why),
               .remedy = std::move(remedy)});
}

void RequireLimitedRule(const Option& property, const std::vector<sql::Expectation>& rules,
                        const std::string& owner) {
  const auto limited = RuleLimitedBy(property.name);
  if (!limited) return;
  std::vector<std::string> names;
  bool fails_at_once = false;
  for (const sql::Expectation& rule : rules) {
    names.push_back(rule.name.text);
    if (!EqualsIgnoreCase(rule.name.text, *limited)) continue;
    if (rule.action != sql::OnViolation::kFail) return;
    fails_at_once = true;
  }
  if (fails_at_once) {
    RefuseGate(property, "one row that breaks the rule fails the update",
               "remove ON VIOLATION FAIL UPDATE, or make it DROP ROW");
  }
  RefuseGate(property, fmt::format("{} has no expectation '{}'", owner, Printable(*limited)),
             DidYouMean(*limited, names,
                        names.empty() ? "remove the property" : "it has " + ListNames(names)));
}

void RequireGateFits(const Option& property, const Dataset& dataset) {
  const std::string label = fmt::format("'{}'", dataset.label);
  RequireLimitedRule(property, dataset.definition.expectations, label);
  const auto is = [&](const char* name) { return EqualsIgnoreCase(property.name, name); };
  const bool enforces_key = is("weir.enforcePrimaryKey") && dataset.properties.enforces_key;
  if (!dataset.HasRows() && (enforces_key || is("weir.deadline") || is("weir.timeout"))) {
    RefuseGate(property, label + " stores no rows", "put it on a table");
  }
  if (enforces_key && dataset.definition.primary_key.empty()) {
    RefuseGate(property, label + " declares no key", "add PRIMARY KEY (...) to its columns");
  }
  if (is("weir.onLate") && !dataset.properties.deadline) {
    RefuseGate(property, label + " has no deadline", "set weir.deadline too");
  }
}

void NoteEnforcedKey(Dataset& dataset) {
  TableProperties& properties = dataset.properties;
  std::vector<std::string> columns;
  for (const sql::Identifier& key : dataset.definition.primary_key) columns.push_back(key.text);
  properties.enforces_key = properties.enforces_key && !columns.empty() && dataset.HasRows();
  properties.all.erase(kEnforcedKeyProperty);
  if (properties.enforces_key) properties.all[kEnforcedKeyProperty] = Join(columns, ",");
}

}  // namespace

void SettleGates(const Project& project, const std::vector<std::unique_ptr<Dataset>>& datasets) {
  std::vector<sql::Expectation> all_rules;
  for (const auto& dataset : datasets) {
    const sql::CreateDataset& definition = dataset->definition;
    for (const Option& property : definition.properties) RequireGateFits(property, *dataset);
    NoteEnforcedKey(*dataset);
    all_rules.insert(all_rules.end(), definition.expectations.begin(),
                     definition.expectations.end());
  }
  for (const Option& property : project.table_properties) {
    RequireLimitedRule(property, all_rules, "the pipeline");
  }
}

}  // namespace weir::pipeline
