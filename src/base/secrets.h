#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// From now on, Redact hides `secret`, as it is and as messages, JSON and URLs spell it. One of
/// under 4 bytes is left alone, since hiding it would garble every message and so give it away.
void HideSecret(std::string_view secret);

/// The spellings that Redact hides, longest first.
std::vector<std::string> HiddenTexts();

/// `text` with "[REDACTED]" in place of each secret.
std::string Redact(std::string text);

}  // namespace weir
