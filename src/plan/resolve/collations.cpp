// COLLATE. No type has a collation, so it is taken only where text is compared or sorted at once,
// and the function table refuses it anywhere else.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/collation.h"
#include "base/text.h"
#include "plan/coercion.h"
#include "plan/resolve/binder.h"

namespace weir::plan::resolve {
namespace {

constexpr std::array kComparisons = {"=", "<=>", "<", "<=", ">", ">=", "in", "equal_null"};
constexpr std::array kSearches = {"like", "contains", "startswith", "endswith"};

/// The name in `text COLLATE name`; else null.
const sql::Expr* CollationOf(const sql::Expr& expr) {
  const auto* call = std::get_if<sql::Call>(&expr.node);
  if (call == nullptr || call->name != "collate" || call->args.size() != 2) return nullptr;
  const auto* name = std::get_if<sql::Literal>(&call->args[1]->node);
  const bool is_text = name != nullptr && name->type.Is(TypeKind::kString) && !name->value.IsNull();
  return is_text ? call->args[1].get() : nullptr;
}

std::string CollationName(const sql::Expr& name) {
  return ToUpper(std::get<sql::Literal>(name.node).value.AsString());
}

}  // namespace

ExprPtr Binder::BindCollationKey(const sql::Expr& expr, const sql::Expr& name, bool searches,
                                 const Clause& clause) {
  const std::string wanted = CollationName(name);
  const std::optional<Collation> collation = Collation::Find(wanted);
  if (!collation || (searches && (!collation->HasTextKeys() || wanted.ends_with("_RTRIM")))) {
    throw Error(codes::kUnsupported, name.location,
                {.cause = fmt::format("the collation {} is not supported here", Printable(wanted)),
                 .remedy = "use UTF8_LCASE; comparisons also take UNICODE, UNICODE_CI and "
                           "UNICODE_CI_AI"});
  }
  const sql::Expr* own = CollationOf(expr);
  if (own != nullptr && CollationName(*own) != wanted)
    throw Invalid(own->location, "the operands have different collations", "keep one of them");
  const ExprPtr text =
      Bind(own != nullptr ? *std::get<sql::Call>(expr.node).args.front() : expr, clause);
  if (!text->type.Is(TypeKind::kString) && !text->type.Is(TypeKind::kNull)) {
    throw Error(codes::kTypeMismatch, expr.location,
                {.cause = fmt::format("a collation compares text, not {}", TypeName(text->type)),
                 .remedy = "CAST the value to STRING"});
  }
  return MakeExpr(Call{"collation-key",
                       {MakeCast(text, TypeKind::kString, expr.location), StringLiteral(wanted)}},
                  collation->HasTextKeys() ? TypeKind::kString : TypeKind::kBinary, expr.location);
}

ExprPtr Binder::BindCollated(const sql::Call& call, const Location& location,
                             const Clause& clause) {
  const bool searches = std::ranges::count(kSearches, call.name) > 0 && call.args.size() == 2;
  if (!searches && std::ranges::count(kComparisons, call.name) == 0) return nullptr;
  const auto collated = std::ranges::find_if(
      call.args, [](const sql::ExprPtr& arg) { return CollationOf(*arg) != nullptr; });
  if (collated == call.args.end()) return nullptr;
  CallSite site{.name = call.name, .location = location};
  for (const sql::ExprPtr& arg : call.args)
    site.args.push_back(BindCollationKey(*arg, *CollationOf(**collated), searches, clause));
  return ResolveCall(site, session_);
}

ExprPtr Binder::BindSortValue(const sql::Expr& expr, const Clause& clause) {
  const sql::Expr* name = CollationOf(expr);
  return name == nullptr ? Bind(expr, clause) : BindCollationKey(expr, *name, false, clause);
}

}  // namespace weir::plan::resolve
