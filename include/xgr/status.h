/* How failures are reported. The library never prints and never aborts. */
#ifndef XGR_STATUS_H
#define XGR_STATUS_H

#include "xgr/export.h"

/* Later versions may add codes; treat any other value as a failure. */
typedef enum xgr_status {
  XGR_OK = 0,
  XGR_INVALID_ARGUMENT = 1, /* The call is wrong: a type, a shape, an index, an option. */
  XGR_INVALID_MODEL = 2,    /* The file or graph is damaged, or contradicts itself. */
  XGR_UNSUPPORTED = 3,      /* The model is valid, but needs something that xgr lacks. */
  XGR_NOT_FOUND = 4,        /* No method, named data or option has that name. */
  XGR_OUT_OF_MEMORY = 5,
  XGR_LIMIT_EXCEEDED = 6, /* A documented limit, or one that the caller set. */
  XGR_IO_ERROR = 7,
  XGR_BUSY = 8,      /* The object is serving another call. */
  XGR_INTERNAL = 9,  /* A fault in xgr or in a library under it. */
  XGR_CANCELLED = 10 /* By xgr_instance_cancel. */
} xgr_status;

#define XGR_ERROR_SIZE 2048

/* Receives the reason for a failure, and is untouched on success. Every function accepts NULL for it.
 * The message is one NUL-terminated line without control characters, whatever the model contains. */
typedef struct xgr_error {
  char message[XGR_ERROR_SIZE];
} xgr_error;

/* A few fixed words for `status`, such as "invalid model". Never NULL. */
XGR_API const char* xgr_status_name(xgr_status status);

#endif
