/* The operators that make a tensor out of numbers. One that is filled is a view of one element, and takes no memory. */
#include "flatbuffer/aten/operands.h"

/* What the elements are. */
enum { ZEROS, ONES, GIVEN, UNIFORM, NORMAL };

/* The first argument is a list of sizes, or a tensor that has them. */
static xgr_size_list shape_of(xgr_aten* call) {
  return xgr_aten_is_tensor(call, 0) ? xgr_aten_dims_of(call, 0) : xgr_aten_sizes(call, 0);
}

static void translate_fill(xgr_aten* call) {
  xgr_emitter* emitter = call->emitter;
  const xgr_size_list shape = shape_of(call);
  const int elements = call->row->variant;
  const xgr_value_id number =
      elements == GIVEN ? xgr_aten_operand(call, 1) : xgr_emit_int(emitter, XGR_INT64, elements == ONES);
  xgr_aten_return(call, xgr_emit_expand(emitter, xgr_emit_cast(emitter, number, xgr_aten_result_dtype(call)), &shape));
}

static void translate_scalar_tensor(xgr_aten* call) {
  xgr_aten_return(call, xgr_aten_operand_as(call, 0, xgr_aten_result_dtype(call)));
}

static void return_range(xgr_aten* call, xgr_value_id start, xgr_value_id stop, xgr_value_id step) {
  xgr_aten_return(call,
                  xgr_emit_as(call->emitter, xgr_aten_result_dtype(call), &xgr_op_arange, NULL, start, stop, step));
}

static void translate_range_from_0(xgr_aten* call) {
  return_range(call, xgr_emit_int(call->emitter, XGR_INT64, 0), xgr_aten_scalar(call, 0),
               xgr_emit_int(call->emitter, XGR_INT64, 1));
}

static void translate_range(xgr_aten* call) {
  return_range(call, xgr_aten_scalar(call, 0), xgr_aten_scalar(call, 1), xgr_aten_scalar(call, 2));
}

/* The seed is the number of the call's result among the method's values, so that each call has a stream of its own. */
xgr_value_id xgr_aten_draw(xgr_aten* call, const xgr_size_list* shape, xgr_dtype dtype, bool is_normal) {
  xgr_value_id inputs[XGR_MAX_RANK];
  size_t count = 0;
  const xgr_random_params params = {.shape = xgr_size_list_split(shape, inputs, &count),
                                    .seed = xgr_aten_is_ok(call) ? xgr_fb_int_at(call->arguments, xgr_aten_last(call)) ^
                                                                       (int64_t)((uint64_t)call->random_stream++ << 32)
                                                                 : 0,
                                    .normal = is_normal};
  return xgr_emit_node(call->emitter, &(xgr_node_spec){.op = &xgr_op_random,
                                                       .params = &params,
                                                       .inputs = inputs,
                                                       .input_count = count,
                                                       .output_types = &(xgr_type){dtype, NULL}});
}

/* The parts of a complex normal number share its variance. */
static xgr_value_id draw_complex(xgr_aten* call, xgr_size_list shape, bool is_normal) {
  xgr_emitter* emitter = call->emitter;
  xgr_size_list_add(emitter, &shape, xgr_size_of(2));
  const xgr_value_id pairs =
      xgr_aten_draw(call, &shape, xgr_complex_part_dtype(xgr_aten_result_dtype(call)), is_normal);
  return xgr_emit_from_pairs(emitter,
                             is_normal ? xgr_emit_with_number(emitter, &xgr_op_multiply, pairs, sqrt(0.5)) : pairs);
}

static void translate_random(xgr_aten* call) {
  const xgr_size_list shape = shape_of(call);
  if (xgr_dtype_is_complex(xgr_aten_result_dtype(call))) {
    xgr_aten_return(call, draw_complex(call, shape, call->row->variant == NORMAL));
    return;
  }
  xgr_aten_return(call, xgr_aten_draw(call, &shape, xgr_aten_result_dtype(call), call->row->variant == NORMAL));
}

static void translate_dropout(xgr_aten* call) {
  enum { INPUT, PROBABILITY, TRAINS, OUTPUT, MASK };
  xgr_emitter* emitter = call->emitter;
  const xgr_value_id x = xgr_aten_tensor(call, INPUT);
  const xgr_size_list shape = xgr_emit_dims(emitter, x);
  if (!xgr_aten_is_none(call, TRAINS) && !xgr_aten_bool(call, TRAINS)) {
    xgr_aten_set(call, OUTPUT, x);
    xgr_aten_set(call, MASK, xgr_emit_expand(emitter, xgr_emit_int(emitter, XGR_BOOL, 1), &shape));
    return;
  }
  const double dropped = xgr_aten_real(call, PROBABILITY);
  if (!(dropped >= 0 && dropped <= 1)) {
    (void)xgr_emit_failure(emitter, XGR_INVALID_MODEL, "a probability cannot be %g", dropped);
  }
  const xgr_value_id mask =
      xgr_emit(emitter, &xgr_op_greater_equal, NULL, xgr_aten_draw(call, &shape, XGR_FLOAT32, false),
               xgr_emit_real(emitter, XGR_FLOAT32, dropped));
  const xgr_value_id gain = xgr_emit_real(emitter, xgr_aten_working_dtype(xgr_emitted_dtype(emitter, x)),
                                          dropped < 1 ? 1 / (1 - dropped) : 0);
  const xgr_value_id kept = xgr_emit(emitter, &xgr_op_multiply, NULL, x, mask);
  xgr_aten_set(call, OUTPUT, xgr_emit(emitter, &xgr_op_multiply, NULL, kept, gain));
  xgr_aten_set(call, MASK, mask);
}

const xgr_aten_operator xgr_aten_creation_operators[] = {
    {"aten::empty.out", translate_fill, NULL, ZEROS},
    {"dim_order_ops::_empty_dim_order.out", translate_fill, NULL, ZEROS},
    {"aten::zeros.out", translate_fill, NULL, ZEROS},
    {"aten::zeros_like.out", translate_fill, NULL, ZEROS},
    {"aten::ones.out", translate_fill, NULL, ONES},
    {"aten::ones_like.out", translate_fill, NULL, ONES},
    {"aten::full.out", translate_fill, NULL, GIVEN},
    {"aten::full_like.out", translate_fill, NULL, GIVEN},
    {"aten::fill.Scalar_out", translate_fill, NULL, GIVEN},
    {"aten::fill.Tensor_out", translate_fill, NULL, GIVEN},
    {"aten::scalar_tensor.out", translate_scalar_tensor, NULL, 0},
    {"aten::arange.out", translate_range_from_0, NULL, 0},
    {"aten::arange.start_out", translate_range, NULL, 0},
    {"aten::rand.out", translate_random, NULL, UNIFORM},
    {"aten::rand_like.out", translate_random, NULL, UNIFORM},
    {"aten::randn.out", translate_random, NULL, NORMAL},
    {"aten::randn_like.out", translate_random, NULL, NORMAL},
    {"aten::native_dropout.out", translate_dropout, NULL, 0},
    {0},
};
