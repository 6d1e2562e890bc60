/* A program's .pte and .ptd files, which are read as memory/model_file.h describes. */
#ifndef XGR_PROGRAM_FILES_H
#define XGR_PROGRAM_FILES_H

#include "program/program.h"

typedef struct xgr_file_source {
  xgr_data_source given;
  const xgr_file_part* part; /* If there is one, it stands in the place of the other. */
} xgr_file_source;

xgr_status xgr_program_open_file(xgr_program* program, const xgr_file_source* source,
                                 const xgr_program_options* options, xgr_bytes* out_bytes, xgr_error* error);

/* What a method's plan tells of the bytes that it borrows. */
xgr_constant_listener xgr_program_file_listener(xgr_program* program);

/* Ends the loading. From here on, only what the plans, the states and the MLX payloads take up can be read. */
xgr_status xgr_program_seal_files(xgr_program* program, xgr_error* error);

/* Stands for the contents of all its files, in any order. The program must have state. */
xgr_digest xgr_program_digest(const xgr_program* program);

#endif
