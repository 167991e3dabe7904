// The steps that group a DataFrame's rows, or turn them into columns and back.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "python/lowering.h"
#include "sql/references.h"

namespace weir::python {
namespace {

using sql::ExprPtr;
using sql::InputShapes;
using sql::RelationPtr;
using KeySets = std::vector<std::vector<std::size_t>>;

constexpr std::size_t kMostCubeKeys = 12;

Exprs Joined(Exprs first, const Exprs& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

KeySets RollupOrCube(std::size_t keys, bool is_cube, const Speller& at) {
  if (is_cube && keys > kMostCubeKeys) {
    at.Fail(codes::kLimitExceeded, fmt::format("a cube may have {} keys", kMostCubeKeys),
            "list the sets that you need with groupingSets");
  }
  KeySets sets(1);
  for (std::size_t key = 0; key < keys; ++key) {
    const std::size_t count = sets.size();
    for (std::size_t i = is_cube ? 0 : count - 1; i < count; ++i) {
      std::vector<std::size_t> wider = sets[i];
      wider.push_back(key);
      sets.push_back(std::move(wider));
    }
  }
  return sets;
}

/// The positions of the input's columns that `exprs` read.
std::set<std::size_t> ColumnsRead(const Exprs& exprs, const InputShapes& shapes) {
  std::set<std::size_t> positions;
  for (const ExprPtr& expr : exprs) {
    for (const ExprPtr& each : sql::FindAllReferences(expr).columns) {
      const auto* written = std::get_if<sql::ColumnName>(&each->node);
      if (written == nullptr) continue;
      // The last parts may be fields.
      for (sql::ColumnName name = *written; !name.parts.empty(); name.parts.pop_back()) {
        const std::optional<std::size_t> position = shapes.Find({name, each->location});
        if (!position) continue;
        positions.insert(*position);
        break;
      }
    }
  }
  return positions;
}

/// SQL's PIVOT groups by every column that it does not read, so it is given only copies of the
/// keys.
RelationPtr Pivot(const Step& step, const Exprs& keys, const Exprs& aggregates) {
  const Json& body = step.body.at("pivot");
  sql::Pivot pivot{.aggregates = aggregates, .column = step.lowering.Operand(body.at("col"), step)};
  for (const Json& value : Part(body, "values")) pivot.values.push_back(LowerLiteral(value, step));
  const Exprs read = Joined(aggregates, {pivot.column});
  return step.Shaped(Joined(keys, read), [=](const Speller& at, const InputShapes& shapes) {
    const Schema columns = shapes.Columns(0);
    Exprs items;
    for (const ExprPtr& key : keys)
      items.push_back(at.As(Unaliased(key), fmt::format("_weir_key_{}", items.size())));
    for (const std::size_t i : ColumnsRead(read, shapes)) items.push_back(at.At(columns, i));
    sql::Pivot whole = pivot;
    whole.input = at.Select(shapes.Input(0), std::move(items));
    const RelationPtr rows = at.Relation(std::move(whole));
    std::vector<std::string> names = FieldNames(shapes.Describe(rows));
    std::ranges::copy(FieldNames(shapes.Describe(at.Select(shapes.Input(0), keys))), names.begin());
    return at.Renamed(rows, names);
  });
}

RelationPtr Aggregate(const Step& step) {
  const Exprs keys = step.Items("grouping_expressions");
  const Exprs aggregates = step.Items("aggregate_expressions");
  const std::string type = step.body.value("group_type", "");
  if (type == "GROUP_TYPE_PIVOT") return Pivot(step, keys, aggregates);
  sql::GroupBy group_by;
  for (const ExprPtr& key : keys) {
    group_by.all = group_by.all || std::holds_alternative<sql::Star>(key->node);
    group_by.keys.push_back(step.Integer(std::ssize(group_by.keys) + 1));
  }
  if (group_by.all) group_by.keys.clear();
  if (type == "GROUP_TYPE_ROLLUP" || type == "GROUP_TYPE_CUBE")
    group_by.sets = RollupOrCube(group_by.keys.size(), type == "GROUP_TYPE_CUBE", step);
  for (const Json& each : Part(step.body, "grouping_sets")) {
    std::vector<std::size_t>& set = group_by.sets.emplace_back();
    for (const ExprPtr& key : step.lowering.Operands(Part(each, "grouping_set"), step)) {
      set.push_back(group_by.keys.size());
      group_by.keys.push_back(key);
    }
  }
  return step.Relation(sql::Select{.pipe = sql::Select::Pipe::kFrame,
                                   .items = Joined(keys, aggregates),
                                   .from = step.Input(),
                                   .group_by = std::move(group_by)});
}

RelationPtr Unpivot(const Step& step) {
  const Exprs ids = step.Items("ids");
  const Exprs given = step.lowering.Items(Part(Part(step.body, "values"), "values"), step);
  const std::string label = step.body.value("variable_column_name", "");
  const std::string value = step.body.value("value_column_name", "");
  const bool takes_others = !step.body.contains("values");
  return step.Shaped(Joined(ids, given), [=](const Speller& at, const InputShapes& shapes) {
    const Schema columns = shapes.Columns(0);
    Exprs values = given;
    const std::set<std::size_t> taken = ColumnsRead(ids, shapes);
    for (std::size_t i = 0; takes_others && i < columns.size(); ++i) {
      if (!taken.contains(i)) values.push_back(at.At(columns, i));
    }
    if (values.empty())
      at.Fail(codes::kInvalidQuery, "unpivot has no value column", "name at least one");
    const RelationPtr chosen = at.Select(shapes.Input(0), Joined(ids, values));
    std::vector<std::string> names = FieldNames(shapes.Describe(at.Select(shapes.Input(0), ids)));
    std::vector<std::string> plain;
    sql::Unpivot unpivot{
        .include_nulls = true, .value_columns = {{value}}, .label_column = {label}};
    for (const Field& column : shapes.Describe(chosen)) {
      plain.push_back(fmt::format("c{}", plain.size()));
      if (plain.size() > names.size())
        unpivot.groups.push_back({{{{plain.back()}, at.location}}, sql::Identifier{column.name}});
    }
    unpivot.input = at.Renamed(chosen, plain);
    names.insert(names.end(), {label, value});
    return at.Renamed(at.Relation(std::move(unpivot)), names);
  });
}

RelationPtr MapOver(const Step& step, std::vector<sql::MapGroups::Side> sides, bool is_grouped) {
  return step.Relation(sql::MapGroups{
      std::move(sides), step.lowering.Function(step.body.at("func"), step), is_grouped});
}

RelationPtr MapPartitions(const Step& step) { return MapOver(step, {{step.Input()}}, false); }

RelationPtr GroupMap(const Step& step) {
  return MapOver(step, {{step.Input(), step.Items("grouping_expressions")}}, true);
}

RelationPtr CoGroupMap(const Step& step) {
  return MapOver(step,
                 {{step.Input(), step.Items("input_grouping_expressions")},
                  {step.Input("other"), step.Items("other_grouping_expressions")}},
                 true);
}

}  // namespace

StepTable GroupSteps() {
  return {{"aggregate", Aggregate},
          {"unpivot", Unpivot},
          {"map_partitions", MapPartitions},
          {"group_map", GroupMap},
          {"co_group_map", CoGroupMap}};
}

}  // namespace weir::python
