# The command and the examples. They see the public headers alone.

set(XGR_WASM_MEMORY -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=2GB -sTOTAL_STACK=2MB -sWASM_BIGINT -Wno-pthreads-mem-growth)
if(CMAKE_C_FLAGS MATCHES "-pthread")
  # A worker can start only while the main thread is idle, so they are started beforehand.
  set(xgr_wasm_workers "-sPTHREAD_POOL_SIZE=require('os').cpus().length")
endif()

function(xgr_add_program target)
  add_executable(${target} ${ARGN})
  xgr_set_flags(${target})
  target_link_libraries(${target} PRIVATE xgr_static m)
  xgr_set_link_flags(${target})
  set_target_properties(${target} PROPERTIES MACOSX_BUNDLE OFF)
  if(EMSCRIPTEN)
    target_link_options(${target} PRIVATE ${XGR_WASM_MEMORY} -sENVIRONMENT=node,worker -sNODERAWFS -sEXIT_RUNTIME
      -sSINGLE_FILE ${xgr_wasm_workers}) # One file, as older Emscriptens would give its path to a newer Node's fetch.
  elseif(WIN32)
    target_link_options(${target} PRIVATE LINKER:--stack,8388608)
  endif()
endfunction()

# Writes NAME.c, whose array NAME holds the file and a NUL.
function(xgr_embed path name)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}.c CONTENT "const unsigned char ${name}[] = {${bytes}0};\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endfunction()

file(GLOB xgr_command_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/xgr/*.c)
if(WIN32)
  enable_language(RC)
  list(FILTER xgr_command_sources EXCLUDE REGEX "_posix.c$")
  list(APPEND xgr_command_sources ${PROJECT_SOURCE_DIR}/tools/xgr/xgr.rc)
else()
  list(FILTER xgr_command_sources EXCLUDE REGEX "_windows.c$")
endif()
if(XGR_BUILD_COMMAND OR XGR_BUILD_TESTS)
  xgr_embed(${PROJECT_SOURCE_DIR}/tools/xgr/page.html page_html)
  xgr_add_program(xgr_command ${xgr_command_sources} ${PROJECT_BINARY_DIR}/page_html.c)
  set_target_properties(xgr_command PROPERTIES OUTPUT_NAME xgr RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

# The command on simulated cores, for `scripts/bench --cores`. It alone sees into the library.
if(XGR_BUILD_TESTS)
  xgr_add_program(xgr_simulated ${PROJECT_SOURCE_DIR}/tests/simulator/cores.c ${xgr_command_sources}
    ${PROJECT_BINARY_DIR}/page_html.c)
  target_link_libraries(xgr_simulated PRIVATE xgr_internal)
  target_link_options(xgr_simulated PRIVATE
    LINKER:--wrap=xgr_pool_run LINKER:--wrap=xgr_system_core_count LINKER:--wrap=now_in_seconds)
  set_target_properties(xgr_simulated PROPERTIES EXCLUDE_FROM_ALL ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

# Each file is one program: NAME.c gives the target example_NAME and the executable examples/NAME.
if(XGR_BUILD_EXAMPLES OR XGR_BUILD_TESTS)
  file(GLOB xgr_examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c ${PROJECT_SOURCE_DIR}/examples/*/*.c)
  foreach(source IN LISTS xgr_examples)
    cmake_path(GET source STEM name)
    xgr_add_program(example_${name} ${source})
    set_target_properties(example_${name} PROPERTIES
      OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  endforeach()
endif()
