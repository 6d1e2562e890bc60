/* Turns a group of nodes into a row program. Each node's result is rounded to its type, as it would be in memory. */
#ifndef XGR_RUNNERS_ROWS_COMPILER_H
#define XGR_RUNNERS_ROWS_COMPILER_H

#include "runners/rows/group.h"

/* The sources are the group's, in its order. It lives as long as the model; NULL if memory has run out. */
const xgr_row_formula* xgr_compile_rows(const xgr_row_group* group);

/* For xgr_apply_row_program. Any other source is a float32 constant with a number for each column, and is copied into
 * the program. NULL also if the group has no members. */
const xgr_row_program* xgr_compile_function(const xgr_row_group* group, xgr_value_id argument);

#endif
