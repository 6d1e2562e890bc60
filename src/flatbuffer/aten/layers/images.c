/* Pooling and resizing. */
#include "flatbuffer/aten/layers/images.h"

#include <inttypes.h>

xgr_value_id xgr_aten_image(xgr_aten* call, uint32_t spatial_dims) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, 0);
  const xgr_shape shape = xgr_emitted(emitter, x).shape;
  if (shape.rank != spatial_dims + 1 && shape.rank != spatial_dims + 2) {
    return xgr_emit_failure(emitter, XGR_INVALID_ARGUMENT, "the input %s is not an image with %" PRIu32 " spatial dims",
                            xgr_shape_text(&shape).text, spatial_dims);
  }
  return xgr_emit_move_axis(emitter, shape.rank == spatial_dims + 1 ? xgr_emit_unsqueeze(emitter, x, 0) : x, 1, -1);
}

void xgr_aten_set_image(xgr_aten* call, uint32_t argument, xgr_value_id image) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id batch = xgr_emit_move_axis(emitter, image, -1, 1);
  const bool has_batch = xgr_aten_declared(call, 0).sizes.rank == xgr_emitted_rank(emitter, batch);
  xgr_aten_set(call, argument, has_batch ? batch : xgr_emit_squeeze(emitter, batch, 0));
}

xgr_ints xgr_aten_spatial_list(xgr_aten* call, uint32_t argument, uint32_t spatial_dims) {
  xgr_ints list = xgr_aten_ints(call, argument);
  if (list.count == 1) {
    while (list.count < spatial_dims) {
      list.values[list.count++] = list.values[0];
    }
  }
  return list;
}

/* Pooling. A row's variant is the number of spatial dims. */

static xgr_pool_params pool_params(xgr_aten* call, uint32_t ceil_mode_argument) {
  const uint32_t spatial_dims = (uint32_t)call->row->variant;
  xgr_pool_params params = {.size = xgr_aten_spatial_list(call, 1, spatial_dims)};
  params.window.stride = xgr_aten_length(call, 2) > 0 ? xgr_aten_spatial_list(call, 2, spatial_dims) : params.size;
  params.window.pad_before = params.window.pad_after = xgr_aten_spatial_list(call, 3, spatial_dims);
  params.ceil_mode = xgr_aten_bool(call, ceil_mode_argument);
  return params;
}

/* The values have a node of their own, which XNNPACK can take. */
static void translate_max_pool(xgr_aten* call) {
  const xgr_value_id image = xgr_aten_image(call, (uint32_t)call->row->variant);
  xgr_pool_params params = pool_params(call, 5);
  params.window.dilation = xgr_aten_spatial_list(call, 4, (uint32_t)call->row->variant);
  xgr_aten_set_image(call, 6, xgr_emit(call->emitter, &xgr_op_max_pool, &params, image));
  xgr_aten_set_image(call, 7, xgr_emit(call->emitter, &xgr_op_max_pool_indices, &params, image));
}

static void translate_average_pool(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  xgr_value_id image = xgr_aten_image(call, (uint32_t)call->row->variant);
  xgr_pool_params params = pool_params(call, 4);
  xgr_pad_params border = {.before.count = xgr_emitted_rank(emitter, image)};
  for (uint32_t i = 0; i < (uint32_t)call->row->variant; i++) {
    border.before.values[i + 1] = xgr_ints_at(&params.window.pad_before, i, 0);
    params.counts_padding = params.counts_padding || (border.before.values[i + 1] != 0 && xgr_aten_bool(call, 5));
  }
  if (!xgr_aten_is_none(call, 6) && (params.divisor = xgr_aten_int(call, 6)) == 0) {
    (void)xgr_emit_failure(emitter, XGR_INVALID_ARGUMENT, "the divisor is 0");
  }
  if (params.counts_padding && !params.ceil_mode) {
    /* XNNPACK counts zeros only if they are in the image. */
    border.after = border.before;
    image = xgr_emit(emitter, &xgr_op_pad, &border, image);
    params.window.pad_before = params.window.pad_after = (xgr_ints){0};
    params.counts_padding = false;
  }
  xgr_aten_set_image(call, 7, xgr_emit(emitter, &xgr_op_average_pool, &params, image));
}

/* An operator that takes xgr_resize_params. */
static void emit_resized(xgr_emitter* emitter, const xgr_op* op, xgr_value_id image, const xgr_size_list* size,
                         bool align_corners, xgr_value_id* out_values) {
  xgr_value_id inputs[1 + XGR_MAX_RANK] = {image};
  size_t count = 1;
  const xgr_resize_params params = {xgr_size_list_split(size, inputs, &count), align_corners};
  xgr_emit_outputs(emitter, &(xgr_node_spec){.op = op, .params = &params, .inputs = inputs, .input_count = count},
                   out_values);
}

static void translate_adaptive_pool(xgr_aten* call) {
  const xgr_op* op = call->row->op;
  const xgr_value_id image = xgr_aten_image(call, (uint32_t)call->row->variant);
  const xgr_size_list size = xgr_aten_sizes(call, 1);
  xgr_reduce_params whole = {.keep_dims = true};
  for (uint32_t i = 0; i < size.count && xgr_size_is(size.items[i], 1); i++) {
    whole.axes.values[whole.axes.count++] = i + 1;
  }
  xgr_value_id results[2] = {XGR_NO_VALUE, XGR_NO_VALUE};
  if (op == &xgr_op_adaptive_average_pool && whole.axes.count == (uint32_t)call->row->variant) {
    results[0] = xgr_emit(call->emitter, &xgr_op_mean, &whole, image);
  } else {
    emit_resized(call->emitter, op, image, &size, false, results);
  }
  for (uint32_t i = 0; i < (op == &xgr_op_adaptive_max_pool ? 2U : 1U); i++) {
    xgr_aten_set_image(call, 2 + i, results[i]);
  }
}

/* Resizing. A row's variant is the filter. */

typedef struct resizing {
  xgr_size_list size; /* Empty if the scales give it. */
  double scales[2];   /* 0 where not given. */
  bool align_corners;
} resizing;

/* The width goes first, as in PyTorch, which rounds integers after each dim but halves only at the end. */
static xgr_value_id emit_resampled(xgr_aten* call, xgr_value_id image, const resizing* request) {
  xgr_emitter* emitter = call->emitter;
  const xgr_dtype dtype = xgr_emitted_dtype(emitter, image);
  if (call->row->variant != XGR_FILTER_NEAREST && (dtype == XGR_FLOAT16 || dtype == XGR_BFLOAT16)) {
    image = xgr_emit_convert(emitter, image, XGR_FLOAT32);
  }
  for (uint32_t i = 2; i-- > 0;) {
    xgr_value_id inputs[2] = {image};
    size_t count = 1;
    const xgr_size_list size = {request->size.count > 0, {request->size.items[i]}};
    const xgr_resample_params params = {.axis = 1 + i,
                                        .size = xgr_size_list_split(&size, inputs, &count),
                                        .scale = request->scales[i],
                                        .filter = call->row->variant,
                                        .align_corners = request->align_corners};
    image = xgr_emit_node(
        emitter, &(xgr_node_spec){.op = &xgr_op_resample, .params = &params, .inputs = inputs, .input_count = count});
  }
  return image;
}

/* Turns the scales into a size, if that changes nothing: when each makes a whole number of its dim. */
static bool find_exact_size(xgr_emitter* emitter, xgr_value_id image, const resizing* request,
                            xgr_size_list* out_size) {
  *out_size = request->size;
  for (uint32_t i = out_size->count; i < 2; i++) {
    const xgr_size dim = xgr_emit_dim(emitter, image, 1 + i);
    const double scaled = request->scales[i] * (xgr_size_is_literal(dim) ? (double)dim.number : 1);
    if (!(scaled >= 1 && scaled <= XGR_MAX_DIM && scaled == floor(scaled))) {
      return false;
    }
    const xgr_size factor = xgr_size_is_literal(dim) ? xgr_size_of(1) : dim;
    xgr_size_list_add(emitter, out_size,
                      xgr_size_apply(emitter, &xgr_op_multiply, factor, xgr_size_of((int64_t)scaled)));
  }
  return true;
}

static void resize(xgr_aten* call, const resizing* request) {
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id image = xgr_aten_image(call, 2);
  xgr_value_id result = XGR_NO_VALUE;
  xgr_size_list size;
  if (request->size.count != 0 && request->size.count != 2) {
    (void)xgr_emit_failure(emitter, XGR_INVALID_ARGUMENT, "the size has %" PRIu32 " entries, not 2",
                           request->size.count);
  } else if (call->row->variant == XGR_FILTER_LINEAR && xgr_dtype_is_float(xgr_emitted_dtype(emitter, image)) &&
             find_exact_size(emitter, image, request, &size)) {
    emit_resized(emitter, &xgr_op_resize_linear, image, &size, request->align_corners, &result);
  } else {
    result = emit_resampled(call, image, request);
  }
  xgr_aten_set_image(call, xgr_aten_last(call), result);
}

static void translate_upsample(xgr_aten* call) {
  const bool is_linear = call->row->variant == XGR_FILTER_LINEAR;
  resizing request = {.size = xgr_aten_sizes(call, 1), .align_corners = is_linear && xgr_aten_bool(call, 2)};
  for (uint32_t i = 0; request.size.count == 0 && i < 2; i++) {
    request.scales[i] = xgr_aten_real_at(call, is_linear ? 3 : 2, i);
  }
  resize(call, &request);
}

static void translate_antialiased(xgr_aten* call) {
  resizing request = {.size = xgr_aten_sizes(call, 1), .align_corners = xgr_aten_bool(call, 2)};
  for (uint32_t i = 0; i < 2; i++) {
    request.scales[i] = xgr_aten_is_none(call, 3 + i) ? 0 : fmax(xgr_aten_real(call, 3 + i), 0);
  }
  resize(call, &request);
}

static void translate_grid_sample(xgr_aten* call) {
  const xgr_grid_params params = {xgr_aten_int(call, 2), xgr_aten_int(call, 3), xgr_aten_bool(call, 4)};
  const xgr_value_id image = xgr_aten_image(call, (uint32_t)call->row->variant);
  xgr_aten_set_image(call, 5, xgr_emit(call->emitter, &xgr_op_grid_sample, &params, image, xgr_aten_tensor(call, 1)));
}

const xgr_aten_operator xgr_aten_images_operators[] = {
    {"aten::_adaptive_avg_pool2d.out", translate_adaptive_pool, &xgr_op_adaptive_average_pool, 2},
    {"aten::_adaptive_avg_pool3d.out", translate_adaptive_pool, &xgr_op_adaptive_average_pool, 3},
    {"aten::_upsample_bicubic2d_aa.out", translate_antialiased, NULL, XGR_FILTER_ANTIALIASED_CUBIC},
    {"aten::_upsample_bilinear2d_aa.out", translate_antialiased, NULL, XGR_FILTER_ANTIALIASED_LINEAR},
    {"aten::adaptive_max_pool2d.out", translate_adaptive_pool, &xgr_op_adaptive_max_pool, 2},
    {"aten::adaptive_max_pool3d.out", translate_adaptive_pool, &xgr_op_adaptive_max_pool, 3},
    {"aten::avg_pool2d.out", translate_average_pool, NULL, 2},
    {"aten::avg_pool3d.out", translate_average_pool, NULL, 3},
    {"aten::grid_sampler_2d.out", translate_grid_sample, NULL, 2},
    {"aten::grid_sampler_3d.out", translate_grid_sample, NULL, 3},
    {"aten::max_pool2d_with_indices.out", translate_max_pool, NULL, 2},
    {"aten::max_pool3d_with_indices.out", translate_max_pool, NULL, 3},
    {"aten::upsample_bilinear2d.vec_out", translate_upsample, NULL, XGR_FILTER_LINEAR},
    {"aten::upsample_nearest2d.vec_out", translate_upsample, NULL, XGR_FILTER_NEAREST},
    {0},
};
