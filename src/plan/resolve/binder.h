#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/functions.h"
#include "plan/resolve/default_names.h"
#include "plan/resolve/derived.h"
#include "plan/resolve/relations.h"
#include "plan/resolve/scope.h"
#include "sql/ast.h"

namespace weir::plan::resolve {

/// What an expression may hold where it stands.
struct Clause {
  const char* name = "";  ///< For errors: "WHERE", "the select list".
  bool aggregates = false;
  bool windows = false;
  /// Select items that may be named, where the input has no column of the name.
  const Scope* items = nullptr;
  bool items_first = false;  ///< Whether they hide the input's columns instead.
  /// If given, says which of the input's columns yield to a select item of the same name.
  std::function<bool(const Column&)> yields;
};

struct Generator {
  ExprPtr rows;
  bool outer = false;
  std::vector<Column> columns;
  Location location;
};

bool IsGenerator(std::string_view function);
/// Null unless `expr` is a call of a generator.
const sql::Call* AsGenerator(const sql::Expr& expr);
PlanPtr ApplyGenerator(const PlanPtr& input, const Generator& generator);

const sql::Expr& WithoutAlias(const sql::ExprPtr& expr);
/// The name that an argument of struct(...) gives its field; else empty.
std::string FieldName(const sql::Expr& arg);

/// What the expressions of one SELECT share.
struct SelectState {
  DerivedColumns derived;
  std::vector<sql::NamedWindow> windows;
  bool has_grouping_sets = false;
};

/// Turns expressions over one scope into typed ones.
class Binder {
 public:
  /// Without `select`, no clause may allow aggregates, windows or select items.
  Binder(Resolver& resolver, const Environment& environment, const Scope& scope,
         SelectState* select = nullptr);
  /// For an expression outside any query, which can have no subqueries.
  Binder(const Session& session, const Scope& scope);
  /// For the body of a SQL function, which can have them if it is given a resolver.
  Binder(const Session& session, const Scope& scope, const Environment* environment,
         Resolver* resolver);

  ExprPtr Bind(const sql::Expr& expr, const Clause& clause);
  ExprPtr BindCondition(const sql::Expr& expr, const Clause& clause);
  /// A key of ORDER BY, which may have a collation.
  ExprPtr BindSortValue(const sql::Expr& expr, const Clause& clause);
  Generator BindGenerator(const sql::Call& call, const Location& location, const Clause& clause);
  [[nodiscard]] std::vector<NamedExpr> BindStar(const sql::Star& star,
                                                const Location& location) const;

  /// A reference to a select item, or to the column that it only renames.
  [[nodiscard]] ExprPtr UseItem(const Column& item, const Location& location) const;

  /// Spark's name for a column computed as `expr`. Requires: this has bound it.
  [[nodiscard]] std::string NameOf(const sql::Expr& expr) const;

 private:
  // binder.cpp
  ExprPtr BindNode(const sql::Expr& expr, const Clause& clause);
  ExprPtr BindName(const sql::Expr& expr, const sql::Name& name, const Clause& clause);
  ExprPtr BindParameter(const sql::Expr& expr, const sql::Name& name);
  ExprPtr BindLocalName(const sql::Expr& expr, const sql::Name& name, const Clause& clause);
  ExprPtr BindCall(const sql::Call& call, const Location& location, const Clause& clause);
  CallSite BindArguments(const sql::Call& call, const Location& location, const Clause& clause);
  ExprPtr BindLambda(const sql::Lambda& lambda, const CallSite& site, const Clause& clause);

  [[nodiscard]] ExprPtr BindInputFile(const std::string& function, const Location& location) const;

  // collations.cpp
  /// Null unless `call` compares text, some of which has a collation.
  ExprPtr BindCollated(const sql::Call& call, const Location& location, const Clause& clause);
  ExprPtr BindCollationKey(const sql::Expr& expr, const sql::Expr& name, bool searches,
                           const Clause& clause);

  // constants.cpp
  /// ResolveCall, after computing the arguments that the function needs to know.
  ExprPtr ResolveFolding(CallSite site);

  // sql_functions.cpp
  ExprPtr BindSqlFunction(const sql::Expr& expr, const UserFunction& function,
                          const Clause& clause);

  // frame_calls.cpp
  ExprPtr BindFrameName(const sql::Expr& expr, const sql::ColumnName& column);
  ExprPtr BindFieldChange(const sql::Call& call, const Location& location, const Clause& clause);
  ExprPtr BindHostCall(const sql::Expr& expr, const HostFunction& function, const Clause& clause);

  // subqueries.cpp
  ExprPtr BindSubquery(const sql::Expr& expr, const sql::Subquery& subquery, const Clause& clause);
  [[nodiscard]] std::string OuterNames(const PlanPtr& subquery) const;

  // aggregates.cpp
  ExprPtr BindAggregate(const sql::Call& call, const Location& location, const Clause& clause);
  ExprPtr BindGrouping(const sql::Call& call, const Location& location, const Clause& clause);
  ExprPtr BindWindow(const sql::Call& call, const Location& location, const Clause& clause);
  WindowCall BindWindowSpec(const sql::WindowSpec& spec, const Location& location,
                            const Clause& clause);
  FrameBound BindFrameBound(const sql::FrameBound& bound, const WindowCall& window, bool rows);
  std::vector<SortKey> BindSortKeys(const std::vector<sql::SortKey>& keys, const Clause& clause);
  void CheckAggregateInputs(const ExprPtr& call, const Location& location) const;
  void RefuseParameters(const ExprPtr& call, const Location& location) const;

  const Session& session_;
  Resolver* resolver_ = nullptr;
  const Environment* environment_ = nullptr;
  const Scope& scope_;
  SelectState* select_ = nullptr;
  std::vector<Column> parameters_;  ///< Of the lambdas around this place, innermost last.
  Spellings spellings_;
};

/// `base` and then each of the name's parts from `first` on, as fields.
ExprPtr FollowFields(ExprPtr base, const sql::Name& name, std::size_t first);

/// In Spark, IN and NOT IN over a subquery are false where the standard makes them NULL. This gives
/// `expr` that meaning, and leaves alone what is the same in a condition.
ExprPtr SettleInSubqueries(const ExprPtr& expr, bool is_condition);

/// What a star stands for in `scope`.
std::vector<NamedExpr> ExpandStar(const sql::Star& star, const Scope& scope,
                                  const Location& location);

/// The window that `spec` names among `windows`, or `spec` itself.
const sql::WindowSpec& FindWindow(const sql::WindowSpec& spec,
                                  const std::vector<sql::NamedWindow>& windows);

}  // namespace weir::plan::resolve
