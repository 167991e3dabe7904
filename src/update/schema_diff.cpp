#include "update/schema_diff.h"

#include <array>

#include "base/text.h"
#include "flows/schema_evolution.h"

namespace weir::update {
namespace {

void CompareFields(const Schema& before, const Schema& now, const std::vector<std::string>& parent,
                   std::vector<SchemaChange>& changes) {
  using enum SchemaChange::Kind;
  const auto path_of = [&](const Field& field) {
    std::vector<std::string> path = parent;
    path.push_back(field.name);
    return path;
  };
  for (const Field& old : before) {
    const auto index = FindField(now, old.name);
    if (!index) {
      changes.push_back({kDrop, path_of(old), old.type.ToString(), ""});
      continue;
    }
    const Field& field = now[*index];
    if (field.metadata.contains("weir.inactive") && !old.metadata.contains("weir.inactive"))
      changes.push_back({kDeactivate, path_of(old), old.type.ToString(), ""});
    if (old.type.IsNested() && old.type.kind() == field.type.kind()) {
      CompareFields(old.type.fields(), field.type.fields(), path_of(old), changes);
    } else if (old.type != field.type) {
      changes.push_back({flows::Widen(old.type, field.type) == field.type ? kWiden : kRetype,
                         path_of(old), old.type.ToString(), field.type.ToString()});
    }
  }
  for (const Field& field : now) {
    if (!FindField(before, field.name))
      changes.push_back({kAdd, path_of(field), "", field.type.ToString()});
  }
}

}  // namespace

std::string SchemaChange::Column() const { return Join(path, "."); }

std::string ChangeName(SchemaChange::Kind kind) {
  constexpr std::array kNames = {"add", "widen", "deactivate", "rename", "drop", "retype"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::vector<SchemaChange> CompareSchemas(Schema before, const Schema& now,
                                         const flows::ColumnChanges& declared) {
  std::vector<SchemaChange> changes;
  for (const flows::ColumnChange& change : declared) {
    const Schema next = flows::Changed(before, {change});
    if (change.name) {
      changes.push_back(
          {SchemaChange::Kind::kRename, change.path, change.path.back(), *change.name});
    } else {
      CompareFields(before, next, {}, changes);
    }
    before = next;
  }
  CompareFields(before, now, {}, changes);
  return changes;
}

}  // namespace weir::update
