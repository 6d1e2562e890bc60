/* Any bytes as the packed-weights file of a sound program. */
#include "fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static xgr_bytes model;
  model = model.data != NULL ? model : map_fixture(XGR_FIXTURES_DIR "/programs/channels_last_image/model.pte");
  const xgr_option file = {.key = "packed_cache_path", .type = XGR_OPTION_STRING, .string = as_file(data, size)};
  if (!xgr_exercise_pte(model, (xgr_bytes){0}, file)) {
    abort(); /* A bad file is ignored. */
  }
  return 0;
}
