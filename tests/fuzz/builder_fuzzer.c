/* Any bytes as calls to xgr/graph.h. They mostly choose small numbers, so that many of the nodes are valid. */
#include <math.h>

#include "core/numbers.h"
#include "fuzz/fuzzer.h"
#include "operators/operators.h"
#include "xgr/graph.h"

enum { MOST_VALUES = 24, MOST_DIMS = 8, MOST_ATTRIBUTES = 16, MOST_OPERANDS = 6 };

typedef struct script {
  xgr_bytes left;
  xgr_graph* graph;
  xgr_value_id values[MOST_VALUES + MOST_OPERANDS];
  size_t value_count;
  xgr_quantization quantization;
  xgr_error error;
} script;

/* 0 once the bytes have run out. */
static size_t choose(script* s, size_t below) {
  if (s->left.size == 0) {
    return 0;
  }
  s->left.size--;
  return *s->left.data++ % below;
}

static int64_t choose_int(script* s) {
  static const int64_t odd[] = {-1, -2,   -3,    16,        17,        32,        33,
                                64, 1000, 65536, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
  const size_t choice = choose(s, 256);
  return choice < 256 - XGR_COUNT_OF(odd) ? (int64_t)(choice % 9) : odd[255 - choice];
}

static double choose_real(script* s) {
  static const double reals[] = {1, 0.5, 0, -1, 2, 6, 0.01, 1e-30, 1e30, 1e300, INFINITY, -INFINITY, NAN};
  return reals[choose(s, XGR_COUNT_OF(reals))];
}

static xgr_type choose_type(script* s) {
  static const float scales[64] = {1, 0.5F, 2, 1, 1, 1, 1, 1};
  const size_t choice = choose(s, 64);
  if (choice < 56) {
    return (xgr_type){.dtype = choice <= XGR_UINT2X4 + 1 ? (xgr_dtype)choice : XGR_FLOAT32};
  }
  static const xgr_dtype stored[] = {XGR_INT8, XGR_UINT8, XGR_INT32, XGR_UINT4};
  xgr_quantization* q = &s->quantization;
  *q = (xgr_quantization){.struct_size = sizeof *q, .scales_dtype = XGR_FLOAT32, .scales = scales};
  q->kind = (xgr_quantization_kind)(1 + choose(s, 4));
  q->zero_point = (int32_t)choose_int(s);
  q->scale = (float)choose_real(s);
  q->axis = q->row_rank = q->block_size = (uint32_t)choose_int(s);
  q->scale_count = choose(s, 9);
  return (xgr_type){stored[choice % 4], q};
}

static xgr_status add_input(script* s) {
  xgr_dim dims[MOST_DIMS];
  const xgr_type type = choose_type(s);
  const size_t rank = choose(s, MOST_DIMS);
  for (size_t d = 0; d < rank; d++) {
    const size_t kind = choose(s, 8);
    const int64_t size = choose_int(s);
    dims[d] = (xgr_dim){kind < 5 ? size : kind == 5, size, kind == 7 ? "n" : NULL};
  }
  return xgr_graph_add_input(s->graph, type, dims, rank, &s->values[s->value_count], &s->error);
}

static xgr_status add_constant(script* s) {
  int64_t dims[MOST_DIMS];
  const xgr_type type = choose_type(s);
  xgr_tensor tensor = {.dtype = type.dtype, .rank = choose(s, MOST_DIMS), .dims = dims};
  for (size_t d = 0; d < tensor.rank; d++) {
    dims[d] = choose_int(s);
  }
  void* data = xgr_exercise_input(type.dtype == XGR_UINT4 ? XGR_UINT8 : type.dtype, dims, tensor.rank, &tensor.size);
  if (data != NULL && type.dtype == XGR_INT64) {
    *(int64_t*)data = choose_int(s);
  }
  tensor.data = data;
  const xgr_status status =
      xgr_graph_add_constant(s->graph, &tensor, type.quantization, false, &s->values[s->value_count], &s->error);
  free(data);
  return status;
}

typedef struct attributes {
  xgr_attribute items[MOST_ATTRIBUTES];
  int64_t ints[MOST_ATTRIBUTES][MOST_DIMS];
  double reals[MOST_ATTRIBUTES];
  size_t count;
} attributes;

static void choose_attribute(script* s, const char* name, xgr_field_type type, attributes* list) {
  if (choose(s, 2) == 0 || list->count == MOST_ATTRIBUTES) {
    return;
  }
  const size_t at = list->count++;
  list->items[at] = (xgr_attribute){name, list->ints[at], NULL, type == XGR_FIELD_INTS ? choose(s, MOST_DIMS) : 1};
  if (type == XGR_FIELD_REAL) {
    list->reals[at] = choose_real(s);
    list->items[at].reals = &list->reals[at];
  }
  for (size_t i = 0; type != XGR_FIELD_REAL && i < list->items[at].count; i++) {
    list->ints[at][i] = choose_int(s);
  }
}

static xgr_status add_node(script* s, size_t* out_count) {
  static const xgr_op* const operators[] = {
#define XGR_OP(name) &xgr_op_##name,
#include "operators/operators.inc"
  };
  const xgr_op* op = operators[choose(s, XGR_COUNT_OF(operators))];
  xgr_value_id inputs[MOST_OPERANDS];
  const size_t input_count = xgr_min_size(op->min_inputs + choose(s, 3), xgr_min_size(op->max_inputs, MOST_OPERANDS));
  for (size_t i = 0; i < input_count; i++) {
    const size_t back = choose(s, s->value_count + 1);
    inputs[i] = back < s->value_count ? s->values[s->value_count - 1 - back] : XGR_NO_VALUE;
  }
  attributes list = {0};
  for (size_t i = 0; i < op->field_count; i++) {
    choose_attribute(s, op->fields[i].name, op->fields[i].type, &list);
  }
  const size_t extras = choose(s, 16);
  if (extras == 1) {
    choose_attribute(s, "min", XGR_FIELD_REAL, &list);
    choose_attribute(s, "max", XGR_FIELD_REAL, &list);
  }
  const xgr_node_options options = {sizeof options, list.items, list.count,
                                    extras > 11 ? choose_type(s) : (xgr_type){0}};
  *out_count = extras == 2 || extras == 3 ? extras : 1;
  return xgr_graph_add_node(s->graph, op->name, inputs, input_count, &options, &s->values[s->value_count], *out_count,
                            &s->error);
}

static void build(script* s) {
  while (s->left.size > 0 && s->value_count < MOST_VALUES) {
    const size_t action = choose(s, 8);
    size_t count = 1;
    const xgr_status status = action < 2 ? add_input(s) : action < 4 ? add_constant(s) : add_node(s, &count);
    s->value_count += xgr_exercise_check(status, &s->error) ? count : 0;
    if (s->value_count > 0 && (action == 7 || s->left.size == 0)) {
      xgr_exercise_check(xgr_graph_add_output(s->graph, s->values[s->value_count - 1], &s->error), &s->error);
    }
  }
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  xgr_test_heap heap = xgr_exercise_begin();
  script s = {.left = {data, size}};
  const xgr_option setting = xgr_exercise_setting(choose(&s, 2));
  const xgr_program_options options = {
      .struct_size = sizeof options, .allocator = xgr_test_allocator(&heap), .options = &setting, .option_count = 1};
  xgr_program* program = NULL;
  if (xgr_exercise_check(xgr_graph_create(&options.allocator, &s.graph, &s.error), &s.error)) {
    build(&s);
    if (xgr_exercise_check(xgr_program_from_graph(s.graph, &options, &program, &s.error), &s.error)) {
      xgr_exercise_program(program);
    }
  }
  xgr_exercise_end(&heap);
  return 0;
}
