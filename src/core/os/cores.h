/* How many cores the operating system gives this process. */
#ifndef XGR_CORE_OS_CORES_H
#define XGR_CORE_OS_CORES_H

#include <stddef.h>

/* By its affinity mask and xgr_cgroup_core_quota. At least 1. */
size_t xgr_system_core_count(void);

/* The least CPU quota of the process's cgroup and its ancestors, of either version, rounded up to whole cores.
 * SIZE_MAX if there is none. `root` is put before every path that is read, and is empty but in tests. */
size_t xgr_cgroup_core_quota(const char* root);

#endif
