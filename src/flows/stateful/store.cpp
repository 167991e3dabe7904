#include "flows/stateful/store.h"

#include <utility>

#include "flows/removal.h"
#include "plan/coercion.h"

namespace weir::flows::stateful {
namespace {

using plan::PlanPtr;

/// Delta has no intervals and no untyped NULLs, so they are stored as text.
DataType StateType(const DataType& type) {
  if (type.IsInterval() || type.Is(TypeKind::kNull)) return TypeKind::kString;
  Schema fields = type.fields();
  for (Field& field : fields) field = {field.name, StateType(field.type), field.nullable};
  return fields.empty() ? type : type.WithFields(std::move(fields));
}

}  // namespace

Schema StateSchema(const Columns& columns) {
  Schema schema;
  for (const plan::Column& column : columns)
    schema.push_back({column.name, StateType(column.type)});
  return schema;
}

Store::Store(Columns columns, PartWriter& part) : columns_(std::move(columns)), part_(part) {
  part_.Reshape({.schema = StateSchema(columns_)});
}

PlanPtr Store::Rows() const { return ConvertedTo(part_.Scan(part_.KeptFiles()), columns_); }

PlanPtr Store::Take(const PartWriter::Transform& pick) {
  if (part_.KeptFiles().empty()) return Rows();
  const Materialized taken = RemoveRows(part_, [&](const PlanPtr& scan) {
    Columns with_positions = columns_;
    with_positions.insert(with_positions.end(), scan->output.begin() + std::ssize(columns_),
                          scan->output.end());
    return pick(ConvertedTo(scan, with_positions));
  });
  return views::As(taken.plan, columns_);
}

// As kept files, so that the update's next batch can take the rows out again.
void Store::Put(const PlanPtr& rows) {
  part_.Replace({}, ConvertedTo(rows, plan::NewColumns(StateSchema(columns_))),
                /*data_change=*/true);
}

void Store::Set(const PlanPtr& rows) {
  RemoveAllRows(part_);
  Put(rows);
}

PlanPtr ConvertedTo(const PlanPtr& rows, const Columns& columns) {
  plan::Project project;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const DataType& type = columns[i].type;
    project.exprs.push_back(type.Is(TypeKind::kNull)
                                ? plan::NullOf(type)
                                : plan::MakeCast(Ref(rows->output.at(i)), type, {}));
  }
  return plan::MakePlan(std::move(project), {rows}, columns);
}

void RemoveAllRows(PartWriter& part) {
  const std::vector<delta::DataFile> files = part.KeptFiles();
  if (!files.empty()) part.Replace(files, part.Scan({}), /*data_change=*/true);
}

}  // namespace weir::flows::stateful
