/* The Fourier transform along one axis, computed in double. */
#include <inttypes.h>

#include "core/loop.h"
#include "core/numbers.h"
#include "kernels/arrays/fft_f64.h"
#include "operators/common/indices.h"
#include "operators/operators.h"

enum { INPUT, OUTPUT };
enum { ELEMENT_COST = 64 };

static const xgr_fft_params* params_of(const xgr_call* call) { return call->params; }

static bool is_complex(const xgr_array* array) { return xgr_traits(array->dtype)->category == XGR_CLASS_COMPLEX; }

static xgr_status infer_types(const xgr_call* call, xgr_error* error) {
  const xgr_array* input = call->inputs[0];
  xgr_array* output = call->outputs[0];
  const bool is_double = input->dtype == XGR_FLOAT64 || input->dtype == XGR_COMPLEX128;
  xgr_default_type(output, (xgr_type){is_double ? XGR_COMPLEX128 : XGR_COMPLEX64, NULL});
  if (!(is_complex(input) || xgr_dtype_is_float(input->dtype)) ||
      !(is_complex(output) || xgr_dtype_is_float(output->dtype))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "it cannot turn %s into %s: both must be float or complex",
                    xgr_dtype_name(input->dtype), xgr_dtype_name(output->dtype));
  }
  return XGR_OK;
}

static xgr_status infer_fft(const xgr_call* call, xgr_error* error) {
  const xgr_shape* input = &call->inputs[0]->shape;
  const int64_t normalization = params_of(call)->normalization;
  uint32_t axis = 0;
  uint32_t next_input = 1;
  xgr_sizes sizes;
  XGR_TRY(infer_types(call, error));
  XGR_TRY(xgr_resolve_axis(xgr_given_axis(call), input->rank, &axis, error));
  XGR_TRY(xgr_resolve_sizes(call, &(xgr_ints){1, {XGR_FROM_INPUT}}, &next_input, &sizes, error));
  if (normalization < 0 || normalization > 2) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the normalization %" PRId64 " is outside 0 to 2", normalization);
  }
  const bool is_known = xgr_size_is_known(&sizes, 0);
  const int64_t length = sizes.values[0];
  const int64_t dim = input->dims[axis];
  const bool fits = is_complex(call->outputs[0]) ? dim == length : dim > length / 2;
  if (is_known && (length < 1 || (dim != XGR_UNKNOWN && !fits))) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "dim %u of shape %s does not suit a transform of length %" PRId64,
                    axis, xgr_shape_text(input).text, length);
  }
  call->outputs[0]->shape = *input;
  call->outputs[0]->shape.dims[axis] = is_known ? length : XGR_UNKNOWN;
  return XGR_OK;
}

static size_t length_of(const xgr_call* call) { return (size_t)call->outputs[0]->shape.dims[xgr_call_axis(call)]; }

/* A thread's share of the scratch: the transform's own, and then one part of each number of a line. */
static size_t work_count(size_t length) { return xgr_fft_work_count(length) + xgr_divide_up(length, 2); }

static xgr_status reshape_fft(xgr_invocation* step, xgr_error* error) {
  const size_t length = length_of(&step->call);
  size_t count = 0;
  if (!xgr_multiply_sizes(work_count(length), xgr_pool_thread_count(step->context->pool), &count) ||
      !xgr_add_sizes(count, xgr_fft_table_count(length), &count) ||
      !xgr_multiply_sizes(count, sizeof(xgr_complex), &step->scratch_size)) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "the scratch for a length of %zu is too large to address", length);
  }
  return XGR_OK;
}

/* The lines of an array, as real numbers. */
typedef struct lines {
  xgr_array parts;
  int64_t part_count; /* In each element. */
  int64_t stride;
} lines;

static lines lines_of(const xgr_array* array, uint32_t axis) {
  static const xgr_dtype part_types[] = {
      [XGR_COMPLEX32] = XGR_FLOAT16, [XGR_COMPLEX64] = XGR_FLOAT32, [XGR_COMPLEX128] = XGR_FLOAT64};
  const int64_t part_count = is_complex(array) ? 2 : 1;
  return (lines){.parts = {.dtype = part_count == 2 ? part_types[array->dtype] : array->dtype, .data = array->data},
                 .part_count = part_count,
                 .stride = array->strides[axis] * part_count};
}

/* The inverse is the forward transform between two conjugations, which `sign` makes. */
typedef struct fft_job {
  lines input, output;
  xgr_loop starts;
  size_t length;
  double sign, scale;
  const xgr_complex* tables;
  xgr_complex* work;
} fft_job;

static void load_line(const fft_job* job, int64_t offset, xgr_complex* line, double* part) {
  const lines* from = &job->input;
  const size_t given = job->output.part_count == 2 ? job->length : job->length / 2 + 1;
  xgr_load_doubles(&from->parts, offset * from->part_count, from->stride, given, part);
  XGR_FOR_UNTIL_CANCELLED (i, 0, given) {
    line[i] = (xgr_complex){part[i], 0};
  }
  if (from->part_count == 2) {
    xgr_load_doubles(&from->parts, offset * 2 + 1, from->stride, given, part);
    XGR_FOR_UNTIL_CANCELLED (i, 0, given) {
      line[i].imaginary = part[i] * job->sign;
    }
  }
  XGR_FOR_UNTIL_CANCELLED (i, given, job->length) {
    line[i] = (xgr_complex){line[job->length - i].real, -line[job->length - i].imaginary};
  }
}

static void store_line(const fft_job* job, int64_t offset, const xgr_complex* line, double* part) {
  const lines* to = &job->output;
  for (int64_t which = 0; which < to->part_count; which++) {
    XGR_FOR_UNTIL_CANCELLED (i, 0, job->length) {
      part[i] = (which == 0 ? line[i].real : line[i].imaginary * job->sign) * job->scale;
    }
    xgr_store_doubles(&to->parts, offset * to->part_count + which, to->stride, job->length, part);
  }
}

static void transform_lines(const void* context, size_t thread, size_t begin, size_t end) {
  const fft_job* job = context;
  xgr_complex* line = job->work + thread * work_count(job->length);
  double* part = (double*)(line + xgr_fft_work_count(job->length));
  for (xgr_cursor at = xgr_loop_start(&job->starts, begin, end); at.count > 0; xgr_loop_advance(&job->starts, &at)) {
    for (int64_t i = 0; i < (int64_t)at.count; i++) {
      load_line(job, at.offsets[INPUT] + i * xgr_loop_inner_stride(&job->starts, INPUT), line, part);
      xgr_fft(job->length, job->tables, line);
      store_line(job, at.offsets[OUTPUT] + i * xgr_loop_inner_stride(&job->starts, OUTPUT), line, part);
    }
  }
}

static xgr_status execute_fft(xgr_invocation* step, xgr_error* error) {
  (void)error;
  const xgr_call* call = &step->call;
  const uint32_t axis = xgr_call_axis(call);
  const size_t length = length_of(call);
  fft_job job = {.input = lines_of(call->inputs[0], axis),
                 .output = lines_of(call->outputs[0], axis),
                 .length = length,
                 .sign = params_of(call)->inverse ? -1 : 1,
                 .scale = pow((double)length, -0.5 * (double)params_of(call)->normalization),
                 .tables = step->scratch,
                 .work = (xgr_complex*)step->scratch + xgr_fft_table_count(length)};
  xgr_shape starts = call->outputs[0]->shape;
  starts.dims[axis] = 1;
  xgr_loop_init(&job.starts, &starts, (const xgr_array*[]){call->inputs[0], call->outputs[0]}, 2);
  xgr_fft_fill_tables(length, step->scratch, job.work);
  xgr_parallel_for(step->context->pool, job.starts.count, length * ELEMENT_COST, transform_lines, &job);
  return XGR_OK;
}

static const xgr_field fields[] = {
    XGR_FIELD(xgr_fft_params, axis, INT),
    XGR_FIELD(xgr_fft_params, inverse, BOOL),
    XGR_FIELD(xgr_fft_params, normalization, INT),
};

const xgr_op xgr_op_fft = {
    .name = "fft",
    .min_inputs = 2,
    .max_inputs = 2,
    .output_count = 1,
    .first_size_input = 1,
    .flags = XGR_OP_READS_SIZES,
    XGR_PARAMS(xgr_fft_params, fields),
    .infer = infer_fft,
    .plain =
        &(const xgr_kernel){
            .name = "fft", .strided_inputs = XGR_ALL_INPUTS, .reshape = reshape_fft, .execute = execute_fft},
};
