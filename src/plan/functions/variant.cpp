// Functions on VARIANT.

#include "plan/functions/variant.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/variant_path.h"
#include "plan/functions/table.h"
#include "plan/functions/text_arguments.h"

namespace weir::plan {
namespace functions {
namespace {

/// Whether a VARIANT has a form for each value of `type`.
bool FitsVariant(const DataType& type) {
  if (type.IsNested()) {
    return HasOnlyStringKeys(type) && std::ranges::all_of(type.fields(), FitsVariant, &Field::type);
  }
  return !type.Is(kNull) && !type.IsInterval() && !type.Is(kCalendarInterval);
}

/// Plans hold the value, the path and the time zone.
ExprPtr ResolveVariantGet(Binding& call) {
  call.Expect({Exactly(kVariant), Exactly(kString), Optional(Exactly(kString))});
  const DataType type = call.size() == 3 ? ResolveSchema(call, 2) : kVariant;
  if (!FitsVariant(type)) {
    call.Fail(codes::kTypeMismatch, fmt::format("cannot cast VARIANT to {}", TypeName(type)),
              "ask for a STRING, and cast that");
  }
  if (const std::optional<Value> path = ConstantValue(*call.arg(1)); path && !path->IsNull()) {
    try {
      const VariantPath checked(path->AsString());
    } catch (const Error& error) {
      throw error.OrAt(call.location());
    }
  }
  call.args().resize(2);
  call.args().push_back(StringLiteral(call.session().settings.time_zone));
  return call.Result(type);
}

ExprPtr ResolveToVariantObject(Binding& call) {
  call.ExpectCount(1, 1);
  if (!call.type(0).IsNested() || !FitsVariant(call.type(0))) {
    call.Mismatch(0, "a struct, an array or a map with string keys, without intervals or VOID");
  }
  return call.Result(kVariant);
}

ExprPtr ResolveSchemaOfVariantAgg(Binding& call) {
  call.Expect({Exactly(kVariant)});
  CallSite samples = call.site();
  samples.name = "collect_set";
  samples.args = {call.Rewrite("variant-sample", call.args())};
  return call.Rewrite("variant-schema", {ResolveCall(samples, call.session())});
}

}  // namespace

std::vector<Function> VariantFunctions() {
  const Parameter variant = Exactly(kVariant);
  const DataType members =
      DataType::Array(DataType::Struct({{"pos", kInt}, {"key", kString}, {"value", kVariant}}));
  return {
      {"parse_json", Signature({Exactly(kString)}, kVariant)},
      {"try_parse_json", Signature({Exactly(kString)}, kVariant)},
      {"to_variant_object", ResolveToVariantObject},
      {"variant_get", ResolveVariantGet},
      {"try_variant_get", ResolveVariantGet},
      {"is_variant_null", Signature({variant}, kBoolean)},
      {"schema_of_variant", Signature({variant}, kString)},
      {"schema_of_variant_agg", ResolveSchemaOfVariantAgg, FunctionKind::kAggregate},
      {"variant_explode variant_explode_outer", Signature({variant}, members),
       FunctionKind::kGenerator},
      // A value that stands for all of the same schema, and the schema that some have together.
      {"variant-sample", Signature({variant}, kBinary)},
      {"variant-schema", Signature({kArray}, kString)},
  };
}

}  // namespace functions

bool CanCastVariant(const DataType& from, const DataType& to) {
  if (from.Is(TypeKind::kVariant)) return functions::FitsVariant(to);
  // An object has no order of fields, so only to_variant_object makes one.
  return functions::FitsVariant(from) && !from.Contains(TypeKind::kStruct) &&
         !from.Contains(TypeKind::kMap);
}

}  // namespace weir::plan
