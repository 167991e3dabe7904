# The program finds its Python side from its own place, so the build tree has an installation's
# layout. `env` is the interpreter of `tools/setup python`, and dangles without it.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/weir")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/python" "${PROJECT_BINARY_DIR}/share/weir/python" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/.deps/python" "${PROJECT_BINARY_DIR}/share/weir/env" SYMBOLIC)

set(CMAKE_INSTALL_MESSAGE NEVER)

# Installs bin/weir with the libraries that it loads in lib/weir. It needs only glibc besides.
install(TARGETS weir RUNTIME_DEPENDENCY_SET libraries RUNTIME DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|rt)\\.so"
  DIRECTORIES "${WEIR_LIBRARY_DIR}"
  LIBRARY DESTINATION lib/weir)

# This one is loaded by name.
install(FILES "${WEIR_LIBRARY_DIR}/libopenlibm.so.4.0" DESTINATION lib/weir RENAME libopenlibm.so.4)

# conda's compiler adds its own folder to the search path, which INSTALL_RPATH would leave there.
install(CODE [[
  file(RPATH_SET FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/weir" NEW_RPATH "$ORIGIN/../lib/weir")
]])

# conda wrote its own path into some of the libraries too.
install(CODE "
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
    \"${WEIR_LIBRARY_DIR}/../bin/python\" -I \"${PROJECT_SOURCE_DIR}/tools/forget_prefix.py\"
    \"${WEIR_LIBRARY_DIR}/..\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/weir\")
")

install(FILES python/launch.py DESTINATION share/weir/python)
install(DIRECTORY python/weir DESTINATION share/weir/python PATTERN __pycache__ EXCLUDE)

foreach(package bzip2 cli11 croaring fmt gcc-libs icu libduckdb libiconv liblzma libstdc++
                libxml2-16 libzip libzlib nlohmann_json openlibm openssl pcre2 simdjson snappy
                yaml-cpp zstd)
  install(DIRECTORY "${WEIR_LIBRARY_DIR}/../share/licenses/${package}"
          DESTINATION share/weir/licenses)
endforeach()
install(FILES README.md LICENSE DESTINATION share/weir OPTIONAL)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_SOURCE_DIR}/dist")
set(CPACK_PACKAGE_FILE_NAME "weir-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
include(CPack)
