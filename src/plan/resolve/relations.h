#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "plan/catalog.h"
#include "plan/plan.h"
#include "plan/resolve/frames.h"
#include "plan/resolve/scope.h"
#include "plan/session.h"
#include "sql/ast.h"

namespace weir::plan::resolve {

/// The most steps between a table and a query's result. Every pass over a plan recurses.
inline constexpr std::size_t kMaxPlanDepth = 2000;

/// A plan, and the names for its columns. The plan may have more columns, in another order.
struct Relation {
  PlanPtr plan;
  Scope scope;
};

struct CommonTable;
struct FunctionCall;

/// What a query sees of the queries around it, innermost first.
struct Environment {
  const Environment* parent = nullptr;
  const Scope* columns = nullptr;              ///< For correlated and lateral references.
  std::vector<CommonTable>* tables = nullptr;  ///< Those of one WITH.
  const FunctionCall* call = nullptr;          ///< Outermost in the body of a SQL function.
};

/// Turns relations into plans.
class Resolver {
 public:
  Resolver(Catalog& catalog, const Session& session) : catalog_(catalog), session_(session) {}

  Relation Resolve(const sql::Relation& relation, const Environment& environment);

  /// The value of `expr`, which `clause` needs before the query runs, as a Literal.
  ExprPtr Fold(const sql::ExprPtr& expr, const char* clause, const Environment& environment);
  /// Fold, for a whole number.
  std::int64_t FoldInteger(const sql::ExprPtr& expr, const char* clause,
                           const Environment& environment);
  /// `constant` as a Literal.
  ExprPtr Evaluate(const ExprPtr& constant);

  [[nodiscard]] const Session& session() const { return session_; }
  [[nodiscard]] Catalog& catalog() const { return catalog_; }
  [[nodiscard]] const Frames& frames() const { return frames_; }

 private:
  /// Where a relation stands.
  struct Place {
    const Location& location;
    const Environment& environment;
  };

  Relation ResolveNode(const sql::TableRef& table, Place place);
  Relation ResolveNode(const sql::TableFunction& function, Place place);
  Relation ResolveNode(const sql::Values& values, Place place);
  Relation ResolveNode(const sql::Aliased& aliased, Place place);
  Relation ResolveNode(const sql::Join& join, Place place);
  Relation ResolveNode(const sql::LateralView& view, Place place);
  Relation ResolveNode(const sql::Watermarked& watermarked, Place place);
  Relation ResolveNode(const sql::Sample& sample, Place place);
  Relation ResolveNode(const sql::Pivot& pivot, Place place);
  Relation ResolveNode(const sql::Unpivot& unpivot, Place place);
  Relation ResolveNode(const sql::Select& select, Place place);
  Relation ResolveNode(const sql::SetOperation& operation, Place place);
  Relation ResolveNode(const sql::Ordered& ordered, Place place);
  Relation ResolveNode(const sql::With& with, Place place);

  // frame_steps.cpp
  Relation ResolveNode(const sql::LocalRows& rows, Place place);
  Relation ResolveNode(const sql::Deduplicate& deduplicate, Place place);
  Relation ResolveNode(const sql::MapGroups& map, Place place);
  Relation ResolveNode(const sql::Shaped& shaped, Place place);
  Relation ResolveNode(const sql::ShapedInput& input, Place place);
  Relation ResolveFrameSelect(const sql::Select& select, const sql::Ordered& ordered,
                              const Environment& environment);

  Relation ResolveSelectBy(const sql::Select& select, const sql::Ordered& ordered,
                           const Environment& environment);
  Relation ResolveFrom(const sql::Select& select, const Environment& environment);
  Relation ResolveSorted(const sql::Ordered& ordered, Place place);
  std::int64_t FoldRowCount(const sql::ExprPtr& expr, const char* clause,
                            const Environment& environment);
  Relation ResolveRange(const sql::TableFunction& function, const Environment& environment);
  TableFunctionArgument FoldArgument(const sql::ExprPtr& arg, const Environment& environment);
  std::size_t Depth(const PlanPtr& plan);

  Catalog& catalog_;
  const Session& session_;
  std::unordered_map<PlanPtr, std::size_t> depths_;
  Frames frames_;
  std::vector<Relation> shaped_inputs_;  ///< Of the Shaped steps that are being resolved.
};

/// A plan whose output is exactly the relation's visible columns.
PlanPtr Finish(const Relation& relation);

/// `relation` under an alias, which may be empty.
Relation Requalify(Relation relation, const sql::Identifier& name,
                   const std::vector<sql::Identifier>& columns, bool keep_hidden);

/// `operation` on `inputs`, which are the plans of its first inputs.
PlanPtr Combine(const sql::SetOperation& operation, std::vector<PlanPtr> inputs,
                const Location& location);

/// One row of no columns.
PlanPtr SingleRow();

/// `input` and, after its columns, `columns` computed as `exprs`.
PlanPtr Extend(const PlanPtr& input, const std::vector<Column>& columns,
               const std::vector<ExprPtr>& exprs);

/// `input` with its columns converted to `types`.
PlanPtr ConvertColumns(const PlanPtr& input, const std::vector<DataType>& types,
                       const Location& location);

/// `columns` under `names`, which must be as many, or none to keep the names they have.
std::vector<Column> Rename(std::vector<Column> columns, const std::vector<sql::Identifier>& names);

/// The common type of two values of `what`, where text is never read as another type.
DataType WidenWithoutText(const DataType& a, const DataType& b, std::string_view what,
                          const Location& location);

/// Throws kTypeMismatch unless values of `type` can be compared, as `purpose` needs.
void RequireComparable(const DataType& type, const char* purpose, const Location& location);

/// A kInvalidQuery error.
Error Invalid(const Location& location, std::string cause, std::string remedy);
/// The kLimitExceeded error for kMaxPlanDepth.
Error TooDeep(const Location& location);

}  // namespace weir::plan::resolve
