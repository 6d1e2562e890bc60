# The folder `web`: the ES module, and the example page beside it. A build with threads has none, as few pages may use
# them.

if(CMAKE_C_FLAGS MATCHES "-pthread")
  return()
endif()

set(xgr_web_dir ${PROJECT_BINARY_DIR}/web)
file(MAKE_DIRECTORY ${xgr_web_dir})
add_executable(xgr_web ${PROJECT_SOURCE_DIR}/web/bridge.c)
xgr_set_flags(xgr_web)
target_compile_options(xgr_web PRIVATE -Wno-missing-prototypes) # Its callers are in JavaScript.
target_link_libraries(xgr_web PRIVATE xgr_static)
target_link_options(xgr_web PRIVATE ${XGR_WASM_MEMORY} --no-entry -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker
  -sEXPORTED_FUNCTIONS=_malloc,_free,_xgr_program_method_count,_xgr_program_method,_xgr_method_name
  -sEXPORTED_RUNTIME_METHODS=UTF8ToString)
set_target_properties(xgr_web PROPERTIES OUTPUT_NAME xgr_core RUNTIME_OUTPUT_DIRECTORY ${xgr_web_dir})

foreach(file web/xgr.js web/xgr.d.ts examples/web/index.html examples/web/page.js examples/digits/digits.pte)
  configure_file(${PROJECT_SOURCE_DIR}/${file} ${xgr_web_dir}/ COPYONLY)
endforeach()
