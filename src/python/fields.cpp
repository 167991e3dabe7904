#include "python/fields.h"

#include <fmt/format.h>

namespace weir::python {
namespace {

bool AreBoth(TypeKind kind, const DataType& a, const DataType& b) {
  return a.Is(kind) && b.Is(kind);
}

bool HasShape(const DataType& type, const DataType& shape) {
  if (AreBoth(TypeKind::kArray, type, shape)) return HasShape(type.element(), shape.element());
  if (!AreBoth(TypeKind::kStruct, type, shape)) return true;
  return std::ranges::equal(type.fields(), shape.fields(), [](const Field& a, const Field& b) {
    return a.name == b.name && HasShape(a.type, b.type);
  });
}

sql::ExprPtr Arranged(const Speller& at, const sql::ExprPtr& value, const DataType& type,
                      const DataType& shape, int depth) {
  if (HasShape(type, shape)) return value;
  if (type.Is(TypeKind::kArray)) {
    const std::string name = fmt::format("_weir_element_{}", depth);
    const sql::ExprPtr body =
        Arranged(at, at.Named(name), type.element(), shape.element(), depth + 1);
    return at.Call("transform", {value, at.Expr(sql::Lambda{{{name, at.location}}, body})});
  }
  Exprs args;
  for (const Field& wanted : shape.fields()) {
    const std::optional<std::size_t> found = FindField(type.fields(), wanted.name);
    args.push_back(at.Text(wanted.name));
    args.push_back(found
                       ? Arranged(at, at.Expr(sql::FieldAccess{value, {wanted.name, at.location}}),
                                  type.fields()[*found].type, wanted.type, depth)
                       : at.Literal({}, wanted.type));
  }
  return at.Call("case", {at.Call("isnotnull", {value}), at.Call("named_struct", std::move(args))});
}

}  // namespace

DataType WithAllFields(const DataType& first, const DataType& second) {
  if (AreBoth(TypeKind::kArray, first, second))
    return DataType::Array(WithAllFields(first.element(), second.element()));
  if (!AreBoth(TypeKind::kStruct, first, second)) return first;
  Schema fields = first.fields();
  for (const Field& field : second.fields()) {
    if (const std::optional<std::size_t> found = FindField(fields, field.name)) {
      fields[*found].type = WithAllFields(fields[*found].type, field.type);
    } else {
      fields.push_back(field);
    }
  }
  return DataType::Struct(std::move(fields));
}

std::string FindMissingField(const DataType& type, const DataType& shape) {
  if (AreBoth(TypeKind::kArray, type, shape))
    return FindMissingField(type.element(), shape.element());
  if (!AreBoth(TypeKind::kStruct, type, shape)) return "";
  for (const Field& wanted : shape.fields()) {
    const std::optional<std::size_t> found = FindField(type.fields(), wanted.name);
    if (!found) return wanted.name;
    const std::string below = FindMissingField(type.fields()[*found].type, wanted.type);
    if (!below.empty()) return wanted.name + "." + below;
  }
  return "";
}

Exprs ArrangeColumns(const Speller& at, const Schema& columns, const Schema& shape) {
  Exprs values;
  for (const Field& wanted : shape) {
    const std::optional<std::size_t> found = FindField(columns, wanted.name);
    // By name, so that two columns of one name are refused.
    values.push_back(found ? Arranged(at, at.Expr(sql::ColumnName{{wanted.name}}),
                                      columns[*found].type, wanted.type, 0)
                           : at.Literal({}, wanted.type));
  }
  return values;
}

}  // namespace weir::python
