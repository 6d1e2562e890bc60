#include "kernels/arrays/checksum.h"

#include "kernels/vector/vector.h"

#define XXH_INLINE_ALL
#undef __wasm_simd128__ /* xxHash would then want an emulation of NEON, which not every Emscripten has. */
#include <xxhash.h>

_Static_assert(XXH_VERSION_NUMBER >= 800, "XXH3 gave other results before xxHash 0.8");

const xgr_checksum_kernels XGR_VARIANT(xgr_checksum_kernels) = {XXH3_64bits};
