# What the wheels' toolchains share: conda-forge's GCC on glibc 2.28, which scripts/wheel puts on the path. It must be GCC,
# as the plug-in shares C++ types with ExecuTorch. Its C++ library is newer than such a system's, and so is linked in.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER ${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-g++)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -static-libstdc++)
