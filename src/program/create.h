/* The steps that every way of making a program shares. */
#ifndef XGR_PROGRAM_CREATE_H
#define XGR_PROGRAM_CREATE_H

#include "program/program.h"

/* Gives a new program its methods from `source`. The options have been checked, and are of our own size. */
typedef xgr_status xgr_program_filler(xgr_program* program, void* source, const xgr_program_options* options,
                                      xgr_error* error);

/* Makes a program and has it filled. On failure nothing is left, and `*out_program` is NULL. */
xgr_status xgr_program_create(xgr_program_filler* fill, void* source, const xgr_program_options* options,
                              xgr_program** out_program, xgr_error* error);

/* Makes room for the methods, which the filler then names. */
xgr_status xgr_program_allocate_methods(xgr_program* program, size_t count, xgr_error* error);

/* Works out the settings of every method, and gets the store of weights, which is one for them all. They must have
 * their names. */
xgr_status xgr_program_apply_options(xgr_program* program, const xgr_program_options* options, xgr_error* error);

/* Gives the method its plan. It takes the graph over, even on failure. */
xgr_status xgr_program_plan_method(xgr_program* program, xgr_method* method, xgr_graph* graph, xgr_error* error);

#endif
