/* What libFuzzer asks of a target, and what the targets share. scripts/fuzz builds and runs them. */
#ifndef XGR_TESTS_FUZZ_FUZZER_H
#define XGR_TESTS_FUZZ_FUZZER_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/exercise.h"
#include "support/mapping.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

/* A file of tests/fixtures, mapped for good. */
static inline xgr_bytes map_fixture(const char* path) {
  xgr_bytes bytes;
  if (xgr_file_map(path, &bytes, NULL) != XGR_OK) {
    abort();
  }
  return bytes;
}

/* The path of a file in memory that has these contents until the next call. */
static inline const char* as_file(const uint8_t* data, size_t size) {
  static int file = -1;
  static char path[32];
  file = file < 0 ? memfd_create("input", 0) : file;
  if (ftruncate(file, (off_t)size) != 0 || pwrite(file, data, size, 0) != (ssize_t)size) {
    abort();
  }
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  return path;
}

#endif
