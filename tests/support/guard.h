/* Memory with an inaccessible page on each side, so that a stray read or write faults. */
#ifndef XGR_TESTS_SUPPORT_GUARD_H
#define XGR_TESTS_SUPPORT_GUARD_H

#include <stddef.h>

/* Only one end of a buffer can touch its guard page. */
typedef enum xgr_guard_side { XGR_GUARD_END, XGR_GUARD_START } xgr_guard_side;

typedef struct xgr_guarded {
  void* data;
  void* mapping;
  size_t mapping_size;
} xgr_guarded;

/* `size` zeroed bytes. Fails the test if it cannot map them. */
xgr_guarded xgr_guarded_create(size_t size, xgr_guard_side side);
void xgr_guarded_destroy(xgr_guarded guarded);

#endif
