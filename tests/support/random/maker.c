#include "support/random/maker.h"

#include "core/elements.h"

/* No value has more elements, with its unknown dims at 1. */
enum { LARGEST_COUNT = 400 * 1000 };

static double hostile_number(uint64_t* state, uint32_t kinds) {
  static const double numbers[] = {0, 100, -3e4, 1e8, -1e15, NAN, INFINITY, -INFINITY};
  return numbers[xgr_test_random(state, kinds)];
}

void xgr_fill_randomly(const xgr_array* array, xgr_contents contents, uint64_t* state) {
  const int64_t count = xgr_array_count(array);
  const bool is_float = xgr_dtype_is_float(array->dtype);
  for (int64_t i = 0; i < count; i++) {
    const double number = contents == XGR_POSITION || array->dtype == XGR_BOOL ? xgr_test_random(state, 3)
                          : is_float ? xgr_test_random(state, 20001) / 10000.0 - 1
                                     : xgr_test_random(state, 12) - 4.0;
    xgr_store_doubles(array, i, 1, 1, &number);
  }
  if (contents == XGR_HOSTILE && is_float && count > 0 && xgr_test_random(state, 3) == 0) {
    const uint32_t kinds = 3 + xgr_test_random(state, 6);
    for (uint32_t left = 1 + xgr_test_random(state, 4); left > 0; left--) {
      const double number = hostile_number(state, kinds);
      xgr_store_doubles(array, xgr_test_random(state, (uint32_t)count), 1, 1, &number);
    }
  }
}

xgr_value_id xgr_make_input(xgr_maker* m, xgr_dtype dtype, const xgr_shape* shape, xgr_contents contents) {
  xgr_emitter* e = &m->emitter;
  if (e->status != XGR_OK || m->input_count == XGR_MOST_MADE_INPUTS) {
    return xgr_emit_failure(e, XGR_LIMIT_EXCEEDED, "too many inputs");
  }
  xgr_shape declared = *shape;
  for (uint32_t d = 0; d < shape->rank; d++) {
    declared.dims[d] = xgr_max_int(shape->dims[d], XGR_UNKNOWN);
  }
  const xgr_port port = xgr_port_make(&declared, true);
  xgr_value_id value = XGR_NO_VALUE;
  xgr_expect_ok(xgr_graph_append_input(e->graph, (xgr_type){dtype, NULL}, &port, &value, e->error), e->error);
  m->inputs[m->input_count++] = (xgr_made_input){dtype, *shape, contents};
  return value;
}

xgr_value_id xgr_make_constant(xgr_maker* m, xgr_dtype dtype, const xgr_shape* shape, double magnitude) {
  xgr_emitter* e = &m->emitter;
  if (e->status != XGR_OK || !xgr_shape_is_known(shape) || xgr_shape_count(shape) > LARGEST_COUNT) {
    return xgr_emit_failure(e, XGR_INVALID_ARGUMENT, "no constant has that shape");
  }
  xgr_array array = xgr_array_make(dtype, shape, NULL);
  xgr_value_id value = XGR_NO_VALUE;
  xgr_expect_ok(xgr_graph_append_blank(e->graph, &array, &value, &array.data, e->error), e->error);
  xgr_fill_randomly(&array, XGR_ORDINARY, &m->state);
  for (int64_t i = 0; magnitude != 1 && i < xgr_array_count(&array); i++) {
    xgr_store_doubles(&array, i, 1, 1, &(double){xgr_load_double(&array, i) * magnitude});
  }
  return value;
}

xgr_value_id xgr_make_number(xgr_maker* m, double number) {
  const double meant = xgr_one_in(m, 2 * m->calm) ? number * 1.01 : number;
  const xgr_value_id value = xgr_emit_real(&m->emitter, XGR_FLOAT32, meant);
  return xgr_one_in(m, 4 * m->calm) ? xgr_emit_unsqueeze(&m->emitter, value, 0) : value;
}

void xgr_make_output(xgr_maker* m, xgr_value_id x) {
  if (m->emitter.status == XGR_OK) {
    xgr_expect_ok(xgr_graph_add_output(m->emitter.graph, x, &m->error), &m->error);
  }
}

xgr_value_id xgr_meddle(xgr_maker* m, xgr_value_id x) {
  xgr_emitter* e = &m->emitter;
  if (e->status != XGR_OK) {
    return XGR_NO_VALUE;
  }
  m->remembered[m->remembered_count++ % XGR_REMEMBERED] = x;
  const xgr_dtype dtype = xgr_emitted_dtype(e, x);
  switch (xgr_one_in(m, m->calm) ? xgr_between(m, 0, 7) : -1) {
    case 0:
    case 1:
      xgr_make_output(m, x);
      return x;
    case 2:
      xgr_make_output(m, xgr_emit(e, &xgr_op_abs, NULL, x));
      return x;
    case 3:
      xgr_make_output(m, xgr_emit(e, &xgr_op_dim_size, &(xgr_axis_params){0}, xgr_emit_with_a_dim(e, x)));
      return x;
    case 4:
      return dtype == XGR_BOOL ? x : xgr_emit_clamp(e, x, XGR_PICK(m, xgr_range, {0, 6}, {-0.5, 0.25}, {1, INFINITY}));
    case 5:
      return dtype == XGR_FLOAT32 ? xgr_emit_convert(e, xgr_emit_convert(e, x, XGR_FLOAT16), dtype) : x;
    case 6:
      return xgr_emit(e, &xgr_op_copy, NULL, x);
    case 7:
      return xgr_emitted_rank(e, x) > 0 ? xgr_emit_reversed(e, x, xgr_between(m, 0, xgr_emitted_rank(e, x) - 1)) : x;
    default:
      return x;
  }
}

static bool broadcasts_to(const xgr_shape* shape, const xgr_shape* whole) {
  bool does = shape->rank <= whole->rank;
  for (uint32_t back = 1; does && back <= shape->rank; back++) {
    does = xgr_shape_back(shape, back) == 1 || xgr_shape_back(shape, back) == xgr_shape_back(whole, back);
  }
  return does;
}

static xgr_value_id find_earlier(xgr_maker* m, xgr_dtype dtype, const xgr_shape* shape) {
  for (int tries = 0; m->remembered_count > 0 && tries < 6; tries++) {
    const xgr_value_id x =
        m->remembered[xgr_between(m, 0, (int64_t)xgr_min_size(m->remembered_count, XGR_REMEMBERED) - 1)];
    const xgr_array array = xgr_emitted(&m->emitter, x);
    if (array.dtype == dtype && broadcasts_to(&array.shape, shape)) {
      return x;
    }
  }
  return XGR_NO_VALUE;
}

static xgr_value_id make_source(xgr_maker* m, xgr_dtype dtype, xgr_shape shape) {
  const uint32_t rank = shape.rank;
  if (rank >= 2 && xgr_one_in(m, 8)) {
    xgr_shape swapped = shape;
    swapped.dims[rank - 1] = shape.dims[rank - 2];
    swapped.dims[rank - 2] = shape.dims[rank - 1];
    return xgr_emit_move_axis(&m->emitter, make_source(m, dtype, swapped), -1, -2);
  }
  if (rank >= 1 && shape.dims[rank - 1] > 0 && xgr_one_in(m, 8)) {
    const int64_t width = shape.dims[rank - 1];
    shape.dims[rank - 1] += 2;
    const xgr_value_id wider = make_source(m, dtype, shape);
    return xgr_emit_narrow(&m->emitter, wider, -1, xgr_size_of(xgr_between(m, 0, 2)), xgr_size_of(width));
  }
  bool is_known = true;
  for (uint32_t d = 0; d < rank; d++) {
    is_known &= shape.dims[d] >= 0;
  }
  return is_known && xgr_one_in(m, 2) ? xgr_make_constant(m, dtype, &shape, 1)
                                      : xgr_make_input(m, dtype, &shape, xgr_one_in(m, 4) ? XGR_HOSTILE : XGR_ORDINARY);
}

xgr_value_id xgr_make_partner(xgr_maker* m, xgr_dtype dtype, xgr_shape shape) {
  const xgr_value_id earlier = xgr_one_in(m, 3) ? find_earlier(m, dtype, &shape) : XGR_NO_VALUE;
  if (earlier != XGR_NO_VALUE) {
    return earlier;
  }
  const bool is_whole = xgr_one_in(m, 3);
  xgr_shape own = {is_whole || xgr_one_in(m, 2) ? shape.rank : (uint32_t)xgr_between(m, 0, shape.rank), {0}};
  for (uint32_t d = 0; d < own.rank; d++) {
    const int64_t dim = xgr_shape_back(&shape, own.rank - d);
    own.dims[d] = !is_whole && xgr_one_in(m, 3) ? 1 : dim == 1 && xgr_one_in(m, m->calm) ? 2 : dim;
  }
  return make_source(m, dtype, own);
}

static bool is_small(const xgr_shape* shape) {
  int64_t count = 1;
  for (uint32_t d = 0; d < shape->rank; d++) {
    count *= shape->dims[d] == XGR_UNKNOWN ? 20 : shape->dims[d];
  }
  return count <= LARGEST_COUNT && shape->rank <= 6;
}

static xgr_value_id attempt(xgr_maker* m, xgr_pattern* pattern, xgr_value_id x) {
  const xgr_value_id y = pattern(m, x);
  const xgr_shape shape = xgr_shape_of(m, y);
  const bool is_good = m->emitter.status == XGR_OK && is_small(&shape);
  m->emitter.status = XGR_OK;
  return is_good ? y : x;
}

static xgr_value_id make_rows(xgr_maker* m) {
  xgr_shape shape = {(uint32_t)XGR_PICK(m, int, 0, 1, 2, 2, 2, 3, 3, 3, 4, 4), {0}};
  for (uint32_t d = 0; d < shape.rank; d++) {
    shape.dims[d] = XGR_PICK(m, int, 1, 1, 2, 2, 3, 4, 5, 7);
  }
  if (shape.rank > 0) {
    shape.dims[shape.rank - 1] = XGR_PICK(m, int, 1, 2, 3, 4, 6, 8, 15, 16, 17, 32, 32, 50, 64, 130);
    int64_t* odd = &shape.dims[xgr_between(m, 0, shape.rank - 1)];
    *odd = xgr_one_in(m, 4) ? XGR_LENGTH : xgr_one_in(m, 40) ? 0 : *odd;
  }
  if (shape.rank == 2 && xgr_one_in(m, 8)) { /* Past a tile, and enough to share among threads. */
    shape = XGR_PICK(m, xgr_shape, {2, {3, 1025}}, {2, {5, 4100}}, {2, {2, 17000}}, {2, {3001, 3}}, {2, {300, 96}});
  }
  const xgr_dtype dtype =
      xgr_one_in(m, 4) ? XGR_PICK(m, xgr_dtype, XGR_FLOAT16, XGR_BFLOAT16, XGR_FLOAT64, XGR_INT32) : XGR_FLOAT32;
  return xgr_make_input(m, dtype, &shape, XGR_HOSTILE);
}

static xgr_pattern* pick_pattern(xgr_maker* m, bool is_image) {
  typedef xgr_pattern* pointer;
  return is_image && !xgr_one_in(m, 4) ? xgr_make_image_step
                                       : XGR_PICK(m, pointer, xgr_make_row_step, xgr_make_row_step, xgr_make_row_step,
                                                  xgr_make_row_step, xgr_make_row_step, xgr_make_view, xgr_make_view,
                                                  xgr_make_activation, xgr_make_linears, xgr_make_state_step);
}

xgr_graph* xgr_make_graph(uint64_t seed, xgr_maker* m) {
  *m = (xgr_maker){.emitter.error = &m->error, .state = (seed ^ seed << 21) * 0x9E3779B97F4A7C15U};
  xgr_expect_ok(xgr_graph_create(NULL, &m->emitter.graph, &m->error), &m->error);
  m->calm = XGR_PICK(m, uint32_t, 6, 15, 40, 200);
  const int64_t family = xgr_between(m, 0, 19);
  const bool is_image = family < 5;
  xgr_value_id x = family == 0   ? xgr_make_wide_block(m)
                   : is_image    ? xgr_make_image(m)
                   : family < 10 ? xgr_make_attention(m)
                                 : make_rows(m);
  if (m->emitter.status != XGR_OK) {
    m->emitter.status = XGR_OK;
    x = make_rows(m);
  }
  const int64_t steps = family == 0   ? 0
                        : is_image    ? xgr_between(m, 1, 5)
                        : family < 10 ? xgr_one_in(m, 3)
                                      : xgr_between(m, 2, 12);
  for (int64_t i = 0; i < steps; i++) {
    x = attempt(m, pick_pattern(m, is_image), x);
  }
  xgr_make_output(m, x);
  return m->emitter.graph;
}
