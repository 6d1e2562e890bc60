#include "core/parallel/cancel.h"

#define ASKING_PERIOD (20 * XGR_MILLISECOND)

static _Thread_local xgr_watch watch_of_thread;

static bool advance(xgr_activity* activity, int from, int to) {
  return atomic_compare_exchange_strong(&activity->phase, &from, to);
}

bool xgr_activity_begin(xgr_activity* activity) {
  if (!advance(activity, XGR_IDLE, XGR_SERVING)) {
    return false;
  }
  if (activity->condition != NULL) {
    activity->ask_at = xgr_roughly_now() + ASKING_PERIOD;
    activity->callers_mode = xgr_get_float_mode();
  }
  return true;
}

void xgr_activity_end(xgr_activity* activity) { atomic_store(&activity->phase, XGR_IDLE); }
void xgr_activity_cancel(xgr_activity* activity) { (void)advance(activity, XGR_SERVING, XGR_CANCELLING); }

static bool is_cancelling(xgr_activity* activity) {
  return atomic_load_explicit(&activity->phase, memory_order_acquire) == XGR_CANCELLING;
}

/* The condition is the user's code, which may even use the library, so it sees nothing of the step around it. */
static void ask_condition(xgr_activity* activity) {
  const xgr_float_mode mode = xgr_set_float_mode(activity->callers_mode);
  const xgr_watch watch = xgr_set_watch((xgr_watch){0});
  if (activity->condition(activity->context)) {
    xgr_activity_cancel(activity);
  }
  (void)xgr_set_watch(watch);
  (void)xgr_set_float_mode(mode);
  activity->ask_at = xgr_roughly_now() + ASKING_PERIOD;
}

bool xgr_activity_is_cancelled(xgr_activity* activity) {
  if (activity->condition != NULL && !is_cancelling(activity) && xgr_roughly_now() >= activity->ask_at) {
    ask_condition(activity);
  }
  return is_cancelling(activity);
}

xgr_watch xgr_set_watch(xgr_watch watch) {
  const xgr_watch before = watch_of_thread;
  watch_of_thread = watch;
  return before;
}

xgr_watch xgr_get_watch(void) { return watch_of_thread; }

bool xgr_watch_is_cancelled(xgr_watch watch) {
  return watch.activity != NULL &&
         (watch.is_caller ? xgr_activity_is_cancelled(watch.activity) : is_cancelling(watch.activity));
}

bool xgr_is_cancelled(void) { return xgr_watch_is_cancelled(watch_of_thread); }

xgr_pacer xgr_pacer_next(xgr_pacer pacer) {
  const xgr_nanoseconds now = xgr_roughly_now();
  const size_t stride = pacer.asked_at == 0 || pacer.asked_at == now ? 2 * pacer.stride + 1 : pacer.stride / 2;
  return (xgr_pacer){stride, stride, now};
}
