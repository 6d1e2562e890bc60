# The same with threads, which a page may use only if it is cross-origin isolated.
include(${CMAKE_CURRENT_LIST_DIR}/wasm.cmake)
set(CMAKE_C_FLAGS_INIT -pthread)
set(CMAKE_CXX_FLAGS_INIT -pthread)
