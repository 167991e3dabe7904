#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::sources {

/// A pattern for paths: `?` and `*` within a name, `**` across folders, `[a-z]`, `[^a]`, `{a,b}`,
/// and `\` before a character that stands for itself. Matching takes linear time.
class Glob {
 public:
  /// Throws kInvalidOption for a bracket that is not closed, and kLimitExceeded.
  explicit Glob(std::string_view pattern);

  static bool IsPattern(std::string_view text);

  [[nodiscard]] bool Matches(std::string_view path) const;
  /// Whether some path that starts with `start` could match.
  [[nodiscard]] bool MayContinue(std::string_view start) const;

 private:
  struct Step {
    enum class Kind : std::uint8_t {
      kOne,      ///< One character of `ranges`.
      kAny,      ///< One character outside `ranges`, which always has `/`.
      kName,     ///< `*`
      kPath,     ///< `**`
      kFolders,  ///< Comes before the two steps of `**/`, which may both be passed over.
    };
    Kind kind = Kind::kOne;
    std::vector<std::pair<std::string, std::string>> ranges;  ///< Of UTF-8 characters.
  };
  using Steps = std::vector<Step>;

  static Steps Compile(std::string_view pattern);
  /// For each step and the end: whether it can be reached by taking all of `text`.
  static std::vector<bool> Run(const Steps& steps, std::string_view text);

  std::vector<Steps> alternatives_;
};

}  // namespace weir::sources
