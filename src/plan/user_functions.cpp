#include "plan/user_functions.h"

#include <fmt/format.h>

#include "base/text.h"
#include "plan/functions.h"

namespace weir::plan {

const UserFunction* FindUserFunction(std::string_view name, const Session& session) {
  if (session.functions == nullptr || FindFunction(name)) return nullptr;
  for (const std::string& full_name :
       {std::string(name), fmt::format("{}.{}", session.catalog, name),
        fmt::format("{}.{}.{}", session.catalog, session.schema, name)}) {
    const auto found = session.functions->find(ToLower(full_name));
    if (found != session.functions->end()) return found->second.get();
  }
  return nullptr;
}

sql::Name TableOfFunction(sql::Name table, const UserFunction& function, const Session& query) {
  if (function.catalog == query.catalog && function.schema == query.schema) return table;
  std::vector<std::string>& parts = table.parts;
  const bool is_path = parts.back().find_first_of("/.") != std::string::npos;
  if (is_path || (parts.size() == 2 && EqualsIgnoreCase(parts.front(), "live"))) return table;
  if (parts.size() == 1) parts.insert(parts.begin(), function.schema);
  if (parts.size() == 2) parts.insert(parts.begin(), function.catalog);
  return table;
}

}  // namespace weir::plan
