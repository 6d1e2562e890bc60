/* A process that cannot read /proc or /sys, as in a bare chroot. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <cpuinfo.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "kernels/vector/cpu.h"
#include "support/fixture.h"

static xgr_error error;
static size_t refusal_count;

/* Stands in front of the C library's. */
int open(const char* path, int flags, ...) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  if (strncmp(path, "/proc/", strlen("/proc/")) == 0 || strncmp(path, "/sys/", strlen("/sys/")) == 0) {
    refusal_count++;
    errno = ENOENT;
    return -1;
  }
  return openat(AT_FDCWD, path, flags, 0600);
}

/* A builder's own cpuinfo, which has the usual names, lacks it. */
static void need_the_fallback(void) {
#ifndef cpuinfo_initialize
  skip();
#endif
}

static void the_cpu_is_known_and_nothing_is_printed(void** state) {
  (void)state;
  need_the_fallback();
  FILE* printed = tmpfile();
  const int standard_error = dup(STDERR_FILENO);
  assert_true(printed != NULL && dup2(fileno(printed), STDERR_FILENO) >= 0);
  const xgr_cpu_features features = xgr_cpu_detect();
  assert_true(dup2(standard_error, STDERR_FILENO) >= 0 && close(standard_error) == 0);
  assert_int_equal(lseek(fileno(printed), 0, SEEK_END), 0);
  assert_true(fclose(printed) == 0 && refusal_count > 0);
#ifdef __x86_64__
  assert_int_equal(xgr_cpu_has(features, XGR_CPU_AVX2), __builtin_cpu_supports("avx2") != 0);
#else
  assert_true(xgr_cpu_has(features, XGR_CPU_NEON));
  assert_int_equal(xgr_cpu_has(features, XGR_CPU_NEON_DOT), (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0);
#endif
}

static void xnnpack_runs(void** state) {
  (void)state;
  need_the_fallback();
  const xgr_option legacy = {.key = "use_graph_runtime", .type = XGR_OPTION_BOOL, .number = 0};
  const xgr_program_options options = {.struct_size = sizeof options, .options = &legacy, .option_count = 1};
  xgr_loaded model = xgr_load_fixture("channels_last_image", &options, NULL);
  EXPECT_OK(xgr_fixture_run(model.program, model.instance, &model.call, &error));
  xgr_unload(&model);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_cpu_is_known_and_nothing_is_printed),
                                     cmocka_unit_test(xnnpack_runs)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
