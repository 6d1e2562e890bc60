/* Building blocks for decoders and rewrites: sizes that may be known only in a run, and the views that take them.
 * They keep to the emitter's rules, and add no node where it is plain that nothing would change. */
#ifndef XGR_OPERATORS_COMPOSE_COMPOSE_H
#define XGR_OPERATORS_COMPOSE_COMPOSE_H

#include "ir/emitter.h"
#include "operators/operators.h"

/* An integer: `number`, or else the int64 of rank 0 that `value` holds. */
typedef struct xgr_size {
  int64_t number;
  xgr_value_id value;
} xgr_size;

static inline xgr_size xgr_size_of(int64_t number) { return (xgr_size){number, XGR_NO_VALUE}; }
static inline bool xgr_size_is_literal(xgr_size size) { return size.value == XGR_NO_VALUE; }
static inline bool xgr_size_is(xgr_size size, int64_t number) {
  return xgr_size_is_literal(size) && size.number == number;
}

/* A literal if the value is a constant. */
xgr_size xgr_size_from_value(xgr_emitter* emitter, xgr_value_id value);
xgr_value_id xgr_emit_size(xgr_emitter* emitter, xgr_size size);

/* `op` is any binary operator on integers, such as add, multiply, floor_divide or minimum. Literals give a literal. */
xgr_size xgr_size_apply(xgr_emitter* emitter, const xgr_op* op, xgr_size a, xgr_size b);

/* One dim of `x`. The axis may count from the end. */
xgr_size xgr_emit_dim(xgr_emitter* emitter, xgr_value_id x, int64_t axis);

/* The product of its dims from `begin` up to `end`. */
xgr_size xgr_emit_dim_product(xgr_emitter* emitter, xgr_value_id x, uint32_t begin, uint32_t end);

typedef struct xgr_size_list {
  uint32_t count;
  xgr_size items[XGR_MAX_RANK];
} xgr_size_list;

/* Fails the emitter past XGR_MAX_RANK. */
void xgr_size_list_add(xgr_emitter* emitter, xgr_size_list* list, xgr_size size);
xgr_size_list xgr_emit_dims(xgr_emitter* emitter, xgr_value_id x);

/* For a node that reads sizes: gives the list for its parameters, and appends the size inputs to `inputs`. */
xgr_ints xgr_size_list_split(const xgr_size_list* list, xgr_value_id* inputs, size_t* input_count);

static inline uint32_t xgr_emitted_rank(const xgr_emitter* emitter, xgr_value_id x) {
  return xgr_emitted(emitter, x).shape.rank;
}
static inline xgr_dtype xgr_emitted_dtype(const xgr_emitter* emitter, xgr_value_id x) {
  return xgr_emitted(emitter, x).dtype;
}

/* The index of one of the axes of something of this rank. Fails the emitter, and gives 0, if there is none such. */
uint32_t xgr_emit_axis(xgr_emitter* emitter, int64_t axis, uint32_t rank);

xgr_value_id xgr_emit_convert(xgr_emitter* emitter, xgr_value_id x, xgr_dtype dtype);
xgr_value_id xgr_emit_reshape(xgr_emitter* emitter, xgr_value_id x, const xgr_size_list* shape);
xgr_value_id xgr_emit_expand(xgr_emitter* emitter, xgr_value_id x, const xgr_size_list* shape);
xgr_value_id xgr_emit_expand_like(xgr_emitter* emitter, xgr_value_id x, xgr_value_id like);

/* x, in the shape that it and `other` broadcast to. Both are real. */
xgr_value_id xgr_emit_broadcast(xgr_emitter* emitter, xgr_value_id x, xgr_value_id other);

xgr_value_id xgr_emit_unsqueeze(xgr_emitter* emitter, xgr_value_id x, int64_t axis);
xgr_value_id xgr_emit_squeeze(xgr_emitter* emitter, xgr_value_id x, int64_t axis);

/* x itself, unless it has rank 0: then with one dim of 1. */
static inline xgr_value_id xgr_emit_with_a_dim(xgr_emitter* emitter, xgr_value_id x) {
  return xgr_emitted_rank(emitter, x) == 0 ? xgr_emit_unsqueeze(emitter, x, 0) : x;
}

/* Takes one axis out, and puts it back in at `to`. So 1 to -1 makes an image channels-last, and -1 to 1 undoes it. */
xgr_value_id xgr_emit_move_axis(xgr_emitter* emitter, xgr_value_id x, int64_t from, int64_t to);

/* x[start:stop:step] along `axis`, by Python's rules. */
xgr_value_id xgr_emit_slice(xgr_emitter* emitter, xgr_value_id x, int64_t axis, xgr_size start, xgr_size stop,
                            int64_t step);

/* `length` elements from `start`, which may count from the end. A range that is not all there is refused. */
xgr_value_id xgr_emit_narrow(xgr_emitter* emitter, xgr_value_id x, int64_t axis, xgr_size start, xgr_size length);

/* x[start:] along `axis`, and x in reverse along it. */
xgr_value_id xgr_emit_tail(xgr_emitter* emitter, xgr_value_id x, int64_t axis, xgr_size start);
xgr_value_id xgr_emit_reversed(xgr_emitter* emitter, xgr_value_id x, int64_t axis);

/* The index along `axis`, which is dropped. */
xgr_value_id xgr_emit_element(xgr_emitter* emitter, xgr_value_id x, int64_t axis, xgr_size index);

/* All the elements in one dim. */
xgr_value_id xgr_emit_in_one_dim(xgr_emitter* emitter, xgr_value_id x);

/* op(x, number), with the number in the type of x. */
xgr_value_id xgr_emit_with_number(xgr_emitter* emitter, const xgr_op* op, xgr_value_id x, double number);

xgr_value_id xgr_emit_clamp(xgr_emitter* emitter, xgr_value_id x, xgr_range range);

/* 0 up to one of the dims of x, as int64. */
xgr_value_id xgr_emit_places(xgr_emitter* emitter, xgr_value_id x, int64_t axis);

/* x b + bias, where `b` is a matrix and the bias is optional. */
xgr_value_id xgr_emit_product(xgr_emitter* emitter, xgr_value_id x, xgr_value_id b, xgr_value_id bias);

/* `op` is conv or conv_transpose, and the operands are theirs. */
xgr_value_id xgr_emit_convolution(xgr_emitter* emitter, const xgr_op* op, xgr_conv_params params, xgr_value_id image,
                                  xgr_value_id filter, xgr_value_id bias);

#endif
