#include "warehouse/state_file.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace weir::warehouse {

std::string EncodeStateFile(nlohmann::json object) {
  object["format"] = kFormatVersion;
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

void DecodeStateFile(std::string_view text, const std::string& path,
                     const std::function<void(const nlohmann::json&)>& decode) {
  try {
    const nlohmann::json object = nlohmann::json::parse(text);
    if (const int format = object.at("format"); format > kFormatVersion) {
      throw Error(codes::kUnsupported, Location::InFile(path),
                  {.cause = fmt::format("a later weir wrote this warehouse, in format {}", format),
                   .remedy = "upgrade weir"});
    }
    decode(object);
  } catch (const nlohmann::json::exception&) {
    throw Error(codes::kCorruptWarehouse, Location::InFile(path),
                {.cause = "this state file is damaged", .remedy = "restore it from a backup"});
  }
}

}  // namespace weir::warehouse
