#include "flows/column_changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/text.h"
#include "plan/coercion.h"

namespace weir::flows {
namespace {

using Path = std::span<const std::string>;

/// Splits at each of `separators` that is outside backticks, and leaves out empty pieces.
std::vector<std::string> SplitUnquoted(std::string_view text,
                                       std::initializer_list<std::string_view> separators) {
  std::vector<std::string> pieces(1);
  for (bool quoted = false; !text.empty();) {
    const auto* separator = std::ranges::find_if(separators, [&](std::string_view each) {
      return !quoted && EqualsIgnoreCase(text.substr(0, each.size()), each);
    });
    if (separator != separators.end()) {
      pieces.emplace_back();
      text.remove_prefix(separator->size());
      continue;
    }
    quoted = quoted != (text.front() == '`');
    pieces.back() += text.front();
    text.remove_prefix(1);
  }
  for (std::string& piece : pieces) piece = Trim(piece);
  std::erase(pieces, "");
  return pieces;
}

std::vector<std::string> PathIn(const std::string& text, const Option& property) {
  if (text.find('`') == std::string::npos) return Split(text, '.');
  return sql::ParseName(text, property.location).parts;
}

/// The entries of a list, which may also be written as JSON.
std::vector<std::string> EntriesOf(const Option& property) {
  std::string text(Trim(property.value));
  if (text.size() >= 2 && (text.front() == '{' || text.front() == '[')) {
    text = text.substr(1, text.size() - 2);
    std::erase(text, '"');
  }
  return SplitUnquoted(text, {",", ";"});
}

bool SamePath(Path a, Path b) { return std::ranges::equal(a, b, EqualsIgnoreCase); }

std::vector<std::string> NewPath(const ColumnChange& rename) {
  std::vector<std::string> path = rename.path;
  path.back() = rename.name.value();
  return path;
}

[[noreturn]] void FailRename(const Option& property, std::string cause, std::string remedy) {
  throw Error(codes::kInvalidOption, property.location, {std::move(cause), std::move(remedy)});
}

ColumnChange RenameIn(const std::string& entry, const Option& property) {
  const std::vector<std::string> names =
      SplitUnquoted(entry, {"->", "=>", ":", "=", " as ", " to "});
  if (names.size() == 2) {
    const std::vector<std::string> from = PathIn(names[0], property);
    const std::vector<std::string> to = PathIn(names[1], property);
    const bool stays_in_place = to.size() == 1 || SamePath(Path(from).first(from.size() - 1),
                                                           Path(to).first(to.size() - 1));
    if (stays_in_place && !to.back().empty()) return {from, to.back()};
  }
  FailRename(property, fmt::format("'{}' is not a column's old and new name", Printable(entry)),
             "write 'cost:price, address.zip:postcode'; a field stays in its struct");
}

bool HasPath(const Schema& schema, Path path) {
  const auto index = FindField(schema, path.front());
  return index && (path.size() == 1 || HasPath(schema[*index].type.fields(), path.subspan(1)));
}

/// With `keeps_place`, a dropped field stays, so that the result can be cast to by position.
void Change(Schema& schema, Path path, const std::optional<std::string>& name, bool keeps_place) {
  const auto index = FindField(schema, path.front());
  if (!index) return;
  Field& field = schema[*index];
  if (path.size() > 1) {
    if (!field.type.IsNested() || (path.size() == 2 && !field.type.Is(TypeKind::kStruct))) return;
    Schema fields = field.type.fields();
    Change(fields, path.subspan(1), name, keeps_place);
    field.type = field.type.WithFields(std::move(fields));
  } else if (name) {
    field.name = *name;
  } else if (keeps_place) {
    field.name = fmt::format("_weir_dropped_{}", *index);
  } else {
    schema.erase(schema.begin() + static_cast<std::ptrdiff_t>(*index));
  }
}

}  // namespace

ColumnChanges DeclaredChanges(const pipeline::TableProperties& properties) {
  ColumnChanges changes;
  for (const std::string& entry : EntriesOf(properties.dropped_columns))
    changes.push_back({PathIn(entry, properties.dropped_columns)});
  const std::size_t drops = changes.size();
  const Option& renames = properties.renamed_columns;
  for (const std::string& entry : EntriesOf(renames)) {
    const ColumnChange rename = RenameIn(entry, renames);
    const auto gave_up_name = [&](const ColumnChange& other) {
      return SamePath(other.path, NewPath(rename));
    };
    // Nothing would show whether such a change had been made already.
    if (std::ranges::any_of(std::span(changes).subspan(drops), gave_up_name)) {
      FailRename(renames,
                 fmt::format("'{}' takes a name that another column gives up", Printable(entry)),
                 "make one rename, run, and then replace it with the next");
    }
    changes.push_back(rename);
  }
  return changes;
}

ColumnChanges DueChanges(const pipeline::Dataset& dataset, Schema stored,
                         const std::vector<Schema>& given) {
  const auto is_given = [&](Path path) {
    return std::ranges::any_of(given, [&](const Schema& each) { return HasPath(each, path); });
  };
  ColumnChanges due;
  for (const ColumnChange& change : DeclaredChanges(dataset.properties)) {
    if (given.empty() || !HasPath(stored, change.path)) continue;
    const bool is_respelt = change.name && EqualsIgnoreCase(*change.name, change.path.back());
    if (change.name && !is_respelt) {
      const bool has_both = HasPath(stored, NewPath(change));
      if (has_both ? !is_given(change.path) : is_given(change.path) && is_given(NewPath(change))) {
        const std::string old_name = Printable(Join(change.path, "."));
        FailRename(
            dataset.properties.renamed_columns,
            fmt::format("'{}' cannot rename '{}' to '{}', since {} both", dataset.label, old_name,
                        Printable(*change.name), has_both ? "it has" : "its flows give"),
            has_both ? fmt::format("list '{}' in weir.droppedColumns instead", old_name)
                     : fmt::format("leave '{}' out of the query", old_name));
      }
    }
    if (is_given(change.path) && !is_respelt) continue;
    const Schema before = stored;
    Change(stored, change.path, change.name, false);
    if (stored != before) due.push_back(change);
  }
  return due;
}

Schema Changed(Schema schema, const ColumnChanges& changes) {
  for (const ColumnChange& change : changes) Change(schema, change.path, change.name, false);
  return schema;
}

std::vector<std::string> Changed(const std::vector<std::string>& names,
                                 const ColumnChanges& changes) {
  Schema columns;
  for (const std::string& name : names) columns.push_back({name});
  std::vector<std::string> changed;
  for (const Field& field : Changed(columns, changes)) changed.push_back(ToLower(field.name));
  return changed;
}

TableState Changed(TableState state, const ColumnChanges& changes) {
  for (auto& [name, flow] : state.flows) flow.schema = Changed(flow.schema, changes);
  for (const auto& [column, next] : std::exchange(state.next_identity, {})) {
    for (const std::string& name : Changed(std::vector{column}, changes))
      state.next_identity[name] = next;
  }
  if (!state.cdc) return state;
  CdcState& cdc = *state.cdc;
  ColumnChanges renames = changes;
  std::erase_if(renames, [](const ColumnChange& change) { return !change.name; });
  cdc.keys = Changed(cdc.keys, renames);  // So that a dropped key is still refused.
  cdc.track_list = Changed(cdc.track_list, changes);
  std::ranges::sort(cdc.keys);
  std::ranges::sort(cdc.track_list);
  const std::vector<std::string> kept =
      Changed(std::vector(cdc.kept_columns.begin(), cdc.kept_columns.end()), changes);
  cdc.kept_columns = {kept.begin(), kept.end()};
  return state;
}

plan::PlanPtr Renamed(const plan::PlanPtr& rows, const ColumnChanges& changes) {
  Schema schema;
  for (const plan::Column& column : rows->output) schema.push_back({column.name, column.type});
  for (const ColumnChange& change : changes) Change(schema, change.path, change.name, true);
  std::vector<plan::NamedExpr> columns;
  for (const plan::Column& column : rows->output) {
    const Field& field = schema[columns.size()];
    columns.push_back({field.name, plan::MakeCast(Ref(column), field.type, {}), column.hidden});
  }
  return plan::MakeProject(rows, columns);
}

}  // namespace weir::flows
