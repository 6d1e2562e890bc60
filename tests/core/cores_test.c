/* Quotas and capacities, read from small copies of /proc and /sys. */
#define _GNU_SOURCE
#include "core/os/cores.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/fixture.h"

static const char* mounts_with(const char* line) {
  static char text[512];
  (void)snprintf(text, sizeof text, "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\nno such line\n%s%s\n",
                 "31 22 0:27 / /sets rw - cgroup cgroup rw,cpuset\n", line);
  return text;
}

#define MOUNTS_2 "proc/self/mountinfo", mounts_with("30 22 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate")
#define MOUNTS_1(shown) "proc/self/mountinfo", mounts_with("30 22 0:26 " shown " /cg rw - cgroup cgroup rw,cpuacct,cpu")
#define QUOTA_1(folder, quota) folder "/cpu.cfs_quota_us", quota "\n", folder "/cpu.cfs_period_us", "100000\n"

/* Takes pairs of a path and its contents. */
#define QUOTA_OF(...) quota_of((const char* const[]){__VA_ARGS__, NULL})

static void write_file(const char* root, const char* name, const char* text) {
  char path[256];
  (void)snprintf(path, sizeof path, "%s/%s", root, name);
  for (char* slash = strchr(path + strlen(root) + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
    *slash = 0;
    mkdir(path, 0700);
    *slash = '/';
  }
  FILE* file = fopen(path, "w");
  assert_true(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char* path, const struct stat* status, int kind, struct FTW* place) {
  (void)status;
  (void)kind;
  (void)place;
  return remove(path);
}

static size_t quota_of(const char* const* files) {
  char root[] = "/tmp/xgr-cores-XXXXXX";
  assert_non_null(mkdtemp(root));
  for (; files[0] != NULL; files += 2) {
    write_file(root, files[0], files[1]);
  }
  const size_t quota = xgr_cgroup_core_quota(root);
  assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
  return quota;
}

static void version_2_gives_the_least_of_the_ancestors(void** state) {
  (void)state;
  assert_int_equal(QUOTA_OF(MOUNTS_2, "proc/self/cgroup", "0::/a/b\n", "cg/a/b/cpu.max", "250000 100000\n",
                            "cg/a/cpu.max", "max 100000\n", "cg/a/c/cpu.max", "1000 100000\n"),
                   3);
  assert_int_equal(QUOTA_OF(MOUNTS_2, "proc/self/cgroup", "0::/a/b/c\n", "cg/a/b/c/cpu.max", "800000 100000\n",
                            "cg/a/cpu.max", "100000 50000\n"),
                   2);
  assert_int_equal(QUOTA_OF(MOUNTS_2, "proc/self/cgroup", "0::/\n", "cg/cpu.max", "5000 100000\n"), 1);
  assert_int_equal(QUOTA_OF(MOUNTS_2, "proc/self/cgroup", "0::/a\n", "cg/a/cpu.max", "max 100000\n"), SIZE_MAX);
}

static void version_1_is_found_among_the_controllers(void** state) {
  (void)state;
  assert_int_equal(
      QUOTA_OF(MOUNTS_1("/"), "proc/self/cgroup", "3:cpuset:/c\n2:cpuacct,cpu:/a/b\n0::/c\n", QUOTA_1("cg/a/b", "-1"),
               QUOTA_1("cg/a", "400000"), QUOTA_1("cg/c", "100000"), QUOTA_1("sets/a", "100000")),
      4);
}

static void a_container_sees_only_its_part_of_the_hierarchy(void** state) {
  (void)state;
  assert_int_equal(QUOTA_OF(MOUNTS_1("/box/7"), "proc/self/cgroup", "2:cpu:/box/7\n", QUOTA_1("cg", "300000")), 3);
  assert_int_equal(QUOTA_OF(MOUNTS_1("/box/7"), "proc/self/cgroup", "2:cpu:/box/7/job\n", QUOTA_1("cg", "300000"),
                            QUOTA_1("cg/job", "200000")),
                   2);
}

static void without_proc_the_usual_places_are_read(void** state) {
  (void)state;
  assert_int_equal(QUOTA_OF("sys/fs/cgroup/cpu.max", "200000 100000\n"), 2);
  assert_int_equal(QUOTA_OF(QUOTA_1("sys/fs/cgroup/cpu", "500000")), 5);
  assert_int_equal(QUOTA_OF("empty", ""), SIZE_MAX);
}

static size_t big_cores_of(const char* const* capacities, const size_t* cores, size_t count) {
  char root[] = "/tmp/xgr-cores-XXXXXX";
  assert_non_null(mkdtemp(root));
  for (size_t i = 0; capacities[i] != NULL; i++) {
    char name[64];
    (void)snprintf(name, sizeof name, "sys/devices/system/cpu/cpu%zu/cpu_capacity", i);
    write_file(root, name, capacities[i]);
  }
  const size_t big_count = xgr_count_big_cores(root, cores, count);
  assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
  return big_count;
}

static void little_cores_are_left_out_beside_several_big_ones(void** state) {
  (void)state;
  static const char* const phone[] = {"325\n", "325\n", "325\n", "325\n", "828\n", "828\n", "828\n", "1024\n", NULL};
  static const size_t all[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
  assert_int_equal(big_cores_of(phone, all, 8), 4);
  assert_int_equal(big_cores_of(phone, all, 3), 3);
  assert_int_equal(big_cores_of(phone, (size_t[]){0, 5, 7}, 3), 2);
  assert_int_equal(big_cores_of(phone, (size_t[]){0, 1, 7}, 3), 3);
  assert_int_equal(big_cores_of(phone, all, 9), 9);
  assert_in_range(xgr_system_big_core_count(), 1, xgr_system_core_count());
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(version_2_gives_the_least_of_the_ancestors),
      cmocka_unit_test(version_1_is_found_among_the_controllers),
      cmocka_unit_test(a_container_sees_only_its_part_of_the_hierarchy),
      cmocka_unit_test(little_cores_are_left_out_beside_several_big_ones),
      cmocka_unit_test(without_proc_the_usual_places_are_read),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
