/* random_bits: Threefry-2x32 with 20 rounds (Salmon et al., 2011), laid out as MLX and JAX do it. */
#include <string.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "ir/kernel.h"
#include "operators/operators.h"

enum { LIKE, SEED };

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  const xgr_array* like = call->inputs[LIKE];
  const xgr_array* seed = call->inputs[SEED];
  if (like->dtype != XGR_UINT8 && like->dtype != XGR_UINT16 && like->dtype != XGR_UINT32) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s is not uint8, uint16 or uint32", xgr_dtype_name(like->dtype));
  }
  if (seed->dtype != XGR_INT64 || seed->shape.rank != 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the seed must be an int64 of rank 0");
  }
  call->outputs[0]->shape = like->shape;
  return xgr_require_type(call->outputs[0], (xgr_type){like->dtype, NULL}, error);
}

static void encrypt(uint64_t seed, uint32_t x[2]) {
  static const uint8_t rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  const uint32_t keys[] = {(uint32_t)(seed >> 32), (uint32_t)seed, (uint32_t)(seed >> 32 ^ seed ^ 0x1BD11BDA)};
  for (uint32_t round = 0;; round++) {
    if (round % 4 == 0) {
      x[0] += keys[round / 4 % 3];
      x[1] += keys[(round / 4 + 1) % 3] + round / 4;
    }
    if (round == 20) {
      return;
    }
    x[0] += x[1];
    x[1] = (x[1] << rotations[round % 8] | x[1] >> (32 - rotations[round % 8])) ^ x[0];
  }
}

static size_t pair_count(const xgr_array* output) {
  return xgr_divide_up(xgr_array_size(output), 2 * sizeof(uint32_t));
}

/* The counters are the places of a word in each half of the output. One past the end counts as 0. */
static void draw(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_call* call = context;
  const uint64_t seed = (uint64_t)xgr_load_int(call->inputs[SEED], 0);
  const size_t size = xgr_array_size(call->outputs[0]);
  const size_t pairs = pair_count(call->outputs[0]);
  for (size_t i = begin; i < end; i++) {
    const size_t places[] = {i * sizeof(uint32_t), (i + pairs) * sizeof(uint32_t)};
    uint32_t words[] = {(uint32_t)i, places[1] < size ? (uint32_t)(i + pairs) : 0};
    encrypt(seed, words);
    for (size_t half = 0; half < 2 && places[half] < size; half++) {
      memcpy((char*)call->outputs[0]->data + places[half], &words[half],
             xgr_min_size(size - places[half], sizeof *words));
    }
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  xgr_parallel_for(step->context->pool, pair_count(step->call.outputs[0]), 64, draw, &step->call);
  return XGR_OK;
}

const xgr_op xgr_op_random_bits = {
    .name = "random_bits",
    .min_inputs = 2,
    .max_inputs = 2,
    .output_count = 1,
    .infer = infer,
    .plain = &(const xgr_kernel){.name = "random_bits", .strided_inputs = 1U << LIKE, .execute = execute},
};
