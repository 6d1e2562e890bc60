/* random: draws from SplitMix64. With a seed, an element depends only on that and on how many the instance has drawn
 * before it, so results repeat whatever the number of threads. Without, each run takes a new seed from the system, so
 * that even a forked process draws numbers of its own. */
#include <float.h>
#include <inttypes.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "core/os/system.h"
#include "ir/kernel.h"
#include "operators/operators.h"

#define TWO_PI 6.28318530717958647693

enum { CHUNK = 256 };

typedef struct generator {
  uint64_t stream, drawn;
} generator;

/* Of the types that can be drawn; else 0. A uniform number with no more bits than this cannot round up to 1. */
static int significand_bits(xgr_dtype dtype) {
  static const uint8_t bits[] = {
      [XGR_FLOAT16] = 11, [XGR_BFLOAT16] = 8, [XGR_FLOAT32] = FLT_MANT_DIG, [XGR_FLOAT64] = DBL_MANT_DIG};
  return (size_t)dtype < XGR_COUNT_OF(bits) ? bits[dtype] : 0;
}

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  xgr_array* output = call->outputs[0];
  uint32_t next_input = 0;
  xgr_sizes sizes;
  XGR_TRY(xgr_resolve_sizes(call, &((const xgr_random_params*)call->params)->shape, &next_input, &sizes, error));
  output->shape = (xgr_shape){.rank = sizes.count};
  for (uint32_t i = 0; i < sizes.count; i++) {
    if (sizes.values[i] < 0) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "dim %u cannot be %" PRId64, i, sizes.values[i]);
    }
    output->shape.dims[i] = xgr_size_is_known(&sizes, i) ? sizes.values[i] : XGR_UNKNOWN;
  }
  xgr_default_type(output, (xgr_type){XGR_FLOAT32, NULL});
  return significand_bits(output->dtype) > 0
             ? XGR_OK
             : xgr_fail(error, XGR_UNSUPPORTED, "%s cannot be drawn at random", xgr_dtype_name(output->dtype));
}

static uint64_t split_mix(uint64_t seed, uint64_t position) {
  uint64_t x = seed + (position + 1) * UINT64_C(0x9E3779B97F4A7C15);
  x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
  return x ^ x >> 31;
}

/* In [0, 1). */
static double uniform(uint64_t stream, uint64_t position, int bits) {
  return (double)(split_mix(stream, position) >> (64 - bits)) / (double)(UINT64_C(1) << bits);
}

/* Box and Muller's method. */
static double normal(uint64_t stream, uint64_t position) {
  return sqrt(-2 * log(1 - uniform(stream, 2 * position, DBL_MANT_DIG))) *
         cos(TWO_PI * uniform(stream, 2 * position + 1, DBL_MANT_DIG));
}

static void draw(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_invocation* step = context;
  const xgr_random_params* params = step->call.params;
  const xgr_array* output = step->call.outputs[0];
  const uint64_t stream = ((const generator*)step->state)->stream;
  const uint64_t drawn = ((const generator*)step->state)->drawn;
  const int bits = significand_bits(output->dtype);
  for (size_t done = begin; done < end; done += CHUNK) {
    double values[CHUNK];
    const size_t count = xgr_min_size(end - done, CHUNK);
    for (size_t i = 0; i < count; i++) {
      values[i] = params->normal ? normal(stream, drawn + done + i) : uniform(stream, drawn + done + i, bits);
    }
    xgr_store_doubles(output, (int64_t)done, 1, count, values);
  }
}

static xgr_status prepare(xgr_invocation* step, xgr_error* error) {
  step->state = xgr_allocate(step->context->allocator, 1, sizeof(generator));
  return step->state != NULL ? XGR_OK : xgr_out_of_memory(error);
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  generator* self = step->state;
  const xgr_digest seed = step->context->seed;
  const size_t count = (size_t)xgr_array_count(step->call.outputs[0]);
  self->stream = split_mix(xgr_digest_is_none(seed) ? xgr_system_entropy() : seed.low,
                           (uint64_t)((const xgr_random_params*)step->call.params)->seed);
  xgr_parallel_for(step->context->pool, count, 16, draw, step);
  self->drawn += count;
  return XGR_OK;
}

static void release(xgr_invocation* step) { xgr_free(step->context->allocator, step->state); }

static const xgr_field fields[] = {
    XGR_FIELD(xgr_random_params, shape, INTS),
    XGR_FIELD(xgr_random_params, seed, INT),
    XGR_FIELD(xgr_random_params, normal, BOOL),
};

const xgr_op xgr_op_random = {
    .name = "random",
    .max_inputs = XGR_MAX_RANK,
    .output_count = 1,
    .flags = XGR_OP_READS_SIZES | XGR_OP_OPAQUE,
    XGR_PARAMS(xgr_random_params, fields),
    .infer = infer,
    .plain = &(const xgr_kernel){.name = "random", .prepare = prepare, .execute = execute, .release = release},
};
