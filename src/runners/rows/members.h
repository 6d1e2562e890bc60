/* Which nodes a row program can compute, and as what. */
#ifndef XGR_RUNNERS_ROWS_MEMBERS_H
#define XGR_RUNNERS_ROWS_MEMBERS_H

#include "ir/runner.h"
#include "kernels/rows/function.h"

typedef enum xgr_member_kind {
  XGR_NO_MEMBER,
  XGR_MEMBER_MAP,  /* Elementwise. */
  XGR_MEMBER_VIEW, /* It changes only which dim is which. */
  /* The rest work along the last dim. */
  XGR_MEMBER_ALONG,
  XGR_MEMBER_REDUCE,
  XGR_MEMBER_SLICE,
  XGR_MEMBER_CONCAT
} xgr_member_kind;

xgr_member_kind xgr_member_kind_of(const xgr_survey* survey, const xgr_node* node);

/* How many of a member's inputs are tensors. The rest are sizes. */
uint32_t xgr_member_tensor_count(const xgr_node* node);

/* The vector function of an operator in that type, or NULL. */
xgr_row_function* xgr_vector_function(const xgr_op* op, xgr_dtype type, xgr_cpu_features cpu);

#endif
