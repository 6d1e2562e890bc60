/* Loads what may be damaged, and runs whatever loads, under caps on memory and work. It aborts on a broken promise:
 * a failure without a message, XGR_INTERNAL, or a leak. It needs no cmocka, as the fuzzers use it too. */
#ifndef XGR_TESTS_SUPPORT_EXERCISE_H
#define XGR_TESTS_SUPPORT_EXERCISE_H

#include "core/allocator.h"
#include "support/heap.h"
#include "xgr/program.h"

/* A heap with a limit. XNNPACK's gets one too. */
xgr_test_heap xgr_exercise_begin(void);
void xgr_exercise_end(const xgr_test_heap* heap);

/* True for XGR_OK. */
bool xgr_exercise_check(xgr_status status, const xgr_error* error);

/* One of the ways to partition a graph. */
xgr_option xgr_exercise_setting(size_t choice);

/* Seeded contents: floats near 0, and small integers. NULL if it would be large. Free it with free. */
void* xgr_exercise_input(xgr_dtype dtype, const int64_t* dims, size_t rank, size_t* out_size);

/* Runs each method at its upper bounds and at its least sizes, and then destroys the program. True if any run
 * succeeded. */
bool xgr_exercise_program(xgr_program* program);

/* `weights` may have no data. Returns as xgr_exercise_program. */
bool xgr_exercise_pte(xgr_bytes model, xgr_bytes weights, xgr_option setting);

#endif
