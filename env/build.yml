# All that compiling weir needs. `tools/setup build` creates it under .deps/.
channels: [conda-forge]
dependencies:
  - gxx=14.3.0
  - sysroot_linux-64=2.28
  - cmake=4.2.3
  - ninja=1.13.2
  - ccache=4.12.3
  - python=3.12
  - pip
  - libduckdb=1.5.1
  - cli11=2.6.2
  - croaring=4.7.0
  - yaml-cpp=0.8.0
  - nlohmann_json=3.12.0
  - simdjson=4.6.4
  - fmt=12.1.0
  - icu=78.3
  - libxml2-devel=2.15.4
  - zlib=1.3.2
  - zstd=1.5.7
  - bzip2=1.0.8
  - snappy=1.2.2
  - libzip=1.12.1
  - openlibm=0.8.1
  - pcre2=10.47
  - openssl=3.6.2
