/* Shows each entry of XNNPACK's list of faults: its example comes out right, and wrong once the entry is overlooked. */
#define _POSIX_C_SOURCE 200809L

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runners/xnnpack/faults.h"
#include "support/graphs.h"
#include "support/node.h"

/* Without a reference, the node lists its result. */
typedef struct example {
  xgr_test_node node;
  xgr_reference* reference;
} example;

/* Of a linear, or of a convolution whose window is its whole image. */
static void multiply(xgr_reference_call* call) {
  const xgr_reals* inputs = call->inputs;
  const int64_t columns = inputs[1].shape.dims[0];
  const int64_t depth = xgr_shape_count(&inputs[1].shape) / columns;
  xgr_shape shape = inputs[0].shape;
  for (uint32_t i = 1; i < shape.rank; i++) {
    shape.dims[i] = i + 1 < shape.rank ? 1 : columns;
  }
  call->outputs[0] = xgr_reals_make(shape, call->region);
  for (int64_t i = 0; i < xgr_shape_count(&shape); i++) {
    xgr_real sum = call->input_count > 2 ? inputs[2].values[i % columns] : 0;
    for (int64_t k = 0; k < depth; k++) {
      sum += inputs[0].values[i / columns * depth + k] * inputs[1].values[i % columns * depth + k];
    }
    call->outputs[0].values[i] = sum;
  }
}

static void copy(xgr_reference_call* call) { call->outputs[0] = call->inputs[0]; }

// clang-format off
#define EXAMPLE(fault, reference, ...) [XGR_XNN_##fault] = {{EITHER, __VA_ARGS__}, reference}
static const example examples[XGR_XNN_FAULT_COUNT] = {
    EXAMPLE(HALF_SUM, NULL, "average_pool", {"f16 [1,1,2,1] {60000,60000}"}, "size=1,2", {"[1,1,1,1] {60000}"}),
    EXAMPLE(HALF_RESIZE, NULL, "resize_linear", {"f16 [1,1,2,1] {60000,-60000}"}, "size=1,1", {"[1,1,1,1] {0}"}),
    EXAMPLE(HALF_CLAMP_NAN, NULL, "clamp", {"f16 [1] {nan}"}, "min=0.0 max=6.0", {"[1] {nan}"}),
    EXAMPLE(MAX_POOL_NAN, NULL, "max_pool", {"f32 [1,1,2,2] {nan,1,1,nan}"}, "size=1,2", {"[1,1,1,2] {nan,nan}"}),
    EXAMPLE(AVERAGE_POOL_NAN, NULL, "average_pool", {"f32 [1,1,3,1] {nan,1,3}"}, "size=1,2", {"[1,1,2,1] {nan,2}"}),
    EXAMPLE(ARGMAX_POOL, NULL, "argmax_pool", {"f32 [1,2,2,1] {1,7,2,3}"}, "size=2,2",
            {"[1,1,1,1] {7}", "[1,1,1,1] {1}"}),
    EXAMPLE(EXTREMUM_NAN, NULL, "maximum", {"f32 [2] {nan,1}", "f32 [2] {1,nan}"}, NULL, {"[2] {nan,nan}"}),
    EXAMPLE(ROOT, NULL, "sqrt", {"f32 [1] {inf}"}, NULL, {"[1] {inf}"}),
    EXAMPLE(RECIPROCAL_ROOT, NULL, "rsqrt", {"f32 [2] {0,inf}"}, NULL, {"[2] {inf,0}"}),
    EXAMPLE(HALF_RECIPROCAL_ROOT, NULL, "rsqrt", {"f16 [1] {0x1p-24}"}, NULL, {"[1] {4096}"}),
    EXAMPLE(LOG, NULL, "log", {"f32 [2] {nan,3e38}"}, NULL, {"[2] {nan,88.596846}"}),
    EXAMPLE(PRELU_OF_ZERO, NULL, "prelu", {"f32 [1] {0}", "f32 [1] {nan}"}, NULL, {"[1] {nan}"}),
    EXAMPLE(SPARE_TAPS, NULL, "depthwise_conv", {"f32 [1,1,3,1] {1,2,nan}", "const f32 [1,1,2,1] {1,1}"}, NULL,
            {"[1,1,2,1] {3,nan}"}),
    EXAMPLE(FAR_SIGMOID, NULL, "sigmoid", {"f32 [4] {1e28,-1e28,3e38,-3e38}"}, NULL, {"[4] {1,0,1,0}"}),
    EXAMPLE(BFLOAT16_ROUNDING, NULL, "convert", {"f32 [1] {3.4e38}"}, NULL, {"bf16 [1] {inf}"}),
    EXAMPLE(FIXED_POINT_RANGE, copy, "convert", {"q8 [3,37]"}, NULL, {"q8 scale=0.00003"}),
    EXAMPLE(DILATED_PADDED_POOL, NULL, "max_pool", {"q8 scale=1 zero=0 [1,3,2,1] {1,9,0,0,1,9}"},
            "size=2,3 dilation=2,1 pad_before=0,2", {"[1,1,2,1] {1,9}"}),
    EXAMPLE(OUTPUT_BELOW_STRIDE, NULL, "conv_transpose",
            {"f32 [1,1,1,1] {2}", "const f32 [1,3,3,1] {1,2,3,4,5,6,7,8,9}"},
            "stride=3,3 pad_before=1,1 pad_after=1,1", {"[1,1,1,1] {10}"}),
    EXAMPLE(FILTER_ZERO_POINT, multiply, "linear", {"q8 [3,13]", "const w8 zero=20 [5,13]"}, NULL, {"q8 scale=0.05"}),
    EXAMPLE(BIAS_SCALE, multiply, "linear", {"q8 [3,13]", "const c8 [5,13]", "const bias scale=2 [5]"}, NULL,
            {"q8 scale=0.05"}),
    EXAMPLE(SCALED_BIAS, multiply, "linear", {"f32 [3,13]", "const c8 [19,13]", "const f32 [19]"}),
    EXAMPLE(ODD_NIBBLES, multiply, "linear", {"dyn [9,27]", "const c4 [67,27]", "const f32 [67]"}),
    EXAMPLE(BLOCKS_WITHOUT_AVX2, multiply, "linear", {"dyn [3,64]", "const b4 [5,64]"}),
    EXAMPLE(ARM32_INT8_CONV, multiply, "conv", {"q8 [1,3,3,4]", "const c8 [5,3,3,4]"}, NULL, {"q8 scale=0.05"}),
};
// clang-format on

/* Its input is too long for an example. */
static xgr_test_outcome try_long_mean(void) {
  const xgr_shape* shape = SHAPE(1, 17 << 20);
  const xgr_quantization ones = {.kind = XGR_QUANTIZED_PER_TENSOR, .scale = 1};
  const xgr_port port = xgr_port_make(shape, true);
  uint8_t* numbers = malloc((size_t)shape->dims[1]);
  assert_non_null(numbers);
  memset(numbers, UINT8_MAX, (size_t)shape->dims[1]);
  xgr_rig rig = {0};
  xgr_emitter* e = xgr_rig_start(&rig);
  xgr_value_id x = XGR_NO_VALUE;
  assert_int_equal(xgr_graph_append_input(e->graph, (xgr_type){XGR_UINT8, &ones}, &port, &x, NULL), XGR_OK);
  xgr_rig_output(&rig, xgr_emit(e, &xgr_op_mean, &(xgr_reduce_params){.axes = INTS(1)}, x));
  xgr_rig_plan(&rig, (xgr_plan_options){0}, 1);
  xgr_rig_run(&rig, (xgr_tensor[]){xgr_test_tensor(XGR_UINT8, shape, numbers)}, 1);
  const xgr_test_outcome outcome = {true, xgr_step_runner(rig.plan->steps) == XGR_RUNNER_XNNPACK,
                                    *(const uint8_t*)xgr_rig_result(&rig, 0).data != UINT8_MAX};
  xgr_rig_finish(&rig);
  free(numbers);
  return outcome;
}

static xgr_test_outcome try_example(xgr_xnn_fault fault) {
  const example* chosen = &examples[fault];
  assert_true(chosen->node.op != NULL || fault == XGR_XNN_LONG_INTEGER_SUM);
  return chosen->node.op != NULL ? xgr_try_node(&chosen->node, chosen->reference) : try_long_mean();
}

/* In a child, since some of the faults are crashes. Their reports are dropped. */
static bool goes_wrong_if_overlooked(xgr_xnn_fault fault) {
  const pid_t child = fork();
  if (child == 0) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGSEGV, SIG_DFL);
    signal(SIGBUS, SIG_DFL);
    close(STDERR_FILENO);
    alarm(20);
    xgr_xnn_overlook_faults(UINT32_C(1) << fault);
    const xgr_test_outcome outcome = try_example(fault);
    _exit(outcome.is_in_xnnpack && outcome.mistakes > 0);
  }
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  return status != 0;
}

/* On a CPU that the fault spares, XNNPACK gets the example, and that must be right. */
static void fault_is_real_and_is_avoided(void** state) {
  const xgr_xnn_fault fault = (xgr_xnn_fault)((const example*)*state - examples);
  const xgr_test_outcome outcome = try_example(fault);
  assert_true(outcome.has_run);
  assert_int_equal(outcome.mistakes, 0);
  if (!outcome.is_in_xnnpack || (XGR_XNN_FAULTS_OF_SHAPE >> fault & 1U) != 0) {
    assert_true(goes_wrong_if_overlooked(fault));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
#define XGR_FAULT(fault, ...) \
  {.name = #fault, .test_func = fault_is_real_and_is_avoided, .initial_state = (void*)&examples[XGR_XNN_##fault]},
#include "runners/xnnpack/faults.inc"
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
