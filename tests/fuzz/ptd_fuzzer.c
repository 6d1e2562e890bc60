/* Any bytes as the .ptd file of a sound program. */
#include "fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static xgr_bytes model;
  model = model.data != NULL ? model : map_fixture(XGR_FIXTURES_DIR "/programs/external_weights/model.pte");
  xgr_exercise_pte(model, (xgr_bytes){data, size}, xgr_exercise_setting(size));
  return 0;
}
