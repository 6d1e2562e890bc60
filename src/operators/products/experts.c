/* expert_linear: multiplies each row by the matrix of the expert that it has chosen. The matrices are read where they
 * lie, in torchao's universal packing:
 *
 *   a header of 16 int32, and then for each panel of 8 outputs, for each group of inputs:
 *     tiles of 8 outputs by 16 inputs;   8 float32 scales;   8 int32 sums, which are not needed here
 *
 * A tile has the first 8 inputs of each output, and then the other 8. With 4 bits the numbers are stored plus 8, and
 * each 16 bytes hold 16 of them in their low halves and the next 16 in their high ones. */
#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"
#include "operators/common/indices.h"
#include "operators/operators.h"

enum { X, EXPERTS, CHOICES };
enum { PANEL = 8, RUN = 8, DEPTH = 2 * RUN, TILE = PANEL * DEPTH };
enum { HEADER_SIZE = 64, MAGIC = 6712, UNIVERSAL = 1 };

static const xgr_expert_params* params_of(const xgr_call* call) { return call->params; }

static size_t panel_count(const xgr_call* call) { return xgr_divide_up((size_t)params_of(call)->outputs, PANEL); }

static size_t panel_size(const xgr_call* call) {
  const xgr_expert_params* params = params_of(call);
  const int64_t depth = call->inputs[X]->shape.dims[1];
  return (size_t)(depth * params->bits) + (size_t)(depth / params->group_size) * PANEL * 2 * sizeof(float);
}

static xgr_status check_params(const xgr_expert_params* params, xgr_error* error) {
  if (params->bits != 4 && params->bits != 8) {
    return xgr_fail(error, XGR_UNSUPPORTED, "bits is %" PRId64 ", not 4 or 8", params->bits);
  }
  if (params->group_size < DEPTH || params->group_size % DEPTH != 0 || params->outputs < 0 ||
      params->outputs > XGR_MAX_DIM) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%" PRId64 " outputs cannot be packed in groups of %" PRId64,
                    params->outputs, params->group_size);
  }
  return XGR_OK;
}

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  const xgr_array* x = call->inputs[X];
  const xgr_array* experts = call->inputs[EXPERTS];
  XGR_TRY(check_params(params_of(call), error));
  XGR_TRY(xgr_require_indices(call->inputs[CHOICES], "the choices", error));
  if (x->dtype != XGR_FLOAT32 || x->shape.rank != 2 || experts->dtype != XGR_UINT8 || experts->shape.rank != 2 ||
      !xgr_shapes_may_match(&call->inputs[CHOICES]->shape, &(xgr_shape){1, {x->shape.dims[0]}})) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "%s%s, %s%s and %s are not float32 [M, K], uint8 [E, bytes] and [M]",
                    xgr_dtype_name(x->dtype), xgr_shape_text(&x->shape).text, xgr_dtype_name(experts->dtype),
                    xgr_shape_text(&experts->shape).text, xgr_shape_text(&call->inputs[CHOICES]->shape).text);
  }
  if (x->shape.dims[1] != XGR_UNKNOWN && experts->shape.dims[1] != XGR_UNKNOWN &&
      (x->shape.dims[1] % params_of(call)->group_size != 0 ||
       (size_t)experts->shape.dims[1] < HEADER_SIZE + panel_count(call) * panel_size(call))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT,
                    "the experts %s do not hold %" PRId64 " outputs for %s in groups of %" PRId64,
                    xgr_shape_text(&experts->shape).text, params_of(call)->outputs, xgr_shape_text(&x->shape).text,
                    params_of(call)->group_size);
  }
  call->outputs[0]->shape = (xgr_shape){2, {x->shape.dims[0], params_of(call)->outputs}};
  return xgr_require_type(call->outputs[0], (xgr_type){XGR_FLOAT32, NULL}, error);
}

static const uint8_t* expert_at(const xgr_call* call, int64_t index) {
  return (const uint8_t*)call->inputs[EXPERTS]->data + index * call->inputs[EXPERTS]->shape.dims[1];
}

static void unpack_tile(const uint8_t* restrict bytes, int64_t bits, int8_t* restrict out_levels) {
  if (bits == 8) {
    memcpy(out_levels, bytes, TILE);
    return;
  }
  for (size_t start = 0; start < TILE / 2; start += DEPTH) {
    for (size_t i = 0; i < DEPTH; i++) {
      out_levels[2 * start + i] = (int8_t)((bytes[start + i] & 0xF) - 8);
      out_levels[2 * start + DEPTH + i] = (int8_t)((bytes[start + i] >> 4) - 8);
    }
  }
}

/* Adds one group to the panel's totals, and returns where the next one starts. */
static const uint8_t* add_group(const xgr_expert_params* params, const uint8_t* bytes, const float* x, float* totals) {
  float sums[PANEL][RUN] = {0};
  for (int64_t k = 0; k < params->group_size; k += DEPTH, bytes += TILE * params->bits / 8) {
    int8_t levels[TILE];
    unpack_tile(bytes, params->bits, levels);
    for (size_t n = 0; n < PANEL; n++) {
      for (size_t i = 0; i < RUN; i++) {
        sums[n][i] += (float)levels[n * RUN + i] * x[k + i] + (float)levels[(PANEL + n) * RUN + i] * x[k + RUN + i];
      }
    }
  }
  float scales[PANEL];
  memcpy(scales, bytes, sizeof scales);
  for (size_t n = 0; n < PANEL; n++) {
    float sum = 0;
    for (size_t i = 0; i < RUN; i++) {
      sum += sums[n][i];
    }
    totals[n] += sum * scales[n];
  }
  return bytes + 2 * sizeof scales;
}

static void multiply_panels(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_invocation* step = context;
  const xgr_call* call = &step->call;
  const xgr_expert_params* params = params_of(call);
  const size_t depth = (size_t)call->inputs[X]->shape.dims[1];
  const size_t width = (size_t)params->outputs;
  for (size_t item = begin; item < end; item++) {
    const size_t row = item / panel_count(call);
    const size_t panel = item % panel_count(call);
    const uint8_t* bytes =
        expert_at(call, ((const int64_t*)step->scratch)[row]) + HEADER_SIZE + panel * panel_size(call);
    float totals[PANEL] = {0};
    for (size_t k = 0; k < depth; k += (size_t)params->group_size) {
      bytes = add_group(params, bytes, (const float*)call->inputs[X]->data + row * depth + k, totals);
    }
    memcpy((float*)call->outputs[0]->data + row * width + panel * PANEL, totals,
           xgr_min_size(width - panel * PANEL, PANEL) * sizeof(float));
  }
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  step->scratch_size = (size_t)xgr_array_count(step->call.inputs[CHOICES]) * sizeof(int64_t);
  return XGR_OK;
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  const size_t rows = (size_t)call->inputs[X]->shape.dims[0];
  int64_t* choices = step->scratch;
  XGR_TRY(xgr_load_indices(call->inputs[CHOICES], call->inputs[EXPERTS]->shape.dims[0], false, choices, error));
  /* After the bits: no zero points, no bias, and the shape of a tile. */
  const int32_t header[] = {MAGIC, UNIVERSAL, (int32_t)params_of(call)->bits, 0, 0, PANEL, DEPTH, DEPTH / RUN};
  for (size_t row = 0; row < rows; row++) {
    if (memcmp(expert_at(call, choices[row]), header, sizeof header) != 0) {
      return xgr_fail(error, XGR_UNSUPPORTED,
                      "expert %" PRId64 " is not in torchao's universal packing of %" PRId64
                      " bits, without zero points or a bias",
                      choices[row], params_of(call)->bits);
    }
  }
  xgr_parallel_for(step->context->pool, rows * panel_count(call), PANEL * (size_t)call->inputs[X]->shape.dims[1],
                   multiply_panels, step);
  return XGR_OK;
}

static const xgr_field fields[] = {
    XGR_FIELD(xgr_expert_params, outputs, INT),
    XGR_FIELD(xgr_expert_params, group_size, INT),
    XGR_FIELD(xgr_expert_params, bits, INT),
};

const xgr_op xgr_op_expert_linear = {
    .name = "expert_linear",
    .min_inputs = 3,
    .max_inputs = 3,
    .output_count = 1,
    XGR_PARAMS(xgr_expert_params, fields),
    .infer = infer,
    .multiply_adds = xgr_product_multiply_adds,
    .plain = &(const xgr_kernel){.name = "expert_linear", .reshape = reshape, .execute = execute},
};
