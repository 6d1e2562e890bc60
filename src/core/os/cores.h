/* How many cores the operating system gives this process. */
#ifndef XGR_CORE_OS_CORES_H
#define XGR_CORE_OS_CORES_H

#include <stddef.h>

/* By its affinity mask and xgr_cgroup_core_quota. At least 1. */
size_t xgr_system_core_count(void);

/* The same without the little cores. Threads are not pinned: the system moves busy ones to the big cores. */
size_t xgr_system_big_core_count(void);

/* The rest are only on Linux. */

/* Of the cores with these numbers, by the capacities that the kernel gives. All of them if it gives none, or if just
 * one is big. `root` is as below. */
size_t xgr_count_big_cores(const char* root, const size_t* cores, size_t count);

/* The least CPU quota of the process's cgroup and its ancestors, of either version, rounded up to whole cores.
 * SIZE_MAX if there is none. `root` is put before every path that is read, and is empty but in tests. */
size_t xgr_cgroup_core_quota(const char* root);

#endif
