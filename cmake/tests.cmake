# Tests are found by name: tests/LAYER/NAME_test.c and tests/LAYER/NAME_test.sh give the test LAYER_NAME_test.

find_path(XGR_CMOCKA_INCLUDE_DIR cmocka.h HINTS ${XGR_CMOCKA_PREFIX}/include REQUIRED)
find_library(XGR_CMOCKA_LIBRARY cmocka HINTS ${XGR_CMOCKA_PREFIX}/lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED)
find_program(XGR_FLATC flatc REQUIRED)

set(xgr_tests_dir ${PROJECT_SOURCE_DIR}/tests)
set(xgr_payloads_dir ${PROJECT_BINARY_DIR}/payloads)

function(xgr_add_payloads)
  set(schema ${PROJECT_SOURCE_DIR}/schema/xnnpack_graph.fbs)
  file(GLOB sources CONFIGURE_DEPENDS ${xgr_tests_dir}/payloads/*.json)
  set(payloads "")
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM LAST_ONLY name)
    add_custom_command(OUTPUT ${xgr_payloads_dir}/${name}.bin
      COMMAND ${XGR_FLATC} --binary -o ${xgr_payloads_dir} ${schema} ${source}
      DEPENDS ${schema} ${source} COMMENT "Compiling payload ${name}" VERBATIM)
    list(APPEND payloads ${xgr_payloads_dir}/${name}.bin)
  endforeach()
  set(reflection ${xgr_payloads_dir}/xnnpack_graph.bfbs)
  add_custom_command(OUTPUT ${reflection}
    COMMAND ${XGR_FLATC} --binary --schema -o ${xgr_payloads_dir} ${schema}
    DEPENDS ${schema} COMMENT "Compiling the payloads' schema" VERBATIM)
  add_custom_target(xgr_payloads ALL DEPENDS ${payloads} ${reflection})
endfunction()

function(xgr_add_test_support)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${xgr_tests_dir}/support/*.c)
  list(FILTER sources EXCLUDE REGEX "_test\\.c$")
  add_library(xgr_test_support STATIC ${XGR_EMPTY_SOURCE} ${sources})
  xgr_set_flags(xgr_test_support)
  target_include_directories(xgr_test_support PUBLIC ${xgr_tests_dir})
  target_include_directories(xgr_test_support SYSTEM PUBLIC ${XGR_CMOCKA_INCLUDE_DIR})
  target_compile_definitions(xgr_test_support PUBLIC
    XGR_IS_EMULATED=$<BOOL:${CMAKE_CROSSCOMPILING}>
    XGR_FIXTURES_DIR="${xgr_tests_dir}/fixtures"
    XGR_PAYLOADS_DIR="${xgr_payloads_dir}")
  target_link_libraries(xgr_test_support PUBLIC xgr_static xgr_internal ${XGR_CMOCKA_LIBRARY})
endfunction()

function(xgr_add_test source)
  string(REGEX REPLACE ".*/([^/]+)/([^/]+)\\.(c|sh)$" "\\1_\\2" name ${source})
  if(source MATCHES "\\.c$")
    add_executable(${name} ${source})
    xgr_set_flags(${name})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_link_libraries(${name} PRIVATE xgr_test_support)
    add_dependencies(${name} xgr_payloads)
    add_test(NAME ${name} COMMAND ${name})
  else()
    add_test(NAME ${name} COMMAND bash ${source} ${PROJECT_BINARY_DIR})
  endif()
  set_tests_properties(${name} PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} TIMEOUT 600)
endfunction()

xgr_add_payloads()
xgr_add_test_support()
file(GLOB xgr_tests CONFIGURE_DEPENDS ${xgr_tests_dir}/*/*_test.c ${xgr_tests_dir}/*/*_test.sh)
if(CMAKE_CROSSCOMPILING)
  list(FILTER xgr_tests INCLUDE REGEX "\\.c$")
endif()
foreach(source IN LISTS xgr_tests)
  xgr_add_test(${source})
endforeach()
set_property(TARGET backend_mlx_test backend_mlx_quantized_test backend_mlx_state_test APPEND PROPERTY COMPILE_DEFINITIONS
             XGR_HAVE_MLX=$<BOOL:${XGR_MLX_PREFIX}>)

# tests/fuzz/NAME_fuzzer.c gives fuzz/NAME. Without libFuzzer they are only compiled, which keeps them from rotting.
file(GLOB xgr_fuzzers CONFIGURE_DEPENDS ${xgr_tests_dir}/fuzz/*_fuzzer.c)
add_custom_target(xgr_fuzzers)
foreach(source IN LISTS xgr_fuzzers)
  string(REGEX REPLACE ".*/([^/]+)_fuzzer\\.c$" "\\1" name ${source})
  if(XGR_SANITIZE MATCHES "fuzzer")
    add_executable(fuzz_${name} ${source})
    set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(xgr_fuzzers fuzz_${name} xgr_payloads xgr_command)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  xgr_set_flags(fuzz_${name})
  target_compile_definitions(fuzz_${name} PRIVATE _GNU_SOURCE)
  target_link_libraries(fuzz_${name} PRIVATE xgr_test_support)
endforeach()
list(FILTER xgr_command_sources INCLUDE REGEX "/(array|files|npy|npy_header|report|system_posix)\\.c$")
target_sources(fuzz_npy PRIVATE ${xgr_command_sources})
