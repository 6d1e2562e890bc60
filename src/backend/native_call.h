/* Turns a call of a NativeBackend or CpuBackend delegate into nodes. Both have an NPTG graph as their payload. */
#ifndef XGR_BACKEND_NATIVE_CALL_H
#define XGR_BACKEND_NATIVE_CALL_H

#include "flatbuffer/native/method.h"
#include "flatbuffer/pte/file.h"
#include "xgr/backend.h"

#define XGR_NATIVE_BACKEND_ID "NativeBackend"
#define XGR_CPU_BACKEND_ID "CpuBackend"

/* `changed_buffers` has those that the program's other payloads change, and gains this one's. */
xgr_status xgr_native_call_append(const xgr_delegate_call* call, const char* backend, xgr_table* changed_buffers,
                                  xgr_constant_listener listener, xgr_delegate_info* out_info, xgr_error* error);

/* Checks the versions of a program's delegates of these backends, and notes the buffers that they change. */
xgr_status xgr_native_survey_program(const xgr_pte_file* file, xgr_table* changed_buffers, xgr_error* error);

#endif
