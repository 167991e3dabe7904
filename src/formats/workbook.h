#pragma once

// What an .xlsx file (ECMA-376) holds besides its cells. libzip unpacks it, and libxml2 parses it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/input.h"

namespace weir::formats {

class XmlHandler;

/// What a cell's number format says that its number is.
struct CellStyle {
  enum class Kind : std::uint8_t { kNumber, kDate, kDateTime, kTime, kDuration };
  Kind kind = Kind::kNumber;
  std::size_t digits = 0;  ///< Of a format such as `00000`, which makes a number a code.
};

/// Every call throws kMalformedFile, kUnsupported or kLimitExceeded for a file that it cannot read.
class Workbook {
 public:
  struct Sheet {
    std::string name;
    std::string part;
    bool hidden = false;
  };

  Workbook(storage::Storage& storage, const InputFile& file);
  ~Workbook();
  Workbook(const Workbook&) = delete;
  Workbook& operator=(const Workbook&) = delete;

  /// Those that have cells, in the order of their tabs.
  [[nodiscard]] const std::vector<Sheet>& sheets() const { return sheets_; }
  /// The stream must not outlive the workbook.
  [[nodiscard]] std::unique_ptr<ByteStream> Open(const std::string& part) const;

  [[nodiscard]] std::string_view SharedText(std::string_view index) const;
  /// The text for a cell that holds `number` and has the style numbered `style`: dates and times in
  /// ISO 8601, and other numbers with the fewest digits that give the same double.
  [[nodiscard]] std::string NumberText(std::string_view number, std::string_view style) const;

 private:
  class Archive;

  void Parse(const std::string& part, XmlHandler& handler) const;
  void ReadStyles(const std::string& part);

  InputFile file_;
  std::unique_ptr<Archive> archive_;
  std::vector<Sheet> sheets_;
  std::vector<CellStyle> styles_;
  std::string texts_;  // The shared strings, end to end.
  std::vector<std::uint32_t> text_ends_;
  bool counts_from_1904_ = false;
};

/// Appends a cell's text, in which `_x000D_` stands for a character that XML would lose.
void AppendCellText(std::string& out, std::string_view text);

}  // namespace weir::formats
