#include "flows/ingest/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "connectors/cursor.h"
#include "delta/properties.h"
#include "flows/cdc/target.h"
#include "flows/quarantine.h"
#include "sql/references.h"

namespace weir::flows::ingest {
namespace {

using connectors::SourceColumn;

class Selector {
 public:
  Selector(const pipeline::IngestedTable& spec, const CopyState& state)
      : spec_(spec), state_(state), table_(state.table) {}

  Selection Select() {
    if (table_.keys.empty() && spec_.scd != pipeline::Scd::kAppendOnly) {
      Refuse("has no primary key, so its updates and deletes cannot be told apart",
             "name the columns that identify a row in `primary_keys`, or set `scd_type` to "
             "APPEND_ONLY");
    }
    FindSequence();
    CheckOverlap();
    FindConditionColumns();
    const std::set<std::string> included = Ids(spec_.include_columns, "include_columns");
    const std::set<std::string> excluded = Ids(spec_.exclude_columns, "exclude_columns");
    const std::set<std::string> as_text = Ids(spec_.string_columns, "string_columns");
    for (SourceColumn column : table_.columns) {
      const bool is_key = Lists(table_.keys, column);
      const bool is_needed = is_key || column.id == table_.cursor ||
                             Lists(selection_.sequence, column) ||
                             Lists(selection_.in_conditions, column);
      if (is_key && excluded.contains(column.id))
        Refuse(fmt::format("has the key '{}'", Printable(column.name)), "do not exclude it");
      // Without it, a row that comes again could not be told from a new one with the same values.
      const bool tells_rows_apart =
          column.id == table_.cursor && spec_.scd == pipeline::Scd::kAppendOnly;
      if (tells_rows_apart && excluded.contains(column.id))
        Refuse(fmt::format("has the cursor '{}'", Printable(column.name)),
               "do not exclude it from an APPEND_ONLY table");
      if (!column.unreadable.empty() && (is_needed || included.contains(column.id))) {
        Refuse(fmt::format("cannot give '{}': {}", Printable(column.name), column.unreadable),
               "leave the column out of the table_configuration");
      }
      if (as_text.contains(column.id)) column.type = TypeKind::kString;
      const bool is_usual = spec_.include_columns.empty() && !excluded.contains(column.id) &&
                            column.unreadable.empty() &&
                            (spec_.includes_formulas || !column.is_formula);
      if (is_key || tells_rows_apart || is_usual || included.contains(column.id)) {
        RequireStorable(column);
        selection_.kept.push_back(std::move(column));
      } else if (is_needed) {
        selection_.others.push_back(std::move(column));
      }
    }
    if (selection_.kept.empty()) Refuse("has no column left to copy", "include one");
    return std::move(selection_);
  }

 private:
  static bool Lists(const std::vector<std::string>& ids, const SourceColumn& column) {
    return std::ranges::count(ids, column.id) > 0;
  }

  [[noreturn]] void Refuse(const std::string& predicate, std::string remedy) const {
    throw Error(
        codes::kInvalidDefinition, spec_.request.location,
        {.cause = spec_.request.id.ToString() + " " + predicate, .remedy = std::move(remedy)});
  }

  [[nodiscard]] std::set<std::string> Ids(const std::vector<std::string>& names,
                                          const char* setting) const {
    std::set<std::string> ids;
    for (const std::string& name : names) {
      const auto [first, last] = state_.former_names.equal_range(ToLower(name));
      for (auto each = first; each != last; ++each) ids.insert(each->second);
      const auto has_name = [&](const auto& column) { return EqualsIgnoreCase(column.name, name); };
      // One list may serve many tables, and an API may not have shown a field yet.
      const bool may_be_absent = first != last || spec_.has_shared_lists ||
                                 std::ranges::any_of(table_.columns, &SourceColumn::is_inferred);
      if (may_be_absent && std::ranges::none_of(table_.columns, has_name)) continue;
      ids.insert(RequireColumn(table_, spec_.request, name, setting).id);
    }
    return ids;
  }

  void FindSequence() {
    for (const std::string& name : spec_.sequence_by) {
      const SourceColumn& column = RequireColumn(table_, spec_.request, name, "sequence_by");
      selection_.sequence.push_back(column.id);
      const bool is_time = column.type.IsTimestamp() || column.type.Is(TypeKind::kDate);
      if (spec_.scd == pipeline::Scd::kType2 && (!is_time || spec_.sequence_by.size() > 1)) {
        Refuse("cannot have its versions numbered by this `sequence_by`",
               "name one date or timestamp, or leave it out: versions then start when the source "
               "changed");
      }
    }
    if (spec_.sequence_by.empty() && !table_.cursor.empty())
      selection_.sequence.push_back(table_.cursor);
  }

  void CheckOverlap() const {
    const SourceColumn* cursor = table_.Find(table_.cursor);
    if (cursor == nullptr || cursor->is_inferred) return;
    const bool is_time = cursor->type.IsTimestamp() || cursor->type.Is(TypeKind::kDate);
    connectors::RequireFittingOverlap(spec_.request, is_time);
    if (!is_time && !cursor->type.IsNumeric() && spec_.request.overlap.count > 0)
      Refuse("has a cursor that is neither a time nor a number, so it has no `overlap`",
             "leave that out");
  }

  void FindConditionColumns() {
    for (const auto& [setting, condition] :
         {std::pair{"row_filter", spec_.row_filter.expr},
          {"deletion_condition", spec_.deletion_condition.expr}}) {
      if (!condition) continue;
      for (const sql::ExprPtr& reference : sql::FindAllReferences(condition).columns) {
        const auto* name = std::get_if<sql::ColumnName>(&reference->node);
        for (const SourceColumn& column : table_.columns) {
          if (name == nullptr || !EqualsIgnoreCase(name->parts.front(), column.name)) continue;
          if (column.is_formula) {
            Refuse(
                fmt::format("does not say when the formula '{}' changes", Printable(column.name)),
                fmt::format("leave it out of `{}`, and filter in a view", setting));
          }
          selection_.in_conditions.push_back(column.id);
        }
      }
    }
  }

  [[nodiscard]] bool HasFeed() const {
    const auto set = std::ranges::find(spec_.properties, delta::kChangeFeedProperty, &Option::name);
    return set == spec_.properties.end() ? spec_.scd != pipeline::Scd::kAppendOnly
                                         : EqualsIgnoreCase(set->value, "true");
  }

  void RequireStorable(const SourceColumn& column) const {
    const std::string name = ToLower(column.name);
    const auto is_twin = [&](const auto& other) { return EqualsIgnoreCase(other.name, name); };
    const bool is_of_feed =
        name == "_change_type" || name == "_commit_version" || name == "_commit_timestamp";
    const bool is_period = name == ToLower(cdc::kStartColumn) || name == ToLower(cdc::kEndColumn);
    const bool is_reserved = name.starts_with("_weir_") || (is_of_feed && HasFeed()) ||
                             name == kQuarantineDetailsColumn ||
                             (is_period && spec_.scd == pipeline::Scd::kType2);
    if (!is_reserved && std::ranges::none_of(selection_.kept, is_twin)) return;
    Refuse(fmt::format(is_reserved ? fmt::runtime("has a column '{}', a name that weir keeps")
                                   : fmt::runtime("has two columns '{}' that differ only in case"),
                       Printable(column.name)),
           "rename it at the source, or list it in `exclude_columns`");
  }

  const pipeline::IngestedTable& spec_;
  const CopyState& state_;
  const connectors::SourceTable& table_;
  Selection selection_;
};

}  // namespace

Selection SelectColumns(const pipeline::IngestedTable& spec, const CopyState& state) {
  return Selector(spec, state).Select();
}

}  // namespace weir::flows::ingest
