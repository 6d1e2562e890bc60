/* The constants that a program's methods without inputs return, for use before those are loaded. */
#ifndef XGR_PROGRAM_METADATA_H
#define XGR_PROGRAM_METADATA_H

#include "flatbuffer/method/method.h"

/* Gives the integer at `index` of that method's first output. Leaves `*number` alone if there is no such method. */
xgr_status xgr_read_metadata(const xgr_pte_file* file, xgr_data_map* data, xgr_allocator allocator, const char* method,
                             int64_t index, int64_t* number, xgr_error* error);

#endif
