#include "base/strict_math.h"

#include <dlfcn.h>

#include <cmath>
#include <numbers>

#include "base/error.h"

namespace weir {
namespace {

/// OpenLibm has the algorithms of fdlibm, by which Java defines these functions. It is loaded
/// apart, because linking it would replace the C library's functions in the whole process.
template <class Function>
Function* FromOpenLibm(const char* name) {
  void* library = dlopen("libopenlibm.so.4", RTLD_NOW | RTLD_LOCAL);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) {
    throw Error(codes::kIo, {.cause = "cannot load libopenlibm.so.4, which comes with weir",
                             .remedy = "install weir again, with its lib folder"});
  }
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): as dlsym requires.
  return reinterpret_cast<Function*>(function);
}

}  // namespace

double StrictExp(double x) {
  static auto* const exp = FromOpenLibm<double(double)>("exp");
  // Here alone, OpenLibm corrects fdlibm.
  return x == 1 ? std::nextafter(std::numbers::e, 3.0) : exp(x);
}

double StrictLog(double x) {
  static auto* const log = FromOpenLibm<double(double)>("log");
  return log(x);
}

double StrictPow(double base, double exponent) {
  static auto* const pow = FromOpenLibm<double(double, double)>("pow");
  // C gives 1 here, and Java NaN.
  return std::abs(base) == 1 && !std::isfinite(exponent) ? std::nan("") : pow(base, exponent);
}

}  // namespace weir
