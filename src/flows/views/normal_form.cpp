#include "flows/views/normal_form.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "flows/views/adjustable.h"
#include "flows/views/join_conditions.h"
#include "plan/inspect.h"

namespace weir::flows::views {
namespace {

using plan::Column;
using plan::ExprPtr;
using plan::PlanPtr;
using Needed = std::set<plan::ColumnId>;

constexpr std::size_t kMostKeyed = 64;
constexpr int kMostNodes = 20'000;
constexpr const char* kNotIncrementalizable = "PLAN_NOT_INCREMENTALIZABLE";

struct Blocked : std::exception {
  explicit Blocked(Obstacle found) : obstacle(std::move(found)) {}
  Obstacle obstacle;
};

[[noreturn]] void Block(const plan::Plan& node, std::string detail,
                        const char* issue = kNotIncrementalizable) {
  throw Blocked({issue, std::move(detail), node.location});
}

Needed IdsOf(const Columns& columns) {
  Needed ids;
  for (const Column& column : columns) ids.insert(column.id);
  return ids;
}

Needed With(Needed needed, const std::vector<ExprPtr>& exprs) {
  for (const ExprPtr& expr : exprs) {
    for (const plan::ColumnId id : plan::FreeColumns(expr)) needed.insert(id);
  }
  return needed;
}

/// The needed columns of `rows`. With none, a constant, since a file of rows must have a column.
PlanPtr Only(const PlanPtr& rows, const Needed& needed) {
  Columns columns = rows->output;
  std::erase_if(columns, [&](const Column& column) { return !needed.contains(column.id); });
  if (!columns.empty()) return Select(rows, columns);
  return plan::MakeProject(rows, {{"row", plan::BoolLiteral(true)}});
}

bool IsCorrelated(const PlanPtr& node) { return !plan::FreeColumns(node).empty(); }

bool HasSort(const PlanPtr& plan) {
  bool found = false;
  plan::ForEachNode(plan,
                    [&](const plan::Plan& node) { found |= node.As<plan::Sort>() != nullptr; });
  return found;
}

/// Gives each of `exprs` a column of `rows`.
Columns Compute(PlanPtr& rows, const std::vector<ExprPtr>& exprs) {
  Columns columns;
  for (const ExprPtr& expr : exprs) columns.push_back(plan::NewColumn("key", expr->type));
  rows = Extend(rows, exprs, columns);
  return columns;
}

/// `exprs` with each subquery replaced by a column that is added to `rows`.
std::vector<ExprPtr> WithoutSubqueries(PlanPtr& rows, std::vector<ExprPtr> exprs) {
  for (ExprPtr& expr : exprs) {
    expr = plan::Rewrite(expr, [&](const ExprPtr& part) {
      return part->As<plan::Subquery>() == nullptr ? nullptr : Ref(Compute(rows, {part})[0]);
    });
  }
  return exprs;
}

/// `filter` moved down to a Window that only renaming lies between; else null. Then only the rows
/// that pass are stored.
PlanPtr MovedToWindow(const ExprPtr& condition, const PlanPtr& input) {
  if (input->As<plan::Window>() != nullptr) return plan::MakeFilter(input, condition);
  const auto* project = input->As<plan::Project>();
  if (project == nullptr) return nullptr;
  bool is_plain = true;
  const ExprPtr below = plan::Rewrite(condition, [&](const ExprPtr& part) -> ExprPtr {
    const auto* ref = part->As<plan::ColumnRef>();
    const auto column =
        std::ranges::find(input->output, ref == nullptr ? -1 : ref->id, &Column::id);
    if (column == input->output.end()) return nullptr;
    const ExprPtr& value = project->exprs[column - input->output.begin()];
    is_plain = is_plain && value->As<plan::ColumnRef>() != nullptr;
    return value;
  });
  const PlanPtr moved = is_plain ? MovedToWindow(below, input->inputs[0]) : nullptr;
  return moved ? WithInputs(input, {moved}) : nullptr;
}

class Normalizer {
 public:
  explicit Normalizer(const PlanPtr& query) {
    plan::ForEachNode(query, [&](const plan::Plan& node) {
      if (node.As<plan::Reference>() != nullptr) ++uses_[node.inputs[0].get()];
      reads_tables_ = reads_tables_ || node.As<plan::TableScan>() != nullptr;
    });
  }

  /// The result has the needed columns of `node`, and may have others.
  PlanPtr Prune(const PlanPtr& node, const Needed& needed) {
    if (++nodes_ > kMostNodes) Block(*node, "its query is too large");
    return std::visit([&](const auto& kind) { return Visit(kind, node, needed); }, node->node);
  }

  std::vector<Keyed> TakeKeyed() { return std::move(keyed_); }

 private:
  static void RequireNoClock(const plan::Plan& node, const ExprPtr& expr) {
    if (ReadsClockItself(expr))
      Block(node, "it reads the clock outside WHERE", "PLAN_NOT_DETERMINISTIC");
  }

  static void RequirePlain(const plan::Plan& node) {
    for (const ExprPtr& expr : Expressions(node)) {
      RequireNoClock(node, expr);
      if (!IsPlain(expr)) Block(node, "it has a subquery in ORDER BY, VALUES or a generator");
    }
  }

  ExprPtr PruneSubqueries(const ExprPtr& expr) {
    return plan::Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
      if (part->As<plan::Subquery>() == nullptr) return nullptr;
      plan::Subquery subquery = *part->As<plan::Subquery>();
      const Columns wanted =
          subquery.kind == plan::Subquery::Kind::kExists ? Columns() : subquery.plan->output;
      subquery.plan = Prune(subquery.plan, IdsOf(wanted));
      if (!wanted.empty()) subquery.plan = Select(subquery.plan, wanted);
      for (ExprPtr& operand : subquery.operands) operand = PruneSubqueries(operand);
      return plan::MakeExpr(std::move(subquery), part->type, part->location);
    });
  }

  PlanPtr Store(Keyed keyed) {
    if (keyed_.size() == kMostKeyed) {
      Block(*keyed.core,
            fmt::format("it has over {} aggregates, windows and set operations", kMostKeyed));
    }
    return keyed_.emplace_back(std::move(keyed)).top;
  }

  /// Rows, Values and Range.
  template <class Leaf>
  PlanPtr Visit(const Leaf& /*leaf*/, const PlanPtr& node, const Needed& needed) {
    RequirePlain(*node);
    return Only(node, needed);
  }

  static PlanPtr Visit(const plan::TableScan& /*scan*/, const PlanPtr& node, const Needed& needed) {
    for (const Column& column : node->output) {
      if (column.hidden && needed.contains(column.id))
        Block(*node, "it reads `_metadata`, which changes when files are rewritten");
    }
    return Only(node, needed);
  }

  static PlanPtr Visit(const plan::FileScan& scan, const PlanPtr& node, const Needed& /*needed*/) {
    Block(*node, fmt::format("it reads the files {}, not a table", Printable(scan.label)),
          "INPUT_NOT_IN_DELTA");
  }

  static PlanPtr Visit(const plan::Limit& /*limit*/, const PlanPtr& node,
                       const Needed& /*needed*/) {
    Block(*node, "it has a LIMIT or an OFFSET");
  }

  static PlanPtr Visit(const plan::MapGroups& /*map*/, const PlanPtr& node,
                       const Needed& /*needed*/) {
    Block(*node, "it has a Python function of many rows");
  }

  static PlanPtr Visit(const plan::Recursion& /*recursion*/, const PlanPtr& node,
                       const Needed& /*needed*/) {
    Block(*node, "it has a recursive query");
  }

  PlanPtr Visit(const plan::Project& project, const PlanPtr& node, const Needed& needed) {
    // Such as a CTE that names the first day of a period.
    const bool is_parameter = reads_tables_ && node->inputs[0]->As<plan::Values>() != nullptr;
    plan::Project kept;
    Columns output;
    for (std::size_t i = 0; i < project.exprs.size(); ++i) {
      if (!needed.contains(node->output[i].id)) continue;
      if (!is_parameter) RequireNoClock(*node, project.exprs[i]);
      kept.exprs.push_back(PruneSubqueries(project.exprs[i]));
      output.push_back(node->output[i]);
    }
    const PlanPtr input = Prune(node->inputs[0], With({}, kept.exprs));
    return output.empty() ? Only(input, {}) : plan::MakePlan(kept, {input}, output, node->location);
  }

  PlanPtr Visit(const plan::Filter& filter, const PlanPtr& node, const Needed& needed) {
    if (const PlanPtr joined = WithJoinKeys(node)) return Prune(joined, needed);
    const PlanPtr& input = node->inputs[0];
    if (IsPlain(filter.condition) && !IsCorrelated(node)) {
      if (input->As<plan::Window>() != nullptr) return VisitWindow(input, filter.condition, needed);
      if (const PlanPtr moved = MovedToWindow(filter.condition, input)) return Prune(moved, needed);
    }
    const ExprPtr condition = PruneSubqueries(filter.condition);
    return Only(plan::MakeFilter(Prune(input, With(needed, {condition})), condition), needed);
  }

  PlanPtr Visit(const plan::Sort& sort, const PlanPtr& node, const Needed& needed) {
    RequirePlain(*node);
    const PlanPtr input = Prune(node->inputs[0], With(needed, Expressions(*node)));
    return plan::MakePlan(sort, {input}, input->output, node->location);
  }

  PlanPtr Visit(const plan::Generate& generate, const PlanPtr& node, const Needed& needed) {
    RequirePlain(*node);
    const PlanPtr input = Prune(node->inputs[0], With(needed, {generate.rows}));
    Columns output = input->output;
    output.insert(output.end(), node->output.begin() + std::ssize(node->inputs[0]->output),
                  node->output.end());
    return Only(plan::MakePlan(generate, {input}, output, node->location), needed);
  }

  PlanPtr Visit(const plan::Join& join, const PlanPtr& node, const Needed& needed) {
    if (join.lateral) Block(*node, "it has a lateral join");
    if (join.condition && !IsPlain(join.condition)) {
      const PlanPtr plain = WithPlainCondition(node);
      if (!plain) Block(*node, "a join tests a subquery or the clock on the side that it keeps");
      return Prune(plain, needed);
    }
    const Needed read = With(needed, Expressions(*node));
    const PlanPtr left = Prune(node->inputs[0], read);
    const PlanPtr right = Prune(node->inputs[1], read);
    Columns output = left->output;
    if (join.kind != plan::JoinKind::kSemi && join.kind != plan::JoinKind::kAnti)
      output.insert(output.end(), right->output.begin(), right->output.end());
    return Only(plan::MakePlan(join, {left, right}, output, node->location), needed);
  }

  /// The columns of `input` that stand, by position, for the needed ones of `node`.
  PlanPtr PruneByPosition(const PlanPtr& input, const plan::Plan& node, const Needed& needed) {
    Columns wanted;
    for (std::size_t i = 0; i < node.output.size(); ++i) {
      if (needed.contains(node.output[i].id)) wanted.push_back(input->output[i]);
    }
    const PlanPtr pruned = Prune(input, IdsOf(wanted));
    return wanted.empty() ? Only(pruned, {}) : Select(pruned, wanted);
  }

  PlanPtr Visit(const plan::Reference& reference, const PlanPtr& node, const Needed& needed) {
    const PlanPtr& input = node->inputs[0];
    if (uses_[input.get()] == 1)
      return As(PruneByPosition(input, *node, needed), Only(node, needed)->output);
    if (!shared_.contains(input.get()))
      shared_[input.get()] = PruneByPosition(input, *node, IdsOf(node->output));
    return Only(plan::MakePlan(reference, {shared_[input.get()]}, node->output), needed);
  }

  PlanPtr Visit(const plan::SetOperation& set, const PlanPtr& node, const Needed& needed) {
    const bool is_union = set.kind == plan::SetKind::kUnion;
    if (is_union && !set.all) {
      const PlanPtr all =
          plan::MakePlan(plan::SetOperation{.all = true}, node->inputs, node->output);
      return Prune(plan::MakePlan(plan::Distinct{}, {all}, node->output, node->location), needed);
    }
    const Needed compared = is_union ? needed : IdsOf(node->output);
    Keyed keyed{.keys = node->output};
    std::vector<PlanPtr> inputs;
    for (const PlanPtr& input : node->inputs)
      keyed.input_keys.push_back(
          inputs.emplace_back(PruneByPosition(input, *node, compared))->output);
    keyed.top = keyed.core =
        plan::MakePlan(set, inputs, Only(node, compared)->output, node->location);
    return is_union || IsCorrelated(node) ? keyed.top : Store(keyed);
  }

  PlanPtr Visit(const plan::Distinct& /*distinct*/, const PlanPtr& node, const Needed& needed) {
    return Prune(AsGrouping(*node), needed);
  }

  PlanPtr Visit(const plan::Aggregate& original, const PlanPtr& node, const Needed& needed) {
    plan::Aggregate aggregate{.sets = original.sets};
    Columns output(node->output.begin(), node->output.begin() + std::ssize(original.keys));
    for (std::size_t i = 0; i < original.aggregates.size(); ++i) {
      const Column& column = node->output[original.keys.size() + i];
      if (!needed.contains(column.id)) continue;
      aggregate.aggregates.push_back(original.aggregates[i]);
      output.push_back(column);
    }
    PlanPtr input = node->inputs[0];
    const std::vector<ExprPtr> keys = WithoutSubqueries(input, original.keys);
    aggregate.aggregates = WithoutSubqueries(input, aggregate.aggregates);
    input = Prune(input, With(With({}, keys), aggregate.aggregates));
    const Columns input_keys = Compute(input, keys);
    for (const Column& key : input_keys) aggregate.keys.push_back(Ref(key));
    PlanPtr pruned = plan::MakePlan(aggregate, {input}, output, node->location);

    const bool is_correlated = IsCorrelated(node);
    for (const ExprPtr& key : keys) RequireNoClock(*node, key);
    for (const ExprPtr& function : aggregate.aggregates) {
      RequireNoClock(*node, function);
      if (is_correlated ? !IsRepeatable(*function) : ShowsOrder(*function) && HasSort(input))
        Block(*node, "it has an aggregate that depends on the order of a subquery's rows");
    }
    if (is_correlated) return pruned;

    Keyed keyed{.top = pruned, .core = pruned, .input_keys = {{}}};
    for (std::size_t i = 0; i < input_keys.size(); ++i) {
      const auto has_key = [i](const auto& set) { return std::ranges::count(set, i) > 0; };
      if (!std::ranges::all_of(aggregate.sets, has_key)) continue;
      keyed.keys.push_back(output[i]);
      keyed.input_keys[0].push_back(input_keys[i]);
    }
    const std::optional<Adjustable> adjustable = MakeAdjustable(pruned);
    if (!adjustable) return Only(Store(keyed), needed);
    keyed.top = keyed.core = adjustable->aggregate;
    keyed.counts = adjustable->counts;
    Store(keyed);
    return Only(adjustable->original, needed);
  }

  PlanPtr Visit(const plan::Window& /*window*/, const PlanPtr& node, const Needed& needed) {
    return VisitWindow(node, nullptr, needed);
  }

  PlanPtr VisitWindow(const PlanPtr& node, const ExprPtr& condition, const Needed& needed) {
    const Needed read = condition ? With(needed, {condition}) : needed;
    const std::vector<ExprPtr>& functions = node->As<plan::Window>()->functions;
    PlanPtr input = node->inputs[0];
    std::vector<ExprPtr> partition;
    plan::Window window;
    Columns results;
    // Those that share no key with the first go to a node of their own, below.
    plan::Window others;
    Columns other_results;
    for (std::size_t i = 0; i < functions.size(); ++i) {
      const Column& column = node->output[node->inputs[0]->output.size() + i];
      if (!read.contains(column.id)) continue;
      RequireNoClock(*node, functions[i]);
      const ExprPtr function = WithoutSubqueries(input, {functions[i]})[0];
      const std::vector<ExprPtr>& own = function->As<plan::WindowCall>()->partition_by;
      if (own.empty()) Block(*node, "it has a window function with no PARTITION BY");
      const std::vector<ExprPtr> common = results.empty() ? own : Common(partition, own);
      if (!common.empty()) partition = common;
      (common.empty() ? others : window).functions.push_back(function);
      (common.empty() ? other_results : results).push_back(column);
    }
    if (!other_results.empty()) {
      other_results.insert(other_results.begin(), input->output.begin(), input->output.end());
      input = plan::MakePlan(others, {input}, other_results, node->location);
    }
    input = Prune(input, With(read, window.functions));
    if (results.empty()) return condition ? plan::MakeFilter(input, condition) : input;
    if (IsCorrelated(node)) Block(*node, "it has a window function in a correlated subquery");

    const Columns keys = Compute(input, partition);
    results.insert(results.begin(), input->output.begin(), input->output.end());
    const PlanPtr core = plan::MakePlan(window, {input}, results, node->location);
    Needed stored = IdsOf(keys);
    stored.insert(needed.begin(), needed.end());
    return Store({.top = Only(condition ? plan::MakeFilter(core, condition) : core, stored),
                  .core = core,
                  .keys = keys,
                  .input_keys = {keys}});
  }

  static std::vector<ExprPtr> Common(std::vector<ExprPtr> keys,
                                     const std::vector<ExprPtr>& others) {
    plan::ExprNumbering numbering;
    std::set<std::size_t> wanted;
    for (const ExprPtr& key : others) wanted.insert(numbering.NumberOf(key));
    std::erase_if(keys,
                  [&](const ExprPtr& key) { return !wanted.contains(numbering.NumberOf(key)); });
    return keys;
  }

  std::map<const plan::Plan*, int> uses_;
  std::map<const plan::Plan*, PlanPtr> shared_;
  std::vector<Keyed> keyed_;
  int nodes_ = 0;
  bool reads_tables_ = false;
};

}  // namespace

NormalForm Normalize(const PlanPtr& query) {
  try {
    if (IsRandom(query)) Block(*query, "it draws random numbers", "PLAN_NOT_DETERMINISTIC");
    Normalizer normalizer(query);
    const PlanPtr rows = Select(normalizer.Prune(query, IdsOf(query->output)), query->output);
    return {.rows = rows, .keyed = normalizer.TakeKeyed()};
  } catch (const Blocked& blocked) {
    return {.obstacle = blocked.obstacle};
  }
}

}  // namespace weir::flows::views
