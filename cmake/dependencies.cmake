# Finds XNNPACK, pthreadpool and cpuinfo. Defines the target xgr_dependencies, and XGR_BUILD_ID.

function(xgr_find_cached_prefix out_prefix)
  set(script ${PROJECT_SOURCE_DIR}/scripts/dependencies)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  execute_process(COMMAND ${script} --arch ${XGR_ARCH} --print-prefix
    OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  if(NOT IS_DIRECTORY "${prefix}")
    message(FATAL_ERROR "XNNPACK is not built yet: run ${script}, or name your own copy with XGR_DEPS_PREFIX")
  endif()
  set(${out_prefix} "${prefix}" PARENT_SCOPE)
endfunction()

# Results stay out of CMake's cache, so that a build folder follows a change of prefix or recipe.
function(xgr_find_dependencies prefix)
  set(in_prefix PATHS "${prefix}" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  set(in_lib ${in_prefix} PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE})
  find_path(xgr_include xnnpack.h ${in_prefix} PATH_SUFFIXES include REQUIRED)
  find_library(xgr_xnnpack XNNPACK ${in_lib} REQUIRED)
  find_library(xgr_microkernels NAMES microkernels-prod xnnpack-microkernels-prod ${in_lib})
  find_library(xgr_pthreadpool pthreadpool ${in_lib} REQUIRED)
  find_library(xgr_cpuinfo NAMES xgr_cpuinfo cpuinfo ${in_lib} REQUIRED)
  find_package(Threads REQUIRED)

  # A shared XNNPACK holds its kernels itself.
  set(xnnpack_files ${xgr_xnnpack})
  if(xgr_microkernels)
    list(APPEND xnnpack_files ${xgr_microkernels})
  endif()

  add_library(xgr_dependencies INTERFACE)
  target_include_directories(xgr_dependencies SYSTEM INTERFACE ${xgr_include})
  target_link_libraries(xgr_dependencies INTERFACE
    ${xnnpack_files} ${xgr_pthreadpool} ${xgr_cpuinfo} Threads::Threads m)
  # The cached XNNPACK is built without exceptions and needs no C++ runtime; another build may.
  if(XGR_DEPS_PREFIX)
    target_link_libraries(xgr_dependencies INTERFACE stdc++)
  endif()

  # Packed weights suit only the XNNPACK that packed them, so the identifier follows the libraries' contents.
  set(hashes "")
  foreach(library IN LISTS xnnpack_files)
    file(SHA256 ${library} hash)
    string(APPEND hashes ${hash})
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${xnnpack_files})
  string(SHA256 hash ${hashes})
  string(SUBSTRING ${hash} 0 16 hash)
  set(XGR_BUILD_ID ${XGR_ARCH}-${hash} PARENT_SCOPE)
endfunction()

set(xgr_prefix "${XGR_DEPS_PREFIX}")
if(NOT xgr_prefix)
  xgr_find_cached_prefix(xgr_prefix)
endif()
xgr_find_dependencies("${xgr_prefix}")
