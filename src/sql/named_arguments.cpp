#include "sql/named_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sql/grammar.h"

namespace weir::sql {
namespace {

bool IsNamed(const ExprPtr& arg) { return std::holds_alternative<NamedArgument>(arg->node); }

/// None for a function that takes its arguments only by position.
std::vector<FunctionParameter> BuiltInParameters(std::string_view name, const Location& location) {
  if (name.ends_with("_outer")) name = name.substr(0, name.rfind('_'));
  if (name == "explode" || name == "posexplode") return {{.name = {"collection"}}};
  if (name == "inline" || name == "variant_explode") return {{.name = {"input"}}};
  if (name != "mask") return {};
  return {{.name = {"str"}},
          {.name = {"upperChar"}, .default_value = grammar::MakeString("X", location)},
          {.name = {"lowerChar"}, .default_value = grammar::MakeString("x", location)},
          {.name = {"digitChar"}, .default_value = grammar::MakeString("n", location)},
          {.name = {"otherChar"}, .default_value = grammar::MakeExpr(Literal{}, location)}};
}

}  // namespace

std::vector<ExprPtr> ArrangeArguments(const Identifier& function,
                                      const std::vector<FunctionParameter>& parameters,
                                      const std::vector<ExprPtr>& args) {
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const FunctionParameter& parameter : parameters) names.push_back(parameter.name.text);
  const auto fault = [&](const Location& location, std::string cause) {
    return Error(
        codes::kWrongArgumentCount, location,
        {.cause = std::move(cause),
         .remedy = fmt::format("call it as {}({})", function.text, weir::Join(names, ", "))});
  };
  std::vector<ExprPtr> arranged(parameters.size());
  for (std::size_t i = 0; i < args.size(); ++i) {
    const Location& location = args[i]->location;
    const auto* named = std::get_if<NamedArgument>(&args[i]->node);
    std::size_t position = i;
    if (named != nullptr) {
      const auto is_it = [&](const auto& name) { return EqualsIgnoreCase(name, named->name.text); };
      position = static_cast<std::size_t>(std::ranges::find_if(names, is_it) - names.begin());
    } else if (i > 0 && IsNamed(args[i - 1])) {
      throw fault(location, "an argument without a name follows one with a name");
    }
    if (position >= names.size()) throw fault(location, "no parameter takes this argument");
    if (arranged[position])
      throw fault(location, fmt::format("'{}' is given twice", names[position]));
    arranged[position] = named != nullptr ? named->value : args[i];
  }
  for (std::size_t i = 0; i < arranged.size(); ++i) {
    if (!arranged[i]) arranged[i] = parameters[i].default_value;
    if (!arranged[i]) throw fault(function.location, fmt::format("'{}' is not given", names[i]));
  }
  return arranged;
}

std::vector<ExprPtr> grammar::ArrangeBuiltInArguments(const Identifier& function,
                                                      std::vector<ExprPtr> args) {
  if (std::ranges::none_of(args, IsNamed)) return args;
  const auto parameters = BuiltInParameters(ToLower(function.text), function.location);
  return parameters.empty() ? args : ArrangeArguments(function, parameters, args);
}

}  // namespace weir::sql
