#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "formats/inference.h"
#include "formats/read_spec.h"

namespace weir::formats {

/// Takes a reader's options one by one. Names ignore case and the prefix `cloudFiles.`.
/// Every call throws kInvalidOption for a bad value.
class OptionReader {
 public:
  explicit OptionReader(Options options);

  /// Null if the option is absent. `alias` is another name for it.
  const Option* Find(std::string_view name, std::string_view alias = "");
  std::optional<std::string> Text(std::string_view name, std::string_view alias = "");
  std::optional<bool> Flag(std::string_view name);
  /// The position of the value among `choices`, ignoring case.
  std::optional<std::size_t> Choice(std::string_view name, const std::vector<std::string>& choices);

  /// Accepts options that have no effect on results.
  void Ignore(std::initializer_list<std::string_view> names);
  /// Throws kUnsupported if the option has a value other than those `accepted`.
  void Restrict(std::string_view name, std::initializer_list<std::string_view> accepted,
                std::string_view remedy);
  /// Throws for an option that no call has asked for.
  void RefuseUnknown() const;

  /// `problem` completes "the option `name` ...".
  [[noreturn]] static void Fail(const Option& option, std::string_view problem, std::string remedy);

 private:
  Options options_;
  std::vector<std::string> asked_;
};

/// Sets what options say about the syntax of JSON.
void TakeJsonOptions(OptionReader& options, JsonSpec& json);

/// Sets all that options say about the contents of files, but for the format, the schema and the
/// special columns. What is absent keeps its value. The options of every format are taken.
void TakeFormatOptions(OptionReader& options, ReadSpec& spec, InferenceOptions& inference);

}  // namespace weir::formats
