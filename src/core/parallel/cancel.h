/* Lets whatever runs on a thread ask whether the call that it serves has been cancelled, without a path to that call.
 * A pool hands the caller's watch on to its workers. */
#ifndef XGR_CORE_PARALLEL_CANCEL_H
#define XGR_CORE_PARALLEL_CANCEL_H

#include <stdatomic.h>

#include "core/os/float_mode.h"
#include "core/os/threads.h"

enum { XGR_IDLE, XGR_SERVING, XGR_CANCELLING };

/* Whether an object is serving a call, and whether that is to stop. All zeros is idle. */
typedef struct xgr_activity {
  atomic_int phase;
  bool (*condition)(void* context); /* Optional. Asked now and then on the caller's thread; true cancels the call. */
  void* context;
  xgr_nanoseconds ask_at;
  xgr_float_mode callers_mode;
} xgr_activity;

/* False if it is serving a call already. */
bool xgr_activity_begin(xgr_activity* activity);
void xgr_activity_end(xgr_activity* activity);

/* Does nothing unless it is serving a call. Lock-free. */
void xgr_activity_cancel(xgr_activity* activity);

/* For the caller's thread alone, as it may ask the condition. Once true, it stays so until the call ends. */
bool xgr_activity_is_cancelled(xgr_activity* activity);

typedef struct xgr_watch {
  xgr_activity* activity; /* NULL: nothing cancels this thread's work. */
  bool is_caller;
} xgr_watch;

/* Returns the one that it replaces. */
xgr_watch xgr_set_watch(xgr_watch watch);
xgr_watch xgr_get_watch(void);

bool xgr_watch_is_cancelled(xgr_watch watch);

/* By this thread's watch. It takes a few nanoseconds. A kernel that can work for more than some milliseconds in one
 * item of a parallel loop, or outside any, asks this and returns early: its outputs are then never used. */
bool xgr_is_cancelled(void);

enum { XGR_SPAN = 1 << 14 };

static inline size_t xgr_span_end(size_t begin, size_t end) {
  return end > begin && end - begin > XGR_SPAN ? begin + XGR_SPAN : end;
}

/* `for (size_t i = first; i < end; i++)` over elements, which may end early in a cancelled run. It asks only between
 * spans, so it is as fast as the plain loop. Its body must not `break`. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define XGR_FOR_UNTIL_CANCELLED(i, first, end)                                 \
  for (size_t i = (first), i##_stop = xgr_span_end(i, end); i < i##_stop;      \
       i##_stop = i < (end) && !xgr_is_cancelled() ? xgr_span_end(i, end) : i) \
    for (; i < i##_stop; i++)
// NOLINTEND(bugprone-macro-parentheses)

/* xgr_is_cancelled for a loop of like turns, however short: it finds how many take a few milliseconds, and in the
 * others only counts. It starts as all zeros. */
typedef struct xgr_pacer {
  size_t turns_left, stride;
  xgr_nanoseconds asked_at;
} xgr_pacer;

xgr_pacer xgr_pacer_next(xgr_pacer pacer);

static inline bool xgr_paced_is_cancelled(xgr_pacer* pacer) {
  if (__builtin_expect(pacer->turns_left-- > 0, true)) {
    return false;
  }
  *pacer = xgr_pacer_next(*pacer);
  return xgr_is_cancelled();
}

#endif
