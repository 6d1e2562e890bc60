/* The two forms of rotary embedding, in float32. */
#include "core/loop.h"
#include "kernels/pointwise_f32.h"
#include "operators/fused.h"
#include "operators/tuned.h"

enum { OPERANDS = 3 };

static bool turns_pairs(const xgr_call* call) { return call->op == &xgr_op_rotary_pairs; }

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  xgr_shape shape = call->inputs[0]->shape;
  shape.rank -= turns_pairs(call);
  XGR_TRY(xgr_shape_broadcast(&shape, &call->inputs[1]->shape, &shape, error));
  XGR_TRY(xgr_shape_broadcast(&shape, &call->inputs[2]->shape, &shape, error));
  if (turns_pairs(call)) {
    shape.dims[shape.rank++] = 2; /* The concat that it stands for had this rank. */
  }
  call->outputs[0]->shape = shape;
  return xgr_require_type(call->outputs[0], (xgr_type){XGR_FLOAT32, NULL}, error);
}

/* The loop goes over rows. An operand whose row is not contiguous is gathered into its thread's scratch. */
typedef struct job {
  const xgr_invocation* step;
  xgr_loop rows;
  size_t length; /* Of a row of angles. */
} job;

static size_t angles_per_row(const xgr_call* call) {
  return (size_t)xgr_shape_back(&call->outputs[0]->shape, 1 + turns_pairs(call));
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  step->scratch_size =
      xgr_pool_thread_count(step->context->pool) * (OPERANDS + 1) * angles_per_row(&step->call) * sizeof(float);
  return XGR_OK;
}

static const float* row_of(const job* j, uint32_t operand, int64_t offset, float* scratch) {
  const xgr_array* array = j->step->call.inputs[operand];
  const uint32_t width = operand == 0 && turns_pairs(&j->step->call) ? 2 : 1;
  const int64_t stride = xgr_shape_back(&array->shape, width) == 1 ? 0 : array->strides[array->shape.rank - width];
  const int64_t within = width == 2 ? array->strides[array->shape.rank - 1] : 1;
  const float* data = xgr_floats_of(array) + offset;
  if (stride == width && within == 1) {
    return data;
  }
  for (size_t i = 0; i < j->length * width; i++) {
    scratch[i] = data[(int64_t)(i / width) * stride + (int64_t)(i % width) * within];
  }
  return scratch;
}

static void rotate_rows(const void* context, size_t thread, size_t begin, size_t end) {
  const job* j = context;
  const xgr_call* call = &j->step->call;
  const xgr_pointwise_f32_kernels* kernels = xgr_pointwise_f32_kernels_for(j->step->context->cpu);
  const size_t row_size = j->length * (1 + turns_pairs(call));
  float* scratch = (float*)j->step->scratch + thread * (OPERANDS + 1) * j->length;
  float* out = (float*)call->outputs[0]->data + begin * row_size;
  for (xgr_cursor at = xgr_loop_start(&j->rows, begin, end); at.count > 0; xgr_loop_advance(&j->rows, &at)) {
    for (int64_t i = 0; i < (int64_t)at.count; i++, out += row_size) {
      const float* rows[OPERANDS];
      for (uint32_t k = 0; k < OPERANDS; k++) {
        rows[k] = row_of(j, k, at.offsets[k] + i * xgr_loop_inner_stride(&j->rows, k),
                         scratch + (OPERANDS - 1 - k) * j->length);
      }
      (turns_pairs(call) ? kernels->rotate_pairs : kernels->rotate_halves)(j->length, rows[0], rows[1], rows[2], out);
    }
  }
}

static xgr_array outer_dims(const xgr_array* array, uint32_t dropped) {
  xgr_array outer = *array;
  outer.shape.rank -= outer.shape.rank < dropped ? outer.shape.rank : dropped;
  return outer;
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* call = &step->call;
  const uint32_t row_rank = 1 + turns_pairs(call);
  const xgr_array outer[] = {outer_dims(call->inputs[0], row_rank), outer_dims(call->inputs[1], 1),
                             outer_dims(call->inputs[2], 1), outer_dims(call->outputs[0], row_rank)};
  job j = {.step = step, .length = angles_per_row(call)};
  xgr_loop_init(&j.rows, &outer[OPERANDS].shape, (const xgr_array*[]){&outer[0], &outer[1], &outer[2]}, OPERANDS);
  xgr_parallel_for_flushed(step->context->pool, j.rows.count, j.length, rotate_rows, &j);
  return XGR_OK;
}

static const xgr_kernel kernel = {
    .name = "rotary_f32", .strided_inputs = XGR_ALL_INPUTS, .reshape = reshape, .execute = execute};
static const xgr_kernel* const tuned[] = {&kernel, NULL};

#define ROTARY(name_)                                                                                   \
  {                                                                                                     \
    .name = (name_), .min_inputs = OPERANDS, .max_inputs = OPERANDS, .output_count = 1, .infer = infer, \
    .plain = &kernel, .tuned = tuned                                                                    \
  }
const xgr_op xgr_op_rotary = ROTARY("rotary");
const xgr_op xgr_op_rotary_pairs = ROTARY("rotary_pairs");
