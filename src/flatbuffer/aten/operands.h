/* What the translations of elementwise operators, views and creation share: operands, their types, and their shapes. */
#ifndef XGR_FLATBUFFER_ATEN_OPERANDS_H
#define XGR_FLATBUFFER_ATEN_OPERANDS_H

#include "flatbuffer/aten/aten.h"
#include "operators/compose/complex.h"

/* The type of the out tensor. For arithmetic it is what PyTorch promotes the operands to. */
static inline xgr_dtype xgr_aten_result_dtype(xgr_aten* call) {
  return xgr_aten_declared(call, xgr_aten_last(call)).dtype;
}

/* What PyTorch computes in, between rounding to `dtype`. */
static inline xgr_dtype xgr_aten_working_dtype(xgr_dtype dtype) {
  return dtype == XGR_FLOAT16 || dtype == XGR_BFLOAT16 ? XGR_FLOAT32 : dtype;
}

/* A tensor or a Scalar, so that one translation serves every overload. */
xgr_value_id xgr_aten_operand(xgr_aten* call, uint32_t argument);
xgr_value_id xgr_aten_operand_as(xgr_aten* call, uint32_t argument, xgr_dtype dtype);

/* torch.result_type of two such arguments. */
xgr_dtype xgr_aten_common_dtype(xgr_aten* call, uint32_t first, uint32_t second);

/* Whether `value` is a real constant of rank 0, and if so which. */
bool xgr_aten_literal(const xgr_aten* call, xgr_value_id value, double* out_number);

/* Whether a double, such as a node's parameter, holds that constant exactly. Never for NaN. */
bool xgr_aten_exact_literal(const xgr_aten* call, xgr_value_id value, double* out_number);

/* The dims of a tensor whose contents play no part. A static one is not read. */
xgr_size_list xgr_aten_dims_of(xgr_aten* call, uint32_t argument);

/* As xgr_emit_axis, but a tensor of rank 0 has the axes 0 and -1, as PyTorch allows in many operators. */
static inline uint32_t xgr_aten_wrap_axis(xgr_aten* call, int64_t axis, uint32_t rank) {
  return xgr_emit_axis(call->emitter, axis, rank > 0 ? rank : 1);
}

/* A tensor whose elements count only as zero or not: bools if it is complex. */
xgr_value_id xgr_aten_truths(xgr_aten* call, uint32_t argument);

/* Sets an out that means nothing to zeros, in the shape that the file declares. */
void xgr_aten_set_placeholder(xgr_aten* call, uint32_t argument);

/* Uniform or normal numbers, from a stream that nothing else draws from. */
xgr_value_id xgr_aten_draw(xgr_aten* call, const xgr_size_list* shape, xgr_dtype dtype, bool is_normal);

/* An int that must be from 1 to XGR_MAX_DIM. Gives 1 after a failure. */
int64_t xgr_aten_positive(xgr_aten* call, uint32_t argument, const char* name);

#endif
