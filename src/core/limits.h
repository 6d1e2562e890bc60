/* Every limit on what a model or a caller may ask for. Input past one fails with XGR_LIMIT_EXCEEDED,
 * except that a path is an option's value, and fails with XGR_INVALID_ARGUMENT. */
#ifndef XGR_CORE_LIMITS_H
#define XGR_CORE_LIMITS_H

#include <stdint.h>

#define XGR_MAX_RANK 16
#define XGR_MAX_NODES (1U << 20) /* In one graph. */
#define XGR_MAX_VALUES (1U << 22)
#define XGR_MAX_NODE_ARITY 65535U       /* Inputs, and outputs, of one node. */
#define XGR_MAX_DIM INT64_C(0x7FFFFFFF) /* Also bounds pads, strides and window sizes, so their products fit int64. */
#define XGR_MAX_TENSOR_SIZE (INT64_C(1) << (SIZE_MAX > UINT32_MAX ? 36 : 30)) /* Bytes. */
#define XGR_MAX_ARENA_SIZE (SIZE_MAX / 2)
#define XGR_MAX_PATH 1023             /* Bytes in an option's path. */
#define XGR_MAX_NESTING 16U           /* Of cond, map and scan. */
#define XGR_MAX_LOOP_TURNS (1U << 20) /* Of all the loops in one run. */
#define XGR_MAX_USER_OPERANDS 256U    /* Arguments, items of lists and outs, of one call of a user's operator. */
#define XGR_MAX_THREADS 1024U
#define XGR_MAX_DIM_NAMES 1024U /* In one graph. */

/* Every buffer of ours starts on a multiple of this. */
#define XGR_ALIGNMENT 64U

/* XNNPACK may read, but never write, this many bytes past the end of a tensor. */
#define XGR_OVERREAD 16U

#endif
