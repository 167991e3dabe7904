# Libraries come from the environments that tools/setup creates; the presets point at them.
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS i18n uc)
find_package(LibXml2 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(roaring REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)

# Declares an imported target for a library that ships no CMake package.
function(weir_import target library header)
  find_library(${target}_LIBRARY ${library} REQUIRED)
  find_path(${target}_INCLUDE ${header} REQUIRED)
  add_library(${target} SHARED IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${${target}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${${target}_INCLUDE}")
endfunction()

weir_import(bzip2 bz2 bzlib.h)
weir_import(libcurl curl curl/curl.h)
weir_import(duckdb duckdb duckdb.h)
weir_import(libzip zip zip.h)
weir_import(libpq pq libpq-fe.h)
weir_import(odbc odbc sqlext.h)
weir_import(rdkafka rdkafka librdkafka/rdkafka.h)
weir_import(pcre2 pcre2-8 pcre2.h)
weir_import(snappy snappy snappy-c.h)
weir_import(zstd zstd zstd.h)
cmake_path(GET duckdb_LIBRARY PARENT_PATH WEIR_LIBRARY_DIR)

if(WEIR_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
endif()
