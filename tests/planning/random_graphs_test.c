/* Rewrites and fusions against their absence. Each seed makes a graph (support/random/maker.h), which is planned once
 * literally and once optimised, for a random target and 1 to 8 threads. Both run several times with changing shapes,
 * and must give what one reference admits (support/random/reference.h).
 *
 * Usage: planning_random_graphs_test [FIRST_SEED [SECONDS]]. A seed alone is run by itself, and shows its plans. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/random/maker.h"
#include "support/random/reference.h"

enum { USUAL_SEEDS = XGR_IS_EMULATED ? 50 : 300, MOST_THREADS = 8, RUNS = 4, MOST_STATES = 16 };

static uint64_t first_seed, seed_count = USUAL_SEEDS;
static long seconds; /* If it is not 0, it ends the test instead. */
static pthreadpool_t pools[MOST_THREADS];
static size_t verdicts[XGR_UNDEFINED + 1];

/* One way to run a seed's graph. */
typedef struct side {
  const char* name;
  xgr_weight_store* weights;
  xgr_plan* plan;
  xgr_workspace* workspace;
  xgr_executor* executor;
  xgr_block states[MOST_STATES];
  const xgr_block* state_pointers[MOST_STATES];
} side;

typedef struct trial {
  uint64_t seed, state;
  xgr_maker maker;
  xgr_graph* graph;
  side sides[2];
  xgr_block states[MOST_STATES]; /* As they were before the run. */
  xgr_block data[XGR_MOST_MADE_INPUTS];
  xgr_shape shapes[XGR_MOST_MADE_INPUTS];
  xgr_tensor inputs[XGR_MOST_MADE_INPUTS];
  xgr_error error;
} trial;

static const xgr_allocator heap;

static void write_out(void* context, const char* text, size_t size) { (void)fwrite(text, 1, size, context); }

static bool by_coin(void* context, size_t node) {
  (void)node;
  return xgr_test_random(context, 2) == 0;
}

static xgr_plan_options pick_options(uint64_t* state) {
  static const xgr_cpu_features masks[] = {
      ~0U, ~0U, ~0U, XGR_CPU_AVX2 | XGR_CPU_NEON | XGR_CPU_NEON_DOT, XGR_CPU_AVX2 | XGR_CPU_NEON, 0};
  xgr_plan_options options = {.context = state};
  options.target.cpu = xgr_cpu_detect() & masks[xgr_test_random(state, XGR_COUNT_OF(masks))];
  options.target.prefers_in_tree = xgr_test_random(state, 5) > 0;
  options.target.forces_products = options.target.prefers_in_tree && xgr_test_random(state, 2) == 0;
  options.keeps_in_tree = xgr_test_random(state, 3) == 0 ? by_coin : NULL;
  return options;
}

static size_t state_size(const trial* t, size_t index) {
  return xgr_array_size(xgr_graph_array(t->graph, t->graph->states.items[index].value));
}

static void open_side(trial* t, side* s, bool is_literal) {
  static xgr_maker maker;
  xgr_error* error = &t->error;
  xgr_plan_options options = pick_options(&t->state);
  options.target.is_literal = is_literal;
  s->name = is_literal ? "literal" : "optimised";
  xgr_expect_ok(xgr_weight_store_create(heap, false, &s->weights, error), error);
  options.weights = s->weights;
  xgr_expect_ok(xgr_plan_create(xgr_make_graph(t->seed, &maker), &options, &s->plan, error), error);
  xgr_expect_ok(xgr_workspace_create(heap, &s->workspace, error), error);
  for (size_t i = 0; i < t->graph->states.count; i++) {
    assert_true(xgr_block_allocate_zeroed(heap, &s->states[i], state_size(t, i)));
    s->state_pointers[i] = &s->states[i];
  }
  const xgr_executor_options chosen = {s->workspace, pools[xgr_test_random(&t->state, MOST_THREADS)],
                                       s->state_pointers};
  xgr_expect_ok(xgr_executor_create(s->plan, &chosen, &s->executor, error), error);
  if (seed_count == 1) {
    printf("%s, for features %#x:\n", s->name, options.target.cpu);
    xgr_plan_print(s->plan, (xgr_writer){stdout, write_out});
  }
}

static void close_side(side* s) {
  xgr_executor_destroy(s->executor);
  xgr_workspace_destroy(s->workspace);
  xgr_plan_destroy(s->plan);
  xgr_weight_store_release(s->weights);
  for (size_t i = 0; i < MOST_STATES; i++) {
    xgr_block_free(heap, &s->states[i]);
  }
}

/* The plan's nodes are the graph's own, in order, less the ones that nothing reads. Each step is one of them, except
 * that XNNPACK quantises rows only within the product that reads them. */
static void expect_nothing_rewritten(const xgr_graph* graph, const xgr_plan* plan) {
  for (size_t i = 0, n = 0; i < plan->graph->nodes.count; i++, n++) {
    while (n < graph->nodes.count && graph->nodes.items[n].op != plan->graph->nodes.items[i].op) {
      n++;
    }
    assert_true(n < graph->nodes.count);
  }
  for (const xgr_step* step = plan->steps; step < plan->steps + plan->step_count; step++) {
    const xgr_array* first = xgr_graph_array(plan->graph, step->members[0]->outputs[0]);
    assert_true(step->member_count <= (xgr_array_is_quantized(first, XGR_QUANTIZED_PER_ROW) ? 2U : 1U));
  }
}

static void draw_inputs(trial* t) {
  static const int64_t lengths[] = {0, 1, 1, 2, 3, 5, 8, 13, 18};
  static const int64_t key_counts[] = {1, 2, 9, 33, 70, 131};
  const int64_t length = lengths[xgr_test_random(&t->state, XGR_COUNT_OF(lengths))];
  const int64_t key_count = key_counts[xgr_test_random(&t->state, XGR_COUNT_OF(key_counts))];
  for (size_t i = 0; i < t->maker.input_count; i++) {
    const xgr_made_input* made = &t->maker.inputs[i];
    xgr_shape* shape = &t->shapes[i];
    *shape = made->shape;
    for (int64_t* dim = shape->dims; dim < shape->dims + shape->rank; dim++) {
      *dim = *dim == XGR_LENGTH ? length : *dim == XGR_KEY_COUNT ? key_count : *dim;
    }
    xgr_array array = xgr_array_make(made->dtype, shape, NULL);
    assert_true(xgr_block_reserve(heap, &t->data[i], xgr_array_size(&array)));
    array.data = t->data[i].data;
    xgr_fill_randomly(&array, made->contents, &t->state);
    t->inputs[i] = xgr_test_tensor(made->dtype, shape, array.data);
  }
}

static xgr_array result_of(trial* t, const side* s, size_t index) {
  if (index >= t->graph->outputs.count) {
    index -= t->graph->outputs.count;
    const xgr_array* like = xgr_graph_array(t->graph, t->graph->states.items[index].value);
    return xgr_array_make(like->dtype, &like->shape, s->states[index].data);
  }
  xgr_tensor tensor;
  xgr_shape shape;
  xgr_expect_ok(xgr_executor_output(s->executor, index, &tensor, &t->error), &t->error);
  xgr_expect_ok(xgr_shape_from_dims(tensor.dims, tensor.rank, &shape, &t->error), &t->error);
  return xgr_array_make(tensor.dtype, &shape, (void*)tensor.data);
}

/* Both sides start each run from the same states, so that their errors do not add up from run to run. */
static void restore_states(const trial* t, side* s) {
  for (size_t i = 0; i < t->graph->states.count; i++) {
    if (memcmp(s->states[i].data, t->states[i].data, state_size(t, i)) != 0) {
      memcpy(s->states[i].data, t->states[i].data, state_size(t, i));
      xgr_executor_distrust_states(s->executor, false);
    }
  }
}

/* What the reference refuses may still run, as the node at fault may be one that nothing reads. */
static bool run_side(trial* t, side* s, xgr_reference* reference) {
  restore_states(t, s);
  const xgr_status status = xgr_executor_run(s->executor, t->inputs, t->maker.input_count, NULL, 0, &t->error);
  const xgr_verdict verdict = xgr_reference_verdict(reference);
  bool is_right =
      status == XGR_OK || (verdict == XGR_REFUSED && (status == XGR_INVALID_ARGUMENT || status == XGR_UNSUPPORTED));
  for (size_t i = 0; is_right && verdict == XGR_DEFINED && i < xgr_graph_result_count(t->graph); i++) {
    const xgr_array got = result_of(t, s, i);
    is_right = xgr_reference_admits(reference, i, &got, &t->error);
  }
  if (!is_right) {
    printf("seed %llu, %s: %s\n", (unsigned long long)t->seed, s->name, t->error.message);
  }
  return is_right;
}

static bool run_both(trial* t) {
  draw_inputs(t);
  xgr_reference* reference = xgr_reference_create(t->graph, t->inputs, t->states);
  const xgr_verdict verdict = xgr_reference_verdict(reference);
  verdicts[verdict]++;
  bool is_right = run_side(t, &t->sides[0], reference);
  is_right &= run_side(t, &t->sides[1], reference);
  xgr_reference_destroy(reference);
  for (size_t i = 0; verdict == XGR_DEFINED && i < t->graph->states.count; i++) {
    memcpy(t->states[i].data, t->sides[1].states[i].data, state_size(t, i));
  }
  return is_right;
}

static bool try_seed(uint64_t seed) {
  static trial t;
  t = (trial){.seed = seed, .state = seed};
  t.graph = xgr_make_graph(seed, &t.maker);
  for (size_t i = 0; i < t.graph->states.count; i++) {
    assert_true(xgr_block_allocate_zeroed(heap, &t.states[i], state_size(&t, i)));
  }
  open_side(&t, &t.sides[0], true);
  open_side(&t, &t.sides[1], false);
  expect_nothing_rewritten(t.graph, t.sides[0].plan);
  bool is_right = true;
  for (int run = 0; is_right && run < RUNS; run++) {
    is_right = run_both(&t);
  }
  close_side(&t.sides[0]);
  close_side(&t.sides[1]);
  for (size_t i = 0; i < XGR_MOST_MADE_INPUTS; i++) {
    xgr_block_free(heap, &t.data[i]);
    xgr_block_free(heap, &t.states[i % MOST_STATES]);
  }
  xgr_graph_destroy(t.graph);
  return is_right;
}

static void optimised_and_literal_graphs_agree(void** state) {
  (void)state;
  const time_t end = time(NULL) + seconds;
  size_t failures = 0;
  uint64_t count = 0;
  for (; seconds > 0 ? time(NULL) < end : count < seed_count; count++) {
    if (seconds > 0) { /* A crash then leaves its seed as the last line. */
      printf("trying %llu\n", (unsigned long long)first_seed + count);
    }
    failures += !try_seed(first_seed + count);
  }
  printf("%llu graphs: %zu runs compared, %zu refused, %zu undefined\n", (unsigned long long)count,
         verdicts[XGR_DEFINED], verdicts[XGR_REFUSED], verdicts[XGR_UNDEFINED]);
  assert_int_equal(failures, 0);
  assert_true(count < USUAL_SEEDS || verdicts[XGR_DEFINED] > count * RUNS * 4 / 5);
}

int main(int argc, char** argv) {
  first_seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
  seed_count = argc == 2 ? 1 : USUAL_SEEDS;
  seconds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
  (void)setvbuf(stdout, NULL, _IOLBF, 0);
  for (size_t i = 0; i < MOST_THREADS; i++) {
    if (xgr_pool_create(i + 1, &pools[i], NULL) != XGR_OK) {
      return EXIT_FAILURE;
    }
  }
  const struct CMUnitTest tests[] = {cmocka_unit_test(optimised_and_literal_graphs_agree)};
  const int failures = cmocka_run_group_tests(tests, NULL, NULL);
  for (size_t i = 0; i < MOST_THREADS; i++) {
    xgr_pool_destroy(pools[i]);
  }
  return failures;
}
