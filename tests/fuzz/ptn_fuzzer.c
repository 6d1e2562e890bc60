/* Any bytes as a .ptn file: its zip, its JSON and its graph. */
#include "flatbuffer/ptn/zip.h"
#include "fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const xgr_bytes file = {data, size};
  if (xgr_is_zip(file)) {
    xgr_exercise_pte(file, (xgr_bytes){0}, xgr_exercise_setting(data[size - 1]));
  }
  return 0;
}
