#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/time.h"

namespace weir::cli {

std::string ReadStandardInput();

/// Results. Throws kIo if they cannot be written, so a full disk does not pass for a short result.
void Print(std::string_view text);
/// Progress and errors.
void PrintToStderr(std::string_view text);
std::string FormatNotice(const Notice& notice);

/// "0.25 s" or "3 min 20 s".
std::string FormatDuration(Micros duration);

/// Lays out rows of text in columns, each as wide as the widest cell that it was fitted to.
class Columns {
 public:
  explicit Columns(std::vector<bool> right_aligned);

  void Fit(const std::vector<std::string>& cells);
  [[nodiscard]] std::string Line(const std::vector<std::string>& cells) const;
  [[nodiscard]] std::string Rule() const;

  /// A whole table, whose first row is its heading.
  std::string Table(const std::vector<std::vector<std::string>>& rows);

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::size_t> widths_;
};

}  // namespace weir::cli
