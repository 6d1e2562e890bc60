/* What the cases against PyTorch under tests/aten do not reach: sizes that take several threads, and refusals. */
#include <string.h>

#include "support/graphs.h"
#include "support/node.h"

/* For a matrix and, unless it gathers, one dim of indices. */
static void read_indexed(xgr_reference_call* call) {
  const xgr_reals* x = &call->inputs[0];
  const xgr_reals* indices = &call->inputs[1];
  const int64_t axis = xgr_attribute_int(call, "axis", 0, 0);
  const bool gathers = strcmp(call->node->op, "gather") == 0;
  xgr_shape shape = gathers ? indices->shape : x->shape;
  shape.dims[axis] = indices->shape.dims[gathers ? axis : 0];
  call->outputs[0] = xgr_reals_make(shape, call->region);
  for (int64_t i = 0; i < xgr_shape_count(&shape); i++) {
    int64_t index[XGR_MAX_RANK];
    xgr_index_at(&shape, i, index);
    index[axis] = (int64_t)indices->values[gathers ? i : index[axis]];
    call->outputs[0].values[i] = x->values[xgr_position(&x->shape, index, 2)];
  }
}

static void large_reads_match_the_reference(void** state) {
  (void)state;
  XGR_CHECK_NODES(read_indexed, {IN_TREE, "take", {"const f32 [9,331]", "i64 low=0 high=8 [101] [3]"}, "axis=0"},
                  {IN_TREE, "take", {"q8 [331,9]", "i32 low=0 high=8 [101] [3]"}, "axis=1"},
                  {IN_TREE, "gather", {"f16 [9,340]", "i64 low=0 high=8 [101,331] [1,2]"}, "axis=0"});
}

/* Places each element of a row by counting those that come before it. */
static void sort_rows(xgr_reference_call* call) {
  const xgr_reals* x = &call->inputs[0];
  const int64_t length = x->shape.dims[1];
  const int64_t count = (int64_t)call->inputs[1].values[0];
  call->outputs[0] = xgr_reals_make((xgr_shape){2, {x->shape.dims[0], count}}, call->region);
  for (int64_t row = 0; row < x->shape.dims[0]; row++) {
    const xgr_real* values = x->values + row * length;
    for (int64_t i = 0; i < length; i++) {
      int64_t place = 0;
      for (int64_t j = 0; j < length; j++) {
        place += values[j] < values[i] || (values[j] == values[i] && j < i);
      }
      if (place < count) {
        call->outputs[0].values[row * count + place] = (xgr_real)i;
      }
    }
  }
}

static void sorts_are_stable_for_every_count(void** state) {
  (void)state;
  XGR_CHECK_NODES(sort_rows, {IN_TREE, "argsort", {"f32 [70,101]", "i64 [] {101} {1} {34}"}, "axis=1"},
                  {IN_TREE, "argsort", {"i32 low=-4 high=4 [70,101]", "i64 [] {101} {2} {64}"}, "axis=1"});
}

static void a_slice_is_updated_wherever_it_starts(void** state) {
  (void)state;
  XGR_CHECK_NODES(NULL, {IN_TREE,
                         "update_slice",
                         {"i32 [2,3] {1,2,3,4,5,6}", "i32 [2,1] {8,9}", "i64 [1] {0} {2}"},
                         "axis=-1",
                         {"i32 [2,3] {8,2,3,9,5,6} {1,2,8,4,5,9}"}});
}

static void a_start_outside_the_dim_is_refused_in_the_run(void** state) {
  (void)state;
  xgr_rig rig = {0};
  xgr_emitter* emitter = xgr_rig_start(&rig);
  const xgr_value_id start = xgr_rig_input(&rig, XGR_INT64, SHAPE(1));
  const xgr_value_id x = xgr_rig_constant(&rig, SHAPE(5), 1);
  xgr_rig_output(&rig, xgr_emit(emitter, &xgr_op_update_slice, NULL, x, xgr_rig_constant(&rig, SHAPE(2), 2), start));
  xgr_rig_plan(&rig, (xgr_plan_options){0}, 1);
  const int64_t starts[] = {-1, 4, INT64_MAX};
  const xgr_shape* shape = SHAPE(1);
  for (size_t i = 0; i < XGR_COUNT_OF(starts); i++) {
    const xgr_tensor input = xgr_test_tensor(XGR_INT64, shape, &starts[i]);
    xgr_expect_refusal(xgr_executor_run(rig.executor, &input, 1, NULL, 0, &rig.error), &rig.error, XGR_INVALID_ARGUMENT,
                       "outside 0 to 3");
  }
  xgr_rig_finish(&rig);
}

static void operands_that_do_not_fit_are_refused(void** state) {
  (void)state;
  XGR_CHECK_REFUSALS({"must be integers", "take", {"f32 [3]", "f32 [2]"}},
                     {"do not fit within [2,3]", "gather", {"f32 [2,3]", "i64 [3,1] {0,0,0}"}, "axis=1"},
                     {"do not broadcast", "put", {"f32 [2,3]", "i64 [1] {0}", "f32 [2]"}},
                     {"does not fit [2,3]", "update_slice", {"f32 [2,3]", "f32 [3,3]", "i64 [] {0}"}},
                     {"must be one integer", "update_slice", {"f32 [3]", "f32 [1]", "i64 [2]"}},
                     {"cannot choose 1", "argmax", {"f32 [2,0]"}, "axis=1"},
                     {"cannot choose 1", "max", {"f32 [2,0]"}, "axes=1"},
                     {"rows of one length", "distances", {"f32 [2,3]", "f32 [2,4]"}},
                     {"float or complex", "fft", {"i32 [4]", "const i64 [] {4}"}});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(large_reads_match_the_reference),
      cmocka_unit_test(sorts_are_stable_for_every_count),
      cmocka_unit_test(a_slice_is_updated_wherever_it_starts),
      cmocka_unit_test(a_start_outside_the_dim_is_refused_in_the_run),
      cmocka_unit_test(operands_that_do_not_fit_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
