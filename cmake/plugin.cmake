# The ExecuTorch plug-in, built against the SDK at XGR_EXECUTORCH_SDK or against a parent project's ExecuTorch.
#
#   xgr::executorch_backend  links the bridge into a program, in place of the stock backend
#   xgr_plugin               plugin/libexecutorch_backend_xnnpack.so; with an SDK only
#   executorch_runner        ExecuTorch behind xgr's command line, with its stock backend; with an SDK and the tests

enable_language(CXX)

add_library(xgr_executorch INTERFACE)
if(XGR_EXECUTORCH_SDK)
  set(xgr_sdk_lib ${XGR_EXECUTORCH_SDK}/lib)
  if(NOT EXISTS ${xgr_sdk_lib}/libexecutorch.so)
    message(FATAL_ERROR "XGR_EXECUTORCH_SDK: there is no ${xgr_sdk_lib}/libexecutorch.so")
  endif()
  target_include_directories(xgr_executorch SYSTEM INTERFACE
    ${XGR_EXECUTORCH_SDK}/include ${XGR_EXECUTORCH_SDK}/include/executorch/runtime/core/portable_type/c10)
  target_compile_definitions(xgr_executorch INTERFACE
    C10_USING_CUSTOM_GENERATED_MACROS ET_EVENT_TRACER_ENABLED ET_USE_THREADPOOL)
  set(xgr_sdk_libraries ${xgr_sdk_lib}/libexecutorch.so ${xgr_sdk_lib}/libexecutorch_threadpool.so)
else()
  target_link_libraries(xgr_executorch INTERFACE executorch_core $<TARGET_NAME_IF_EXISTS:extension_threadpool>)
endif()

file(GLOB xgr_bridge_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/plugin/*.cpp)
add_library(xgr_bridge STATIC ${xgr_bridge_sources})
xgr_set_flags(xgr_bridge)
set_target_properties(xgr_bridge PROPERTIES POSITION_INDEPENDENT_CODE ON)
# ExecuTorch may be built without RTTI, and then has no type information for our base class.
target_compile_options(xgr_bridge PRIVATE -fno-rtti)
target_include_directories(xgr_bridge PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(xgr_bridge PRIVATE xgr_executorch)

# Nothing refers to the bridge, so all of it is linked. xgr is the shared library here: in one static link, its
# XNNPACK would clash with ExecuTorch's.
set(xgr_whole_bridge "$<LINK_LIBRARY:WHOLE_ARCHIVE,xgr_bridge>")
add_library(xgr_executorch_backend INTERFACE)
target_link_libraries(xgr_executorch_backend INTERFACE ${xgr_whole_bridge} xgr_shared ${xgr_sdk_libraries})
add_library(xgr::executorch_backend ALIAS xgr_executorch_backend)

if(NOT XGR_EXECUTORCH_SDK)
  return()
endif()

# Our dependencies must come before the SDK's in the link, or calls that have the usual names bind to those. CMake keeps
# the order only of libraries that are named directly.
set(xgr_plugin_exports ${PROJECT_SOURCE_DIR}/cmake/plugin_exports.map)
add_library(xgr_plugin SHARED ${XGR_EMPTY_SOURCE})
xgr_set_flags(xgr_plugin)
target_link_libraries(xgr_plugin PRIVATE ${xgr_whole_bridge} xgr_static ${xgr_dependency_files} ${xgr_sdk_libraries})
target_link_options(xgr_plugin PRIVATE
  LINKER:--version-script=${xgr_plugin_exports} LINKER:--gc-sections LINKER:--as-needed LINKER:-z,nodelete)
if(NOT XGR_SANITIZE)
  target_link_options(xgr_plugin PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(xgr_plugin PROPERTIES
  OUTPUT_NAME executorch_backend_xnnpack LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugin
  LINK_DEPENDS ${xgr_plugin_exports} BUILD_RPATH $ORIGIN)

if(NOT XGR_BUILD_TESTS)
  return()
endif()

# What the runner and the tests share: ExecuTorch's tensors as .npy files, through the command's reader.
set(xgr_runner_dir ${PROJECT_SOURCE_DIR}/tools/executorch_runner)
set(xgr_host_sources arguments.c array.c files.c npy.c npy_header.c report.c system_posix.c)
list(TRANSFORM xgr_host_sources PREPEND ${PROJECT_SOURCE_DIR}/tools/xgr/)
add_library(xgr_executorch_host STATIC ${xgr_host_sources} ${xgr_runner_dir}/tensors.cpp)
xgr_set_flags(xgr_executorch_host)
target_include_directories(xgr_executorch_host PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tools ${PROJECT_SOURCE_DIR})
target_link_libraries(xgr_executorch_host PUBLIC xgr_executorch)

# Adds a program that runs on ExecuTorch with BACKEND. Kernels and backends register themselves as they load.
function(xgr_add_executorch_program target backend)
  add_executable(${target} ${ARGN})
  xgr_set_flags(${target})
  target_link_options(${target} PRIVATE LINKER:--no-as-needed)
  target_link_libraries(${target} PRIVATE xgr_executorch_host xgr_shared ${backend} ${xgr_sdk_libraries}
    ${xgr_sdk_lib}/libexecutorch_kernels_optimized.so ${xgr_sdk_lib}/libexecutorch_kernels_quantized.so)
endfunction()

set(xgr_stock_backend ${xgr_sdk_lib}/libexecutorch_backend_xnnpack.so)
if(EXISTS ${xgr_stock_backend})
  xgr_add_executorch_program(executorch_runner ${xgr_stock_backend} ${xgr_runner_dir}/main.cpp)
endif()

# The other peer of `scripts/bench --emulated`.
add_executable(onnxruntime_runner EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tools/onnxruntime_runner/main.c)
xgr_set_flags(onnxruntime_runner)
target_link_libraries(onnxruntime_runner PRIVATE xgr_executorch_host xgr_shared ${CMAKE_DL_LIBS})
