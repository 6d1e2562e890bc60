/* Making and passing on failures. Reporting one never allocates. */
#ifndef XGR_CORE_STATUS_H
#define XGR_CORE_STATUS_H

#include "xgr/status.h"

#define XGR_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Returns from the calling function if `expression` fails. */
#define XGR_TRY(expression)                         \
  do {                                              \
    const xgr_status xgr_try_status = (expression); \
    if (xgr_try_status != XGR_OK) {                 \
      return xgr_try_status;                        \
    }                                               \
  } while (0)

/* Replaces the message. Control characters become '?', so text from a model may be passed as it is. */
void xgr_error_set(xgr_error* error, const char* format, ...) XGR_PRINTF(2);

/* Sets the message and yields `status`. A macro, so that static analysis sees which status comes back. */
#define xgr_fail(error, status, ...) (xgr_error_set((error), __VA_ARGS__), (xgr_status)(status))
#define xgr_out_of_memory(error) xgr_fail((error), XGR_OUT_OF_MEMORY, "out of memory")

/* Puts "<context>: " in front of the message. */
void xgr_error_prefix(xgr_error* error, const char* format, ...) XGR_PRINTF(2);

/* Like XGR_TRY, with context in front of the message. */
#define XGR_TRY_IN(expression, error, ...)          \
  do {                                              \
    const xgr_status xgr_try_status = (expression); \
    if (xgr_try_status != XGR_OK) {                 \
      xgr_error_prefix((error), __VA_ARGS__);       \
      return xgr_try_status;                        \
    }                                               \
  } while (0)

#endif
