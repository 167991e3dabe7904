#include "plan/resolve/select.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "plan/resolve/binder.h"
#include "plan/resolve/event_time.h"
#include "plan/resolve/grouping.h"

namespace weir::plan::resolve {
namespace {

using Kind = DerivedColumns::Kind;

/// The position that an INT literal stands for in GROUP BY and ORDER BY, from 1.
std::optional<std::int64_t> AsOrdinal(const sql::Expr& expr) {
  const auto* literal = std::get_if<sql::Literal>(&expr.node);
  if (literal == nullptr || !literal->type.Is(TypeKind::kInt) || literal->value.IsNull()) {
    return std::nullopt;
  }
  return literal->value.AsInt();
}

/// Binds every clause of one SELECT over its input, and then stacks the steps in Spark's order:
/// WHERE, grouping, HAVING, generators, windows, QUALIFY, DISTINCT and ORDER BY.
class SelectBuilder {
 public:
  SelectBuilder(Resolver& resolver, const Environment& environment, const Relation& input,
                const sql::Select& select)
      : select_(select),
        input_(input.scope),
        state_{.windows = select.windows,
               .has_grouping_sets = select.group_by && !select.group_by->sets.empty()},
        derived_(state_.derived),
        binder_(resolver, environment, input.scope, &state_),
        plan_(input.plan) {}

  Relation Build(const sql::Ordered& ordered) {
    CheckWindowNames();
    for (const sql::ExprPtr& item : select_.items) {
      select_.pipe == sql::Select::Pipe::kAggregate ? BindPipedAggregateItem(item) : BindItem(item);
    }
    if (select_.where) ApplyFilter(binder_.BindCondition(*select_.where, {.name = "WHERE"}));
    BindGroupBy();
    if (select_.having) BindHaving();
    if (select_.qualify) qualify_ = BindGroupFilter(*select_.qualify, "QUALIFY", /*windows=*/true);
    BindOrderBy(ordered);

    if (grouping_) ApplyGrouping();
    if (having_) ApplyFilter(having_);
    for (const Generator& generator : generators_) {
      plan_ = ApplyGenerator(derived_.Compute(plan_, {generator.rows}), generator);
    }
    // Windows must see the rows that QUALIFY drops, and must not disturb the order of ORDER BY.
    ComputeWindows();
    if (qualify_) ApplyFilter(qualify_);
    if (select_.distinct) {
      ApplyDistinct();
    } else {
      ApplySort();
      ApplyProjection();
    }
    return {plan_, QualifiedOutput()};
  }

 private:
  void CheckWindowNames() const {
    std::unordered_set<std::string> names;
    for (const sql::NamedWindow& window : select_.windows) {
      if (names.insert(ToLower(window.name.text)).second) continue;
      throw Invalid(window.name.location,
                    fmt::format("the window '{}' is defined twice", window.name.text),
                    "rename one of them");
    }
  }

  /// A column that is passed on keeps its table's name, for the operators after `|>`.
  [[nodiscard]] Scope QualifiedOutput() const {
    std::unordered_map<ColumnId, const NameParts*> qualifiers;
    for (const ScopeColumn& entry : input_.columns()) {
      qualifiers.emplace(entry.column.id, &entry.qualifier);
    }
    Scope scope;
    for (ScopeColumn entry : output_.columns()) {
      const auto found = qualifiers.find(entry.column.id);
      if (found != qualifiers.end()) entry.qualifier = *found->second;
      scope.Add(std::move(entry));
    }
    return scope;
  }

  // The select list.

  [[nodiscard]] Clause ItemClause() const {
    const bool by_row = select_.pipe == sql::Select::Pipe::kRows;
    return {.name = by_row ? "an operator other than |> AGGREGATE" : "the select list",
            .aggregates = !by_row,
            .windows = select_.pipe != sql::Select::Pipe::kAggregate,
            .items = &aliases_};
  }

  void BindPipedAggregateItem(const sql::ExprPtr& item) {
    const bool is_key = select_.group_by && OutputCount() < select_.group_by->keys.size();
    const std::optional<std::int64_t> ordinal = is_key ? AsOrdinal(*item) : std::nullopt;
    if (!ordinal) {
      BindItem(item);
      if (is_key || derived_.Needs(UseOutput(OutputCount() - 1), Kind::kAggregate)) return;
      throw Invalid(item->location, "this item of AGGREGATE has no aggregate",
                    "move it to GROUP BY, whose keys are columns of the result too");
    }
    const std::vector<Column> columns = input_.Visible();
    if (*ordinal < 1 || *ordinal > std::ssize(columns)) {
      throw Invalid(item->location, fmt::format("the input has no column {}", *ordinal),
                    fmt::format("use a position from 1 to {}, or a name", columns.size()));
    }
    AddOutput(columns[static_cast<std::size_t>(*ordinal - 1)], item->location);
  }

  void BindReplacement(const sql::Star& star, const Location& location) {
    const std::optional<Match> replaced = input_.Find(star.except.front());
    if (!replaced || replaced->column.hidden) throw input_.Unknown(star.except.front());
    const ExprPtr value = binder_.Bind(*star.replacement, ItemClause());
    for (const Column& column : input_.Visible()) {
      if (column.id == replaced->column.id) {
        AddComputed(star.except.front().parts.front(), value, location);
      } else {
        AddOutput(column, location);
      }
    }
  }

  void BindItem(const sql::ExprPtr& item) {
    const Clause clause = ItemClause();
    const auto* alias = std::get_if<sql::Alias>(&item->node);
    const sql::Expr& expr = WithoutAlias(item);
    if (const auto* star = std::get_if<sql::Star>(&item->node)) {
      if (star->replacement) return BindReplacement(*star, item->location);
      for (const NamedExpr& column : binder_.BindStar(*star, item->location)) {
        AddUnaliased(column.name, column.expr, item->location);
      }
    } else if (const sql::Call* call = AsGenerator(expr)) {
      AddGenerator(binder_.BindGenerator(*call, expr.location, clause), alias);
    } else if (alias == nullptr) {
      const ExprPtr value = binder_.Bind(expr, clause);
      AddUnaliased(binder_.NameOf(expr), value, item->location);
      // The name of a struct's field is an alias, though it is not written.
      if (value->As<GetField>() != nullptr) aliases_.Add({output_.columns().back().column});
    } else if (alias->names.size() == 1) {
      aliases_.Add(
          {AddComputed(alias->names.front().text, binder_.Bind(expr, clause), expr.location)});
    } else {
      throw Invalid(alias->names.front().location, "only a generator can have several names",
                    "give the column one name");
    }
  }

  void AddUnaliased(const std::string& name, const ExprPtr& value, const Location& location) {
    const auto* ref = value->As<ColumnRef>();
    const Column* source = ref != nullptr ? input_.WithId(ref->id) : nullptr;
    if (source != nullptr && EqualsIgnoreCase(source->name, name)) {
      AddOutput({.id = ref->id, .name = name, .type = value->type}, location);
    } else {
      AddComputed(name, value, location);
    }
  }

  Column AddComputed(const std::string& name, const ExprPtr& value, const Location& location) {
    Column column = NewColumn(name, value->type);
    derived_.Add(Kind::kItem, column, SettleInSubqueries(value, /*is_condition=*/false));
    AddOutput(column, location);
    return column;
  }

  void AddGenerator(Generator generator, const sql::Alias* alias) {
    if (alias != nullptr) generator.columns = Rename(std::move(generator.columns), alias->names);
    for (const Column& column : generator.columns) {
      derived_.Add(Kind::kGenerated, column, generator.rows);
      aliases_.Add({column});
      AddOutput(column, generator.location);
    }
    generators_.push_back(std::move(generator));
  }

  void AddOutput(const Column& column, const Location& location) {
    output_.Add({column});
    output_locations_.push_back(location);
  }

  [[nodiscard]] std::size_t OutputCount() const { return output_locations_.size(); }

  [[nodiscard]] ExprPtr UseOutput(std::size_t position) const {
    return binder_.UseItem(output_.columns()[position].column, output_locations_[position]);
  }

  [[nodiscard]] ExprPtr UseOrdinal(std::int64_t ordinal, const Location& location) const {
    if (ordinal >= 1 && std::cmp_less_equal(ordinal, OutputCount())) {
      return UseOutput(static_cast<std::size_t>(ordinal - 1));
    }
    throw Invalid(location, fmt::format("the select list has no column {}", ordinal),
                  fmt::format("use a position from 1 to {}, or a name", OutputCount()));
  }

  /// `expr` with the select items that it names replaced by their definitions, one level deep.
  [[nodiscard]] ExprPtr SpellOut(const ExprPtr& expr) const {
    return Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
      const auto* ref = part->As<ColumnRef>();
      const DerivedColumns::Entry* entry = ref != nullptr ? derived_.Find(ref->id) : nullptr;
      return entry != nullptr && entry->kind == Kind::kItem ? entry->definition : nullptr;
    });
  }

  // Grouping.

  [[nodiscard]] bool HasAggregates() const {
    return std::any_of(derived_.entries().begin(), derived_.entries().end(),
                       [](const auto& entry) { return entry.kind == Kind::kAggregate; });
  }

  void BindGroupBy() {
    if (!select_.group_by && !select_.having && !HasAggregates()) return;
    const sql::GroupBy group_by = select_.group_by.value_or(sql::GroupBy{});
    std::vector<ExprPtr> keys;
    for (const sql::ExprPtr& key : group_by.keys) {
      const std::optional<std::int64_t> ordinal = AsOrdinal(*key);
      keys.push_back(AsKey(ordinal ? UseOrdinal(*ordinal, key->location)
                                   : binder_.Bind(*key, {.name = "GROUP BY", .items = &aliases_}),
                           key->location));
    }
    for (std::size_t i = 0; group_by.all && i < OutputCount(); ++i) {
      // An item that builds on other items is determined by those, or is reported later.
      const ExprPtr item = UseOutput(i);
      if (FirstDerived(SpellOut(item)) == nullptr)
        keys.push_back(AsKey(item, output_locations_[i]));
    }
    grouping_.emplace(keys, group_by.sets, input_, derived_);
  }

  [[nodiscard]] const DerivedColumns::Entry* FirstDerived(const ExprPtr& expr) const {
    for (const ColumnId id : FreeColumns(expr)) {
      if (const DerivedColumns::Entry* entry = derived_.Find(id)) return entry;
    }
    return nullptr;
  }

  [[nodiscard]] ExprPtr AsKey(const ExprPtr& expr, const Location& location) const {
    ExprPtr key = SpellOut(SettleInSubqueries(expr, /*is_condition=*/false));
    if (const DerivedColumns::Entry* entry = FirstDerived(key)) {
      throw Invalid(
          location,
          fmt::format("this key needs '{}', which is computed after grouping", entry->column.name),
          "group by the input's columns, or compute the key in a subquery");
    }
    const DataType& type = key->type;
    RequireComparable(type.Is(TypeKind::kMap) ? DataType::Struct(type.fields()) : type, "GROUP BY",
                      location);
    return key;
  }

  void BindHaving() {
    having_ = BindGroupFilter(*select_.having, "HAVING", /*windows=*/false);
    if (derived_.Needs(having_, Kind::kWindow) || derived_.Needs(having_, Kind::kGenerated)) {
      throw Invalid(select_.having->location,
                    "HAVING comes before window functions and generators, so it cannot use them",
                    "filter with QUALIFY, or in an outer query");
    }
  }

  /// In HAVING and QUALIFY a name means the input's column where grouping leaves that a value, and
  /// otherwise the select item.
  ExprPtr BindGroupFilter(const sql::Expr& condition, const char* name, bool windows) {
    Clause clause{
        .name = name, .aggregates = grouping_.has_value(), .windows = windows, .items = &output_};
    if (!grouping_) return binder_.BindCondition(condition, clause);
    bool in_doubt = false;
    clause.yields = [&](const Column& column) {
      if (grouping_->IsKey(column.id)) return false;
      if (!grouping_->FeedsKey(column.id)) return true;
      in_doubt = in_doubt || aliases_.Find({{column.name}, condition.location}).has_value();
      return false;
    };
    try {
      ExprPtr bound = binder_.BindCondition(condition, clause);
      if (!in_doubt || grouping_->Determines(bound)) return bound;
    } catch (const Error& error) {
      if (!in_doubt || !error.Is(codes::kTypeMismatch)) throw;
    }
    clause.yields = [&](const Column& column) { return !grouping_->IsKey(column.id); };
    return binder_.BindCondition(condition, clause);
  }

  void ApplyGrouping() {
    plan_ = grouping_->Apply(plan_);
    const auto regroup = [&](ExprPtr& expr) {
      if (expr) expr = grouping_->OverGroups(expr);
    };
    for (std::size_t i = 0; i < OutputCount(); ++i) {
      ExprPtr passed_on = UseOutput(i);
      if (input_.Has(output_.columns()[i].column.id)) regroup(passed_on);
    }
    derived_.Redefine([&](const ExprPtr& definition) { return grouping_->OverGroups(definition); });
    for (Generator& generator : generators_) regroup(generator.rows);
    regroup(having_);
    regroup(qualify_);
    for (SortKey& key : order_) regroup(key.expr);
  }

  // Order.

  void BindOrderBy(const sql::Ordered& ordered) {
    const Clause clause{.name = "ORDER BY",
                        .aggregates = grouping_.has_value(),
                        .windows = true,
                        .items = &output_,
                        .items_first = true};
    const auto add = [&](const ExprPtr& expr, const sql::SortKey& key, const Location& location) {
      RequireComparable(expr->type, "ORDER BY", location);
      order_.push_back(
          {SettleInSubqueries(expr, /*is_condition=*/false), key.descending, key.nulls_first});
      order_locations_.push_back(location);
    };
    for (const sql::SortKey& key : ordered.order_by) {
      if (ordered.order_by_all) {
        for (std::size_t i = 0; i < OutputCount(); ++i)
          add(UseOutput(i), key, output_locations_[i]);
        continue;
      }
      const Location& location = key.expr->location;
      const std::optional<std::int64_t> ordinal = AsOrdinal(*key.expr);
      add(ordinal ? UseOrdinal(*ordinal, location) : binder_.BindSortValue(*key.expr, clause), key,
          location);
    }
  }

  void ApplySort() {
    if (order_.empty()) return;
    std::vector<ExprPtr> keys;
    keys.reserve(order_.size());
    for (const SortKey& key : order_) keys.push_back(key.expr);
    plan_ = derived_.Compute(plan_, keys);
    plan_ = MakePlan(Sort{order_}, {plan_}, plan_->output, order_locations_.front());
  }

  /// After DISTINCT only the selected values are left to sort by.
  void ApplyDistinct() {
    std::unordered_map<std::size_t, ExprPtr> selected;
    for (std::size_t i = 0; i < OutputCount(); ++i) {
      const Column& column = output_.columns()[i].column;
      RequireComparable(column.type, "DISTINCT", output_locations_[i]);
      selected.emplace(derived_.numbering().NumberOf(SpellOut(Ref(column))), Ref(column));
    }
    for (std::size_t i = 0; i < order_.size(); ++i) {
      order_[i].expr = Rewrite(order_[i].expr, [&](const ExprPtr& part) -> ExprPtr {
        const auto found = selected.find(derived_.numbering().NumberOf(part));
        return found == selected.end() || IsConstant(part) ? nullptr : found->second;
      });
      for (const ColumnId id : FreeColumns(order_[i].expr)) {
        if (output_.Has(id)) continue;
        throw Invalid(order_locations_[i], "after DISTINCT, ORDER BY can use only what is selected",
                      "add the key to the select list, or use GROUP BY");
      }
    }
    ApplyProjection();
    plan_ = MakePlan(Distinct{}, {plan_}, plan_->output, plan_->location);
    if (!order_.empty()) {
      plan_ = MakePlan(Sort{order_}, {plan_}, plan_->output, order_locations_.front());
    }
  }

  // The other steps.

  void ApplyFilter(const ExprPtr& condition) {
    plan_ = derived_.Compute(plan_, {condition});
    plan_ = MakePlan(Filter{condition}, {plan_}, plan_->output, condition->location);
  }

  void ComputeWindows() {
    std::vector<ExprPtr> windows;
    for (const DerivedColumns::Entry& entry : derived_.entries()) {
      if (entry.kind == Kind::kWindow) windows.push_back(Ref(entry.column));
    }
    plan_ = derived_.Compute(plan_, windows);
  }

  void ApplyProjection() {
    std::vector<Column> columns;
    std::unordered_set<ColumnId> taken;
    std::vector<ExprPtr> definitions;
    for (const Column& column : output_.Visible()) {
      if (!taken.insert(column.id).second) continue;
      columns.push_back(column);
      definitions.push_back(SpellOut(Ref(column)));
    }
    plan_ = derived_.Compute(plan_, definitions);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const DerivedColumns::Entry* entry = derived_.Find(columns[i].id);
      if (entry != nullptr && entry->computed) definitions[i] = Ref(columns[i]);
    }
    plan_ = MakePlan(Project{std::move(definitions)}, {plan_}, std::move(columns),
                     select_.items.empty() ? Location() : select_.items.front()->location);
  }

  const sql::Select& select_;
  const Scope& input_;
  SelectState state_;
  DerivedColumns& derived_;
  Binder binder_;
  PlanPtr plan_;

  Scope output_;  ///< A column that is selected twice is here twice, under one id.
  std::vector<Location> output_locations_;
  Scope aliases_;  ///< The items that later ones may name.
  std::vector<Generator> generators_;
  std::optional<Grouping> grouping_;
  ExprPtr having_;
  ExprPtr qualify_;
  std::vector<SortKey> order_;
  std::vector<Location> order_locations_;
};

}  // namespace

Relation ResolveSelect(Resolver& resolver, const Environment& environment, const Relation& input,
                       const sql::Select& select, const sql::Ordered& ordered) {
  if (const std::unique_ptr<WindowedSelect> windowed =
          ExpandTimeWindows(resolver, environment, input, select, ordered)) {
    return ResolveSelect(resolver, environment, windowed->input, windowed->select,
                         windowed->ordered);
  }
  // On the heap, because subqueries nest this call deeply.
  return std::make_unique<SelectBuilder>(resolver, environment, input, select)->Build(ordered);
}

}  // namespace weir::plan::resolve
