#include "sources/batch_limit.h"

#include <fmt/format.h>

#include <utility>

#include "base/byte_size.h"
#include "base/text.h"
#include "formats/options.h"

namespace weir::sources {
namespace {

std::int64_t RequirePositive(const Option& option, std::optional<std::int64_t> value,
                             const char* remedy) {
  if (value && *value > 0) return *value;
  formats::OptionReader::Fail(option, fmt::format("cannot be '{}'", Printable(option.value)),
                              remedy);
}

template <class Scan>
std::vector<plan::PlanPtr> CutScan(const plan::Plan& node, const Scan& whole,
                                   const BatchLimit& limit) {
  Scan step = whole;
  step.files.clear();
  std::vector<plan::PlanPtr> steps;
  std::int64_t bytes = 0;
  for (const auto& file : whole.files) {
    step.files.push_back(file);
    bytes += file.size;
    if (!limit.IsReached(std::ssize(step.files), bytes) && &file != &whole.files.back()) continue;
    steps.push_back(plan::MakePlan(step, {}, node.output, node.location));
    step.files.clear();
    bytes = 0;
  }
  if (steps.size() == 1) steps.clear();
  return steps;
}

}  // namespace

void BatchLimit::SetFiles(const Option& option) {
  files = RequirePositive(option, ParseInteger(Trim(option.value)), "give a whole number, from 1");
}

void BatchLimit::SetBytes(const Option& option) {
  bytes = RequirePositive(option, ParseByteSize(option.value), "give a size such as '10g'");
}

std::vector<plan::PlanPtr> BatchLimit::Cut(const plan::PlanPtr& rows) const {
  if (files == BatchLimit().files && bytes == BatchLimit().bytes) return {};
  if (const auto* scan = rows->As<plan::FileScan>()) return CutScan(*rows, *scan, *this);
  if (const auto* scan = rows->As<plan::TableScan>()) return CutScan(*rows, *scan, *this);
  return {};
}

}  // namespace weir::sources
