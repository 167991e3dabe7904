#include "python/places.h"

#include <fstream>
#include <sstream>
#include <utility>

#include "base/text.h"

namespace weir::python {

void Places::Add(const std::string& path, std::shared_ptr<const SourceFile> file) {
  const std::scoped_lock lock(mutex_);
  files_[path] = std::move(file);
}

Location Places::Find(std::string_view at) {
  const std::size_t colon = at.rfind(':');
  if (colon == std::string_view::npos) return {};
  const std::string path(at.substr(0, colon));
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const SourceFile>& file = files_[path];
  if (!file) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    const bool is_inside = path.starts_with(folder_ + "/");
    file = std::make_shared<const SourceFile>(is_inside ? path.substr(folder_.size() + 1) : path,
                                              text.str());
  }
  return {.file = file, .line = ParseInteger(at.substr(colon + 1)).value_or(0)};
}

Location Places::FindInStacks(std::string_view stacks) {
  constexpr std::string_view kStart = "  File \"";
  constexpr std::string_view kMiddle = "\", line ";
  for (const std::string& frame : Split(stacks, '\n')) {
    const std::size_t middle = frame.rfind(kMiddle);
    if (!frame.starts_with(kStart) || middle == std::string::npos) continue;
    const std::string path = frame.substr(kStart.size(), middle - kStart.size());
    const std::string rest = frame.substr(middle + kMiddle.size());
    bool is_own = path.starts_with(folder_ + "/") && path.find("/lib/python") == std::string::npos;
    {
      const std::scoped_lock lock(mutex_);
      is_own = is_own || files_.contains(path);
    }
    if (is_own) return Find(path + ":" + rest.substr(0, rest.find(' ')));
  }
  return {};
}

}  // namespace weir::python
