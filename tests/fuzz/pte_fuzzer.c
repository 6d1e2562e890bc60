/* Any bytes as a .pte file. */
#include "fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  xgr_exercise_pte((xgr_bytes){data, size}, (xgr_bytes){0}, xgr_exercise_setting(size > 0 ? data[size - 1] : 0));
  return 0;
}
