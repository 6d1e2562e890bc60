#include "core/parallel/backoff.h"

#include "core/numbers.h"

/* About one time slice, so that a daemon's moment on a core does not narrow the pool. */
#define MOST_DEBT (4 * XGR_MILLISECOND)
#define TRIAL_LENGTH (32 * XGR_MILLISECOND)
#define LEAST_PATIENCE (8 * XGR_MILLISECOND)
/* A failed trial costs a few time slices, which this spreads thin. It is also the longest that idle cores go unused. */
#define MOST_PATIENCE (512 * XGR_MILLISECOND)
enum { WORK_PER_LOSS = 6, PATIENCE_PER_LOSS = 4, PATIENCE_GROWTH = 4 };

xgr_backoff xgr_backoff_make(size_t full_width) {
  return (xgr_backoff){.full_width = full_width, .width = full_width, .patience = LEAST_PATIENCE, .caution = 1};
}

static void narrow(xgr_backoff* backoff, xgr_nanoseconds now) {
  const xgr_nanoseconds patience =
      xgr_max_int(backoff->patience * (backoff->trial > 0 ? PATIENCE_GROWTH : 1), backoff->debt * PATIENCE_PER_LOSS);
  backoff->patience = xgr_min_int(patience, MOST_PATIENCE);
  backoff->width -= xgr_divide_up(backoff->width, 4);
  backoff->debt = backoff->trial = 0;
  backoff->changed_at = now;
}

/* It starts in debt, so that a trial on cores that are still busy ends soon. */
static void widen(xgr_backoff* backoff, xgr_nanoseconds now) {
  backoff->width = xgr_min_size(backoff->width + xgr_divide_up(backoff->width, 4), backoff->full_width);
  backoff->debt = MOST_DEBT / 2;
  backoff->trial = TRIAL_LENGTH;
  backoff->changed_at = now;
}

static void account(xgr_backoff* backoff, xgr_nanoseconds now, xgr_nanoseconds worked, xgr_nanoseconds lost) {
  backoff->debt = xgr_max_int(backoff->debt + lost - worked / WORK_PER_LOSS, 0);
  if (backoff->debt > MOST_DEBT) {
    narrow(backoff, now);
  } else if (backoff->trial > 0) {
    backoff->trial -= worked;
    backoff->patience = backoff->trial > 0 ? backoff->patience : LEAST_PATIENCE;
  }
}

size_t xgr_backoff_update(xgr_backoff* backoff, xgr_nanoseconds now, xgr_nanoseconds worked, xgr_nanoseconds lost) {
  if (backoff->width > 1) {
    account(backoff, now, worked, lost);
  }
  if (backoff->width < backoff->full_width && backoff->trial <= 0 &&
      now - backoff->changed_at >= backoff->patience * backoff->caution) {
    widen(backoff, now);
  }
  return backoff->width;
}
