/* The operators that the caller registers with a load. */
#ifndef XGR_PROGRAM_OPERATORS_H
#define XGR_PROGRAM_OPERATORS_H

#include "program/program.h"

/* Checks them, and copies them into the program. */
xgr_status xgr_program_register_operators(xgr_program* program, const xgr_program_options* options, xgr_error* error);

#endif
