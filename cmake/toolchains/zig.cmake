# What the toolchains on Zig's Clang share. They set zig_target, and scripts/zig runs the compiler.
cmake_path(SET zig NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../scripts/zig)
set(CMAKE_C_COMPILER ${zig} cc ${zig_target})
set(CMAKE_CXX_COMPILER ${zig} c++ ${zig_target})
set(CMAKE_ASM_COMPILER ${zig} cc ${zig_target})
set(CMAKE_RC_COMPILER ${zig})
set(CMAKE_RC_COMPILE_OBJECT "<CMAKE_RC_COMPILER> rc /:output-format coff /fo <OBJECT> -- <SOURCE>")
set(CMAKE_USER_MAKE_RULES_OVERRIDE ${CMAKE_CURRENT_LIST_DIR}/zig_archives.cmake)
set(CMAKE_STRIP true) # Its linker is told to instead.
