# The plug-in inside real ExecuTorch. One suite runs three times: linked, preloaded, and built into the program.

add_library(xgr_plugin_test_host STATIC ${xgr_tests_dir}/plugin/host.cpp)
xgr_set_flags(xgr_plugin_test_host)
target_include_directories(xgr_plugin_test_host SYSTEM PUBLIC ${XGR_CMOCKA_INCLUDE_DIR})
target_compile_definitions(xgr_plugin_test_host PRIVATE XGR_FIXTURES_DIR="${xgr_tests_dir}/fixtures")
target_link_libraries(xgr_plugin_test_host PUBLIC xgr_executorch_host ${XGR_CMOCKA_LIBRARY})

add_library(xgr_plugin_test_suite OBJECT ${xgr_tests_dir}/plugin/backend_test.cpp)
xgr_set_flags(xgr_plugin_test_suite)
target_link_libraries(xgr_plugin_test_suite PRIVATE xgr_plugin_test_host)

function(xgr_add_plugin_test name backend source)
  xgr_add_executorch_program(${name} "xgr_plugin_test_host;${backend}" ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(${name} xgr_plugin)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

set(xgr_plugin_suite $<TARGET_OBJECTS:xgr_plugin_test_suite>)
xgr_add_plugin_test(plugin_linked_test xgr_plugin ${xgr_plugin_suite})
xgr_add_plugin_test(plugin_built_in_test xgr::executorch_backend ${xgr_plugin_suite})
xgr_add_plugin_test(plugin_environment_test xgr_plugin ${xgr_tests_dir}/plugin/environment_test.cpp)
if(CMAKE_CROSSCOMPILING)
  return()
endif()
if(EXISTS ${xgr_stock_backend})
  xgr_add_plugin_test(plugin_preloaded_test ${xgr_stock_backend} ${xgr_plugin_suite})
  # ASan's runtime objects to any library that comes before it.
  set_tests_properties(plugin_preloaded_test PROPERTIES ENVIRONMENT_MODIFICATION
    "LD_PRELOAD=set:$<TARGET_FILE:xgr_plugin>;ASAN_OPTIONS=path_list_append:verify_asan_link_order=0")
endif()
# Only the cached dependencies are isolated.
if(NOT XGR_DEPS_PREFIX)
  add_test(NAME plugin_isolation_test COMMAND bash ${xgr_tests_dir}/plugin/isolation.sh ${PROJECT_BINARY_DIR})
endif()
