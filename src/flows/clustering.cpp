#include "flows/clustering.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "flows/columns.h"
#include "flows/internal_query.h"
#include "storage/storage.h"

namespace weir::flows {
namespace {

constexpr std::size_t kMostClusterKeys = 8;

std::vector<sql::Identifier> ClusterColumns(const pipeline::Dataset* dataset,
                                            const delta::Metadata& table) {
  if (dataset != nullptr && !dataset->definition.cluster_by.empty()) {
    return dataset->definition.cluster_by;
  }
  std::vector<sql::Identifier> names;
  for (std::string name :
       Split(FindProperty(table, "pipelines.autoOptimize.zOrderCols").value_or(""), ',')) {
    std::erase(name, '`');
    if (Trim(name).empty()) continue;
    names.push_back(
        {std::string(Trim(name)), dataset == nullptr ? Location() : dataset->location()});
  }
  return names;
}

/// The positions that lead to the column or nested field `name`.
std::vector<std::size_t> ResolveClusterKey(const Schema& schema, const sql::Identifier& name) {
  std::vector<std::size_t> key;
  DataType type = DataType::Struct(schema);
  for (const std::string& step :
       FindField(schema, name.text) ? std::vector{name.text} : Split(name.text, '.')) {
    const Schema fields = type.Is(TypeKind::kStruct) ? type.fields() : Schema();
    type = RequireField(fields, {step, name.location}, "the table to cluster").type;
    key.push_back(FindField(fields, step).value_or(0));
  }
  if (!type.IsNested()) return key;
  throw Error(codes::kInvalidDefinition, name.location,
              {.cause = fmt::format("rows cannot be clustered by '{}', which is {}",
                                    Printable(name.text), type.ToString()),
               .remedy = "name a column or a field that is not nested"});
}

/// Interleaves the bits of the ranks r0, r1 and so on, which gives a place on the Z curve.
std::string Interleaved(std::size_t keys, std::size_t bits) {
  std::vector<std::string> spread;
  for (std::size_t key = 0; key < keys; ++key) {
    std::vector<std::string> terms;
    terms.reserve(bits);
    for (std::size_t bit = 0; bit < bits; ++bit) {
      terms.push_back(fmt::format("shiftleft(r{} & {}L, {})", key, std::int64_t{1} << bit,
                                  (bit * (keys - 1)) + (keys - 1 - key)));
    }
    spread.push_back("(" + Join(terms, " | ") + ")");
  }
  return Join(spread, " | ");
}

plan::PlanPtr SortedByPlace(const plan::PlanPtr& rows) {
  return plan::MakePlan(plan::Sort{{{ColumnOf(rows, "place")}}}, {rows}, rows->output);
}

}  // namespace

Clustering::Clustering(const pipeline::Dataset* dataset, const delta::Metadata& table)
    : target_bytes_(TargetBytes(table)) {
  std::vector<std::string> names;
  for (const sql::Identifier& name : ClusterColumns(dataset, table)) {
    if (keys_.size() == kMostClusterKeys) {
      throw Error(codes::kLimitExceeded, name.location,
                  {.cause = fmt::format("a table is clustered by at most {} columns", keys_.size()),
                   .remedy = "keep those that queries filter by most"});
    }
    keys_.push_back(ResolveClusterKey(table.schema, name));
    names.push_back(ToLower(name.text));
  }
  tag_ = Join(names, ",");
}

std::vector<FileGroup> Clustering::Plan(const std::vector<delta::DataFile>& files) const {
  const auto is_clustered = [&](const delta::DataFile& file) {
    const auto tag = file.tags.find(kClusteredTag);
    return tag != file.tags.end() && tag->second == tag_ && !file.deletion_vector;
  };
  std::vector<FileGroup> groups = GroupFiles(files);
  std::erase_if(groups,
                [&](const FileGroup& group) { return std::ranges::all_of(group, is_clustered); });
  for (FileGroup& group : groups) {
    std::erase_if(group, [&](const delta::DataFile& file) {
      return is_clustered(file) && file.size >= target_bytes_ / 2;
    });
  }
  return groups;
}

void Clustering::Rewrite(const delta::Io& io, PartWriter& part, const FileGroup& files) const {
  engine::Engine& engine = io.engine;
  delta::Properties tags = files.front().tags;
  tags[kClusteredTag] = tag_;
  const auto write = [&](const plan::PlanPtr& rows) {
    part.Add(engine.Write({.plan = SortedByPlace(rows), .layout = part.Layout()}).files,
             /*data_change=*/false, tags);
  };

  const plan::PlanPtr rows = WithOrder(Arrange(part.Scan(files), part.metadata().schema));
  std::int64_t bytes = 0;
  for (const delta::DataFile& file : files) bytes += LiveBytes(file);
  if (bytes <= target_bytes_) {
    write(rows);
  } else {
    // The engine keeps an order only within one file, so the rows are first cut into ranges.
    const plan::PlanPtr cut =
        InternalQuery(fmt::format("SELECT *, ntile({}) OVER (ORDER BY place) AS slice FROM placed",
                                  (bytes + target_bytes_ - 1) / target_bytes_),
                      {{"placed", rows}});
    engine::FileLayout layout = ScratchLayout(engine, *cut);
    layout.partition_columns = {layout.schema.size() - 1};
    std::map<std::int64_t, std::vector<engine::WrittenFile>> slices;
    for (const engine::WrittenFile& file : engine.Write({.plan = cut, .layout = layout}).files) {
      slices[file.partition_values.at(0).AsInt()].push_back(file);
    }
    for (const auto& [number, slice] : slices) {
      write(ScanScratch(slice, layout, *cut));
      for (const engine::WrittenFile& file : slice) io.storage.Remove(file.path);
    }
  }
  part.Replace(files, part.Scan({}), /*data_change=*/false);
}

plan::PlanPtr Clustering::WithOrder(const plan::PlanPtr& rows) const {
  std::vector<plan::NamedExpr> columns;
  std::vector<std::string> kept;
  for (const plan::Column& column : rows->output) {
    columns.push_back({kept.emplace_back(fmt::format("c{}", kept.size())), Ref(column)});
  }
  // Ranks spread any type and any skew evenly over the curve.
  const std::size_t bits = std::min<std::size_t>(16, 60 / keys_.size());
  std::vector<std::string> ranks;
  for (const Key& key : keys_) {
    plan::ExprPtr value = Ref(rows->output[key.front()]);
    for (const std::size_t field : std::span(key).subspan(1)) {
      value = plan::MakeExpr(plan::GetField{value, field}, value->type.fields()[field].type);
    }
    columns.push_back({fmt::format("k{}", ranks.size()), value});
    ranks.push_back(fmt::format("CAST(percent_rank() OVER (ORDER BY k{0}) * {1} AS BIGINT) AS r{0}",
                                ranks.size(), (1 << bits) - 1));
  }
  const std::string sql =
      keys_.size() == 1
          ? fmt::format("SELECT {}, k0 AS place FROM keyed", Join(kept, ", "))
          : fmt::format("SELECT {0}, {1} AS place FROM (SELECT {0}, {2} FROM keyed)",
                        Join(kept, ", "), Interleaved(keys_.size(), bits), Join(ranks, ", "));
  return InternalQuery(sql, {{"keyed", plan::MakeProject(rows, columns)}});
}

}  // namespace weir::flows
