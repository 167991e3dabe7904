#include "base/variant_path.h"

#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "base/scanner.h"
#include "base/text.h"

namespace weir {
namespace {

using PathStep = std::variant<std::string, std::size_t>;

std::optional<PathStep> TakePathStep(Scanner& in) {
  if (in.Take('.')) {
    const std::string_view name = in.TakeWhile([](char c) { return c != '.' && c != '['; });
    return name.empty() ? std::nullopt : std::optional<PathStep>(std::string(name));
  }
  if (!in.Take('[')) return std::nullopt;
  for (const char quote : {'\'', '"'}) {
    if (!in.Take(quote)) continue;
    const std::string_view name = in.TakeWhile([quote](char c) { return c != quote; });
    if (!in.Take(quote) || !in.Take(']')) return std::nullopt;
    return std::string(name);
  }
  const std::optional<std::int64_t> index = ParseInteger(in.TakeWhile(IsAsciiDigit));
  if (!index || !std::in_range<int>(*index) || !in.Take(']')) return std::nullopt;
  return static_cast<std::size_t>(*index);
}

}  // namespace

VariantPath::VariantPath(std::string_view text) {
  Scanner in(text);
  bool is_valid = in.Take('$');
  while (is_valid && !in.AtEnd()) {
    std::optional<PathStep> step = TakePathStep(in);
    is_valid = step.has_value();
    if (step) steps_.push_back(*std::move(step));
  }
  if (is_valid) return;
  throw Error(codes::kInvalidVariantPath,
              {fmt::format("'{}' is not a path into a VARIANT", Printable(text)),
               "write it as $.name, $['name'] or $[0]; for every element, use variant_explode"});
}

std::optional<Variant> VariantPath::Follow(const Variant& root) const {
  std::optional<Variant> part = root;
  for (auto step = steps_.begin(); part && step != steps_.end(); ++step) {
    if (const auto* index = std::get_if<std::size_t>(&*step)) {
      const bool exists = part->kind() == Variant::Kind::kArray && *index < part->size();
      part = exists ? std::optional(part->At(*index)) : std::nullopt;
    } else {
      part = part->Find(std::get<std::string>(*step));
    }
  }
  return part;
}

}  // namespace weir
