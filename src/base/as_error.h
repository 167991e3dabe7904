#pragma once

#include <exception>
#include <new>
#include <string>

#include "base/error.h"

namespace weir {

/// Any exception as an Error, for the places that report failures.
inline Error AsError(const std::exception& failure) {
  if (const auto* error = dynamic_cast<const Error*>(&failure)) return *error;
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) {
    return {codes::kOutOfMemory,
            {.cause = "the machine ran out of memory",
             .remedy = "set `memory_limit` in weir.yml to what is really free"}};
  }
  return {codes::kInternal,
          {.cause = std::string("an unexpected failure: ") + failure.what(),
           .remedy = "this is a defect in weir; please report it"}};
}

}  // namespace weir
