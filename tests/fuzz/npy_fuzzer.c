/* Any bytes as a .npy file, read and converted as the command does. */
#include "../../tools/xgr/npy.h"
#include "fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  array read;
  if (npy_read(as_file(data, size), &read) && is_float(read.dtype)) {
    const xgr_tensor tensor = array_tensor(&read);
    array converted;
    (void)array_from_floats(&tensor, size % 2 == 0 ? XGR_FLOAT16 : XGR_BFLOAT16, &converted);
    array_free(&converted);
  }
  array_free(&read);
  return 0;
}
