# Designated initialisers leave fields to their defaults on purpose. Warnings are those of g++.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wall -Wextra -Wshadow -Wnon-virtual-dtor -Werror
                      -Wno-missing-field-initializers)
endif()

# With CMAKE_UNITY_BUILD, compiles the sources in each folder of `target` as one unit, which
# instantiates their templates once. A new or changed file then rebuilds only its own folder.
function(weir_batch_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" batch)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${batch})
  endforeach()
endfunction()

# Makes src/<name> a library and, with WEIR_TESTS, tests/unit/<name> a test program.
#   ON    the modules that it builds on
#   USES  third-party libraries, which stay out of its headers
function(weir_module name)
  cmake_parse_arguments(arg "" "" "ON;USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  list(TRANSFORM arg_ON PREPEND weir_)
  add_library(weir_${name} STATIC ${sources})
  weir_batch_by_folder(weir_${name})
  target_include_directories(weir_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(weir_${name} PUBLIC ${arg_ON} fmt::fmt Threads::Threads PRIVATE ${arg_USES})

  file(GLOB tests CONFIGURE_DEPENDS tests/unit/${name}/*.cpp)
  if(WEIR_TESTS AND tests)
    add_executable(${name}_test ${tests})
    weir_batch_by_folder(${name}_test)
    target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests/unit")
    target_link_libraries(${name}_test PRIVATE weir_${name} GTest::gmock GTest::gtest_main)
    # Tests compile several times faster unoptimised, and still exercise the optimised library.
    target_compile_options(${name}_test PRIVATE $<$<CONFIG:Release>:-O0>)
    # GoogleTest's environment has other builds of our libraries, so it is searched last.
    set_target_properties(${name}_test PROPERTIES
      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${WEIR_LIBRARY_DIR};${GTest_DIR}/../..")
    # In halves, so that the longest program does not leave a core idle.
    foreach(half 0 1)
      add_test(NAME ${name}.${half} COMMAND ${name}_test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
      set_tests_properties(${name}.${half} PROPERTIES
        ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=${half}")
    endforeach()
  endif()
endfunction()
