#pragma once

// Spark Connect's messages, as python/weir/_host/plans.py encodes them, to the tree that SQL gives.
// A field that has its default value is absent.

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "python/runtime.h"
#include "python/spelling.h"
#include "sql/frames.h"

namespace weir::python {

/// The list or the object under `key`, which is empty if there is none.
const Json& Part(const Json& message, const char* key);

/// For one DataFrame, or for expressions that stand alone.
class Lowering {
 public:
  explicit Lowering(std::shared_ptr<Runtime> runtime) : runtime_(std::move(runtime)) {}

  sql::FrameQuery Frame(const Json& frame);
  sql::CreateFunction Registered(const Json& function);

  // lower_expressions.cpp. `outer` is the place of what has none of its own.

  /// An item of a select list, which may have an alias.
  sql::ExprPtr Item(const Json& expression, const Speller& outer);
  sql::ExprPtr Operand(const Json& expression, const Speller& outer);
  Exprs Items(const Json& expressions, const Speller& outer);
  Exprs Operands(const Json& expressions, const Speller& outer);
  std::vector<sql::SortKey> SortKeys(const Json& orders, const Speller& outer);

  /// An earlier step, by its id.
  sql::RelationPtr Input(const Json& id);
  [[nodiscard]] HostFunctionPtr Function(const Json& message, const Speller& at) const {
    return MakeFunction(runtime_, message, at.location);
  }

 private:
  /// Of a step, with each reuse of a DataFrame written out.
  struct Extent {
    std::int64_t size = 1;
    std::int64_t height = 1;
  };
  struct Lowered {
    sql::RelationPtr relation;
    Extent extent;
  };

  void AddStep(const Json& step);
  sql::ExprPtr Node(const std::string& kind, const Json& body, const Speller& at);
  sql::ExprPtr Call(const Json& body, const Speller& at);
  sql::ExprPtr Windowed(const Json& body, const Speller& at);
  sql::ExprPtr Subquery(const Json& body, const Speller& at);

  std::shared_ptr<Runtime> runtime_;
  std::map<std::int64_t, Lowered> steps_;
  Extent extent_;  ///< Of the step being lowered.
  int depth_ = 0;  ///< Of the expression being lowered.
};

sql::ExprPtr LowerLiteral(const Json& literal, const Speller& at);

/// A table's name as Python gives it, in which only dots and backticks are special.
sql::Name LowerName(const std::string& text, const Location& location);
Options LowerOptions(const Json& pairs, const Location& location);

/// One relation's message, while it is being lowered.
struct Step : Speller {
  Lowering& lowering;
  const Json& body;

  [[nodiscard]] sql::RelationPtr Input(const char* key = "input") const;
  [[nodiscard]] Exprs Items(const char* key) const;
  [[nodiscard]] std::vector<std::string> Texts(const char* key) const;

  using Spell = std::function<sql::RelationPtr(const Speller&, const sql::InputShapes&)>;
  /// A Shaped step over the one input. `spell` must not refer to this object.
  [[nodiscard]] sql::RelationPtr Shaped(Exprs used, Spell spell, bool keeps_columns = false) const;
};

/// By the name of the message. Each file lists its own.
using StepTable = std::map<std::string, sql::RelationPtr (*)(const Step&)>;
StepTable SourceSteps();
StepTable ColumnSteps();
StepTable RowSteps();
StepTable GroupSteps();
StepTable CombiningSteps();

}  // namespace weir::python
