/* gated_delta_rule: linear attention, whose memory is one matrix for each head. For each token in turn:
 *
 *   state *= decay;   state += key (beta (value - key' state))';   result = query' state */
#include <string.h>

#include "ir/kernel.h"
#include "operators/operators.h"

enum { QUERY, KEY, VALUE, DECAY, BETA, STATE, INPUT_COUNT };
enum { RESULT, NEXT_STATE };
enum { BATCH, HEADS, TOKENS, WIDTH };

static bool heads_fit(int64_t query_heads, int64_t key_heads) {
  return query_heads == XGR_UNKNOWN || key_heads == XGR_UNKNOWN ||
         (key_heads > 0 ? query_heads % key_heads == 0 : query_heads == 0);
}

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  static const char* const names[] = {"query", "key", "value", "decay", "beta", "state"};
  const int64_t* key = call->inputs[KEY]->shape.dims;
  const int64_t query_heads = call->inputs[QUERY]->shape.dims[HEADS];
  const int64_t value_width = call->inputs[VALUE]->shape.dims[WIDTH];
  const xgr_shape wanted[] = {
      [QUERY] = {4, {key[BATCH], XGR_UNKNOWN, key[TOKENS], key[WIDTH]}},
      [KEY] = {4, {XGR_UNKNOWN, XGR_UNKNOWN, XGR_UNKNOWN, XGR_UNKNOWN}},
      [VALUE] = {4, {key[BATCH], key[HEADS], key[TOKENS], XGR_UNKNOWN}},
      [DECAY] = {call->inputs[DECAY]->shape.rank == 3 ? 3 : 4, {key[BATCH], key[HEADS], key[TOKENS], key[WIDTH]}},
      [BETA] = {3, {key[BATCH], key[HEADS], key[TOKENS]}},
      [STATE] = {4, {key[BATCH], key[HEADS], key[WIDTH], value_width}},
  };
  for (uint32_t i = 0; i < INPUT_COUNT; i++) {
    const xgr_array* input = call->inputs[i];
    if (input->dtype != XGR_FLOAT32 || !xgr_shapes_may_match(&input->shape, &wanted[i])) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "the %s is %s%s, but must be float32%s", names[i],
                      xgr_dtype_name(input->dtype), xgr_shape_text(&input->shape).text,
                      xgr_shape_text(&wanted[i]).text);
    }
  }
  if (!heads_fit(query_heads, key[HEADS])) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the heads of the query %s are no multiple of those of the key %s",
                    xgr_shape_text(&call->inputs[QUERY]->shape).text, xgr_shape_text(&call->inputs[KEY]->shape).text);
  }
  call->outputs[RESULT]->shape = (xgr_shape){4, {key[BATCH], query_heads, key[TOKENS], value_width}};
  call->outputs[NEXT_STATE]->shape = call->inputs[STATE]->shape;
  XGR_TRY(xgr_require_type(call->outputs[RESULT], (xgr_type){XGR_FLOAT32, NULL}, error));
  return xgr_require_type(call->outputs[NEXT_STATE], (xgr_type){XGR_FLOAT32, NULL}, error);
}

static size_t dim_of(const xgr_call* call, uint32_t input, uint32_t axis) {
  return (size_t)call->inputs[input]->shape.dims[axis];
}

static const float* floats_at(const xgr_call* call, uint32_t input, size_t offset) {
  return (const float*)call->inputs[input]->data + offset;
}

static void add_scaled(float* restrict totals, const float* restrict values, float scale, size_t count) {
  for (size_t i = 0; i < count; i++) {
    totals[i] += values[i] * scale;
  }
}

static void decay_and_recall(float* restrict row, float decay, float key, float* restrict recalled, size_t count) {
  for (size_t i = 0; i < count; i++) {
    row[i] *= decay;
    recalled[i] += row[i] * key;
  }
}

/* `token` counts those of all the key heads. `change` has room for one value. */
static void learn(const xgr_call* call, size_t token, float* state, float* change) {
  const size_t rows = dim_of(call, KEY, WIDTH);
  const size_t columns = dim_of(call, VALUE, WIDTH);
  const bool decays_by_row = call->inputs[DECAY]->shape.rank == 4;
  const float* key = floats_at(call, KEY, token * rows);
  const float* value = floats_at(call, VALUE, token * columns);
  const float beta = *floats_at(call, BETA, token);
  memset(change, 0, columns * sizeof *change);
  for (size_t r = 0; r < rows; r++) {
    const float decay = *floats_at(call, DECAY, decays_by_row ? token * rows + r : token);
    decay_and_recall(state + r * columns, decay, key[r], change, columns);
  }
  for (size_t c = 0; c < columns; c++) {
    change[c] = (value[c] - change[c]) * beta;
  }
  for (size_t r = 0; r < rows; r++) {
    add_scaled(state + r * columns, change, key[r], columns);
  }
}

/* `token` counts those of all the query heads. */
static void answer(const xgr_call* call, size_t token, const float* state) {
  const size_t rows = dim_of(call, KEY, WIDTH);
  const size_t columns = dim_of(call, VALUE, WIDTH);
  float* result = (float*)call->outputs[RESULT]->data + token * columns;
  memset(result, 0, columns * sizeof *result);
  for (size_t r = 0; r < rows; r++) {
    add_scaled(result, state + r * columns, *floats_at(call, QUERY, token * rows + r), columns);
  }
}

static size_t state_count(const xgr_call* call) { return dim_of(call, KEY, WIDTH) * dim_of(call, VALUE, WIDTH); }

static void run_heads(const void* context, size_t thread, size_t begin, size_t end) {
  const xgr_invocation* step = context;
  const xgr_call* call = &step->call;
  const size_t tokens = dim_of(call, KEY, TOKENS);
  const size_t group = dim_of(call, QUERY, HEADS) / dim_of(call, KEY, HEADS);
  const size_t count = state_count(call);
  for (size_t head = begin; head < end; head++) {
    float* state = (float*)call->outputs[NEXT_STATE]->data + head * count;
    if (count > 0) {
      memcpy(state, floats_at(call, STATE, head * count), count * sizeof *state);
    }
    for (size_t t = 0; t < tokens && !xgr_is_cancelled(); t++) {
      learn(call, head * tokens + t, state, (float*)step->scratch + thread * dim_of(call, VALUE, WIDTH));
      for (size_t query_head = head * group; query_head < (head + 1) * group; query_head++) {
        answer(call, query_head * tokens + t, state);
      }
    }
  }
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  step->scratch_size = xgr_pool_thread_count(step->context->pool) * dim_of(&step->call, VALUE, WIDTH) * sizeof(float);
  return XGR_OK;
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* call = &step->call;
  xgr_parallel_for(step->context->pool, dim_of(call, KEY, BATCH) * dim_of(call, KEY, HEADS),
                   (1 + 3 * dim_of(call, KEY, TOKENS)) * state_count(call), run_heads, step);
  return XGR_OK;
}

static uint64_t multiply_adds(const xgr_call* call) {
  return (uint64_t)(2 * xgr_array_count(call->inputs[KEY]) + xgr_array_count(call->inputs[QUERY])) *
         dim_of(call, VALUE, WIDTH);
}

const xgr_op xgr_op_gated_delta_rule = {
    .name = "gated_delta_rule",
    .min_inputs = INPUT_COUNT,
    .max_inputs = INPUT_COUNT,
    .output_count = 2,
    .infer = infer,
    .multiply_adds = multiply_adds,
    .plain = &(const xgr_kernel){.name = "gated_delta_rule", .reshape = reshape, .execute = execute},
};
