#include "operators/chain.h"

#include "core/numbers.h"
#include "kernels/move.h"
#include "kernels/pointwise_f32.h"
#include "operators/operators.h"
#include "operators/tuned.h"

enum { CHUNK = 256 };

/* XGR_FUNCTION_COUNT if it has none. */
static xgr_function_f32 function_of(const xgr_op* op) {
#define MATCH(name) op == &xgr_op_##name ? XGR_FUNCTION_##name:
  return XGR_EACH_UNARY_F32(MATCH) XGR_EACH_BINARY_F32(MATCH) XGR_FUNCTION_COUNT;
#undef MATCH
}

bool xgr_chain_takes(const xgr_op* op) { return op == &xgr_op_clamp || function_of(op) != XGR_FUNCTION_COUNT; }

typedef struct job {
  const xgr_call* call;
  const xgr_pointwise_f32_kernels* kernels;
  const xgr_link* links;
  size_t link_count;
  xgr_function_f32 functions[XGR_CHAIN_LINKS];
  xgr_loop loop;
} job;

typedef struct registers {
  const float* values[XGR_CHAIN_INPUTS + XGR_CHAIN_LINKS];
  _Alignas(32) float chunks[XGR_CHAIN_INPUTS + XGR_CHAIN_LINKS][CHUNK];
  _Alignas(32) float numbers[XGR_CHAIN_LINKS][CHUNK];
} registers;

static void run_links(const job* j, registers* r, size_t count, float* output) {
  for (size_t i = 0; i < j->link_count; i++) {
    const xgr_link* link = &j->links[i];
    const float* a = link->operands[0] == XGR_CHAIN_NUMBER ? r->numbers[i] : r->values[link->operands[0]];
    const float* b = link->operands[1] == XGR_CHAIN_NUMBER ? r->numbers[i] : r->values[link->operands[1]];
    float* result = i + 1 == j->link_count ? output : r->chunks[XGR_CHAIN_INPUTS + i];
    if (j->functions[i] != XGR_FUNCTION_COUNT) {
      j->kernels->map[j->functions[i]](count, a, b, result);
      a = result;
    }
    if (a != result || !xgr_range_is_full(link->range)) {
      j->kernels->clamp(count, a, (float)link->range.min, (float)link->range.max, result);
    }
    r->values[XGR_CHAIN_INPUTS + i] = result;
  }
}

/* Short runs are gathered until they fill a chunk, as broadcasting over few channels makes many of them. */
typedef struct gathering {
  size_t count;
  float* output;
} gathering;

static void flush(const job* j, registers* r, gathering* g) {
  run_links(j, r, g->count, g->output);
  *g = (gathering){0, g->output + g->count};
}

static void add_run(const job* j, registers* r, const xgr_cursor* at, size_t done, size_t count, gathering* g) {
  const bool is_alone = g->count == 0 && count >= CHUNK / 4;
  for (uint32_t k = 0; k < j->call->input_count; k++) {
    const int64_t stride = xgr_loop_inner_stride(&j->loop, k);
    const float* data = xgr_floats_of(j->call->inputs[k]) + at->offsets[k] + (int64_t)done * stride;
    r->values[k] = is_alone && stride == 1 ? data : r->chunks[k];
    if (r->values[k] != data && !(is_alone && stride == 0 && done >= (size_t)2 * CHUNK)) {
      xgr_move_row(sizeof *data, count, data, stride, r->chunks[k] + g->count, 1);
    }
  }
  g->count += count;
  if (is_alone || g->count > CHUNK * 3 / 4) {
    flush(j, r, g);
  }
}

static void compute_range(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const job* j = context;
  registers r;
  r.values[0] = r.values[1] = NULL;
  for (size_t i = 0; i < j->link_count; i++) {
    if (j->links[i].operands[0] == XGR_CHAIN_NUMBER || j->links[i].operands[1] == XGR_CHAIN_NUMBER) {
      xgr_move_row(sizeof(float), xgr_min_size(end - begin, CHUNK), &j->links[i].number, 0, r.numbers[i], 1);
    }
  }
  gathering g = {0, (float*)j->call->outputs[0]->data + begin};
  for (xgr_cursor at = xgr_loop_start(&j->loop, begin, end); at.count > 0; xgr_loop_advance(&j->loop, &at)) {
    for (size_t done = 0; done < at.count;) {
      const size_t count = xgr_min_size(at.count - done, CHUNK - g.count);
      add_run(j, &r, &at, done, count, &g);
      done += count;
    }
  }
  if (g.count > 0) {
    flush(j, &r, &g);
  }
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* call = &step->call;
  const xgr_chain_params* params = call->op == &xgr_op_chain ? call->params : NULL;
  const xgr_link lone = {call->op, {0, call->input_count > 1}, 0, call->range};
  job j = {.call = call,
           .kernels = xgr_pointwise_f32_kernels_for(step->context->cpu),
           .links = params != NULL ? params->links : &lone,
           .link_count = params != NULL ? (size_t)params->link_count : 1};
  for (size_t i = 0; i < j.link_count; i++) {
    j.functions[i] = function_of(j.links[i].op);
  }
  xgr_loop_init(&j.loop, &call->outputs[0]->shape, call->inputs, call->input_count);
  xgr_parallel_for_flushed(step->context->pool, j.loop.count, j.link_count, compute_range, &j);
  return XGR_OK;
}

static const char* declines(const xgr_call* call, xgr_cpu_features cpu) {
  const xgr_op* op = call->op;
  const bool beats_xnnpack = op == &xgr_op_chain || op == &xgr_op_minimum || op == &xgr_op_maximum ||
                             op == &xgr_op_silu || op == &xgr_op_hardsigmoid || op == &xgr_op_gelu_tanh ||
                             op == &xgr_op_exp || op == &xgr_op_erf || op == &xgr_op_sqrt || op == &xgr_op_rsqrt;
  (void)cpu;
  return beats_xnnpack ? xgr_declines_unless_float32(call) : "XNNPACK's kernel is as fast";
}

const xgr_kernel xgr_chain_kernel = {.name = "chain_f32",
                                     .strided_inputs = XGR_ALL_INPUTS,
                                     .in_place_inputs = XGR_ALL_INPUTS,
                                     .declines = declines,
                                     .execute = execute};

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  xgr_array* output = call->outputs[0];
  output->shape = call->inputs[0]->shape;
  for (uint32_t i = 1; i < call->input_count; i++) {
    XGR_TRY(xgr_shape_broadcast(&output->shape, &call->inputs[i]->shape, &output->shape, error));
  }
  return xgr_require_type(output, (xgr_type){XGR_FLOAT32, NULL}, error);
}

static const xgr_field fields[] = {XGR_FIELD(xgr_chain_params, link_count, INT)};

/* It is made by the last pass, as its fields do not describe it. */
const xgr_op xgr_op_chain = {
    .name = "chain",
    .min_inputs = 1,
    .max_inputs = XGR_CHAIN_INPUTS,
    .output_count = 1,
    XGR_PARAMS(xgr_chain_params, fields),
    .infer = infer,
    .tuned = (const xgr_kernel* const[]){&xgr_chain_kernel, NULL},
};
