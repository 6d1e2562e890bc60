/* Finds the elementwise function that is applied to a value, for a kernel that can run it on each tile that it makes.
 */
#ifndef XGR_RUNNERS_ROWS_FUNCTION_OF_H
#define XGR_RUNNERS_ROWS_FUNCTION_OF_H

#include "runners/rows/group.h"

/* Starts a group with the longest run of free elementwise nodes that depends on `argument`, keeps that to itself, and
 * ends in one float32 value of its rank. Unless it `takes_tensors`, their other sources are constants with a number for
 * each column. The group has no members if there is no such run. */
void xgr_find_function_of(xgr_row_group* group, xgr_survey* survey, xgr_value_id argument, bool takes_tensors);

/* The same for the run that makes input 0 of `reader`, which alone reads it. Its one source is float32, and has the
 * result's shape. */
void xgr_find_function_before(xgr_row_group* group, xgr_survey* survey, const xgr_node* reader);

enum { XGR_LONGEST_FUNCTION = 16 };

#endif
