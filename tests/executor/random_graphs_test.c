/* Random graphs over matrices of [rows, WIDTH], checked against the same steps done naively in double. */

#include "support/graphs.h"

enum { WIDTH = 6, MOST_ROWS = 37, NODES = 30, OUTPUTS = 3, KINDS = 10 };

typedef struct step {
  uint32_t kind, a, b;
} step;

typedef double matrix[MOST_ROWS][WIDTH];

static xgr_value_id columns(xgr_emitter* e, xgr_value_id x, int64_t start, int64_t stop) {
  return xgr_emit(e, &xgr_op_slice, (&(xgr_slice_params){.axes = INTS(1), .starts = INTS(start), .stops = INTS(stop)}),
                  x);
}

static xgr_value_id shuffle(xgr_emitter* e, xgr_value_id x) {
  x = xgr_emit(e, &xgr_op_reshape, &(xgr_shape_params){INTS(-1, 2, 3)}, x);
  x = xgr_emit(e, &xgr_op_transpose, &(xgr_axes_params){INTS(0, 2, 1)}, x);
  return xgr_emit(e, &xgr_op_reshape, &(xgr_shape_params){INTS(-1, WIDTH)}, x);
}

static xgr_value_id emit_step(xgr_rig* rig, uint32_t kind, xgr_value_id a, xgr_value_id b, uint64_t seed) {
  xgr_emitter* e = &rig->emitter;
  switch (kind) {
    case 0:
      return xgr_emit(e, &xgr_op_add, NULL, a, b);
    case 1:
      return xgr_emit(e, &xgr_op_multiply, NULL, xgr_emit(e, &xgr_op_tanh, NULL, a), b);
    case 2:
      return xgr_emit_node(e, &(xgr_node_spec){.op = &xgr_op_clamp, .range = &(xgr_range){-0.25, 0.5}, XGR_INPUTS(a)});
    case 3:
      return xgr_emit(e, &xgr_op_linear, NULL, a, xgr_rig_constant(rig, SHAPE(WIDTH, WIDTH), seed));
    case 4:
      return xgr_emit(e, &xgr_op_softmax, NULL, a);
    case 5:
      return xgr_emit(e, &xgr_op_concat, &(xgr_axis_params){1}, columns(e, a, 2, WIDTH), columns(e, b, 0, 2));
    case 6:
      return shuffle(e, a);
    case 7:
      return xgr_emit(e, &xgr_op_subtract, NULL, a, columns(e, b, 3, 4));
    case 8:
      return xgr_emit(e, &xgr_op_subtract, NULL, a,
                      xgr_emit(e, &xgr_op_mean, &(xgr_reduce_params){.axes = INTS(0)}, b));
    default:
      return xgr_emit(e, &xgr_op_negate, NULL, a);
  }
}

static double reference(uint32_t kind, matrix a, matrix b, const float* weights, int rows, int r, int c) {
  double sum = 0;
  for (int k = 0; k < (kind == 8 ? rows : WIDTH); k++) {
    sum += kind == 3 ? a[r][k] * weights[c * WIDTH + k] : kind == 4 ? exp(a[r][k] - a[r][c]) : kind == 8 ? b[k][c] : 0;
  }
  const double results[KINDS] = {a[r][c] + b[r][c],
                                 tanh(a[r][c]) * b[r][c],
                                 fmin(fmax(a[r][c], -0.25), 0.5),
                                 sum,
                                 1 / sum,
                                 c < 4 ? a[r][c + 2] : b[r][c - 4],
                                 a[r][c % 2 * 3 + c / 2],
                                 a[r][c] - b[r][3],
                                 a[r][c] - sum / rows,
                                 -a[r][c]};
  return results[kind];
}

static void check_run(xgr_rig* rig, const step* steps, const uint32_t* outputs, int rows) {
  static matrix values[NODES + 1];
  float floats[MOST_ROWS * WIDTH];
  xgr_test_fill(floats, XGR_COUNT_OF(floats), (uint64_t)rows);
  const xgr_shape* shape = SHAPE(rows, WIDTH);
  const xgr_tensor input = xgr_test_tensor(XGR_FLOAT32, shape, floats);
  xgr_rig_run(rig, &input, 1);
  for (int n = 0; n <= NODES; n++) {
    float weights[WIDTH * WIDTH];
    xgr_test_fill(weights, XGR_COUNT_OF(weights), (uint64_t)n);
    for (int i = 0; i < rows * WIDTH; i++) {
      values[n][i / WIDTH][i % WIDTH] = n == 0 ? floats[i]
                                               : reference(steps[n].kind, values[steps[n].a], values[steps[n].b],
                                                           weights, rows, i / WIDTH, i % WIDTH);
    }
  }
  for (size_t k = 0; k < OUTPUTS; k++) {
    for (int i = 0; i < rows * WIDTH; i++) {
      floats[i] = (float)values[outputs[k]][i / WIDTH][i % WIDTH];
    }
    const xgr_tensor result = xgr_rig_result(rig, k);
    xgr_expect_floats(&result, floats, (size_t)rows * WIDTH);
  }
}

static bool by_coin(void* context, size_t node) {
  (void)node;
  return xgr_test_random(context, 2) == 0;
}

static bool always(void* context, size_t node) {
  (void)context;
  (void)node;
  return true;
}

static void check_graph(uint64_t seed, xgr_plan_options options) {
  xgr_rig rig = {0};
  xgr_rig_start(&rig);
  step steps[NODES + 1] = {0};
  xgr_value_id values[NODES + 1] = {xgr_rig_input(&rig, XGR_FLOAT32, SHAPE(XGR_UNKNOWN, WIDTH))};
  for (uint32_t n = 1; n <= NODES; n++) {
    steps[n].kind = xgr_test_random(&seed, KINDS);
    steps[n].a = n - 1 - xgr_test_random(&seed, n < 2 ? n : 2);
    steps[n].b = xgr_test_random(&seed, n);
    values[n] = emit_step(&rig, steps[n].kind, values[steps[n].a], values[steps[n].b], n);
  }
  uint32_t outputs[OUTPUTS];
  for (size_t k = 0; k < OUTPUTS; k++) {
    outputs[k] = k == 0 ? NODES : xgr_test_random(&seed, NODES + 1);
    xgr_rig_output(&rig, values[outputs[k]]);
  }
  xgr_rig_plan(&rig, options, 1);
  const int rows[] = {1, 5, MOST_ROWS, 1, 0, 5, 5};
  for (size_t i = 0; i < XGR_COUNT_OF(rows); i++) {
    check_run(&rig, steps, outputs, rows[i]);
  }
  xgr_rig_finish(&rig);
}

static void results_are_the_same_however_a_graph_is_partitioned_and_resized(void** state) {
  (void)state;
  for (uint64_t seed = 0; seed < 100; seed++) {
    uint64_t coin = seed;
    check_graph(seed, (xgr_plan_options){.target.prefers_in_tree = false});
    check_graph(seed, (xgr_plan_options){.target.prefers_in_tree = true});
    check_graph(seed, (xgr_plan_options){.keeps_in_tree = always});
    check_graph(seed, (xgr_plan_options){.keeps_in_tree = by_coin, .context = &coin});
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(results_are_the_same_however_a_graph_is_partitioned_and_resized),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
