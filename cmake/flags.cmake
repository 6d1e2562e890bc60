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
  if(XGR_SANITIZE)
    target_compile_options(${target} PRIVATE
      -O1 -g1 -UNDEBUG -fno-omit-frame-pointer -fsanitize=${XGR_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=${XGR_SANITIZE})
  else()
    target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:-O2;-g0;-ftree-vectorize>")
  endif()
endfunction()

# Adds to TARGET the sources that suit the target CPU. A file named after an instruction set is the only kind that
# is compiled for it, so everything else runs on any CPU of the architecture.
function(xgr_add_sources target)
  foreach(source IN LISTS ARGN)
    if(source MATCHES "_avx2\\.c$")
      if(NOT XGR_ARCH STREQUAL "x86_64")
        continue()
      endif()
      # Without the scheduling flags GCC spills accumulators in inner loops.
      set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS
        -mavx2 -mfma -mf16c -O2 "$<$<C_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
    elseif(source MATCHES "_neon\\.c$" AND NOT XGR_ARCH STREQUAL "aarch64")
      continue()
    endif()
    target_sources(${target} PRIVATE ${source})
  endforeach()
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  set(XGR_ARCH x86_64)
  set(XGR_ISA_DEFINITIONS XGR_HAVE_AVX2=1)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  set(XGR_ARCH aarch64)
  set(XGR_ISA_DEFINITIONS XGR_HAVE_NEON=1)
else()
  set(XGR_ARCH ${CMAKE_SYSTEM_PROCESSOR})
  set(XGR_ISA_DEFINITIONS "")
endif()
