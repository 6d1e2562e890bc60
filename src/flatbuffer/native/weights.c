#include "flatbuffer/native/weights.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "core/storage/affine.h"
#include "core/storage/gguf.h"
#include "flatbuffer/native/fields.h"

/* CpuBackend's exporter adds these to each constant. */
enum { SPARE_BYTES = 64 };

enum { NIBBLE_BLOCK = 32, NIBBLE_ZERO = 8 };

static xgr_status find_bytes(const xgr_native_data* data, xgr_fb_string key, size_t size, xgr_bytes* out_bytes,
                             xgr_error* error) {
  XGR_TRY(data->blobs.find(data->blobs.context, key, out_bytes, error));
  if (out_bytes->size != size && out_bytes->size != size + SPARE_BYTES) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the graph needs %zu bytes of '%.*s', but %zu are stored", size,
                    XGR_FB_TEXT(key), out_bytes->size);
  }
  return XGR_OK;
}

static xgr_status require_static(const xgr_native_meta* meta, xgr_error* error) {
  return meta->tensor.is_static ? XGR_OK : xgr_fail(error, XGR_INVALID_MODEL, "it is stored, but its shape varies");
}

xgr_status xgr_native_find_contents(const xgr_native_data* data, xgr_fb_string key, const xgr_native_meta* meta,
                                    xgr_bytes* out_bytes, xgr_error* error) {
  XGR_TRY(require_static(meta, error));
  const size_t size = (size_t)xgr_shape_count(&meta->known) * xgr_dtype_size(meta->tensor.dtype);
  *out_bytes = (xgr_bytes){0};
  return size > 0 ? find_bytes(data, key, size, out_bytes, error) : XGR_OK;
}

static uint8_t scheme_kind(const xgr_native_meta* meta) {
  return xgr_fb_u8(meta->quantization, NPTG_QuantSpec_scheme_type);
}

static xgr_fb_table scheme_of(const xgr_native_meta* meta) {
  return xgr_fb_table_field(meta->quantization, NPTG_QuantSpec_scheme);
}

xgr_dtype xgr_native_decoded_dtype(const xgr_native_meta* meta) {
  const xgr_dtype dtype = xgr_native_dtype(xgr_fb_u8(scheme_of(meta), NPTG_AffineGroup_scale_dtype));
  return scheme_kind(meta) == NPTG_QuantScheme_AffineGroup && xgr_dtype_is_half(dtype) ? dtype : XGR_FLOAT32;
}

static xgr_status check_quantized(const xgr_native_meta* meta, xgr_error* error) {
  const xgr_dim_order contiguous = xgr_dim_order_contiguous();
  XGR_TRY(require_static(meta, error));
  if (meta->known.rank == 0 || xgr_shape_count(&meta->known) == 0 ||
      !xgr_dim_orders_agree(&meta->known, &meta->tensor.order, &contiguous)) {
    return xgr_fail(error, XGR_UNSUPPORTED, "it is quantised, but is not contiguous rows of numbers");
  }
  return XGR_OK;
}

static xgr_status append_blocks(xgr_graph* graph, const xgr_native_data* data, xgr_fb_string key,
                                const xgr_native_meta* meta, xgr_value_id* out_value, xgr_error* error) {
  const xgr_fb_string codec = xgr_fb_string_field(scheme_of(meta), NPTG_PackedQuant_codec);
  const xgr_storage* storage = xgr_gguf_storage(codec.text, codec.size);
  if (storage == NULL) {
    return xgr_fail(error, XGR_UNSUPPORTED, "xgr lacks the codec '%.*s'; it has " XGR_GGUF_CODECS, XGR_FB_TEXT(codec));
  }
  if (xgr_shape_back(&meta->known, 1) % XGR_STRETCH != 0) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the rows of %s are not whole blocks of %d",
                    xgr_shape_text(&meta->known).text, XGR_STRETCH);
  }
  const xgr_array like = {.dtype = XGR_UINT8, .quantization = &storage->quantization, .shape = meta->known};
  xgr_constant constant = {.type = xgr_array_type(&like), .shape = like.shape, .borrow = true};
  XGR_TRY(find_bytes(data, key, xgr_array_size(&like), &constant.bytes, error));
  return xgr_graph_append_constant(graph, &constant, out_value, error);
}

/* Affine groups, as the file has them. */
typedef struct groups {
  size_t rows, columns, group;
  uint32_t bits;
  int32_t lowest;
  xgr_bytes levels;        /* One stream of bits, in which a row may start anywhere. */
  xgr_array scales, zeros; /* The zeros have no data if there are none. Neither need be aligned. */
} groups;

static size_t group_count(const groups* g) { return g->rows * (g->columns / g->group); }

static xgr_status find_table(const xgr_native_data* data, xgr_fb_string key, uint8_t type, size_t count,
                             xgr_array* out_table, xgr_error* error) {
  const xgr_dtype dtype = xgr_native_dtype(type);
  xgr_bytes bytes;
  if (dtype == XGR_DTYPE_NONE) {
    return xgr_fail(error, XGR_UNSUPPORTED, "'%.*s' has the unknown dtype %u", XGR_FB_TEXT(key), type);
  }
  XGR_TRY(find_bytes(data, key, count * xgr_dtype_size(dtype), &bytes, error));
  *out_table = xgr_array_make(dtype, &(xgr_shape){1, {(int64_t)count}}, (void*)bytes.data);
  return XGR_OK;
}

static xgr_status find_groups(const xgr_native_data* data, xgr_fb_string key, const xgr_native_meta* meta, groups* g,
                              xgr_error* error) {
  const xgr_fb_table scheme = scheme_of(meta);
  const int64_t columns = xgr_shape_back(&meta->known, 1);
  const int32_t group = xgr_fb_i32(scheme, NPTG_AffineGroup_group_size);
  const int32_t lowest = xgr_fb_i32(scheme, NPTG_AffineGroup_quant_min);
  const int64_t span = (int64_t)xgr_fb_i32(scheme, NPTG_AffineGroup_quant_max) - lowest;
  if (span < 2 || span > UINT8_MAX) {
    return xgr_fail(error, XGR_UNSUPPORTED, "its levels go from %" PRId32 " to %" PRId64 ", and xgr reads 2 to 8 bits",
                    lowest, lowest + span);
  }
  if (group < 0 || (group > 0 && columns % group != 0)) {
    return xgr_fail(error, XGR_INVALID_MODEL, "groups of %" PRId32 " do not divide its rows of %" PRId64, group,
                    columns);
  }
  *g = (groups){.rows = (size_t)(xgr_shape_count(&meta->known) / columns),
                .columns = (size_t)columns,
                .group = (size_t)(group > 0 ? group : columns),
                .bits = 32 - (uint32_t)__builtin_clz((uint32_t)span),
                .lowest = lowest};
  XGR_TRY(find_bytes(data, key, xgr_divide_up(g->rows * g->columns * g->bits, 8), &g->levels, error));
  XGR_TRY(find_table(data, xgr_fb_string_field(scheme, NPTG_AffineGroup_scale_data_key),
                     xgr_fb_u8(scheme, NPTG_AffineGroup_scale_dtype), group_count(g), &g->scales, error));
  if (g->scales.dtype != XGR_FLOAT32 && !xgr_dtype_is_half(g->scales.dtype)) {
    return xgr_fail(error, XGR_UNSUPPORTED, "its scales are %s", xgr_dtype_name(g->scales.dtype));
  }
  const xgr_fb_string zeros = xgr_fb_string_field(scheme, NPTG_AffineGroup_zero_point_data_key);
  return zeros.size == 0 ? XGR_OK
                         : find_table(data, zeros, xgr_fb_u8(scheme, NPTG_AffineGroup_zero_point_dtype), group_count(g),
                                      &g->zeros, error);
}

/* A table without data is all zeros. */
static void read_table(const xgr_array* table, size_t count, float* out) {
  enum { CHUNK = 256 };
  uint64_t aligned[CHUNK];
  const xgr_array chunk = xgr_array_make(table->dtype, &(xgr_shape){1, {CHUNK}}, aligned);
  for (size_t done = 0; table->data != NULL && done < count; done += CHUNK) {
    const size_t size = xgr_dtype_size(table->dtype);
    const size_t part = xgr_min_size(count - done, CHUNK);
    memcpy(aligned, (const uint8_t*)table->data + done * size, part * size);
    xgr_load_floats(&chunk, 0, 1, part, out + done);
  }
}

/* The scales and then the zeros, or NULL when memory runs out. The caller frees them. */
static float* read_tables(const xgr_graph* graph, const groups* g) {
  const size_t count = group_count(g);
  float* entries = xgr_allocate(xgr_graph_allocator(graph), 2 * count, sizeof *entries);
  if (entries != NULL) {
    read_table(&g->scales, count, entries);
    read_table(&g->zeros, g->zeros.data != NULL ? count : 0, entries + count);
  }
  return entries;
}

static bool are_equal(const float* entries, size_t count) {
  return memcmp(entries, entries + 1, (count - 1) * sizeof *entries) == 0;
}

static void copy_bits(xgr_bytes from, size_t first, size_t count, uint8_t* to) {
  const size_t size = xgr_divide_up(count, 8);
  for (size_t i = 0, at = first / 8; i < size; i++, at++) {
    to[i] = (uint8_t)((from.data[at] | (at + 1 < from.size ? from.data[at + 1] : 0) << 8) >> first % 8);
  }
}

/* The table itself, unless its type is not one that entries may have. False when memory runs out. */
static bool make_outer_table(xgr_graph* graph, const xgr_array* table, const float* entries, xgr_dtype smallest,
                             xgr_outer_table* out) {
  if (table->dtype == XGR_INT8 || table->dtype == XGR_FLOAT32 || xgr_dtype_is_half(table->dtype)) {
    *out = (xgr_outer_table){{table->data, xgr_array_size(table)}, table->dtype};
    return true;
  }
  const size_t count = (size_t)xgr_array_count(table);
  uint8_t* copy = xgr_region_allocate(&graph->region, count, xgr_dtype_size(smallest));
  if (copy != NULL) {
    xgr_write_entries(smallest, entries, count, copy, xgr_dtype_size(smallest));
    *out = (xgr_outer_table){{copy, count * xgr_dtype_size(smallest)}, smallest};
  }
  return copy != NULL;
}

/* Only rows that do not each start at a byte are copied. */
static xgr_status append_levels(xgr_graph* graph, const groups* g, const xgr_array* like, xgr_value_id* out_value,
                                xgr_error* error) {
  const size_t row_bits = g->columns * g->bits;
  if (row_bits % 8 == 0) {
    const xgr_constant levels = {
        .type = xgr_array_type(like), .shape = like->shape, .bytes = g->levels, .borrow = true};
    return xgr_graph_append_constant(graph, &levels, out_value, error);
  }
  void* rows = NULL;
  XGR_TRY(xgr_graph_append_blank(graph, like, out_value, &rows, error));
  for (size_t r = 0; r < g->rows; r++) {
    copy_bits(g->levels, r * row_bits, row_bits, (uint8_t*)rows + r * xgr_stored_row_size(like));
  }
  return XGR_OK;
}

static xgr_status append_affine_rows(xgr_graph* graph, const xgr_native_meta* meta, const groups* g,
                                     const float* scales, xgr_value_id* out_value, xgr_error* error) {
  const size_t count = group_count(g);
  const float* zeros = scales + count;
  const bool has_one_zero = are_equal(zeros, count);
  const xgr_dtype types[XGR_TABLE_COUNT] = {
      [XGR_SCALES] = xgr_smallest_entry_type(scales, count),
      [XGR_ZEROS] = has_one_zero ? XGR_DTYPE_NONE : xgr_smallest_entry_type(zeros, count)};
  const float zero_point = (has_one_zero ? zeros[0] : 0) - (float)g->lowest;
  xgr_storage storage = xgr_affine_storage(g->columns, g->group, g->bits, zero_point, types);
  if (!make_outer_table(graph, &g->scales, scales, types[XGR_SCALES], &storage.outer[XGR_SCALES]) ||
      (!has_one_zero && !make_outer_table(graph, &g->zeros, zeros, types[XGR_ZEROS], &storage.outer[XGR_ZEROS]))) {
    return xgr_out_of_memory(error);
  }
  xgr_array like = xgr_array_make(XGR_UINT8, &meta->known, NULL);
  like.quantization = xgr_region_copy(&graph->region, &storage, sizeof storage);
  return like.quantization != NULL ? append_levels(graph, g, &like, out_value, error) : xgr_out_of_memory(error);
}

static xgr_status append_groups(xgr_graph* graph, const xgr_native_data* data, xgr_fb_string key,
                                const xgr_native_meta* meta, xgr_value_id* out_value, xgr_error* error) {
  groups g;
  XGR_TRY(find_groups(data, key, meta, &g, error));
  float* entries = read_tables(graph, &g);
  const xgr_status status =
      entries != NULL ? append_affine_rows(graph, meta, &g, entries, out_value, error) : xgr_out_of_memory(error);
  xgr_free(xgr_graph_allocator(graph), entries);
  if (data->listener.is_partly_spent != NULL) {
    data->listener.is_partly_spent(data->listener.context, xgr_array_size(&g.scales));
  }
  return status;
}

static xgr_status append_quantized(xgr_graph* graph, const xgr_native_data* data, xgr_fb_string key,
                                   const xgr_native_meta* meta, xgr_value_id* out_value, xgr_error* error) {
  XGR_TRY(check_quantized(meta, error));
  switch (scheme_kind(meta)) {
    case NPTG_QuantScheme_AffineGroup:
      return append_groups(graph, data, key, meta, out_value, error);
    case NPTG_QuantScheme_PackedQuant:
      return append_blocks(graph, data, key, meta, out_value, error);
    default:
      return xgr_fail(error, XGR_UNSUPPORTED, "it is quantised by the unknown scheme %u", scheme_kind(meta));
  }
}

xgr_value_id xgr_native_emit_constant(xgr_emitter* emitter, const xgr_native_data* data, xgr_fb_string key,
                                      const xgr_native_meta* meta) {
  xgr_value_id value = XGR_NO_VALUE;
  if (emitter->status != XGR_OK) {
    return value;
  }
  if (meta->quantization.present) {
    emitter->status = append_quantized(emitter->graph, data, key, meta, &value, emitter->error);
    return value;
  }
  xgr_constant constant = {.type.dtype = meta->tensor.dtype,
                           .shape = xgr_shape_in_memory(&meta->known, &meta->tensor.order),
                           .borrow = true};
  emitter->status = xgr_native_find_contents(data, key, meta, &constant.bytes, emitter->error);
  return xgr_pte_emit_to_logical(emitter, xgr_emit_constant(emitter, &constant), &meta->tensor.order);
}

/* Quantised types want positive scales. */
static bool suits_nibbles(const groups* g, const float* entries) {
  const size_t count = group_count(g);
  bool suits = are_equal(entries + count, count) && entries[count] - (float)g->lowest == NIBBLE_ZERO;
  for (size_t i = 0; suits && i < count; i++) {
    suits = isnormal(entries[i]) && entries[i] > 0;
  }
  return suits;
}

static xgr_value_id emit_nibbles(xgr_emitter* emitter, const groups* g, const float* entries) {
  const bool has_blocks = g->group < g->columns;
  xgr_quantization q = {.struct_size = sizeof q,
                        .kind = has_blocks ? XGR_QUANTIZED_PER_BLOCK : XGR_QUANTIZED_PER_AXIS,
                        .zero_point = NIBBLE_ZERO,
                        .block_size = has_blocks ? (uint32_t)g->group : 0,
                        .scales_dtype = has_blocks && g->scales.dtype == XGR_BFLOAT16 ? XGR_BFLOAT16 : XGR_FLOAT32,
                        .scales = g->scales.data,
                        .scale_count = group_count(g)};
  if (q.scales_dtype != g->scales.dtype &&
      (q.scales = xgr_region_copy(&emitter->graph->region, entries, q.scale_count * sizeof *entries)) == NULL) {
    return xgr_emit_failure(emitter, XGR_OUT_OF_MEMORY, "out of memory");
  }
  return xgr_emit_constant(emitter, &(xgr_constant){.type = {XGR_UINT4, &q},
                                                    .shape = {2, {(int64_t)g->rows, (int64_t)g->columns}},
                                                    .bytes = g->levels,
                                                    .borrow = true});
}

xgr_value_id xgr_native_emit_nibbles(xgr_emitter* emitter, const xgr_native_data* data, xgr_fb_string key,
                                     const xgr_native_meta* meta) {
  groups g;
  if (scheme_kind(meta) != NPTG_QuantScheme_AffineGroup || meta->known.rank != 2 ||
      check_quantized(meta, NULL) != XGR_OK || find_groups(data, key, meta, &g, NULL) != XGR_OK || g.bits != 4 ||
      g.group % (g.group < g.columns ? NIBBLE_BLOCK : 2) != 0) {
    return XGR_NO_VALUE;
  }
  float* entries = read_tables(emitter->graph, &g);
  if (entries == NULL) {
    return xgr_emit_failure(emitter, XGR_OUT_OF_MEMORY, "out of memory");
  }
  const xgr_value_id value = suits_nibbles(&g, entries) ? emit_nibbles(emitter, &g, entries) : XGR_NO_VALUE;
  xgr_free(xgr_graph_allocator(emitter->graph), entries);
  return value;
}
