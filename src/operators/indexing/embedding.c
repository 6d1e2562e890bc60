/* quantized_embedding: looks up rows of a table of small integers, and dequantises only those. */
#include <inttypes.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "ir/kernel.h"
#include "operators/operators.h"

enum { TABLE, INDICES, SCALES, ZERO_POINTS };
enum { CHUNK = 256 };

static int64_t bits_of(const xgr_call* call) { return ((const xgr_embedding_params*)call->params)->bits; }

static int64_t group_count(const xgr_call* call) {
  const xgr_shape* scales = &call->inputs[SCALES]->shape;
  return scales->rank == 2 ? scales->dims[1] : 1;
}

static bool is_stored(const xgr_call* call) { return xgr_array_storage(call->inputs[TABLE]) != NULL; }

/* A table in a storage format has its scales within it. */
static xgr_status check_stored_table(const xgr_call* call, int64_t* out_width, xgr_error* error) {
  const xgr_shape* table = &call->inputs[TABLE]->shape;
  *out_width = xgr_shape_back(table, 1);
  return table->rank == 2
             ? XGR_OK
             : xgr_fail(error, XGR_INVALID_ARGUMENT, "the table %s is no matrix", xgr_shape_text(table).text);
}

static xgr_status check_plain_table(const xgr_call* call, int64_t* out_width, xgr_error* error) {
  if (xgr_call_input(call, SCALES) == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the table has no scales");
  }
  const int64_t bits = bits_of(call);
  const xgr_dtype dtype = call->inputs[TABLE]->dtype;
  if (bits != 2 && bits != 4 && bits != 8) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "bits is %" PRId64 ", not 2, 4 or 8", bits);
  }
  if (dtype != XGR_UINT8 && (dtype != XGR_INT8 || bits != 8)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "a table of %" PRId64 "-bit numbers cannot be %s", bits,
                    xgr_dtype_name(dtype));
  }
  const xgr_shape* table = &call->inputs[TABLE]->shape;
  const xgr_shape* scales = &call->inputs[SCALES]->shape;
  const xgr_array* zero_points = xgr_call_input(call, ZERO_POINTS);
  const int64_t bytes = xgr_shape_back(table, 1);
  const int64_t width = bytes == XGR_UNKNOWN ? XGR_UNKNOWN : bytes * 8 / bits_of(call);
  const int64_t groups = group_count(call);
  if (table->rank != 2 || scales->rank < 1 || scales->rank > 2 ||
      !xgr_dims_may_match(table->dims[0], scales->dims[0]) || groups == 0 ||
      (width > 0 && groups > 0 && width % groups != 0)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the scales %s do not cut the rows of the table %s into equal groups",
                    xgr_shape_text(scales).text, xgr_shape_text(table).text);
  }
  if (zero_points != NULL && !xgr_shapes_may_match(&zero_points->shape, scales)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the zero points are %s, but the scales are %s",
                    xgr_shape_text(&zero_points->shape).text, xgr_shape_text(scales).text);
  }
  *out_width = width;
  return XGR_OK;
}

static xgr_status infer_embedding(const xgr_call* call, xgr_error* error) {
  int64_t width = 0;
  XGR_TRY(is_stored(call) ? check_stored_table(call, &width, error) : check_plain_table(call, &width, error));
  if (!xgr_dtype_is_integer(call->inputs[INDICES]->dtype)) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the indices must be integers, not %s",
                    xgr_dtype_name(call->inputs[INDICES]->dtype));
  }
  xgr_default_type(call->outputs[0], (xgr_type){.dtype = XGR_FLOAT32});
  XGR_TRY(xgr_require_real(call, error));
  xgr_shape shape = call->inputs[INDICES]->shape;
  if (shape.rank == XGR_MAX_RANK) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "indices of %d dims leave none for the rows", XGR_MAX_RANK);
  }
  shape.dims[shape.rank++] = width;
  call->outputs[0]->shape = shape;
  return XGR_OK;
}

static int level_at(const xgr_array* table, int64_t bits, int64_t element) {
  const uint8_t* bytes = table->data;
  if (bits == 4) {
    return (bytes[element / 2] >> (element % 2 == 0 ? 4 : 0) & 15) - 8;
  }
  if (bits == 2) {
    return (bytes[element / 4] >> (element % 4 * 2) & 3) - 2;
  }
  return table->dtype == XGR_INT8 ? (int8_t)bytes[element] : bytes[element];
}

/* Groups are numbered through the whole table, and through the whole output. */
static void dequantize_group(const xgr_call* call, int64_t from, int64_t to, int64_t length) {
  const xgr_array* zero_points = xgr_call_input(call, ZERO_POINTS);
  const float scale = (float)xgr_load_double(call->inputs[SCALES], from);
  const float zero_point = zero_points != NULL ? (float)xgr_load_double(zero_points, from) : 0;
  const int64_t bits = bits_of(call);
  float values[CHUNK];
  for (int64_t done = 0; done < length; done += CHUNK) {
    const int64_t count = xgr_min_int(length - done, CHUNK);
    for (int64_t i = 0; i < count; i++) {
      values[i] = ((float)level_at(call->inputs[TABLE], bits, from * length + done + i) - zero_point) * scale;
    }
    xgr_store_floats(call->outputs[0], to * length + done, 1, (size_t)count, values);
  }
}

static void compute_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_call* call = context;
  const int64_t groups = group_count(call);
  const int64_t length = xgr_shape_back(&call->outputs[0]->shape, 1) / groups;
  for (int64_t row = (int64_t)begin; row < (int64_t)end; row++) {
    const int64_t index = xgr_load_int(call->inputs[INDICES], row);
    for (int64_t group = 0; group < groups; group++) {
      dequantize_group(call, index * groups + group, row * groups + group, length);
    }
  }
}

static void read_stored_rows(const void* context, size_t thread, size_t begin, size_t end) {
  (void)thread;
  const xgr_call* call = context;
  const int64_t width = call->inputs[TABLE]->shape.dims[1];
  float values[CHUNK];
  for (int64_t row = (int64_t)begin; row < (int64_t)end; row++) {
    const int64_t index = xgr_load_int(call->inputs[INDICES], row);
    for (int64_t done = 0; done < width; done += CHUNK) {
      const size_t count = (size_t)xgr_min_int(width - done, CHUNK);
      xgr_load_floats(call->inputs[TABLE], index * width + done, 1, count, values);
      xgr_store_floats(call->outputs[0], row * width + done, 1, count, values);
    }
  }
}

static xgr_status execute_embedding(xgr_invocation* step, xgr_error* error) {
  const xgr_call* call = &step->call;
  const int64_t count = xgr_array_count(call->inputs[INDICES]);
  const int64_t rows = call->inputs[TABLE]->shape.dims[0];
  for (int64_t i = 0; i < count; i++) {
    const int64_t index = xgr_load_int(call->inputs[INDICES], i);
    if (index < 0 || index >= rows) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT,
                      "index %" PRId64 " is %" PRId64 ", outside the table's rows 0..%" PRId64, i, index, rows - 1);
    }
  }
  xgr_parallel_for(step->context->pool, (size_t)count, 4 * (size_t)xgr_shape_back(&call->outputs[0]->shape, 1),
                   is_stored(call) ? read_stored_rows : compute_rows, call);
  return XGR_OK;
}

static const xgr_field embedding_fields[] = {XGR_FIELD(xgr_embedding_params, bits, INT)};

const xgr_op xgr_op_quantized_embedding = {
    .name = "quantized_embedding",
    .min_inputs = 2,
    .max_inputs = 4,
    .output_count = 1,
    XGR_PARAMS(xgr_embedding_params, embedding_fields),
    .infer = infer_embedding,
    .plain = &(const xgr_kernel){.name = "quantized_embedding", .execute = execute_embedding},
};
