# The C++ linters. `tools/setup lint` creates it under .deps/.
channels: [conda-forge]
dependencies:
  - clang-tools=21.1.8
  - clang-format=21.1.8
  - clang-21=21.1.8  # For the compiler's own headers, which clang-tidy reads.
