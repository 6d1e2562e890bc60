#define _GNU_SOURCE
#include "core/os/cores.h"

#include <limits.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/numbers.h"

enum { LINE_SIZE = 4096 };

/* Of the largest. A phone's middle cores have 0.7 or more, and in-order ones about 0.5 or less. */
#define LEAST_BIG_CAPACITY 0.6

/* The process's place in one hierarchy of cgroups. */
typedef struct hierarchy {
  const char* root;
  bool is_version_2;
  const char* cgroup;
} hierarchy;

static FILE* open_in(const char* folder, const char* name) {
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* One of the first two numbers of a file. What is missing, or follows a word such as "max", reads as 0. */
static long read_number(const char* folder, const char* name, bool second) {
  char text[64] = {0};
  FILE* file = open_in(folder, name);
  if (file == NULL) {
    return 0;
  }
  text[fread(text, 1, sizeof text - 1, file)] = 0;
  (void)fclose(file);
  char* rest = NULL;
  const long first = strtol(text, &rest, 10);
  return second ? strtol(rest, NULL, 10) : first;
}

static size_t quota_of_folder(const char* folder, bool is_version_2) {
  const long quota = read_number(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", false);
  const long period = quota > 0 ? read_number(folder, is_version_2 ? "cpu.max" : "cpu.cfs_period_us", is_version_2) : 0;
  return period > 0 ? xgr_divide_up((size_t)quota, (size_t)period) : SIZE_MAX;
}

/* `shown` is the cgroup at the top of the mount. One that is not our ancestor is taken for a container's own. */
static size_t quota_under_mount(const hierarchy* place, const char* mount_point, const char* shown) {
  const size_t length = strcmp(shown, "/") == 0 ? 0 : strlen(shown);
  const bool is_below = strncmp(place->cgroup, shown, length) == 0 && place->cgroup[length] == '/' &&
                        strncmp(place->cgroup + length, "/..", 3) != 0;
  char folder[PATH_MAX];
  if (snprintf(folder, sizeof folder, "%s%s%s", place->root, mount_point, is_below ? place->cgroup + length : "") >=
      (int)sizeof folder) {
    return SIZE_MAX;
  }
  char* below = folder + strlen(place->root) + strlen(mount_point);
  size_t quota = quota_of_folder(folder, place->is_version_2);
  for (char* slash = strrchr(below, '/'); slash != NULL; slash = strrchr(below, '/')) {
    *slash = 0;
    quota = xgr_min_size(quota, quota_of_folder(folder, place->is_version_2));
  }
  return quota;
}

static bool lists_cpu(char* names) {
  const char* name = NULL;
  while ((name = strsep(&names, ",\n")) != NULL && strcmp(name, "cpu") != 0) {
  }
  return name != NULL;
}

/* Returns the field at `index` among those that spaces part, and leaves `*text` after it. NULL: there is none. */
static char* take_field(char** text, size_t index) {
  for (size_t i = 0; i < index; i++) {
    (void)strsep(text, " ");
  }
  return strsep(text, " ");
}

/* A line of mountinfo is: id parent device shown mount-point options... - type source options. */
static size_t quota_of_mount(const hierarchy* place, char* line) {
  const char* shown = take_field(&line, 3);
  const char* mount_point = take_field(&line, 0);
  line = line != NULL ? strstr(line, " - ") : NULL;
  const char* type = take_field(&line, 2);
  char* options = take_field(&line, 1);
  const bool matches = options != NULL && (place->is_version_2 ? strcmp(type, "cgroup2") == 0
                                                               : strcmp(type, "cgroup") == 0 && lists_cpu(options));
  return matches ? quota_under_mount(place, mount_point, shown) : SIZE_MAX;
}

static size_t quota_at_usual_mount(const hierarchy* place) {
  return quota_under_mount(place, place->is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu", "/");
}

static size_t quota_of_hierarchy(const hierarchy* place) {
  FILE* mounts = open_in(place->root, "proc/self/mountinfo");
  if (mounts == NULL) {
    return quota_at_usual_mount(place);
  }
  size_t quota = SIZE_MAX;
  for (char line[LINE_SIZE]; fgets(line, sizeof line, mounts) != NULL;) {
    quota = xgr_min_size(quota, quota_of_mount(place, line));
  }
  (void)fclose(mounts);
  return quota;
}

/* A line of /proc/self/cgroup is id:controllers:path, and version 2 lists no controllers. */
static size_t quota_of_membership(const char* root, char* line) {
  (void)strsep(&line, ":");
  char* controllers = strsep(&line, ":");
  if (line == NULL) {
    return SIZE_MAX;
  }
  const hierarchy place = {root, controllers[0] == 0, strsep(&line, "\n")};
  return place.is_version_2 || lists_cpu(controllers) ? quota_of_hierarchy(&place) : SIZE_MAX;
}

size_t xgr_cgroup_core_quota(const char* root) {
  FILE* memberships = open_in(root, "proc/self/cgroup");
  if (memberships == NULL) {
    return xgr_min_size(quota_at_usual_mount(&(hierarchy){root, true, ""}),
                        quota_at_usual_mount(&(hierarchy){root, false, ""}));
  }
  size_t quota = SIZE_MAX;
  for (char line[LINE_SIZE]; fgets(line, sizeof line, memberships) != NULL;) {
    quota = xgr_min_size(quota, quota_of_membership(root, line));
  }
  (void)fclose(memberships);
  return quota;
}

static long capacity_of(const char* root, size_t core) {
  char name[64];
  (void)snprintf(name, sizeof name, "sys/devices/system/cpu/cpu%zu/cpu_capacity", core);
  return read_number(root, name, false);
}

size_t xgr_count_big_cores(const char* root, const size_t* cores, size_t count) {
  long largest = 0;
  for (size_t i = 0; i < count; i++) {
    const long capacity = capacity_of(root, cores[i]);
    if (capacity <= 0) {
      return count;
    }
    largest = capacity > largest ? capacity : largest;
  }
  size_t big_count = 0;
  for (size_t i = 0; i < count; i++) {
    big_count += (double)capacity_of(root, cores[i]) >= LEAST_BIG_CAPACITY * (double)largest;
  }
  return big_count > 1 ? big_count : count;
}

size_t xgr_system_core_count(void) {
  cpu_set_t allowed;
  const long count =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
  return count > 1 ? xgr_min_size((size_t)count, xgr_cgroup_core_quota("")) : 1;
}

size_t xgr_system_big_core_count(void) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return xgr_system_core_count();
  }
  size_t cores[CPU_SETSIZE];
  size_t count = 0;
  for (size_t core = 0; core < CPU_SETSIZE; core++) {
    cores[count] = core;
    count += CPU_ISSET(core, &allowed) != 0;
  }
  return xgr_min_size(xgr_count_big_cores("", cores, count), xgr_system_core_count());
}
