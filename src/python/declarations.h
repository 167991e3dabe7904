#pragma once

#include <memory>

#include "python/host.h"

namespace weir::python {

/// `declared` is what python/weir/_host/registry.py has collected. The functions of the result call
/// `host`. With `errors`, a declaration that is at fault is left out and its error added to them.
Program ToProgram(const std::shared_ptr<Host>& host, const Json& declared,
                  std::vector<Error>* errors = nullptr);

}  // namespace weir::python
