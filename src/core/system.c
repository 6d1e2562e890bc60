#define _GNU_SOURCE
#include "core/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/limits.h"
#include "core/numbers.h"

static xgr_status io_failure(const char* verb, const char* path, xgr_error* error) {
  char cause[128];
  return xgr_fail(error, XGR_IO_ERROR, "cannot %s %s: %s", verb, path, strerror_r(errno, cause, sizeof cause));
}

static xgr_status map_open_file(int file, const char* path, xgr_bytes* out_mapping, xgr_error* error) {
  struct stat facts;
  if (fstat(file, &facts) != 0) {
    return io_failure("examine", path, error);
  }
  if (!S_ISREG(facts.st_mode)) {
    return xgr_fail(error, XGR_IO_ERROR, "cannot read %s: it is not a regular file", path);
  }
  if (facts.st_size > 0) {
    const void* data = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED) {
      return io_failure("map", path, error);
    }
    *out_mapping = (xgr_bytes){data, (size_t)facts.st_size};
  }
  return XGR_OK;
}

xgr_status xgr_file_map(const char* path, xgr_bytes* out_mapping, xgr_error* error) {
  *out_mapping = (xgr_bytes){0};
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* Opening a pipe would block. */
  if (file < 0) {
    return io_failure("open", path, error);
  }
  const xgr_status status = map_open_file(file, path, out_mapping, error);
  close(file);
  return status;
}

bool xgr_file_exists(const char* path) {
  struct stat facts;
  return lstat(path, &facts) == 0 || errno != ENOENT;
}

static bool write_all(int file, xgr_bytes bytes) {
  while (bytes.size > 0) {
    const ssize_t written = write(file, bytes.data, bytes.size);
    if (written < 0 && errno != EINTR) {
      return false;
    }
    bytes = written > 0 ? (xgr_bytes){bytes.data + written, bytes.size - (size_t)written} : bytes;
  }
  return true;
}

static uint64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

xgr_status xgr_file_replace(const char* path, const xgr_bytes* pieces, size_t count, xgr_error* error) {
  char temporary[XGR_MAX_PATH + 64];
  (void)snprintf(temporary, sizeof temporary, "%s.%ld-%llx.part", path, (long)getpid(),
                 (unsigned long long)nanoseconds());
  const int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) {
    return io_failure("create", path, error);
  }
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    ok = write_all(file, pieces[i]);
  }
  const xgr_status status =
      ok && fsync(file) == 0 && rename(temporary, path) == 0 ? XGR_OK : io_failure("write", path, error);
  close(file);
  if (status != XGR_OK) {
    unlink(temporary);
  }
  return status;
}

void xgr_file_unmap(xgr_bytes mapping) {
  if (mapping.size > 0) {
    munmap((void*)mapping.data, mapping.size);
  }
}

void xgr_system_drop_pages(xgr_bytes part) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  const size_t lead = -(uintptr_t)part.data % page;
  if (part.size >= lead + page) {
    madvise((void*)(part.data + lead), (part.size - lead) / page * page, MADV_DONTNEED);
  }
}

void xgr_system_prefer_huge_pages(void* data, size_t size) {
  const size_t huge_page = (size_t)2 << 20;
  const size_t lead = -(uintptr_t)data % huge_page;
  if (size >= lead + huge_page) {
    madvise((char*)data + lead, (size - lead) / huge_page * huge_page, MADV_HUGEPAGE);
  }
}
