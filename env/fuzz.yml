# The compiler with libFuzzer. `tools/setup fuzz` creates it under .deps/.
channels: [conda-forge]
dependencies:
  - clangxx=21.1.8
  - compiler-rt=21.1.8
  # The standard libraries of build.yml, whose packages the fuzz targets link to.
  - libstdcxx-devel_linux-64=14.3.0
  - libgcc-devel_linux-64=14.3.0
  - sysroot_linux-64=2.28
