# libxgr.so (xgr::xgr) and libxgr.a (xgr::static), from one set of objects.

# What code that includes the internal headers needs: the library itself and its tests.
add_library(xgr_internal INTERFACE)
target_include_directories(xgr_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(xgr_internal INTERFACE ${XGR_ISA_DEFINITIONS} XGR_BUILD_ID="${XGR_BUILD_ID}")
target_link_libraries(xgr_internal INTERFACE xgr_dependencies)

# CMake refuses a library without sources.
set(XGR_EMPTY_SOURCE ${PROJECT_BINARY_DIR}/empty.c)
file(CONFIGURE OUTPUT ${XGR_EMPTY_SOURCE} CONTENT "typedef int xgr_empty;\n")

file(GLOB_RECURSE xgr_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)
# Of src/core/os, each system has the files whose names start with one of its words.
if(WIN32)
  set(xgr_system_words windows not_linux)
elseif(APPLE)
  set(xgr_system_words posix apple not_linux)
elseif(EMSCRIPTEN)
  set(xgr_system_words posix wasm not_linux)
elseif(CMAKE_SYSTEM_NAME MATCHES "^(Linux|Android)$")
  set(xgr_system_words posix linux)
else()
  message(FATAL_ERROR "xgr has no port to ${CMAKE_SYSTEM_NAME}: src/core/os is where one starts")
endif()
list(TRANSFORM xgr_system_words REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/core/os/\\0*.c")
file(GLOB xgr_system_sources CONFIGURE_DEPENDS ${xgr_system_words})
list(FILTER xgr_sources EXCLUDE REGEX "/src/core/os/[^/]*$")

add_library(xgr_objects OBJECT ${XGR_EMPTY_SOURCE})
xgr_add_sources(xgr_objects ${xgr_sources} ${xgr_system_sources})
xgr_set_flags(xgr_objects)
set_target_properties(xgr_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(xgr_objects PRIVATE xgr_internal)
target_compile_definitions(xgr_objects PRIVATE XGR_BUILDING_LIBRARY)
target_compile_options(xgr_objects PRIVATE -ffunction-sections -fdata-sections)

# Decoders run once. The scalar forms of these kernels run only if they are forced, and where every CPU has vectors, none
# does.
if(NOT XGR_SANITIZE)
  set(xgr_rare "/src/flatbuffer/|/(depthwise|taps|winograd|gemm_i8|gemm_int4|gemm_pairs)[^/]*\\.simd\\.c$")
  if(XGR_ARCH MATCHES "aarch64|wasm")
    string(APPEND xgr_rare "|\\.simd\\.c$")
  endif()
  set(xgr_rare_sources ${xgr_sources})
  list(FILTER xgr_rare_sources INCLUDE REGEX ${xgr_rare})
  set_property(SOURCE ${xgr_rare_sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
endif()

# Only the few files that include core/parts.h depend on the choice.
if(XGR_PARTS)
  list(TRANSFORM XGR_PARTS REPLACE "^.+$" "XGR_PART_\\0=0,1" OUTPUT_VARIABLE xgr_part_definitions)
  foreach(source IN LISTS xgr_sources)
    file(STRINGS ${source} xgr_asks_for_parts REGEX "include \"core/parts.h\"")
    if(xgr_asks_for_parts)
      set_property(SOURCE ${source} PROPERTY COMPILE_DEFINITIONS XGR_HAS_ONLY_SOME_PARTS ${xgr_part_definitions})
    endif()
  endforeach()
endif()

function(xgr_add_library target type name)
  add_library(${target} ${type} $<TARGET_OBJECTS:xgr_objects>)
  xgr_set_flags(${target})
  add_library(xgr::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME xgr EXPORT_NAME ${name})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:xgr_dependencies>)
endfunction()

xgr_add_library(xgr_static STATIC static)
set(xgr_libraries xgr_static)
if(EMSCRIPTEN)
  add_library(xgr::xgr ALIAS xgr_static)
  return()
endif()

xgr_add_library(xgr_shared SHARED xgr)
list(APPEND xgr_libraries xgr_shared)
xgr_set_link_flags(xgr_shared)
set_target_properties(xgr_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
if(NOT APPLE AND NOT WIN32)
  set(xgr_exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  set_target_properties(xgr_shared PROPERTIES LINK_DEPENDS ${xgr_exports})
  target_link_options(xgr_shared PRIVATE LINKER:--version-script=${xgr_exports})
  # Clang leaves a sanitizer's runtime for the executable to bring.
  if(NOT XGR_SANITIZE)
    target_link_options(xgr_shared PRIVATE LINKER:--no-undefined)
  endif()
endif()
