# Finds XNNPACK, cpuinfo and minizip. Defines the target xgr_dependencies, XGR_BUILD_ID, and these:
#
#   xgr_prefix            where they are
#   xgr_dependency_files  their libraries, in the order of linking
#   xgr_system_libraries  the names of those that they need in turn

# Runs one of scripts/, and gives what it prints. Configuring never installs a system package.
function(xgr_run_script out_text script)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH XGR_INSTALL_PACKAGES=no
    ${PROJECT_SOURCE_DIR}/scripts/${script} ${ARGN}
    OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "scripts/${script} failed. docs/building.md says what it needs, and how to name your own copy")
  endif()
  set(${out_text} "${text}" PARENT_SCOPE)
endfunction()

# Results stay out of CMake's cache, so that a build folder follows a change of prefix or recipe.
function(xgr_find_dependencies prefix)
  set(in_prefix PATHS "${prefix}" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  set(in_lib ${in_prefix} PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE})
  find_path(xgr_include xnnpack.h ${in_prefix} PATH_SUFFIXES include REQUIRED)
  # A shared XNNPACK would call pthreadpool's own functions with our pool.
  find_library(xgr_xnnpack libXNNPACK.a ${in_lib} REQUIRED)
  find_library(xgr_microkernels NAMES microkernels-prod xnnpack-microkernels-prod ${in_lib} REQUIRED)
  find_library(xgr_cpuinfo NAMES xgr_cpuinfo cpuinfo ${in_lib} REQUIRED)
  # Beside dependencies of the builder's own, the system's will do.
  find_library(xgr_minizip NAMES xgr_minizip minizip ${in_lib})
  find_library(xgr_minizip minizip NO_CACHE REQUIRED)
  find_path(xgr_minizip_include unzip.h ${in_prefix} PATH_SUFFIXES include include/minizip)
  find_path(xgr_minizip_include unzip.h PATH_SUFFIXES minizip NO_CACHE REQUIRED)

  set(xnnpack_files ${xgr_xnnpack} ${xgr_microkernels})
  set(files ${xnnpack_files} ${xgr_cpuinfo} ${xgr_minizip})
  # The cached XNNPACK is built without exceptions and needs no C++ runtime; another build may.
  set(system_libraries pthread m)
  if(XGR_DEPS_PREFIX)
    list(APPEND system_libraries stdc++ z)
  endif()
  add_library(xgr_dependencies INTERFACE)
  target_include_directories(xgr_dependencies SYSTEM INTERFACE ${xgr_include} ${xgr_minizip_include})
  target_link_libraries(xgr_dependencies INTERFACE ${files} ${system_libraries})
  # A later XNNPACK comes with a later pthreadpool, and has newer names for a few of our calls.
  file(STRINGS ${xgr_include}/pthreadpool.h dynamic_loops REGEX "pthreadpool_update_executor")
  if(dynamic_loops)
    target_compile_definitions(xgr_dependencies INTERFACE XGR_HAVE_DYNAMIC_LOOPS=1)
    target_compile_options(xgr_dependencies INTERFACE -Wno-deprecated-declarations)
  endif()
  set(xgr_dependency_files ${files} PARENT_SCOPE)
  set(xgr_system_libraries ${system_libraries} PARENT_SCOPE)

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
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scripts/dependencies)
  xgr_run_script(xgr_prefix dependencies --arch ${XGR_ARCH})
endif()
xgr_find_dependencies("${xgr_prefix}")

# A library that is used as a header alone, which suits any target, and opens with its licence.
function(xgr_use_header name package)
  find_file(header ${name}.h HINTS ${xgr_prefix}/include NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  if(NOT header)
    message(FATAL_ERROR "${name}.h was not found. Debian has it in ${package}")
  endif()
  configure_file(${header} ${PROJECT_BINARY_DIR}/header_libraries/${name}.h COPYONLY)
  file(READ ${header} licence LIMIT 4096)
  string(REGEX REPLACE "\\*/.*" "*/" licence "${licence}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/licenses/${name} CONTENT "${licence}\n" @ONLY)
endfunction()

xgr_use_header(xxhash libxxhash-dev)
xgr_use_header(jsmn libjsmn-dev)
target_include_directories(xgr_dependencies SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/header_libraries)
