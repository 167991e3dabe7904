#include "sql/secret_references.h"

#include <algorithm>
#include <utility>

namespace weir::sql {

ExprPtr WithSecretReferences(const ExprPtr& argument) {
  const auto make = [&](decltype(Expr::node) node) {
    return std::make_shared<const Expr>(Expr{std::move(node), argument->location});
  };
  if (const auto* named = std::get_if<NamedArgument>(&argument->node))
    return make(NamedArgument{named->name, WithSecretReferences(named->value)});
  const auto* call = std::get_if<Call>(&argument->node);
  if (call == nullptr) return argument;
  if (call->name == "secret" && call->args.size() == 2) {
    const auto text = [&](const char* part) {
      return make(Literal{{std::string(part)}, TypeKind::kString});
    };
    return make(
        Call{"concat", {text("{{secrets/"), call->args[0], text("/"), call->args[1], text("}}")}});
  }
  if (call->name != "concat") return argument;
  Call joined = *call;
  std::ranges::transform(joined.args, joined.args.begin(), WithSecretReferences);
  return make(std::move(joined));
}

}  // namespace weir::sql
