#include "plan/functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/host_function.h"
#include "base/text.h"
#include "plan/functions/left_out.h"
#include "plan/functions/table.h"

namespace weir::plan {
namespace {

using functions::Binding;
using functions::Function;
using functions::Stability;
using enum TypeKind;

constexpr std::string_view kRandomHostCall = "random host ";

using FunctionTable = std::map<std::string, Function, std::less<>>;

FunctionTable BuildTable() {
  FunctionTable table;
  for (const auto family : {
           functions::OperatorFunctions,
           functions::ConditionalFunctions,
           functions::StringFunctions,
           functions::AggregateFunctions,
           functions::DatetimeFunctions,
           functions::MathFunctions,
           functions::CollectionFunctions,
           functions::HigherOrderFunctions,
           functions::JsonFunctions,
           functions::IntervalFunctions,
           functions::VariantFunctions,
           functions::CsvFunctions,
           functions::XmlFunctions,
           functions::CipherFunctions,
           functions::EventTimeFunctions,
           functions::StatisticsFunctions,
       }) {
    for (const Function& function : family()) {
      for (std::string& name : Split(function.names, ' ')) {
        const bool is_new = table.emplace(std::move(name), function).second;
        Require(is_new, fmt::format("'{}' is defined once", function.names));
      }
    }
  }
  return table;
}

const FunctionTable& AllFunctions() {
  static const FunctionTable table = BuildTable();
  return table;
}

const Function* Find(std::string_view name) {
  const auto found = AllFunctions().find(name);
  return found == AllFunctions().end() ? nullptr : &found->second;
}

const Function& Lookup(const CallSite& site) {
  if (const Function* function = Find(site.name)) return *function;
  functions::RefuseIfLeftOut(site.name, site.location);
  throw Error(codes::kUnknownFunction, site.location,
              {.cause = fmt::format("weir has no function '{}'", site.name),
               .remedy = DidYouMean(site.name, FunctionNames(),
                                    "see docs/functions.md for the functions that it has")});
}

Binding Bind(const Function& function, const CallSite& site, const Session& session) {
  return {std::string(function.names.substr(0, function.names.find(' '))), site, session};
}

/// Whether a user can call the function by this name, which operators and forms do not allow.
bool IsCallable(std::string_view name) {
  return std::ranges::all_of(
      name, [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_'; });
}

void CheckClauses(const Function& function, const CallSite& site) {
  const auto refuse_if = [&](bool misplaced, std::string_view clause) {
    if (!misplaced) return;
    throw Error(codes::kTypeMismatch, site.location,
                {.cause = fmt::format("{} does not take {}", site.name, clause),
                 .remedy = "remove it from the call"});
  };
  const bool is_aggregate = function.kind == FunctionKind::kAggregate;
  const auto is_lambda = [](const ExprPtr& arg) { return arg->As<Lambda>() != nullptr; };
  refuse_if(site.distinct && !is_aggregate, "DISTINCT");
  refuse_if(site.filter && !is_aggregate, "FILTER");
  refuse_if(site.ignore_nulls && !function.takes_ignore_nulls, "IGNORE NULLS");
  refuse_if(!site.within_group.empty() && !function.takes_within_group, "WITHIN GROUP");
  refuse_if(function.lambda_parameters == nullptr && std::ranges::any_of(site.args, is_lambda),
            "a lambda");
}

std::size_t FieldIndex(const DataType& type, std::string_view name, const Location& location) {
  const Schema& fields = type.fields();
  const std::optional<std::size_t> index = FindField(fields, name);
  if (!index) {
    const std::vector<std::string> names = FieldNames(fields);
    throw Error(codes::kUnknownColumn, location,
                {.cause = fmt::format("the struct has no field '{}'", name),
                 .remedy = DidYouMean(name, names, "its fields are: " + ListNames(names))});
  }
  const auto is_named = [&](const Field& field) { return EqualsIgnoreCase(field.name, name); };
  if (std::ranges::count_if(fields, is_named) > 1) {
    throw Error(codes::kAmbiguousField, location,
                {.cause = fmt::format("the struct has several fields called '{}'", name),
                 .remedy = "CAST it to a struct whose fields have distinct names"});
  }
  return *index;
}

}  // namespace

std::optional<FunctionKind> FindFunction(std::string_view name) {
  const Function* function = Find(name);
  return function == nullptr ? std::nullopt : std::optional(function->kind);
}

std::vector<std::string> FunctionNames() {
  std::vector<std::string> names;
  for (const auto& [name, function] : AllFunctions()) {
    if (IsCallable(name)) names.push_back(name);
  }
  return names;
}

std::string HostCallName(const HostFunction& function) {
  const HostFunction::Traits& traits = function.traits();
  return fmt::format("{}{}", traits.is_deterministic ? "host " : kRandomHostCall, traits.identity);
}

bool IsVolatileFunction(std::string_view name) {
  if (name.starts_with(kRandomHostCall)) return true;
  const Function* function = Find(name);
  return function != nullptr && function->stability != Stability::kStable;
}

bool ReadsClock(std::string_view name) {
  const Function* function = Find(name);
  return function != nullptr && function->stability == Stability::kReadsClock;
}

ExprPtr ResolveCall(const CallSite& site, const Session& session) {
  const Function& function = Lookup(site);
  CheckClauses(function, site);
  const SessionScope scope(session);
  Binding call = Bind(function, site, session);
  return function.resolve(call);
}

ExprPtr MakeCall(std::string name, std::vector<ExprPtr> args, const Location& location) {
  return ResolveCall({.name = std::move(name), .args = std::move(args), .location = location},
                     CurrentSession());
}

std::vector<DataType> LambdaParameterTypes(const CallSite& site, std::size_t count) {
  const Function& function = Lookup(site);
  Binding call = Bind(function, site, CurrentSession());
  if (function.lambda_parameters == nullptr || site.args.empty()) {
    call.Fail(codes::kTypeMismatch, fmt::format("{} does not take a lambda here", site.name),
              "give a value in its place");
  }
  std::vector<DataType> types = function.lambda_parameters(call);
  if (count > types.size()) {
    call.Fail(codes::kWrongArgumentCount,
              fmt::format("this lambda of {} is given {}, not {}", site.name,
                          Count(static_cast<std::int64_t>(types.size()), "value"), count),
              "remove the extra parameters");
  }
  types.resize(count);
  return types;
}

ExprPtr ResolveField(const ExprPtr& base, std::string_view name, const Location& location) {
  const DataType& type = base->type;
  if (type.Is(kStruct)) {
    const std::size_t index = FieldIndex(type, name, location);
    return MakeExpr(GetField{.base = base, .index = index}, type.fields()[index].type, location);
  }
  if (type.Is(kMap)) return MakeCall("[]", {base, StringLiteral(std::string(name))}, location);
  if (type.Is(kArray) && type.element().Is(kStruct)) {
    const Column element = NewColumn("element", type.element());
    const ExprPtr field = ResolveField(Ref(element), name, location);
    const ExprPtr lambda = MakeExpr(Lambda{.parameters = {element}, .body = field}, field->type);
    return MakeCall("transform", {base, lambda}, location);
  }
  throw Error(
      codes::kTypeMismatch, location,
      {.cause = fmt::format("a value of type {} has no field '{}'", TypeName(type), name),
       .remedy = type.Is(kString) ? "read JSON text with ':' or from_json"
                                  : "only structs, maps and arrays of structs have fields"});
}

}  // namespace weir::plan
