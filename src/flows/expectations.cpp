#include "flows/expectations.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "plan/coercion.h"
#include "plan/resolver.h"

namespace weir::flows {
namespace {

engine::Rule::Action ToAction(sql::OnViolation action) {
  using enum engine::Rule::Action;
  if (action == sql::OnViolation::kWarn) return kWarn;
  return action == sql::OnViolation::kDrop ? kDrop : kFail;
}

Error Violation(const pipeline::Dataset& dataset, const engine::WriteRequest& request,
                const engine::WriteResult& result) {
  const engine::Rule& rule = request.rules[result.failed_rule];
  const std::string rows = Count(result.violations[result.failed_rule], "row");
  const std::string example = ShowRow(*result.failing_row, request.plan->output);
  const std::vector<sql::Expectation>& expectations = dataset.definition.expectations;
  if (result.failed_rule >= expectations.size()) {
    return {codes::kConstraintViolated,
            rule.condition->location,
            {.cause = fmt::format("{} of '{}' broke '{}', such as ({})", rows, dataset.label,
                                  Printable(rule.name), example),
             .remedy = "correct the input, or leave such rows out in the query"}};
  }
  return {codes::kExpectationFailed,
          expectations[result.failed_rule].name.location,
          {.cause = fmt::format("{} of '{}' broke the expectation '{}', such as ({})", rows,
                                dataset.label, Printable(rule.name), example),
           .remedy = "correct the input and run again, or quarantine such rows with ON VIOLATION "
                     "DROP ROW"}};
}

}  // namespace

std::vector<engine::Rule> ResolveExpectations(const pipeline::Dataset& dataset,
                                              const std::vector<plan::Column>& columns,
                                              const Context& context) {
  std::vector<engine::Rule> rules;
  for (const sql::Expectation& expectation : dataset.definition.expectations) {
    const plan::ExprPtr condition =
        plan::ResolveRowExpression(expectation.condition.expr, columns, dataset.name.Parts(),
                                   context.SessionIn(dataset.defaults));
    rules.push_back({expectation.name.text, plan::AsCondition(condition, "EXPECT"),
                     ToAction(expectation.action)});
  }
  return rules;
}

void AccountFor(const pipeline::Dataset& dataset, const engine::WriteRequest& request,
                const engine::WriteResult& result, FlowReport& report) {
  for (std::size_t i = 0;
       i < std::min(dataset.definition.expectations.size(), request.rules.size()); ++i) {
    report.expectations.push_back({.dataset = dataset.label,
                                   .name = request.rules[i].name,
                                   .passed = result.rows_seen - result.violations[i],
                                   .failed = result.violations[i]});
  }
  report.counts.read += result.scan.records;
  report.counts.dropped += result.rows_dropped;
  report.counts.rescued += result.scan.rescued;
  report.counts.malformed += result.scan.malformed;
  for (const auto& [column, values] : result.scan.rescued_by_column) {
    report.rescued_by_column[column] += values;
  }
  report.notices.insert(report.notices.end(), result.scan.notices.begin(),
                        result.scan.notices.end());
  if (result.failing_row) throw Violation(dataset, request, result);
}

std::vector<warehouse::RuleCount> SumRules(const std::vector<FlowReport>& flows) {
  std::vector<warehouse::RuleCount> sums;
  for (const FlowReport& flow : flows) {
    for (const warehouse::RuleCount& rule : flow.expectations) {
      const auto sum = std::find_if(sums.begin(), sums.end(), [&](const auto& other) {
        return other.dataset == rule.dataset && other.name == rule.name;
      });
      if (sum == sums.end()) {
        sums.push_back(rule);
      } else {
        sum->passed += rule.passed;
        sum->failed += rule.failed;
      }
    }
  }
  return sums;
}

std::string ShowRow(const Row& row, const std::vector<plan::Column>& columns) {
  constexpr std::size_t kLongestValue = 60;
  std::vector<std::string> values;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].hidden) continue;
    values.push_back(fmt::format("{} = {}", columns[i].name,
                                 Printable(FormatJson(row[i], columns[i].type), kLongestValue)));
  }
  return ListNames(values, 30);
}

}  // namespace weir::flows
