/* MLX's quantised weights. Constants stay as the file has them, in a storage format. Any others are unpacked by
 * primitives. */
#include "core/elements.h"
#include "core/numbers.h"
#include "core/storage/affine.h"
#include "core/storage/fp4.h"
#include "flatbuffer/mlx/mlx.h"

typedef enum mode { AFFINE, NVFP4, MXFP, UNKNOWN_MODE } mode;

static mode mode_of(const xgr_mlx* m) {
  const int64_t bits = xgr_mlx_int(m, "bits");
  if (bits < 1 || bits > 8 || xgr_mlx_int(m, "group_size") < 1) {
    return UNKNOWN_MODE;
  }
  return xgr_mlx_text_is(m, "mode", "affine")                                                    ? AFFINE
         : xgr_mlx_text_is(m, "mode", "nvfp4") && bits == 4                                      ? NVFP4
         : xgr_mlx_text_is(m, "mode", bits == 4 ? "mxfp4" : "mxfp8") && (bits == 4 || bits == 8) ? MXFP
                                                                                                 : UNKNOWN_MODE;
}

/* A value, and the graph that it is in. */
typedef struct source {
  const xgr_graph* graph;
  xgr_value_id value;
} source;

typedef struct parts {
  source words, scales, biases;
} parts;

/* A body sees what the init chain has made only as an input, so a constant's slot is looked up in the call's graph. */
static source source_in(xgr_mlx* m, const char* name) {
  xgr_mlx outside = *m;
  const xgr_mlx_field* field = xgr_mlx_field_of(m, name);
  while (field->count > 0 && field->items->number < m->program->constant_count && outside.scope->parent != NULL) {
    outside.scope = outside.scope->parent;
  }
  return (source){outside.scope->graph, xgr_mlx_value(&outside, name)};
}

static const xgr_node* producer_if(source s, const xgr_op* op) {
  const xgr_node* node = s.value != XGR_NO_VALUE ? xgr_graph_producer(s.graph, s.value) : NULL;
  return node != NULL && node->op == op ? node : NULL;
}

static const xgr_array* borrowed_constant(source s) {
  const xgr_array* array = s.value != XGR_NO_VALUE ? xgr_graph_array(s.graph, s.value) : NULL;
  return array != NULL && array->is_constant && array->is_borrowed && xgr_array_count(array) > 0 ? array : NULL;
}

/* The exporter leaves out the biases of symmetric weights, and the init chain makes them from the scales. They are then
 * a zero point, if the factor is a power of two and so rounds nothing. */
static bool find_zero_point(const parts* p, float* out_zero_point) {
  const xgr_node* product = producer_if(p->biases, &xgr_op_multiply);
  if (product == NULL || p->biases.graph != p->scales.graph || product->inputs[0] != p->scales.value) {
    return false;
  }
  const xgr_array* factor = xgr_graph_array(p->biases.graph, product->inputs[1]);
  int exponent = 0;
  const double number = factor->is_constant && factor->shape.rank == 0 ? -xgr_load_double(factor, 0) : 0;
  *out_zero_point = number >= 1 && number <= 256 ? (float)number : 0;
  return frexpf(*out_zero_point, &exponent) == 0.5F;
}

static bool is_table_of_floats(const xgr_array* table, const xgr_shape* shape) {
  return table != NULL && (table->dtype == XGR_FLOAT32 || xgr_dtype_is_half(table->dtype)) &&
         xgr_shapes_equal(&table->shape, shape);
}

static xgr_outer_table as_table(const xgr_array* table) {
  return (xgr_outer_table){{table->data, xgr_array_size(table)}, table->dtype};
}

/* Tables of float32 often hold numbers that were halves. */
static xgr_dtype entry_type(const xgr_array* table) {
  return table->dtype == XGR_FLOAT32 ? xgr_smallest_entry_type(table->data, (size_t)xgr_array_count(table))
                                     : table->dtype;
}

static bool find_affine_storage(const parts* p, const xgr_shape* groups, size_t group, uint32_t bits,
                                xgr_storage* out) {
  const xgr_array* scales = borrowed_constant(p->scales);
  const xgr_array* biases = borrowed_constant(p->biases);
  float zero_point = 0;
  const bool has_biases = p->biases.value != XGR_NO_VALUE && !find_zero_point(p, &zero_point);
  if (bits < 2 || !is_table_of_floats(scales, groups) || (has_biases && !is_table_of_floats(biases, groups))) {
    return false;
  }
  const xgr_dtype types[XGR_TABLE_COUNT] = {
      [XGR_SCALES] = entry_type(scales), [XGR_OFFSETS] = has_biases ? entry_type(biases) : XGR_DTYPE_NONE};
  *out = xgr_affine_storage((size_t)xgr_shape_back(groups, 1) * group, group, bits, has_biases ? 0 : zero_point, types);
  out->outer[XGR_SCALES] = as_table(scales);
  out->outer[XGR_OFFSETS] = has_biases ? as_table(biases) : (xgr_outer_table){0};
  return true;
}

static bool find_storage(const xgr_mlx* m, const parts* p, const xgr_shape* groups, xgr_storage* out) {
  const size_t group = (size_t)xgr_mlx_int(m, "group_size");
  const uint32_t bits = (uint32_t)xgr_mlx_int(m, "bits");
  if (mode_of(m) == AFFINE) {
    return find_affine_storage(p, groups, group, bits, out);
  }
  const xgr_array* scales = borrowed_constant(p->scales);
  if (bits != 4 || group > 32 || p->biases.value != XGR_NO_VALUE || scales == NULL || scales->dtype != XGR_UINT8 ||
      !xgr_shapes_equal(&scales->shape, groups)) {
    return false;
  }
  *out = xgr_fp4_storage(group, mode_of(m) == NVFP4 ? XGR_E4M3 : XGR_E8M0, as_table(scales).bytes);
  return true;
}

static xgr_value_id emit_stored(xgr_mlx* m, const parts* p) {
  enum { SMALLEST_GROUP = 16 };
  const xgr_array* words = m->emitter->status == XGR_OK ? borrowed_constant(p->words) : NULL;
  const int64_t group = xgr_mlx_int(m, "group_size");
  if (words == NULL || words->dtype != XGR_UINT32 || words->shape.rank < 2 || mode_of(m) == UNKNOWN_MODE ||
      group % SMALLEST_GROUP != 0 || xgr_shape_back(&words->shape, 1) * 32 % (group * xgr_mlx_int(m, "bits")) != 0) {
    return XGR_NO_VALUE;
  }
  xgr_shape shape = words->shape;
  int64_t* last = &shape.dims[shape.rank - 1];
  *last = *last * 32 / (group * xgr_mlx_int(m, "bits"));
  xgr_storage storage;
  if (!find_storage(m, p, &shape, &storage)) {
    return XGR_NO_VALUE;
  }
  *last *= group;
  return xgr_emit_constant(m->emitter, &(xgr_constant){.type = {XGR_UINT8, &storage.quantization},
                                                       .shape = shape,
                                                       .bytes = {words->data, xgr_array_size(words)},
                                                       .borrow = true});
}

static parts parts_of(xgr_mlx* m) {
  parts p = {.words = source_in(m, "w")};
  p.scales = source_in(m, "scales");
  p.biases = source_in(m, "biases");
  return p;
}

xgr_value_id xgr_mlx_stored_weights(xgr_mlx* m) {
  const parts p = parts_of(m);
  return emit_stored(m, &p);
}

/* Leads from rows that were taken to their table. False unless they have the same indices as the others so far. */
static bool go_to_table(source* s, xgr_value_id* wrapped) {
  const xgr_node* take = producer_if(*s, &xgr_op_take);
  const xgr_node* wrap = take != NULL ? producer_if((source){s->graph, take->inputs[1]}, &xgr_op_wrap_indices) : NULL;
  if (wrap == NULL || ((const xgr_axis_params*)take->params)->axis != 0 ||
      xgr_graph_array(s->graph, take->inputs[0])->shape.rank != 2 ||
      (*wrapped != XGR_NO_VALUE && xgr_graph_producer(s->graph, *wrapped)->inputs[0] != wrap->inputs[0])) {
    return false;
  }
  *wrapped = take->inputs[1];
  s->value = take->inputs[0];
  return true;
}

/* An embedding is exported as a take of each part. XGR_NO_VALUE if it is none. */
static xgr_value_id emit_stored_rows(xgr_mlx* m) {
  parts p = parts_of(m);
  xgr_value_id indices = XGR_NO_VALUE;
  source* const all[] = {&p.words, &p.scales, &p.biases};
  for (size_t i = 0; i < XGR_COUNT_OF(all); i++) {
    if (m->emitter->status != XGR_OK ||
        (all[i]->value != XGR_NO_VALUE && (all[i]->graph != m->scope->graph || !go_to_table(all[i], &indices)))) {
      return XGR_NO_VALUE;
    }
  }
  const xgr_value_id table = emit_stored(m, &p);
  return table != XGR_NO_VALUE ? xgr_emit(m->emitter, &xgr_op_quantized_embedding, NULL, table, indices) : table;
}

/* Gives the last `count` dims of `x` the shape [-1, size], or just [-1] if the size is 0. */
static xgr_value_id emit_regrouped(xgr_emitter* e, xgr_value_id x, uint32_t count, int64_t size) {
  xgr_size_list dims = xgr_emit_dims(e, x);
  dims.count -= dims.count < count ? dims.count : count;
  xgr_size_list_add(e, &dims, xgr_size_of(-1));
  if (size > 0) {
    xgr_size_list_add(e, &dims, xgr_size_of(size));
  }
  return xgr_emit_reshape(e, x, &dims);
}

/* 0, step, 2 step... below `end`, as uint32. */
static xgr_value_id emit_shifts(xgr_emitter* e, int64_t step, int64_t end) {
  return xgr_emit_convert(
      e, xgr_emit_with_number(e, &xgr_op_multiply, xgr_mlx_positions(e, xgr_size_of(end / step)), (double)step),
      XGR_UINT32);
}

/* Each row of words is a stream of numbers, lowest bits first. Those of 3, 5 or 6 bits are put together bit by bit. */
static xgr_value_id emit_unpacked(xgr_emitter* e, xgr_value_id words, int64_t bits) {
  const int64_t piece = 32 % bits == 0 ? bits : 1;
  words = xgr_emit_unsqueeze(e, words, -1);
  xgr_value_id pieces = xgr_emit(e, &xgr_op_shift_right, NULL, words, emit_shifts(e, piece, 32));
  pieces = xgr_emit_with_number(e, &xgr_op_bitwise_and, pieces, (1 << piece) - 1);
  if (piece == bits) {
    return emit_regrouped(e, pieces, 2, 0);
  }
  pieces = emit_regrouped(e, pieces, 2, bits);
  return xgr_emit(e, &xgr_op_sum, (&(xgr_reduce_params){.axes = {1, {-1}}}),
                  xgr_emit(e, &xgr_op_shift_left, NULL, pieces, emit_shifts(e, 1, bits)));
}

static xgr_value_id emit_decoded(xgr_emitter* e, xgr_value_id codes, xgr_small_float format) {
  float values[256];
  for (int code = 0; code < 256; code++) {
    values[code] = xgr_small_float_value(format, code);
  }
  const xgr_constant table = {
      .type.dtype = XGR_FLOAT32, .shape = {1, {256}}, .bytes = {(const uint8_t*)values, sizeof values}};
  return xgr_emit(e, &xgr_op_take, NULL, xgr_emit_constant(e, &table), codes);
}

static xgr_value_id emit_by_primitives(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const int64_t bits = xgr_mlx_int(m, "bits");
  const int64_t group_size = xgr_mlx_int(m, "group_size");
  const mode kind = mode_of(m);
  const xgr_value_id words = xgr_mlx_value(m, "w");
  if (kind == UNKNOWN_MODE || xgr_emitted_dtype(e, words) != XGR_UINT32) {
    return xgr_emit_failure(e, XGR_UNSUPPORTED, "xgr has no mode '%s' with %d bits in groups of %d, packed in %s",
                            xgr_mlx_field_of(m, "mode")->text, (int)bits, (int)group_size,
                            xgr_dtype_name(xgr_emitted_dtype(e, words)));
  }
  const xgr_value_id codes = emit_regrouped(e, emit_unpacked(e, words, bits), 1, group_size);
  xgr_value_id scales = xgr_emit_unsqueeze(e, xgr_mlx_value(m, "scales"), -1);
  scales = kind == AFFINE ? xgr_emit_convert(e, scales, XGR_FLOAT32)
                          : emit_decoded(e, scales, kind == NVFP4 ? XGR_E4M3 : XGR_E8M0);
  xgr_value_id weights = kind == AFFINE ? xgr_emit_convert(e, codes, XGR_FLOAT32)
                                        : emit_decoded(e, codes, bits == 4 ? XGR_E2M1 : XGR_E4M3);
  weights = xgr_emit(e, &xgr_op_multiply, NULL, weights, scales);
  const xgr_value_id biases = xgr_mlx_value(m, "biases");
  if (biases != XGR_NO_VALUE) {
    weights =
        xgr_emit(e, &xgr_op_add, NULL, weights, xgr_emit_convert(e, xgr_emit_unsqueeze(e, biases, -1), XGR_FLOAT32));
  } else if (kind == MXFP) { /* Four bits and a power of two fit bfloat16, which the products keep as it is. */
    weights = xgr_emit_convert(e, weights, XGR_BFLOAT16);
  }
  return xgr_emit_convert(e, emit_regrouped(e, weights, 2, 0), XGR_FLOAT32);
}

xgr_value_id xgr_mlx_float_weights(xgr_mlx* m) {
  const xgr_value_id stored = xgr_mlx_stored_weights(m);
  if (stored != XGR_NO_VALUE) {
    return xgr_emit_as(m->emitter, XGR_FLOAT32, &xgr_op_convert, NULL, stored);
  }
  const xgr_value_id rows = emit_stored_rows(m);
  return rows != XGR_NO_VALUE ? rows : emit_by_primitives(m);
}

xgr_value_id xgr_mlx_dequantize(xgr_mlx* m) {
  enum { LARGEST_E2M1 = 6, LARGEST_E4M3 = 448 };
  xgr_emitter* e = m->emitter;
  xgr_value_id weights = xgr_mlx_float_weights(m);
  const xgr_value_id largest = xgr_mlx_value(m, "global_scale");
  if (largest != XGR_NO_VALUE) {
    weights = xgr_emit(e, m->op, NULL, weights,
                       xgr_emit_with_number(e, &xgr_op_divide, largest, LARGEST_E2M1 * LARGEST_E4M3));
  }
  const xgr_dtype of_scales = xgr_emitted_dtype(e, xgr_mlx_value(m, "scales"));
  return xgr_emit_convert(e, weights,
                          xgr_mlx_dtype_or(m, "dtype", xgr_dtype_is_float(of_scales) ? of_scales : XGR_BFLOAT16));
}
