#pragma once

// Functions that give the very bits that Java's StrictMath does, and so Spark. The C library's are
// often nearer the truth by one in the last place.

namespace weir {

double StrictExp(double x);
double StrictLog(double x);
double StrictPow(double base, double exponent);

}  // namespace weir
