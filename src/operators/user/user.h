/* A call of an operator that the user has registered, as a node. Every tensor, number and string in its arguments is an
 * input, and those that the shape function reads come last. The outputs are those of xgr_operator_call. */
#ifndef XGR_OPERATORS_USER_USER_H
#define XGR_OPERATORS_USER_USER_H

#include "ir/op.h"
#include "xgr/operator.h"

typedef struct xgr_user_operand {
  xgr_operator_argument_kind kind;
  uint32_t index; /* Of its input; for a list, of its first item among the operands. */
  uint32_t count; /* Of a list's items. */
} xgr_user_operand;

/* Neither count is over XGR_MAX_USER_OPERANDS. */
typedef struct xgr_user_params {
  const xgr_operator* registered;
  const xgr_user_operand* operands; /* The arguments, and then the items of their lists. */
  uint32_t argument_count, operand_count;
  const xgr_shape* out_shapes; /* As far as the file fixes them. */
  uint32_t out_count;
  const uint32_t* changed_inputs; /* One for each output after the outs. */
} xgr_user_params;

/* The descriptor of one node. It has no plain kernel: only the user's runner takes it. */
xgr_op xgr_user_op(const xgr_operator* registered, uint32_t first_size_input);
bool xgr_op_is_users(const xgr_op* op);

/* Calls the registered kernel. The inputs must be dense. */
xgr_status xgr_call_user_kernel(const xgr_call* call, xgr_error* error);

#endif
