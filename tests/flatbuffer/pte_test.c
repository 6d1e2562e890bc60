/* The .pte decoder on programs written as JSON, with a backend that passes one argument on to another. */
#include <stdio.h>
#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/method/method.h"
#include "flatbuffer/method/support.h"
#include "ir/emitter.h"
#include "operators/operators.h"
#include "support/fixture.h"

#define TENSOR(fields) "{val_type: Tensor, val: {" fields "}},"
#define FLOATS(sizes, order, more) TENSOR("scalar_type: FLOAT, sizes: [" sizes "], dim_order: [" order "]," more)
#define AT(offset) "allocation_info: {memory_id: 1, memory_offset_low: " #offset "},"
#define ROW(more) FLOATS("6", "0", more)
#define INSTRUCTION(kind, fields) "{instr_args_type: " #kind ", instr_args: {" fields "}},"
#define DELEGATE(arguments) INSTRUCTION(DelegateCall, "args: [" arguments "]")
#define PORT(index, type, rank, ...) ((xgr_delegate_port){(index), (type), {(rank), {__VA_ARGS__}}, false})

/* One method. Constant 1 is the bytes 1 to 6. The backend negates what it reads from `in`, and writes it to `out`. */
typedef struct method_spec {
  const char *values, *inputs, *outputs, *instructions, *more;
  const char* backend;
  xgr_delegate_port in, out;
} method_spec;

typedef struct workbench {
  xgr_region region;
  xgr_error error;
  xgr_graph* graph;
  xgr_program* program;
  xgr_instance* instance;
} workbench;

static const float counting[] = {0, 1, 2, 3, 4, 5};

static int set_up(void** state) {
  *state = test_calloc(1, sizeof(workbench));
  return 0;
}

static int tear_down(void** state) {
  workbench* bench = *state;
  xgr_instance_destroy(bench->instance);
  xgr_program_destroy(bench->program);
  xgr_graph_destroy(bench->graph);
  xgr_region_free(&bench->region);
  test_free(bench);
  return 0;
}

static xgr_status append_negation(void* context, const xgr_delegate_call* call, xgr_error* error) {
  const method_spec* spec = context;
  xgr_value_id value = XGR_NO_VALUE;
  XGR_TRY(call->read(call->host, &spec->in, &value, error));
  assert_true(xgr_shapes_may_match(&xgr_graph_array(call->graph, value)->shape, &spec->in.bounds));
  xgr_emitter emitter = {call->graph, error, XGR_OK};
  value = xgr_emit_as(&emitter, spec->out.dtype, &xgr_op_negate, NULL, value);
  XGR_TRY(emitter.status);
  return call->write(call->host, &spec->out, value, error);
}

static const char* or_empty(const char* text) { return text != NULL ? text : ""; }

static xgr_status decode(workbench* bench, method_spec spec) {
  char json[8192];
  snprintf(json, sizeof json,
           "{constant_buffer: [{}, {storage: [1, 2, 3, 4, 5, 6]}], backend_delegate_data: [{data: [0]}],"
           " execution_plan: [{name: 'forward', values: [%s], inputs: [%s], outputs: [%s],"
           " chains: [{instructions: [%s]}], delegates: [{id: '%s', processed: {}}], %s}]}",
           or_empty(spec.values), or_empty(spec.inputs), or_empty(spec.outputs), or_empty(spec.instructions),
           spec.backend != NULL ? spec.backend : "Negation", or_empty(spec.more));
  const xgr_pte_backends backends = {&(xgr_pte_backend){"Negation", append_negation}, 1, &spec, NULL, 0};
  xgr_pte_file file;
  XGR_TRY(xgr_pte_open(&file, xgr_pte_from_json(json, &bench->region), &bench->error));
  XGR_TRY(xgr_pte_check_support(&file, &backends, (xgr_allocator){0}, &bench->error));
  xgr_graph_destroy(bench->graph);
  XGR_TRY(xgr_graph_create(NULL, &bench->graph, &bench->error));
  xgr_data_map data = xgr_data_map_make((xgr_allocator){0});
  const xgr_status status = xgr_pte_decode_method(&file, 0, &data, &backends, bench->graph, &bench->error);
  xgr_data_map_free(&data);
  return status;
}

#define EXPECT_DECODED(bench, ...) xgr_expect_ok(decode((bench), (method_spec){__VA_ARGS__}), &(bench)->error)

/* Runs the decoded graph. Every input is `counting`, in logical order. */
static void run(workbench* bench) {
  xgr_error* error = &bench->error;
  xgr_graph* graph = bench->graph;
  bench->graph = NULL;
  xgr_instance_destroy(bench->instance);
  xgr_program_destroy(bench->program);
  bench->instance = NULL;
  xgr_expect_ok(xgr_program_from_graph(graph, NULL, &bench->program, error), error);
  xgr_expect_ok(xgr_instance_create(bench->program, NULL, &bench->instance, error), error);
  const xgr_method* method = xgr_program_method(bench->program, 0);
  xgr_tensor inputs[XGR_FIXTURE_PORTS];
  for (size_t i = 0; i < xgr_method_input_count(method); i++) {
    xgr_port_info port = {.struct_size = sizeof port};
    xgr_expect_ok(xgr_method_input_info(method, i, &port, error), error);
    inputs[i] = (xgr_tensor){port.dtype, port.rank, port.max_dims, NULL, counting, sizeof counting};
  }
  xgr_expect_ok(xgr_instance_run(bench->instance, method, inputs, xgr_method_input_count(method), error), error);
}

static void expect_output(workbench* bench, size_t index, xgr_dtype dtype, xgr_shape shape, const void* data) {
  xgr_tensor got;
  const xgr_method* method = xgr_program_method(bench->program, 0);
  xgr_expect_ok(xgr_instance_output(bench->instance, method, index, &got, &bench->error), &bench->error);
  const size_t size = (size_t)xgr_shape_count(&shape) * xgr_dtype_size(dtype);
  xgr_expect_tensor(&got, &(xgr_tensor){dtype, shape.rank, shape.dims, NULL, data, size});
}

static void constants_follow_their_dim_order_and_enter_once(void** state) {
  workbench* bench = *state;
  EXPECT_DECODED(bench, .outputs = "0, 0, 1",
                 .values = TENSOR("sizes: [2, 3], dim_order: [1, 0], data_buffer_idx: 1")
                     TENSOR("sizes: [4], dim_order: [0], data_buffer_idx: 1")
                         TENSOR("sizes: [4], dim_order: [0], data_buffer_idx: 99"));
  assert_int_equal(bench->graph->values.count - bench->graph->nodes.count, 2);
  run(bench);
  expect_output(bench, 1, XGR_UINT8, (xgr_shape){2, {2, 3}}, (const uint8_t[]){1, 3, 5, 2, 4, 6});
  expect_output(bench, 2, XGR_UINT8, (xgr_shape){1, {4}}, (const uint8_t[]){1, 2, 3, 4});
}

static void literals_are_outputs_but_not_inputs(void** state) {
  workbench* bench = *state;
  EXPECT_DECODED(bench, .inputs = "0, 3, 4", .outputs = "0, 1, 2, 3, 4",
                 .values =
                     "{val_type: Int, val: {int_val: -9007199254740993}}, {val_type: Bool, val: {bool_val: true}},"
                     "{val_type: Double, val: {double_val: 0.1}}, {val_type: String, val: {string_val: 'hi'}},"
                     "{val_type: Null, val: {}}");
  assert_int_equal(bench->graph->inputs.count, 0);
  const xgr_port_kind kinds[] = {XGR_PORT_SCALAR, XGR_PORT_SCALAR, XGR_PORT_SCALAR, XGR_PORT_STRING, XGR_PORT_NONE};
  for (size_t i = 0; i < XGR_COUNT_OF(kinds); i++) {
    assert_int_equal(bench->graph->outputs.items[i].kind, kinds[i]);
  }
  run(bench);
  expect_output(bench, 0, XGR_INT64, (xgr_shape){0}, &(int64_t){-9007199254740993});
  expect_output(bench, 1, XGR_BOOL, (xgr_shape){0}, &(uint8_t){1});
  expect_output(bench, 2, XGR_FLOAT64, (xgr_shape){0}, &(double){0.1});
  expect_output(bench, 3, XGR_UINT8, (xgr_shape){1, {2}}, "hi");
}

static void a_view_sees_the_latest_tensor_at_its_place(void** state) {
  workbench* bench = *state;
  /* Value 1 overwrites the input's place. Value 2 views it before that, and value 3 after. */
  EXPECT_DECODED(bench, .values = ROW(AT(16)) ROW(AT(16)) ROW(AT(16)) FLOATS("2, 3", "0, 1", AT(16)), .inputs = "0",
                 .outputs = "2, 3", .instructions = DELEGATE("2, 1"), .in = PORT(0, XGR_FLOAT32, 1, 6),
                 .out = PORT(1, XGR_FLOAT32, 1, 6));
  run(bench);
  expect_output(bench, 0, XGR_FLOAT32, (xgr_shape){1, {6}}, counting);
  expect_output(bench, 1, XGR_FLOAT32, (xgr_shape){2, {2, 3}}, (const float[]){0, -1, -2, -3, -4, -5});
}

static void a_view_follows_the_logical_order_of_its_base(void** state) {
  workbench* bench = *state;
  EXPECT_DECODED(bench, .values = FLOATS("1, 2, 1, 3", "0, 2, 3, 1", AT(0)) ROW(AT(0)), .inputs = "0", .outputs = "1");
  run(bench);
  expect_output(bench, 0, XGR_FLOAT32, (xgr_shape){1, {6}}, counting);
}

static void an_empty_tensor_does_not_hide_the_base_of_a_view(void** state) {
  workbench* bench = *state;
  EXPECT_DECODED(bench, .values = ROW(AT(0)) FLOATS("0", "0", AT(0)) FLOATS("3, 2", "0, 1", AT(0)), .inputs = "0, 1",
                 .outputs = "2");
  run(bench);
  expect_output(bench, 0, XGR_FLOAT32, (xgr_shape){2, {3, 2}}, counting);
}

static void a_slice_is_a_run_of_the_latest_tensor_that_covers_it(void** state) {
  workbench* bench = *state;
  /* Value 1, a dead input, had the very place of value 3 before value 2 was written over it. */
  EXPECT_DECODED(bench,
                 .values = ROW(AT(0)) FLOATS("2", "0", AT(40)) ROW(AT(32)) FLOATS("2", "0", AT(40))
                     FLOATS("2, 2", "0, 1", AT(0)) FLOATS("", "", AT(52)),
                 .inputs = "0, 1", .outputs = "3, 4, 5", .instructions = DELEGATE("0, 2"),
                 .in = PORT(0, XGR_FLOAT32, 1, 6), .out = PORT(1, XGR_FLOAT32, 1, 6));
  assert_int_equal(bench->graph->states.count, 0);
  run(bench);
  expect_output(bench, 0, XGR_FLOAT32, (xgr_shape){1, {2}}, (const float[]){-2, -3});
  expect_output(bench, 1, XGR_FLOAT32, (xgr_shape){2, {2, 2}}, counting);
  expect_output(bench, 2, XGR_FLOAT32, (xgr_shape){0}, &(float){-5});
}

static void a_slice_follows_the_memory_of_its_base(void** state) {
  workbench* bench = *state;
  EXPECT_DECODED(bench, .values = FLOATS("2, 3", "1, 0", AT(0)) FLOATS("2, 2", "1, 0", AT(8)), .inputs = "0",
                 .outputs = "1");
  run(bench);
  expect_output(bench, 0, XGR_FLOAT32, (xgr_shape){2, {2, 2}}, (const float[]){1, 2, 4, 5});
}

static void a_slice_of_a_buffer_may_be_read_before_the_buffer(void** state) {
  workbench* bench = *state;
  /* Value 2 copies the slice, and then the negated input is written to the buffer. */
  EXPECT_DECODED(bench, .values = ROW(AT(0)) FLOATS("2", "0", AT(48)) FLOATS("2", "0", AT(64)) ROW(AT(32)),
                 .inputs = "0", .outputs = "2",
                 .instructions = INSTRUCTION(MoveCall, "move_from: 1, move_to: 2") DELEGATE("0, 3"),
                 .in = PORT(0, XGR_FLOAT32, 1, 6), .out = PORT(1, XGR_FLOAT32, 1, 6));
  run(bench);
  expect_output(bench, 0, XGR_FLOAT32, (xgr_shape){1, {2}}, (const float[]){0, 0});
  const xgr_tensor input = {XGR_FLOAT32, 1, &(int64_t){6}, NULL, counting, sizeof counting};
  xgr_expect_ok(xgr_instance_run(bench->instance, xgr_program_method(bench->program, 0), &input, 1, &bench->error),
                &bench->error);
  expect_output(bench, 0, XGR_FLOAT32, (xgr_shape){1, {2}}, (const float[]){-4, -5});
}

static void a_move_defines_its_destination(void** state) {
  workbench* bench = *state;
  EXPECT_DECODED(bench, .values = ROW(AT(0)) ROW(AT(32)) FLOATS("3, 2", "0, 1", AT(32)), .inputs = "0", .outputs = "2",
                 .instructions = INSTRUCTION(MoveCall, "move_from: 0, move_to: 1") INSTRUCTION(FreeCall, ""));
  run(bench);
  expect_output(bench, 0, XGR_FLOAT32, (xgr_shape){2, {3, 2}}, counting);
}

static void a_delegate_works_in_memory_order(void** state) {
  workbench* bench = *state;
  const xgr_delegate_port in = PORT(0, XGR_FLOAT32, 4, 1, 1, 3, 2);
  const xgr_delegate_port out = PORT(1, XGR_FLOAT32, 4, 1, 1, 3, 2);
  EXPECT_DECODED(bench, .values = FLOATS("1, 2, 1, 3", "0, 2, 3, 1", "") FLOATS("1, 1, 3, 2", "0, 1, 2, 3", ""),
                 .inputs = "0", .outputs = "1", .instructions = DELEGATE("0, 1"), .in = in, .out = out);
  run(bench);
  expect_output(bench, 0, XGR_FLOAT32, out.bounds, (const float[]){0, -3, -1, -4, -2, -5});
  EXPECT_DECODED(bench, .values = FLOATS("1, 1, 3, 2", "0, 1, 2, 3", "") FLOATS("1, 2, 1, 3", "0, 2, 3, 1", ""),
                 .inputs = "0", .outputs = "1", .instructions = DELEGATE("0, 1"), .in = in, .out = out);
  run(bench);
  expect_output(bench, 0, XGR_FLOAT32, (xgr_shape){4, {1, 2, 1, 3}}, (const float[]){0, -2, -4, -1, -3, -5});
}

static void the_payload_settles_an_ambiguous_dim_order(void** state) {
  workbench* bench = *state;
  const xgr_shape bounds[] = {{4, {1, 1, 2, 3}}, {4, {1, 2, 3, 1}}};
  for (size_t i = 0; i < XGR_COUNT_OF(bounds); i++) {
    EXPECT_DECODED(bench, .values = FLOATS("1, 1, 2, 3", "0, 2, 3, 1", "") FLOATS("1, 1, 2, 3", "0, 1, 2, 3", ""),
                   .inputs = "0", .outputs = "1", .instructions = DELEGATE("0, 1"),
                   .in = {0, XGR_FLOAT32, bounds[i], false}, .out = {1, XGR_FLOAT32, bounds[i], false});
    assert_int_equal(bench->graph->nodes.count, i == 0 ? 1 : 3);
    run(bench);
    expect_output(bench, 0, XGR_FLOAT32, bounds[0], (const float[]){0, -1, -2, -3, -4, -5});
  }
}

static void rank_zero_crosses_a_delegate(void** state) {
  workbench* bench = *state;
  EXPECT_DECODED(bench, .values = FLOATS("", "", "") FLOATS("", "", ""), .inputs = "0", .outputs = "1",
                 .instructions = DELEGATE("0, 1"), .in = PORT(0, XGR_FLOAT32, 1, 1), .out = PORT(1, XGR_FLOAT32, 1, 1));
  run(bench);
  expect_output(bench, 0, XGR_FLOAT32, (xgr_shape){0}, counting);
}

static void int32_results_widen_to_int64(void** state) {
  workbench* bench = *state;
  EXPECT_DECODED(bench, .values = ROW("") TENSOR("scalar_type: LONG, sizes: [6], dim_order: [0]"), .inputs = "0",
                 .outputs = "1", .instructions = DELEGATE("0, 1"), .in = PORT(0, XGR_FLOAT32, 1, 6),
                 .out = PORT(1, XGR_INT32, 1, 6));
  run(bench);
  expect_output(bench, 0, XGR_INT64, (xgr_shape){1, {6}}, (const int64_t[]){0, -1, -2, -3, -4, -5});
}

static void ports_carry_bounds_and_static_tensors_fix_dims(void** state) {
  workbench* bench = *state;
  EXPECT_DECODED(bench, .values = ROW("shape_dynamism: DYNAMIC_BOUND") ROW("") ROW("shape_dynamism: DYNAMIC_UNBOUND"),
                 .inputs = "0, 2", .outputs = "0, 1", .instructions = DELEGATE("0, 1"),
                 .in = PORT(0, XGR_FLOAT32, 1, 6), .out = PORT(1, XGR_FLOAT32, 1, 6));
  const xgr_graph* graph = bench->graph;
  assert_int_equal(graph->inputs.items[0].min_dims[0], 0);
  assert_int_equal(graph->inputs.items[0].max_dims[0], 6);
  assert_int_equal(graph->inputs.items[1].max_dims[0], XGR_UNKNOWN);
  assert_int_equal(graph->outputs.items[0].max_dims[0], 6);
  assert_int_equal(xgr_graph_array(graph, graph->outputs.items[0].value)->shape.dims[0], XGR_UNKNOWN);
  assert_int_equal(xgr_graph_array(graph, graph->outputs.items[1].value)->shape.dims[0], 6);
}

static void bad_programs_are_refused_by_name(void** state) {
  workbench* bench = *state;
#define OUTPUT(value) \
  { .values = (value), .outputs = "0" }
#define CALL(second, arguments) \
  { .values = ROW("") second, .inputs = "0", .instructions = DELEGATE(arguments) }
  const struct {
    xgr_status status;
    const char* message;
    method_spec spec;
  } cases[] = {
      {XGR_UNSUPPORTED, "'CoreMLBackend', which xgr lacks; export it for XNNPACK", {.backend = "CoreMLBackend"}},
      {XGR_UNSUPPORTED, "lacks: a::b.out, c", {.more = "operators: [{name: 'a::b', overload: 'out'}, {name: 'c'}]"}},
      {XGR_INVALID_MODEL, "no value 0", {.instructions = INSTRUCTION(JumpFalseCall, "")}},
      {XGR_INVALID_MODEL, "no operator 0", {.instructions = INSTRUCTION(KernelCall, "")}},
      {XGR_INVALID_MODEL, "no delegate -1", {.instructions = INSTRUCTION(DelegateCall, "delegate_index: -1")}},
      {XGR_INVALID_MODEL, "no value 0", {.outputs = "0"}},
      {XGR_INVALID_MODEL, "no constant 1", OUTPUT(ROW(AT(0) "data_buffer_idx: 1"))},
      {XGR_UNSUPPORTED, "a list of ints", OUTPUT("{val_type: IntList, val: {}}")},
      {XGR_UNSUPPORTED, "storage_offset is 4", OUTPUT(ROW("storage_offset: 4"))},
      {XGR_UNSUPPORTED, "device_type is 1", OUTPUT(ROW("extra_tensor_info: {device_type: CUDA}"))},
      {XGR_UNSUPPORTED, "scalar_type 20", OUTPUT(TENSOR("scalar_type: 20"))},
      {XGR_INVALID_MODEL, "dim_order", OUTPUT(FLOATS("2, 3", "1, 1", ""))},
      {XGR_INVALID_MODEL, "the size -2", OUTPUT(FLOATS("-2", "0", ""))},
      {XGR_LIMIT_EXCEEDED, "rank 17", OUTPUT(FLOATS("1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1", "", ""))},
      {XGR_INVALID_MODEL, "only 6 bytes", OUTPUT(ROW("data_buffer_idx: 1"))},
      {XGR_INVALID_MODEL, "no constant 2", OUTPUT(ROW("data_buffer_idx: 2"))},
      {XGR_NOT_FOUND, "'w'", OUTPUT(ROW("extra_tensor_info: {location: EXTERNAL, fully_qualified_name: 'w'}"))},
      {XGR_INVALID_MODEL, "uses argument 1, but the call has 1", CALL("", "0")},
      {XGR_INVALID_MODEL, "is an int, where a tensor", CALL("{val_type: Int, val: {}}", "0, 1")},
      {XGR_INVALID_MODEL, "uint8[6] in the program, but float32[6]",
       CALL(TENSOR("sizes: [6], dim_order: [0]"), "0, 1")},
      {XGR_INVALID_MODEL, "float32[2,3] in the program, but float32[6]", CALL(FLOATS("2, 3", "0, 1", ""), "0, 1")},
      {XGR_INVALID_MODEL, "declared as float32[5], but is given float32[6]", CALL(FLOATS("5", "0", ""), "0, 1")},
      {XGR_INVALID_MODEL, "is a constant", CALL(ROW("data_buffer_idx: 1"), "0, 1")},
  };
  for (size_t i = 0; i < XGR_COUNT_OF(cases); i++) {
    method_spec spec = cases[i].spec;
    spec.in = PORT(0, XGR_FLOAT32, 1, 6);
    spec.out = PORT(1, XGR_FLOAT32, 1, 6);
    xgr_expect_refusal(decode(bench, spec), &bench->error, cases[i].status, cases[i].message);
  }
}

static void other_files_are_described_in_words(void** state) {
  workbench* bench = *state;
  const char* const cases[][2] = {{"", "is empty"},
                                  {"abc", "only 3 bytes"},
                                  {"<!DOCTYPE html>", "web page"},
                                  {"PK\3\4....", "zip archive"},
                                  {"....FT01", ".ptd data file"},
                                  {"....ET13", "version of the format"},
                                  {"....BP07", "bundled program in a version"},
                                  {"....BP08", "the bundle"},
                                  {"12345678", "lacks the identifier ET12"},
                                  {"....ET12eh00", "cut short"},
                                  {"....ET12....", "damaged or cut short"}};
  for (size_t i = 0; i < XGR_COUNT_OF(cases); i++) {
    xgr_pte_file file;
    const xgr_bytes bytes = {(const uint8_t*)cases[i][0], strlen(cases[i][0])};
    xgr_expect_refusal(xgr_pte_open(&file, bytes, &bench->error), &bench->error, XGR_INVALID_MODEL, cases[i][1]);
  }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(constants_follow_their_dim_order_and_enter_once),
      TEST(literals_are_outputs_but_not_inputs),
      TEST(a_view_sees_the_latest_tensor_at_its_place),
      TEST(a_view_follows_the_logical_order_of_its_base),
      TEST(an_empty_tensor_does_not_hide_the_base_of_a_view),
      TEST(a_slice_is_a_run_of_the_latest_tensor_that_covers_it),
      TEST(a_slice_follows_the_memory_of_its_base),
      TEST(a_slice_of_a_buffer_may_be_read_before_the_buffer),
      TEST(a_move_defines_its_destination),
      TEST(a_delegate_works_in_memory_order),
      TEST(the_payload_settles_an_ambiguous_dim_order),
      TEST(rank_zero_crosses_a_delegate),
      TEST(int32_results_widen_to_int64),
      TEST(ports_carry_bounds_and_static_tensors_fix_dims),
      TEST(bad_programs_are_refused_by_name),
      TEST(other_files_are_described_in_words),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
