#pragma once

#include <string_view>
#include <vector>

namespace weir {

/// The words of each sentence in `text`, by the rules of Java's BreakIterator. They are older than
/// ICU's, and differ around hyphens, quotes and numbers.
std::vector<std::vector<std::string_view>> SplitSentences(std::string_view text);

}  // namespace weir
