/* Seeded damaged copies of exported programs are loaded, and run if they load. None may crash, hang or leak. */
#define _POSIX_C_SOURCE 200809L

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "support/exercise.h"
#include "support/graphs.h"
#include "support/guard.h"
#include "support/mapping.h"

enum { COPIES = 10000 };

static bool damage_and_run(xgr_bytes original, uint64_t* random) {
  const bool is_cut = xgr_test_random(random, 10) == 0;
  const size_t size = is_cut ? xgr_test_random(random, (uint32_t)original.size) : original.size;
  const xgr_guarded copy = xgr_guarded_create(size, XGR_GUARD_END);
  uint8_t* bytes = memcpy(copy.data, original.data, size);
  for (uint32_t left = is_cut ? 0 : 1 + xgr_test_random(random, 4); left > 0; left--) {
    uint8_t* byte = &bytes[xgr_test_random(random, (uint32_t)size)];
    *byte = xgr_test_random(random, 2) == 0 ? (uint8_t)xgr_test_random(random, 256)
                                            : *byte ^ 1U << xgr_test_random(random, 8);
  }
  const bool has_run =
      xgr_exercise_pte((xgr_bytes){bytes, size}, (xgr_bytes){0}, xgr_exercise_setting(xgr_test_random(random, 3)));
  xgr_guarded_destroy(copy);
  return has_run;
}

static void ten_thousand_damaged_programs_run_or_are_refused(void** state) {
  (void)state;
  glob_t found;
  assert_int_equal(glob(XGR_PROGRAMS_DIR "/*/model.pt[en]", 0, NULL, &found), 0);
  uint64_t random = 1;
  size_t run_count = 0;
  for (size_t i = 0; i < found.gl_pathc; i++) {
    xgr_bytes original;
    assert_int_equal(xgr_file_map(found.gl_pathv[i], &original, NULL), XGR_OK);
    for (size_t copy = i; copy < COPIES; copy += found.gl_pathc) {
      run_count += damage_and_run(original, &random);
    }
    xgr_file_unmap(original);
  }
  globfree(&found);
  assert_in_range(run_count, COPIES / 20, COPIES - COPIES / 10); /* The damage reaches both the loader and the run. */
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(ten_thousand_damaged_programs_run_or_are_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
