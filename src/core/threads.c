#define _GNU_SOURCE
#include "core/threads.h"

#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/numbers.h"

/* Up to two numbers from the start of a small file. What is missing, or is a word such as "max", reads as 0. */
static void read_numbers(const char* path, long* out_first, long* out_second) {
  char text[64] = {0};
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    if (read(file, text, sizeof text - 1) < 0) {
      text[0] = 0;
    }
    close(file);
  }
  char* rest = NULL;
  *out_first = strtol(text, &rest, 10);
  *out_second = strtol(rest, NULL, 10);
}

/* A container sees its own cgroup at the root of the hierarchy. */
static size_t cgroup_core_quota(void) {
  long quota = 0;
  long period = 0;
  long unused = 0;
  read_numbers("/sys/fs/cgroup/cpu.max", &quota, &period);
  if (quota <= 0) {
    read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", &quota, &unused);
    read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_period_us", &period, &unused);
  }
  return quota > 0 && period > 0 ? xgr_divide_up((size_t)quota, (size_t)period) : SIZE_MAX;
}

size_t xgr_system_core_count(void) {
  cpu_set_t allowed;
  const long count =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
  return xgr_min_size(count > 0 ? (size_t)count : 1, cgroup_core_quota());
}

void xgr_mutex_init(xgr_mutex* mutex) { pthread_mutex_init(mutex, NULL); }
void xgr_mutex_destroy(xgr_mutex* mutex) { pthread_mutex_destroy(mutex); }
void xgr_mutex_lock(xgr_mutex* mutex) { pthread_mutex_lock(mutex); }
void xgr_mutex_unlock(xgr_mutex* mutex) { pthread_mutex_unlock(mutex); }
