/* MLX payloads that the exporter seldom writes, with results worked out by hand. Each runs with use_graph_runtime on
 * and off, so in a build with the bridge MLX itself confirms them. */
#include <stdio.h>
#include <string.h>

#include "support/graphs.h"
#include "support/payload.h"

static xgr_error error;
static xgr_option runtime_spec; /* Of the next loads, if it has a key. */

/* Slot 0 is the constant [[1, 2], [3, 4]], 1 the input, 2 the output, 3 a mutable buffer, and the rest are temporaries.
 * Scalar 0 is a second input. Chain 0 is the main one, and chain 1 the init chain. */
#define CONSTANT "{idx: 0}"
#define X "{idx: 1}"
#define RESULT "{idx: 2}"
#define BUFFER "{idx: 3}"
#define T1 "{idx: 4}"
#define T2 "{idx: 5}"
#define T3 "{idx: 6}"
#define INT_INPUT "{vid: {idx: 0}, is_vid: true}"
#define OTHER_INT "{vid: {idx: 1}, is_vid: true}"
#define MATRIX "{scalar_type: 6, shape: [{value: 2}, {value: 2}]},"
#define ROWS "{scalar_type: 6, shape: [{}, {value: 2}]},"
#define NODE(name, fields) "{op_type: " #name "Node, op: {" fields "}},"
#define ON_X(name, fields) NODE(name, "x: " X ", out: " RESULT ", " fields)
#define BINARY(name, a, b, out) NODE(name, "a: " a ", b: " b ", out: " out)
#define UNARY(name, x, out, fields) NODE(name, "x: " x ", out: " out ", " fields)
#define AS_FLOATS(x) UNARY(AsType, x, RESULT, "scalar_type: 6")
#define COPY(x, out) NODE(IdCopy, "x: " x ", out: " out)

typedef struct chains {
  const char *main, *init, *third, *fourth;
} chains;

static const char* or_empty(const char* text) { return text != NULL ? text : ""; }

static xgr_status find_constant(void* context, const char* key, size_t key_size, const void** out_data,
                                size_t* out_size) {
  (void)context;
  static const float constant[] = {1, 2, 3, 4};
  *out_data = constant;
  *out_size = sizeof constant;
  return key_size == 1 && key[0] == 'c' ? XGR_OK : XGR_NOT_FOUND;
}

static xgr_status load(chains list, bool use_graph_runtime, xgr_delegate** out_delegate) {
  char json[4096];
  snprintf(
      json, sizeof json,
      "{num_constant_tensors: 1, num_input_tensors: 1, num_output_tensors: 1, num_mutable_buffer_tensors: 1,"
      " num_temp_tensors: 3, num_values: 2, init_chain_idx: 1, input_map: [{idx: 1}, {slot_type: 1}],"
      " output_map: [{idx: 2}], named_slots: [{name: \"c\", slot: {}}], tensor_meta: [" MATRIX ROWS ROWS MATRIX
      "],"
      " instruction_chains: [{instructions: [%s]}, {instructions: [%s]}, {instructions: [%s]}, {instructions: [%s]}]}",
      list.main, or_empty(list.init), or_empty(list.third), or_empty(list.fourth));
  xgr_region region = {0};
  const xgr_bytes payload = xgr_mlx_payload_from_json(json, &region);
  const xgr_status status =
      xgr_test_delegate_init((xgr_test_file){(uint8_t*)payload.data, payload.size}, use_graph_runtime,
                             &(xgr_delegate_options){.find_data = find_constant,
                                                     .thread_count = 1,
                                                     .runtime_specs = &runtime_spec,
                                                     .runtime_spec_count = runtime_spec.key != NULL},
                             out_delegate, &error);
  xgr_region_free(&region);
  return status;
}

/* The input is the first `rows` of [[1, -1], [2, 0], [5, 3]]. */
typedef struct call {
  int64_t rows, number, result_rows;
  float result[8];
} call;

static xgr_status execute(xgr_delegate* delegate, const call* wanted) {
  float x[] = {1, -1, 2, 0, 5, 3};
  float result[8] = {0};
  int64_t number = wanted->number;
  int64_t dims[2] = {0};
  const xgr_argument arguments[] = {{XGR_FLOAT32, 2, (int64_t[]){wanted->rows, 2}, NULL, x, sizeof x},
                                    {XGR_INT64, 0, NULL, NULL, &number, sizeof number},
                                    {XGR_FLOAT32, 2, dims, NULL, result, sizeof result}};
  XGR_TRY(xgr_delegate_execute(delegate, arguments, XGR_COUNT_OF(arguments), &error));
  assert_true(dims[0] == wanted->result_rows && dims[1] == 2);
  xgr_expect_floats(&(xgr_tensor){.dtype = XGR_FLOAT32, .data = result, .size = sizeof result}, wanted->result, 8);
  return XGR_OK;
}

static void check_calls(chains list, const call* calls, size_t count) {
  for (int on = 0; on < 2; on++) {
    xgr_delegate* delegate = NULL;
    xgr_expect_ok(load(list, on, &delegate), &error);
    assert_int_equal(xgr_test_uses_graph_runtime(delegate), on || !XGR_HAVE_MLX);
    for (size_t i = 0; i < count; i++) {
      xgr_expect_ok(execute(delegate, &calls[i]), &error);
    }
    xgr_delegate_destroy(delegate);
  }
}

#define CHECK(list, ...) check_calls(list, (const call[]){__VA_ARGS__}, XGR_COUNT_OF(((const call[]){__VA_ARGS__})))
#define MAIN(nodes) ((chains){.main = nodes})

static void addmm_scales_only_with_a_bias_and_takes_any_number_of_rows(void** state) {
  (void)state;
  const chains scaled =
      MAIN(NODE(Noop, "") NODE(Addmm, "mat1: " X ", mat2: " CONSTANT ", bias: " X ", alpha: 2, beta: 3, out: " RESULT));
  CHECK(scaled, {1, 0, 1, {-1, -7}}, {3, 0, 3, {-1, -7, 10, 8, 43, 53}});
  CHECK(MAIN(NODE(Addmm, "mat1: " X ", mat2: " CONSTANT ", alpha: 2, out: " RESULT)), {2, 0, 2, {-2, -2, 2, 4}});
}

static void a_buffer_starts_as_the_init_chain_leaves_it_and_carries_over(void** state) {
  (void)state;
  const chains list = {.main = BINARY(Add, BUFFER, X, BUFFER) BINARY(Add, BUFFER, CONSTANT, RESULT),
                       .init = BINARY(Add, BUFFER, CONSTANT, BUFFER) BINARY(Multiply, CONSTANT, CONSTANT, CONSTANT)};
  CHECK(list, {2, 0, 2, {3, 5, 14, 20}}, {1, 0, 2, {4, 4, 15, 19}});
}

static void a_cache_is_written_at_a_position(void** state) {
  (void)state;
  const chains list = MAIN(NODE(AddInt, "a: " INT_INPUT ", b: {literal: 1}, out: {idx: 1}") NODE(
      SliceUpdate, "dst: " BUFFER ", update: " X ", out: " BUFFER ", axis: {}, start: " INT_INPUT ", stop: " OTHER_INT)
                               COPY(BUFFER, RESULT));
  CHECK(list, {1, 1, 2, {0, 0, 1, -1}}, {1, 0, 2, {1, -1, 1, -1}});
}

static void an_if_runs_one_branch(void** state) {
  (void)state;
  const chains list = {
      .main = COPY(X, RESULT) NODE(If, "cond: " INT_INPUT ", then_chain_idx: 2, else_chain_idx: 3"),
      .third = BINARY(Add, X, X, T1) NODE(Concatenate, "tensors: [" T1 "," CONSTANT "], out: " RESULT)};
  CHECK(list, {1, 0, 1, {1, -1}}, {1, 7, 3, {2, -2, 1, 2, 3, 4}}, {2, 0, 2, {1, -1, 2, 0}});
}

static void a_scan_carries_and_stacks(void** state) {
  (void)state;
  const chains list = {.main = NODE(Take, "x: " CONSTANT ", index: {}, out: " T2)
                           NODE(Scan, "originals: [" X "], sliced: [" T1 "], outputs: [" T3 "], carry: [" T2
                                      "], body_chain_idx: 2, scan_axis: 0") BINARY(Add, T3, T2, RESULT),
                       .third = BINARY(Add, T2, T1, T2) COPY(T2, T3)};
  CHECK(list, {3, 0, 3, {11, 5, 13, 5, 18, 8}}, {1, 0, 1, {4, 2}});
}

static void a_scan_carries_a_buffer_that_it_does_not_name(void** state) {
  (void)state;
  const chains list = {.main = NODE(Scan, "originals: [" X "], sliced: [" T1 "], outputs: [" T3
                                          "], body_chain_idx: 2, scan_axis: 0") COPY(BUFFER, RESULT),
                       .third = BINARY(Add, BUFFER, T1, BUFFER) COPY(T1, T3)};
  CHECK(list, {3, 0, 2, {8, 2, 8, 2}}, {1, 0, 2, {9, 1, 9, 1}});
}

static void a_buffer_that_is_an_input_does_not_follow_the_callers_memory(void** state) {
  (void)state;
  CHECK(MAIN(BINARY(Add, BUFFER, CONSTANT, RESULT) COPY(X, BUFFER)), {2, 0, 2, {1, 2, 3, 4}}, {2, 0, 2, {2, 1, 5, 4}});
}

#define RANDOM_BITS(fields) \
  MAIN(NODE(RandomBits, "shape: [{literal: 3}, {literal: 2}], out: " T1 ", " fields) AS_FLOATS(T1))

/* The numbers are those of JAX's random.bits, without its partitionable layout. */
static void random_bits_follow_their_seed(void** state) {
  (void)state;
  CHECK(RANDOM_BITS("seed: {idx: 0}"),
        {1, 7, 3, {276534068.F, 861967409.F, 1905761346.F, 1641862660.F, 2900896126.F, 1402713516.F}});
  CHECK(RANDOM_BITS("seed: {idx: 0}, width: 2"), {1, 7, 3, {38825, 14744, 55624, 27928, 48643, 29727}});
  CHECK(RANDOM_BITS("seed: {idx: 0}, width: 1"), {1, 7, 3, {191, 40, 160, 11, 191, 86}});
}

/* Any two of six words are equal once in 2^32 times. */
static void random_bits_without_a_seed_differ_from_node_to_node_and_call_to_call(void** state) {
  (void)state;
#define DRAW(out) NODE(RandomBits, "shape: [{literal: 2}, {literal: 2}], out: " out)
  const chains list =
      MAIN(DRAW(T1) DRAW(T2) BINARY(NotEqual, T1, T2, T2) UNARY(AsType, T1, T1, "scalar_type: 6")
               BINARY(NotEqual, T1, BUFFER, T3) COPY(T1, BUFFER) BINARY(LogicalAnd, T2, T3, T3) AS_FLOATS(T3));
#undef DRAW
  CHECK(list, {1, 0, 2, {1, 1, 1, 1}}, {1, 0, 2, {1, 1, 1, 1}});
}

/* Enough steps lie before the indices that MLX checks them only with the results. */
static void an_index_computed_out_of_range_is_refused(void** state) {
  (void)state;
#define NEGATE UNARY(Neg, T1, T1, "")
  const chains list = MAIN(UNARY(Max, X, T1, "axes: [1]") NEGATE NEGATE NEGATE NEGATE NEGATE NEGATE NEGATE NEGATE UNARY(
      AsType, T1, T1, "scalar_type: 3") UNARY(Take, CONSTANT, RESULT, "index: {kind: 2, tid: " T1 "}"));
#undef NEGATE
  for (int on = 0; on < 2; on++) {
    xgr_delegate* delegate = NULL;
    xgr_expect_ok(load(list, on, &delegate), &error);
    xgr_expect_refusal(execute(delegate, &(call){.rows = 3}), &error, XGR_INVALID_ARGUMENT, "index");
    xgr_expect_ok(execute(delegate, &(call){1, 0, 1, {3, 4}}), &error);
    xgr_delegate_destroy(delegate);
  }
}

static void rarer_forms_of_nodes_are_right(void** state) {
  (void)state;
  CHECK(MAIN(ON_X(Cumsum, "axis: 0, reverse: true, inclusive: false")), {3, 0, 3, {7, 3, 5, 3, 0, 0}});
  CHECK(MAIN(ON_X(Median, "axes: [0], keepdims: true")), {3, 0, 1, {2, 0}}, {2, 0, 1, {1.5F, -0.5F}});
  CHECK(MAIN(ON_X(Pad, "mode: \"edge\", pad_width: [{literal: 1}, " INT_INPUT ", {}, {}]")),
        {2, 1, 4, {1, -1, 1, -1, 2, 0, 2, 0}});
  CHECK(MAIN(ON_X(Pad, "mode: \"constant\", constant_value: 9, pad_width: [" INT_INPUT ", {}, {}, {}]")),
        {1, 1, 2, {9, 9, 1, -1}});
  CHECK(MAIN(ON_X(Roll, "shift: [" INT_INPUT "], axes: [0]")), {3, 4, 3, {5, 3, 1, -1, 2, 0}});
  CHECK(MAIN(NODE(Tri, "n: " INT_INPUT ", m: {literal: 2}, k: -1, scalar_type: 6, out: " RESULT)),
        {1, 3, 3, {0, 0, 1, 0, 1, 1}});
}

static void tensors_are_made_to_a_size(void** state) {
  (void)state;
  CHECK(MAIN(NODE(SymSize, "a: " X ", dim: 0, out: {idx: 1}")
                 NODE(Full, "shape: [" OTHER_INT ", {literal: 2}], v: {literal: 2.5}, scalar_type: 6, out: " RESULT)),
        {2, 0, 2, {2.5F, 2.5F, 2.5F, 2.5F}}, {1, 0, 1, {2.5F, 2.5F}});
  CHECK(MAIN(NODE(ARange, "start: {literal: 7}, stop: " INT_INPUT ", step: {literal: -2}, scalar_type: 6, out: " T1)
                 UNARY(Reshape, T1, RESULT, "shape: [{literal: -1}, {literal: 2}]")),
        {1, 0, 2, {7, 5, 3, 1}}, {1, 3, 1, {7, 5}});
  CHECK(MAIN(UNARY(FullLike, X, T1, "v: {literal: 3}") UNARY(Tril, T1, RESULT, "k: -1")),
        {3, 0, 3, {0, 0, 3, 0, 3, 3}});
  CHECK(MAIN(ON_X(Triu, "k: 0")), {3, 0, 3, {1, -1, 0, 0, 0, 0}});
  CHECK(MAIN(UNARY(Max, X, T1, "") UNARY(AsType, T1, T2, "scalar_type: 3") UNARY(ItemInt, T2, "{idx: 1}", "")
                 UNARY(Slice, CONSTANT, RESULT, "axis: {}, start: {}, stop: " OTHER_INT)),
        {1, 0, 1, {1, 2}}, {2, 0, 2, {1, 2, 3, 4}});
}

static void views_follow_the_rows(void** state) {
  (void)state;
  CHECK(MAIN(ON_X(Flip, "axes: [0, 1]")), {3, 0, 3, {3, 5, 0, 2, -1, 1}});
  CHECK(MAIN(ON_X(Slice, "axis: {}, start: " INT_INPUT ", stop: {literal: 9}, step: 2")), {3, 0, 2, {1, -1, 5, 3}},
        {3, -2, 1, {2, 0}});
  CHECK(MAIN(ON_X(Repeat, "repeats: " INT_INPUT ", axis: 0")), {2, 2, 4, {1, -1, 1, -1, 2, 0, 2, 0}});
  CHECK(MAIN(ON_X(Tile, "reps: [" INT_INPUT ", {literal: 1}]")), {2, 2, 4, {1, -1, 2, 0, 1, -1, 2, 0}});
  CHECK(MAIN(ON_X(BroadcastTo, "shape: [" INT_INPUT ", {literal: 2}]")), {1, 3, 3, {1, -1, 1, -1, 1, -1}});
  CHECK(MAIN(UNARY(ExpandDims, X, T1, "axis: -2") UNARY(Squeeze, T1, RESULT, "dims: [1]")), {1, 0, 1, {1, -1}});
  CHECK(MAIN(NODE(Split, "x: " X ", outs: [" T1 "," RESULT "], sizes: [{literal: 1}, {literal: 2}], axis: 0")),
        {3, 0, 2, {2, 0, 5, 3}});
}

static void elements_are_mapped_and_chosen(void** state) {
  (void)state;
  CHECK(MAIN(ON_X(Exp, "")), {1, 0, 1, {2.718282F, 0.367879F}});
  CHECK(MAIN(BINARY(Divide, X, CONSTANT, T1) UNARY(Round, T1, RESULT, "decimals: 1")), {2, 0, 2, {1, -0.5F, 0.7F, 0}});
  CHECK(MAIN(BINARY(LogAddExp, X, CONSTANT, RESULT)), {2, 0, 2, {1.693147F, 2.048587F, 3.313262F, 4.018150F}});
  CHECK(MAIN(ON_X(Clip, "a_max: " BUFFER)), {2, 0, 2, {0, -1, 0, 0}});
  CHECK(MAIN(BINARY(Less, X, CONSTANT, T1) NODE(Where, "condition: " T1 ", x: " BUFFER ", y: " X ", out: " RESULT)),
        {1, 0, 2, {1, 0, 0, 0}});
}

static void rows_and_columns_are_reduced(void** state) {
  (void)state;
  CHECK(MAIN(ON_X(Var, "axes: [0], keepdims: true, ddof: 1")), {3, 0, 1, {4.333333F, 4.333333F}});
  CHECK(MAIN(ON_X(Std, "axes: [0], keepdims: true")), {2, 0, 1, {0.5F, 0.5F}});
  CHECK(MAIN(ON_X(LogSumExp, "axes: [0], keepdims: true")), {2, 0, 1, {2.313262F, 0.313262F}});
  CHECK(MAIN(ON_X(Sort, "axis: 1")), {2, 0, 2, {-1, 1, 0, 2}});
  CHECK(MAIN(UNARY(Argmax, X, T1, "axis: 0, keepdims: true") AS_FLOATS(T1)), {3, 0, 1, {2, 2}}, {1, 0, 1, {0, 0}});
  CHECK(MAIN(ON_X(Cummax, "axis: 1")), {2, 0, 2, {1, 1, 2, 2}});
  CHECK(MAIN(ON_X(Softmax, "axis: -1")), {1, 0, 1, {0.880797F, 0.119203F}});
  CHECK(MAIN(ON_X(RMSNorm, "eps: 2")), {2, 0, 2, {0.577350F, -0.577350F, 1, 0}});
}

/* With two dims there is one angle, which is the row's position. */
static void rope_turns_each_row_by_its_position(void** state) {
  (void)state;
  CHECK(MAIN(UNARY(ExpandDims, X, T1, "axis: 0") UNARY(Rope, T1, T2, "dims: 2, offset: " INT_INPUT)
                 UNARY(Squeeze, T2, RESULT, "dims: [0]")),
        {2, 0, 2, {1, -1, 1.080605F, 1.682942F}}, {1, 1, 1, {1.381773F, 0.301169F}});
}

/* T1 becomes [1, 0]. */
#define ONE_THEN_ZERO \
  NODE(ARange, "start: {literal: 1}, stop: {literal: -1}, step: {literal: -1}, scalar_type: 3, out: " T1)

static void indices_choose_and_place(void** state) {
  (void)state;
  CHECK(MAIN(UNARY(Argsort, X, T1, "axis: 1") ON_X(TakeAlongAxis, "indices: " T1 ", axis: 1")),
        {2, 0, 2, {-1, 1, 0, 2}});
  CHECK(MAIN(ONE_THEN_ZERO UNARY(Gather, X, T2, "indices: [" T1 "], axes: [0], slice_sizes: [1, 2]")
                 UNARY(Squeeze, T2, RESULT, "dims: [1]")),
        {3, 0, 2, {2, 0, 1, -1}});
  CHECK(MAIN(ONE_THEN_ZERO NODE(IndexCopy, "dst: " BUFFER ", update: " X ", indices: " T1 ", out: " RESULT)),
        {2, 0, 2, {2, 0, 1, -1}});
  CHECK(MAIN(UNARY(Argsort, X, T1, "axis: 1") ON_X(ScatterAdd, "indices: " T1 ", updates: " CONSTANT ", axis: 1")),
        {2, 0, 2, {3, 0, 6, 3}});
}

static void a_bad_call_is_refused_and_the_next_one_runs(void** state) {
  (void)state;
  for (int on = 0; on < 2; on++) {
    xgr_delegate* delegate = NULL;
    xgr_expect_ok(load(MAIN(BINARY(Add, X, CONSTANT, RESULT)), on, &delegate), &error);
    xgr_expect_refusal(execute(delegate, &(call){.rows = 3}), &error, XGR_INVALID_ARGUMENT, "broadcast");
    xgr_expect_ok(execute(delegate, &(call){1, 0, 2, {2, 1, 4, 3}}), &error);
    xgr_delegate_destroy(delegate);
  }
}

static void a_bad_payload_is_refused_by_name(void** state) {
  (void)state;
  xgr_delegate* delegate = NULL;
  for (int on = 0; on < 2; on++) {
    const chains metal =
        MAIN(NODE(MetalKernel, "name: \"k\", input_names: [\"x\"], output_dtypes: [6], template_arg_kinds: [1]"));
    xgr_expect_refusal(load(metal, on, &delegate), &error, XGR_UNSUPPORTED, "MetalKernel");
  }
  xgr_expect_refusal(load(MAIN(COPY(X, CONSTANT)), true, &delegate), &error, XGR_INVALID_MODEL, "only the init chain");
  xgr_expect_refusal(load(MAIN(COPY("{idx: 7}", RESULT)), true, &delegate), &error, XGR_INVALID_MODEL,
                     "no tensor slot 7");
  xgr_expect_refusal(load(MAIN(COPY(T1, RESULT)), true, &delegate), &error, XGR_INVALID_MODEL, "slot 4 is read before");
  xgr_expect_refusal(load(MAIN(NODE(If, "cond: {}")), true, &delegate), &error, XGR_INVALID_MODEL,
                     "chain 0 is run from two places");
}

static void a_number_that_mlx_would_divide_by_is_refused(void** state) {
  (void)state;
  const chains list =
      MAIN(NODE(Dequantize, "w: " X ", scales: " X ", out: " RESULT ", group_size: 32, bits: 0, mode: \"affine\""));
  for (int on = 0; on < 2; on++) {
    xgr_delegate* delegate = NULL;
    const xgr_status status = load(list, on, &delegate);
    assert_int_not_equal(status == XGR_OK ? execute(delegate, &(call){.rows = 1}) : status, XGR_OK);
    assert_non_null(strstr(error.message, "bits"));
    xgr_delegate_destroy(delegate);
  }
}

static xgr_status load_with(chains list, xgr_option spec, bool use_graph_runtime, xgr_delegate** out_delegate) {
  runtime_spec = spec;
  const xgr_status status = load(list, use_graph_runtime, out_delegate);
  runtime_spec.key = NULL;
  return status;
}

static void runtime_specs_are_honoured_or_refused(void** state) {
  (void)state;
  const xgr_option skip = {.key = "skip_mutable_buffer_init", .type = XGR_OPTION_BOOL, .number = 1};
  const xgr_option length = {.key = "mlx_cache_length", .type = XGR_OPTION_INT, .number = 4};
  xgr_option device = {.key = "mlx_device", .type = XGR_OPTION_STRING, .string = "cpu"};
  const chains counts = MAIN(BINARY(Add, BUFFER, X, BUFFER) COPY(BUFFER, RESULT));
  const chains attends = MAIN(UNARY(Reshape, X, T1, "shape: [{literal: 1}, {literal: 1}, {literal: -1}, {literal: 2}]")
                                  NODE(Full, "shape: [], v: " INT_INPUT ", scalar_type: 3, out: " T2)
                                      NODE(UpdateAndAttend, "q: " T1 ", k: " T1 ", v: " T1 ", position: " T2
                                                            ", layer_id: 0, scale: 0, out: " T1)
                                          UNARY(Squeeze, T1, RESULT, "dims: [0, 1]"));
  for (int on = 0; on < 2; on++) {
    xgr_delegate* delegates[3] = {0};
    EXPECT_REFUSAL(load_with((chains){.main = counts.main, .init = COPY(CONSTANT, BUFFER)}, skip, on, delegates),
                   XGR_UNSUPPORTED, skip.key);
    EXPECT_REFUSAL(load(attends, on, delegates), XGR_UNSUPPORTED, length.key);
    EXPECT_OK(load_with(counts, skip, on, &delegates[0]));
    EXPECT_OK(load_with(counts, device, on, &delegates[1]));
    EXPECT_OK(load_with(attends, length, on, &delegates[2]));
    EXPECT_OK(execute(delegates[0], &(call){2, 0, 2, {1, -1, 2, 0}}));
    EXPECT_OK(execute(delegates[1], &(call){2, 0, 2, {1, -1, 2, 0}}));
    EXPECT_OK(execute(delegates[2], &(call){2, 0, 2, {1, -1, 1.5F, -0.5F}}));
    EXPECT_OK(execute(delegates[2], &(call){1, 2, 1, {1.333333F, -0.666667F}}));
    for (size_t i = 0; i < XGR_COUNT_OF(delegates); i++) {
      xgr_delegate_destroy(delegates[i]);
    }
  }
  xgr_delegate* none = NULL;
  device.string = "tpu";
  EXPECT_REFUSAL(load_with(counts, device, false, &none), XGR_INVALID_ARGUMENT, "cpu or gpu");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(addmm_scales_only_with_a_bias_and_takes_any_number_of_rows),
      cmocka_unit_test(a_buffer_starts_as_the_init_chain_leaves_it_and_carries_over),
      cmocka_unit_test(a_cache_is_written_at_a_position),
      cmocka_unit_test(an_if_runs_one_branch),
      cmocka_unit_test(a_scan_carries_and_stacks),
      cmocka_unit_test(a_scan_carries_a_buffer_that_it_does_not_name),
      cmocka_unit_test(a_buffer_that_is_an_input_does_not_follow_the_callers_memory),
      cmocka_unit_test(random_bits_follow_their_seed),
      cmocka_unit_test(random_bits_without_a_seed_differ_from_node_to_node_and_call_to_call),
      cmocka_unit_test(an_index_computed_out_of_range_is_refused),
      cmocka_unit_test(runtime_specs_are_honoured_or_refused),
      cmocka_unit_test(rarer_forms_of_nodes_are_right),
      cmocka_unit_test(tensors_are_made_to_a_size),
      cmocka_unit_test(views_follow_the_rows),
      cmocka_unit_test(elements_are_mapped_and_chosen),
      cmocka_unit_test(rows_and_columns_are_reduced),
      cmocka_unit_test(rope_turns_each_row_by_its_position),
      cmocka_unit_test(indices_choose_and_place),
      cmocka_unit_test(a_bad_call_is_refused_and_the_next_one_runs),
      cmocka_unit_test(a_bad_payload_is_refused_by_name),
      cmocka_unit_test(a_number_that_mlx_would_divide_by_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
