/* The inside of a program. */
#ifndef XGR_PROGRAM_PROGRAM_H
#define XGR_PROGRAM_PROGRAM_H

#include <stdatomic.h>

#include "backend/delegate/shared.h"
#include "memory/model_file.h"
#include "planning/plan.h"
#include "xgr/inspect.h"

typedef struct xgr_method_delegate {
  xgr_delegate_info info;
  xgr_bytes mlx_payload; /* None for any other backend. */
} xgr_method_delegate;

struct xgr_method {
  const xgr_program* program;
  const char* name;
  xgr_settings settings;
  xgr_plan* plan;
  size_t position_limit; /* See program/positions.h. */
  XGR_VECTOR(xgr_method_delegate) delegates;
};

struct xgr_program {
  xgr_allocator allocator;
  atomic_size_t references; /* The caller's, and one for each instance. */
  xgr_region region;
  xgr_resource* weights;
  xgr_snapshot_observer snapshots; /* Used only while loading. */
  xgr_progress progress;           /* The same. */
  size_t packed_size;              /* Of the constants that have been packed so far. */
  xgr_operator* operators;         /* The user's, in the region. */
  size_t operator_count;
  xgr_method* methods;
  size_t method_count;
  XGR_VECTOR(xgr_model_file*) files; /* The .pte, and then its .ptd files. */
  size_t spent_size; /* Of the constants that have been packed since the files' pages were last dropped. */
};

/* Fails with XGR_INVALID_ARGUMENT, naming the parameter, if it is NULL. */
#define XGR_REQUIRE_POINTER(pointer, error)                                   \
  do {                                                                        \
    if ((pointer) == NULL) {                                                  \
      return xgr_fail((error), XGR_INVALID_ARGUMENT, "%s is NULL", #pointer); \
    }                                                                         \
  } while (0)

/* The settings of the options that name no method. */
xgr_status xgr_program_common_settings(const xgr_program_options* options, xgr_settings* out_settings,
                                       xgr_error* error);

/* Plans a run as xgr_instance_measure does, and takes its arena, so that the run itself allocates nothing. */
xgr_status xgr_instance_prepare(xgr_instance* instance, const xgr_method* method, const xgr_tensor* inputs,
                                size_t input_count, xgr_error* error);

/* Adds a reference, which xgr_program_destroy drops. */
xgr_program* xgr_program_retain(const xgr_program* program);

#endif
