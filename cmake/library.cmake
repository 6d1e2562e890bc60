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
add_library(xgr_objects OBJECT ${XGR_EMPTY_SOURCE})
xgr_add_sources(xgr_objects ${xgr_sources})
xgr_set_flags(xgr_objects)
set_target_properties(xgr_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(xgr_objects PRIVATE xgr_internal)

function(xgr_add_library target type name)
  add_library(${target} ${type} $<TARGET_OBJECTS:xgr_objects>)
  xgr_set_flags(${target})
  add_library(xgr::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME xgr EXPORT_NAME ${name})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:xgr_dependencies>)
endfunction()

xgr_add_library(xgr_shared SHARED xgr)
xgr_add_library(xgr_static STATIC static)

set(xgr_exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(xgr_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${xgr_exports})
target_link_options(xgr_shared PRIVATE
  LINKER:--version-script=${xgr_exports} LINKER:--exclude-libs=ALL LINKER:--gc-sections LINKER:--as-needed)
# Clang leaves a sanitizer's runtime for the executable to bring.
if(NOT XGR_SANITIZE)
  target_link_options(xgr_shared PRIVATE LINKER:--no-undefined)
endif()
