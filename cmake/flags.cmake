# Compiler flags. They are set target by target, so that a parent project's own are left alone.

# Gives TARGET the language, warnings and code generation of this project.
function(xgr_set_flags target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF C_VISIBILITY_PRESET hidden
    CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF)
  # Contraction is off so that a result does not depend on where the compiler chose to fuse a multiply and an add.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wvla "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
    $<$<BOOL:${XGR_WERROR}>:-Werror> -fno-math-errno -ffp-contract=off)
  if(EMSCRIPTEN)
    target_compile_options(${target} PRIVATE -msimd128)
  elseif(CMAKE_SIZEOF_VOID_P EQUAL 4)
    target_compile_definitions(${target} PRIVATE _FILE_OFFSET_BITS=64)
  endif()
  if(XGR_SANITIZE)
    target_compile_options(${target} PRIVATE
      -O1 -g1 -UNDEBUG -fno-omit-frame-pointer -fsanitize=${XGR_SANITIZE} -fno-sanitize-recover=all)
    target_compile_definitions(${target} PRIVATE XGR_SANITIZED=1)
    target_link_options(${target} PUBLIC -fsanitize=${XGR_SANITIZE})
  else()
    target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:-O2;-ftree-vectorize>")
  endif()
endfunction()

# Has the linker leave out what TARGET does not use, and suit pages of 16 KiB where the system may have them.
function(xgr_set_link_flags target)
  if(APPLE)
    target_link_options(${target} PRIVATE LINKER:-dead_strip)
  elseif(WIN32)
    target_link_options(${target} PRIVATE LINKER:--gc-sections)
  elseif(NOT EMSCRIPTEN)
    target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:--as-needed
      "$<$<BOOL:${ANDROID}>:LINKER:-z,max-page-size=16384>")
  endif()
endfunction()

# The instruction sets of the target CPU, as src/kernels/vector/variants.h lists them, and the flags of each.
# Without the scheduling flags GCC spills accumulators in inner loops. Its AddressSanitizer misaligns 64-byte vectors
# in the frames that it moves off the stack.
set(XGR_FLAGS_avx2 -DXGR_SIMD_AVX2=1 -mavx2 -mfma -mf16c "$<$<C_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
set(XGR_FLAGS_avx512 -DXGR_SIMD_AVX512=1 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma
  $<$<C_COMPILER_ID:GNU>:--param=asan-use-after-return=0>)
set(XGR_FLAGS_avx512_vnni ${XGR_FLAGS_avx512} -DXGR_SIMD_VNNI=1 -mavx512vnni)
set(XGR_FLAGS_avx512_bf16 ${XGR_FLAGS_avx512} -DXGR_SIMD_BF16=1 -mavx512bf16)
set(XGR_FLAGS_avx_vnni ${XGR_FLAGS_avx2} -DXGR_SIMD_VNNI=1 -mavxvnni)
set(XGR_FLAGS_neon -DXGR_SIMD_NEON=1)
set(XGR_FLAGS_neon_dot ${XGR_FLAGS_neon} -DXGR_SIMD_DOT=1 -march=armv8.2-a+dotprod)
set(XGR_FLAGS_neon_i8mm ${XGR_FLAGS_neon} -DXGR_SIMD_DOT=1 -DXGR_SIMD_I8MM=1 -march=armv8.2-a+dotprod+i8mm)
set(XGR_FLAGS_neon_fp16 ${XGR_FLAGS_neon} -march=armv8.2-a+fp16)
set(XGR_FLAGS_wasm -DXGR_SIMD_WASM=1)
set(XGR_SETS_wasm wasm)
set(XGR_SETS_x86_64 avx2)
set(XGR_WIDE_SETS_x86_64 avx512)
set(XGR_PAIR_SETS_x86_64 avx512 avx512_bf16)
set(XGR_DOT_SETS_x86_64 avx512 avx_vnni avx512_vnni)
set(XGR_BYTE_SETS_x86_64 ${XGR_WIDE_SETS_x86_64})
set(XGR_SETS_aarch64 neon)
set(XGR_BYTE_SETS_aarch64 neon_dot)
set(XGR_DOT_SETS_aarch64 neon_dot neon_i8mm)

# Adds the sources to TARGET. A file *.simd.c is compiled once for each instruction set, through a file that includes
# it. Nothing else gets those flags, so everything else runs on any CPU of the architecture. A file *.dot.c
# beside it takes its place for Arm's products of bytes, and is not compiled otherwise. A file *.neon.c or *.neon_fp16.c is
# compiled only for that set.
function(xgr_add_sources target)
  list(FILTER ARGN EXCLUDE REGEX "\\.dot\\.c$")
  if(NOT XGR_ARCH STREQUAL "aarch64")
    list(FILTER ARGN EXCLUDE REGEX "\\.neon[a-z0-9_]*\\.c$")
  endif()
  foreach(source IN LISTS ARGN)
    if(source MATCHES "\\.(neon[a-z0-9_]*)\\.c$")
      set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS ${XGR_FLAGS_${CMAKE_MATCH_1}})
    elseif(source MATCHES "([^/]+)\\.simd\\.c$")
      set(name ${CMAKE_MATCH_1})
      set(sets ${XGR_SETS_${XGR_ARCH}})
      string(REPLACE ".simd.c" ".h" header ${source})
      file(STRINGS ${header} declaration REGEX "^XGR_[A-Z]+_VARIANTS")
      if(declaration MATCHES "^XGR_([A-Z]+)_VARIANTS")
        list(APPEND sets ${XGR_${CMAKE_MATCH_1}_SETS_${XGR_ARCH}})
      endif()
      foreach(set IN LISTS sets)
        string(REPLACE ".simd.c" ".dot.c" included ${source})
        if(NOT set IN_LIST XGR_DOT_SETS_aarch64 OR NOT EXISTS ${included})
          set(included ${source})
        endif()
        set(variant ${PROJECT_BINARY_DIR}/variants/${name}_${set}.c)
        file(CONFIGURE OUTPUT ${variant} CONTENT "#include \"${included}\"\n")
        set_property(SOURCE ${variant} PROPERTY COMPILE_OPTIONS ${XGR_FLAGS_${set}})
        target_sources(${target} PRIVATE ${variant})
      endforeach()
    endif()
    target_sources(${target} PRIVATE ${source})
  endforeach()
endfunction()

set(XGR_ISA_DEFINITIONS_x86_64 XGR_HAVE_AVX2=1)
set(XGR_ISA_DEFINITIONS_aarch64 XGR_HAVE_NEON=1)
set(XGR_ISA_DEFINITIONS_wasm XGR_HAVE_WASM=1)
set(XGR_ISA_DEFINITIONS ${XGR_ISA_DEFINITIONS_${XGR_ARCH}})
