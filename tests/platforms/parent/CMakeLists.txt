# A project that has an XNNPACK before it adds xgr: an installed one, or targets made of the libraries in ARCHIVES.
cmake_minimum_required(VERSION 3.25)
project(parent C CXX)

if(ARCHIVES)
  file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
  file(CONFIGURE OUTPUT pthreadpool/CMakeLists.txt CONTENT "add_library(pthreadpool STATIC ../empty.c)\n")
  file(COPY ${ARCHIVES}/include DESTINATION pthreadpool)
  add_subdirectory(${PROJECT_BINARY_DIR}/pthreadpool pthreadpool_build)
  add_library(XNNPACK STATIC ${PROJECT_BINARY_DIR}/empty.c)
  set_target_properties(XNNPACK PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(XNNPACK PUBLIC ${ARCHIVES}/lib/libXNNPACK.a ${ARCHIVES}/lib/libmicrokernels-prod.a)
  target_include_directories(XNNPACK PUBLIC ${ARCHIVES}/include)
  add_library(cpuinfo INTERFACE)
  target_link_libraries(cpuinfo INTERFACE ${ARCHIVES}/lib/libxgr_cpuinfo.a)
endif()

set(XGR_BUILD_COMMAND ON CACHE BOOL "")
add_subdirectory(../../.. xgr)
