/* What the library asks of the operating system about threads and cores. */
#ifndef XGR_CORE_THREADS_H
#define XGR_CORE_THREADS_H

#include <pthread.h>
#include <stddef.h>

/* The cores that this process may use, by its affinity mask and its cgroup's quota. At least 1. */
size_t xgr_system_core_count(void);

typedef pthread_mutex_t xgr_mutex;
#define XGR_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
void xgr_mutex_init(xgr_mutex* mutex);
void xgr_mutex_destroy(xgr_mutex* mutex);
void xgr_mutex_lock(xgr_mutex* mutex);
void xgr_mutex_unlock(xgr_mutex* mutex);

#endif
