#include "flows/ingest/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "flows/cdc/target.h"
#include "flows/column_changes.h"
#include "flows/internal_query.h"
#include "flows/quarantine.h"
#include "flows/schema_evolution.h"
#include "plan/coercion.h"

namespace weir::flows::ingest {
namespace {

using connectors::Capture;
using connectors::SourceColumn;
using pipeline::Scd;

std::set<std::string> KeyNames(const std::vector<KeptColumn>& columns) {
  std::set<std::string> names;
  for (const KeptColumn& column : columns) {
    if (column.is_key) names.insert(ToLower(column.name));
  }
  return names;
}

class Surveyor {
 public:
  Surveyor(const pipeline::Dataset& dataset, const CopyState* earlier, Survey& survey)
      : spec_(*dataset.source),
        declared_(DeclaredChanges(dataset.properties)),
        earlier_(earlier),
        survey_(survey),
        next_(survey.next) {}

  void Run() {
    if (earlier_ != nullptr) RememberNames();
    survey_.selection = SelectColumns(spec_, next_);
    if (earlier_ == nullptr) {
      Raise(Need::kFirstLoad, "it is new");
    } else {
      CompareTables();
      CompareColumns();
    }
    if (survey_.need >= Need::kRebuild) StartAnew();
    NoteUnreadable();
    ChooseReading();
  }

 private:
  void Raise(Need need, const std::string& reason) {
    if (need <= survey_.need) return;
    survey_.need = need;
    survey_.reason = reason;
  }

  void Note(const char* change, const std::string& column, const std::string& text,
            Need need = Need::kChanges) {
    // Rows that were only appended are a record of what came, and are not corrected.
    const bool stays = need == Need::kBackfill && spec_.scd == Scd::kAppendOnly;
    survey_.drift.push_back(
        {change, column, stays ? text + "; earlier rows stay as they are" : text});
    if (!stays) Raise(need, text);
  }

  void RememberNames() {
    for (const SourceColumn& old : earlier_->table.columns) {
      const SourceColumn* now = next_.table.Find(old.id);
      if (now == nullptr || now->name != old.name)
        next_.former_names.emplace(ToLower(old.name), old.id);
    }
  }

  void CompareTables() {
    const connectors::SourceTable& was = earlier_->table;
    const connectors::SourceTable& now = next_.table;
    if (next_.scd != earlier_->scd) {
      Note("redefined", "",
           fmt::format("{} becomes {}", ScdName(earlier_->scd), ScdName(next_.scd)),
           Need::kRebuild);
    }
    if (next_.origin != earlier_->origin) {
      Note("redefined", "", "it has another source", Need::kRefresh);
    } else if (!now.broken.empty()) {
      Note("broken", "", now.broken, Need::kRefresh);
    } else if (now.capture != was.capture || now.cursor != was.cursor) {
      Note("redefined", "", "its changes are captured in another way", Need::kRefresh);
    }
    survey_.changes_conditions = next_.conditions != earlier_->conditions;
    if (survey_.changes_conditions)
      Note("redefined", "", "its row_filter or deletion_condition changed", Need::kBackfill);
  }

  void CompareColumns() {
    for (const KeptColumn& old : earlier_->columns) survey_.from.push_back(old.name);
    std::vector<KeptColumn>& columns = next_.columns;
    const std::vector<SourceColumn>& wanted = survey_.selection.kept;
    for (KeptColumn& column : columns) {
      if (std::ranges::count(wanted, column.id, &SourceColumn::id) == 0) column.id.clear();
      column.is_key = false;
    }
    for (const bool by_id : {true, false}) {
      for (const SourceColumn& source : wanted) {
        const auto known = std::ranges::find(columns, source.id, &KeptColumn::id);
        if (by_id && known != columns.end()) Follow(known - columns.begin(), source);
        if (!by_id && known == columns.end()) Adopt(source);
      }
    }
    NoteLostColumns();
    CompareKeys();
    TidyInactive();
  }

  /// The same column as before.
  void Follow(std::size_t index, const SourceColumn& source) {
    const std::string old_name = next_.columns[index].name;
    if (old_name != source.name) {
      Note("renamed", source.name,
           fmt::format("'{}' was renamed '{}'", Printable(old_name), Printable(source.name)));
    }
    const SourceColumn* was = earlier_->table.Find(source.id);
    const bool is_asked = was != nullptr && was->type == next_.table.Find(source.id)->type;
    Take(index, source, is_asked ? Need::kBackfill : Need::kRefresh);
    if (source.needs_backfill) {
      Note("rewritten", source.name,
           fmt::format("the values of '{}' may have been rewritten", Printable(source.name)),
           Need::kBackfill);
    }
  }

  /// A column that the table lacks, unless it has one of that name that nothing fills any more.
  void Adopt(const SourceColumn& source) {
    const auto is_forerunner = [&](const KeptColumn& old) {
      const auto declares = [&](const ColumnChange& change) {
        return change.name && EqualsIgnoreCase(*change.name, source.name) &&
               EqualsIgnoreCase(change.path.front(), old.name);
      };
      return old.id.empty() &&
             (EqualsIgnoreCase(old.name, source.name) || std::ranges::any_of(declared_, declares));
    };
    std::vector<KeptColumn>& columns = next_.columns;
    const std::size_t index = std::ranges::find_if(columns, is_forerunner) - columns.begin();
    const bool is_new = index == columns.size();
    if (is_new) {
      columns.push_back({.type = source.type});
      survey_.from.emplace_back();
    }
    const bool succeeds = !is_new && !earlier_->columns[index].id.empty();
    Take(index, source, Need::kBackfill);
    columns[index].is_partial |= !succeeds;
    const std::string name = Printable(source.name);
    const auto survives = [&](const SourceColumn& old) {
      return next_.table.Find(old.id) != nullptr;
    };
    if (succeeds && std::ranges::none_of(earlier_->table.columns, survives)) {
      if (spec_.scd != Scd::kAppendOnly) Raise(Need::kBackfill, "it was made again");
    } else if (earlier_->table.Find(source.id) != nullptr) {
      Note("selected", source.name, fmt::format("'{}' is newly selected", name), Need::kBackfill);
    } else if (!is_new) {
      Note("added", source.name, fmt::format("'{}' was added anew", name), Need::kBackfill);
    } else if (source.needs_backfill) {
      Note("added", source.name,
           fmt::format("'{}' {} was added, and may have values in earlier rows", name,
                       source.type.ToString()),
           Need::kBackfill);
    } else {
      Note("added", source.name, fmt::format("'{}' {} was added", name, source.type.ToString()));
    }
  }

  /// Makes the table's column that of `source`. `if_retyped` is what another kind of type takes.
  void Take(std::size_t index, const SourceColumn& source, Need if_retyped) {
    KeptColumn& column = next_.columns[index];
    const KeptColumn old = column;
    const std::optional<DataType> wide = Widen(old.type, source.type);
    column.id = source.id;
    column.name = source.name;
    column.type = wide.value_or(source.type);
    column.is_key = std::ranges::count(next_.table.keys, source.id) > 0;
    if (column.type == old.type) return;
    Note(wide ? "widened" : "retyped", source.name,
         fmt::format("'{}' {} from {} to {}", Printable(source.name), wide ? "widens" : "changes",
                     old.type.ToString(), column.type.ToString()),
         wide || source.is_inferred ? Need::kChanges : if_retyped);
    if (wide) return;
    survey_.moves_values = true;
    const bool may_lose = !column.type.Is(TypeKind::kString) && !source.is_inferred;
    if (!may_lose || spec_.scd == Scd::kType1) return;
    if (column.is_key && spec_.scd == Scd::kType2)
      return Raise(Need::kRebuild,
                   fmt::format("its key '{}' has another type", Printable(source.name)));
    next_.columns.push_back({.name = old.name, .type = old.type});
    survey_.from.push_back(survey_.from[index]);
  }

  void NoteLostColumns() {
    for (std::size_t i = 0; i < earlier_->columns.size(); ++i) {
      const KeptColumn& old = earlier_->columns[i];
      if (old.id.empty() || !next_.columns[i].id.empty()) continue;
      const bool is_dropped = next_.table.Find(old.id) == nullptr;
      Note(is_dropped ? "dropped" : "deselected", old.name,
           fmt::format("'{}' {}, and stays as an inactive column", Printable(old.name),
                       is_dropped ? "was dropped" : "is no longer selected"));
      if (is_dropped) just_dropped_.emplace(old.name, *earlier_->table.Find(old.id));
    }
    for (const SourceColumn& other : survey_.selection.others) {
      const auto& used = survey_.selection.in_conditions;
      if (!other.needs_backfill || std::ranges::count(used, other.id) == 0) continue;
      Note("rewritten", other.name,
           fmt::format("the values of '{}' may have been rewritten", Printable(other.name)),
           Need::kBackfill);
    }
  }

  void CompareKeys() {
    std::vector<KeptColumn> renamed = earlier_->columns;
    for (std::size_t i = 0; i < renamed.size(); ++i) renamed[i].name = next_.columns[i].name;
    const std::set<std::string> was = KeyNames(renamed);
    const std::set<std::string> now = KeyNames(next_.columns);
    if (was == now || spec_.scd == Scd::kAppendOnly) return;
    Note("rekeyed", "",
         fmt::format("its key ({}) becomes ({})", ListNames({was.begin(), was.end()}),
                     ListNames({now.begin(), now.end()})),
         Need::kRebuild);
  }

  /// Drops those that the project says to drop, and renames those whose names are taken.
  void TidyInactive() {
    std::vector<KeptColumn>& columns = next_.columns;
    for (std::size_t i = columns.size(); i-- > 0;) {
      const std::string name = columns[i].name;
      const auto is_taken = [&](const std::string& wanted) {
        return std::ranges::any_of(columns, [&](const KeptColumn& other) {
          return &other != &columns[i] && EqualsIgnoreCase(other.name, wanted);
        });
      };
      for (int n = 1; columns[i].id.empty() && is_taken(columns[i].name); ++n)
        columns[i].name = fmt::format("{}_old{}", name, n);
      if (columns[i].name != name) {
        Note("retired", name,
             fmt::format("the earlier values of '{}' stay in '{}'", Printable(name),
                         Printable(columns[i].name)));
      }
      const auto drops = [&](const ColumnChange& change) {
        return !change.name && EqualsIgnoreCase(Join(change.path, "."), columns[i].name);
      };
      const bool is_dropped = columns[i].id.empty() && std::ranges::any_of(declared_, drops);
      survey_.moves_values |=
          is_dropped || (!survey_.from[i].empty() && survey_.from[i] != columns[i].name);
      if (!is_dropped) continue;
      columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(i));
      survey_.from.erase(survey_.from.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }

  void StartAnew() {
    next_.columns.clear();
    for (const SourceColumn& source : survey_.selection.kept) {
      next_.columns.push_back({source.id, source.name, source.type,
                               std::ranges::count(next_.table.keys, source.id) > 0});
    }
    survey_.from.assign(next_.columns.size(), "");
    survey_.moves_values = false;
  }

  void NoteUnreadable() {
    for (const SourceColumn& column : next_.table.columns) {
      const bool is_known = earlier_ != nullptr && earlier_->table.Find(column.id) != nullptr;
      if (column.unreadable.empty() || is_known || !spec_.include_columns.empty()) continue;
      Note("left out", column.name,
           fmt::format("'{}' is left out: {}", Printable(column.name), column.unreadable));
    }
  }

  void ChooseReading() {
    connectors::Reading& reading = survey_.reading;
    reading = {.request = spec_.request, .table = next_.table};
    reading.earlier = earlier_ == nullptr ? next_.table : earlier_->table;
    for (std::size_t i = 0; i < next_.columns.size(); ++i) {
      const KeptColumn& column = next_.columns[i];
      const SourceColumn* source = next_.table.Find(column.id);
      // The log still has its values, up to the drop.
      if (column.id.empty() && next_.table.capture == Capture::kLog &&
          just_dropped_.contains(survey_.from[i])) {
        source = &just_dropped_.at(survey_.from[i]);
      }
      survey_.read_as.push_back(source == nullptr ? -1 : static_cast<int>(reading.columns.size()));
      if (source != nullptr) reading.columns.emplace_back(*source).type = column.type;
    }
    const std::vector<SourceColumn>& others = survey_.selection.others;
    reading.columns.insert(reading.columns.end(), others.begin(), others.end());
  }

  const pipeline::IngestedTable& spec_;
  const ColumnChanges declared_;
  const CopyState* earlier_;
  Survey& survey_;
  CopyState& next_;
  std::map<std::string, SourceColumn> just_dropped_;  ///< By their names in the table.
};

}  // namespace

Schema Survey::TableSchema() const {
  Schema schema;
  for (const KeptColumn& column : next.columns) {
    schema.push_back({column.name, column.type});
    if (column.id.empty()) schema.back().metadata["weir.inactive"] = "true";
  }
  if (next.scd != Scd::kType2) return schema;
  for (const char* name : {cdc::kStartColumn, cdc::kEndColumn})
    schema.push_back({name, TypeKind::kTimestamp});
  return schema;
}

plan::PlanPtr Survey::Migrated(const plan::PlanPtr& rows) const {
  std::vector<plan::NamedExpr> columns;
  for (std::size_t i = 0; i < next.columns.size(); ++i) {
    const DataType& type = next.columns[i].type;
    const plan::Column* old = from[i].empty() ? nullptr : FindColumn(*rows, from[i]);
    plan::ExprPtr value = old == nullptr ? plan::NullOf(type) : Ref(*old);
    const bool widens = Widen(value->type, type) == type;
    if (!widens) value = plan::MakeCast(value, TypeKind::kString, {});
    columns.push_back({next.columns[i].name, plan::MakeCast(value, type, {}, !widens)});
  }
  for (const char* name :
       {cdc::kStartColumn, cdc::kEndColumn, kQuarantineDetailsColumn, plan::kOriginColumn}) {
    const plan::Column* column = FindColumn(*rows, name);
    if (column != nullptr && std::ranges::count(columns, name, &plan::NamedExpr::name) == 0)
      columns.push_back({name, Ref(*column), column->hidden});
  }
  return plan::MakeProject(rows, columns);
}

std::string OriginOf(const pipeline::Dataset& dataset, const pipeline::Ingestion& ingestion) {
  const connectors::TableId& id = dataset.source->request.id;
  return Sha256Hex(fmt::format("{} {} {:?} {:?}", ingestion.source.connection.type,
                               ingestion.source.wants_log, ToLower(id.schema), ToLower(id.name)))
      .substr(0, 16);
}

Survey Compare(const pipeline::Dataset& dataset, const pipeline::Ingestion& ingestion,
               const CopyState* earlier, connectors::SourceTable now) {
  const pipeline::IngestedTable& spec = *dataset.source;
  Survey survey{.next = earlier == nullptr ? CopyState{} : *earlier};
  survey.next.origin = OriginOf(dataset, ingestion);
  survey.next.table = std::move(now);
  survey.next.scd = spec.scd;
  survey.next.conditions =
      fmt::format("{:?} {:?}", Trim(spec.row_filter.text), Trim(spec.deletion_condition.text));
  Surveyor(dataset, earlier, survey).Run();
  return survey;
}

}  // namespace weir::flows::ingest
