/* Builds small graphs with the emitter, and runs them through a plan and an executor. Any failure fails the test,
 * unless a function returns a status. */
#ifndef XGR_TESTS_SUPPORT_GRAPHS_H
#define XGR_TESTS_SUPPORT_GRAPHS_H

#include "core/numbers.h"
#include "executor/executor.h"
#include "ir/emitter.h"
#include "operators/operators.h"
#include "support/fixture.h"

#define SHAPE(...) (&(xgr_shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define INTS(...)                                                       \
  {                                                                     \
    sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), { __VA_ARGS__ } \
  }

/* Zero it, perhaps set `allocator`, and call xgr_rig_start. */
typedef struct xgr_rig {
  xgr_allocator allocator;
  xgr_error error;
  xgr_emitter emitter;
  xgr_weight_store* weights;
  xgr_plan* plan;
  xgr_workspace* workspace;
  pthreadpool_t pool;
  const xgr_block* const* states; /* To be set before planning, if the graph has any. */
  xgr_executor* executor;
} xgr_rig;

xgr_emitter* xgr_rig_start(xgr_rig* rig);

/* A dim of XGR_UNKNOWN has no bounds. */
xgr_value_id xgr_rig_input(xgr_rig* rig, xgr_dtype dtype, const xgr_shape* shape);

/* float32, with seeded contents between -1 and 1. */
xgr_value_id xgr_rig_constant(xgr_rig* rig, const xgr_shape* shape, uint64_t seed);
void xgr_rig_output(xgr_rig* rig, xgr_value_id value);

/* Fills in the weight store and the CPU of `options`. */
void xgr_rig_plan(xgr_rig* rig, xgr_plan_options options, size_t thread_count);
void xgr_rig_run(xgr_rig* rig, const xgr_tensor* inputs, size_t count);
xgr_tensor xgr_rig_result(xgr_rig* rig, size_t index);

/* The steps' operators, as "conv add", with the nodes of XNNPACK's subgraphs one by one. It lasts until the next call.
 */
const char* xgr_rig_steps(const xgr_rig* rig);
void xgr_rig_finish(xgr_rig* rig);

/* Borrows the shape. */
xgr_tensor xgr_test_tensor(xgr_dtype dtype, const xgr_shape* shape, const void* data);

uint32_t xgr_test_random(uint64_t* state, uint32_t below);
void xgr_test_fill(float* values, size_t count, uint64_t seed);
void xgr_expect_floats(const xgr_tensor* got, const float* expected, size_t count);

/* Collects what is written, up to its size. */
typedef struct xgr_test_text {
  char text[4096];
  size_t size;
} xgr_test_text;
xgr_writer xgr_test_writer(xgr_test_text* text);

#endif
