/* Decides how many of a pool's threads to use, from the time that they lose to other work on their cores.
 *
 * A thread that loses its core in the middle of a task holds up the whole loop for a time slice, and one that spins
 * takes time from whoever has real work. So lost time is a debt, which time spent working pays off slowly. Too much of
 * it narrows the pool. After a while the pool widens again, and if that fails at once it waits longer the next time.
 * The width never changes a result. */
#ifndef XGR_CORE_PARALLEL_BACKOFF_H
#define XGR_CORE_PARALLEL_BACKOFF_H

#include "core/os/threads.h"

typedef struct xgr_backoff {
  size_t full_width;
  size_t width;
  xgr_nanoseconds debt;
  xgr_nanoseconds trial;    /* The work still to do before the last widening counts as a success. */
  xgr_nanoseconds patience; /* From a change of width to the next widening. */
  xgr_nanoseconds changed_at;
  int64_t caution; /* Multiplies the patience, where a failed widening costs more than usual. It starts as 1. */
} xgr_backoff;

xgr_backoff xgr_backoff_make(size_t full_width);

/* Takes what has happened since the last call: for how long the threads worked together, and the sum of their losses.
 * Returns the width to use now, from 1 to the full one. */
size_t xgr_backoff_update(xgr_backoff* backoff, xgr_nanoseconds now, xgr_nanoseconds worked, xgr_nanoseconds lost);

#endif
