# Makes tests/fuzz/<name>_fuzz.cpp a program. With WEIR_FUZZ that is a fuzzer, and with WEIR_TESTS a
# test that runs each file in tests/fuzz/seeds/<name> once.
#   COVERS  the modules whose branches guide the fuzzer, highest first
#   USES    third-party libraries that the target itself calls
function(weir_fuzz_target name)
  cmake_parse_arguments(arg "" "" "COVERS;USES" ${ARGN})
  list(TRANSFORM arg_COVERS PREPEND weir_)
  if(NOT WEIR_FUZZ AND NOT WEIR_TESTS)
    return()
  endif()
  add_executable(${name}_fuzz tests/fuzz/${name}_fuzz.cpp)
  target_link_libraries(${name}_fuzz PRIVATE ${arg_COVERS} ${arg_USES})
  if(WEIR_FUZZ)
    foreach(target IN ITEMS ${name}_fuzz ${arg_COVERS})
      target_compile_options(${target} PRIVATE -O1 -fsanitize=fuzzer-no-link)
    endforeach()
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name}_fuzz PRIVATE tests/fuzz/replay.cpp)
    target_compile_options(${name}_fuzz PRIVATE -O0)
    add_test(NAME ${name}_seeds COMMAND ${name}_fuzz "${PROJECT_SOURCE_DIR}/tests/fuzz/seeds/${name}")
  endif()
endfunction()
