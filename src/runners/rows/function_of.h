/* Finds the elementwise function that is applied to a value, for a kernel that can run it on each tile that it makes.
 */
#ifndef XGR_RUNNERS_ROWS_FUNCTION_OF_H
#define XGR_RUNNERS_ROWS_FUNCTION_OF_H

#include "runners/rows/group.h"

/* Starts a group with the longest run of free elementwise nodes that depends on `argument`, keeps that to itself, and
 * ends in one float32 value of its rank. They have no other sources unless it `takes_tensors`. The group has no members
 * if there is no such run. */
void xgr_find_function_of(xgr_row_group* group, xgr_survey* survey, xgr_value_id argument, bool takes_tensors);

enum { XGR_LONGEST_FUNCTION = 16 };

#endif
