#define _GNU_SOURCE
#include "core/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "core/limits.h"
#include "core/numbers.h"

static xgr_status io_failure(const char* verb, const char* path, xgr_error* error) {
  char cause[128];
  return xgr_fail(error, XGR_IO_ERROR, "cannot %s %s: %s", verb, path, strerror_r(errno, cause, sizeof cause));
}

static uint64_t in_nanoseconds(struct timespec time) {
  return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec;
}

static xgr_status examine(xgr_file* file, const char* path, xgr_error* error) {
  struct stat facts;
  if (fstat(file->descriptor, &facts) != 0) {
    return io_failure("examine", path, error);
  }
  file->size = (size_t)facts.st_size;
  file->modified = in_nanoseconds(facts.st_mtim);
  return S_ISREG(facts.st_mode) ? XGR_OK
                                : xgr_fail(error, XGR_IO_ERROR, "cannot read %s: it is not a regular file", path);
}

xgr_status xgr_file_open(const char* path, xgr_file* out_file, xgr_error* error) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* Opening a pipe would block. */
  *out_file = (xgr_file){.is_open = descriptor >= 0, .descriptor = descriptor};
  const xgr_status status = descriptor >= 0 ? examine(out_file, path, error) : io_failure("open", path, error);
  if (status != XGR_OK) {
    xgr_file_close(out_file);
  }
  return status;
}

void xgr_file_close(xgr_file* file) {
  if (file->is_open) {
    close(file->descriptor);
  }
  *file = (xgr_file){0};
}

bool xgr_file_read(const xgr_file* file, size_t offset, size_t size, void* out_data) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = pread(file->descriptor, (char*)out_data + done, size - done, (off_t)(offset + done));
    if (count == 0 || (count < 0 && errno != EINTR)) {
      return false;
    }
    done += count > 0 ? (size_t)count : 0;
  }
  return true;
}

bool xgr_file_seems_unchanged(const xgr_file* file) {
  xgr_file now = *file;
  return examine(&now, "", NULL) == XGR_OK && now.size == file->size && now.modified == file->modified;
}

/* Some file systems grant leases that their other side knows nothing of. A writer raises a signal in the holder's
 * process until that disowns the descriptor, so for that moment it is one that is ignored by default. */
bool xgr_file_begin_lease(const xgr_file* file) {
  struct statfs system;
  if (fstatfs(file->descriptor, &system) != 0 || system.f_type == FUSE_SUPER_MAGIC || system.f_type == V9FS_MAGIC ||
      fcntl(file->descriptor, F_SETSIG, SIGURG) != 0 || fcntl(file->descriptor, F_SETLEASE, F_RDLCK) != 0) {
    return false;
  }
  (void)fcntl(file->descriptor, F_SETOWN, 0);
  return true;
}

bool xgr_file_lease_is_unchallenged(const xgr_file* file) { return fcntl(file->descriptor, F_GETLEASE) == F_RDLCK; }

void xgr_file_end_lease(const xgr_file* file) { (void)fcntl(file->descriptor, F_SETLEASE, F_UNLCK); }

bool xgr_file_copy_aside(const xgr_file* file, xgr_file* out_copy) {
  struct rlimit limit; /* Writing past it kills the process. */
  const bool may_write = getrlimit(RLIMIT_FSIZE, &limit) == 0 && file->size <= limit.rlim_cur;
  const int copy = may_write ? open("/var/tmp", O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600) : -1;
  *out_copy = (xgr_file){.is_open = copy >= 0, .descriptor = copy, .size = file->size};
  for (off_t done = 0; out_copy->is_open && (size_t)done < file->size;) {
    const ssize_t count = sendfile(copy, file->descriptor, &done, file->size - (size_t)done);
    if (count == 0 || (count < 0 && errno != EINTR)) {
      xgr_file_close(out_copy);
    }
  }
  return out_copy->is_open;
}

static bool map(size_t size, int protection, int flags, int descriptor, xgr_bytes* mapping) {
  const int placement = mapping->data != NULL ? MAP_FIXED : 0;
  const void* data =
      size > 0 ? mmap((void*)mapping->data, size, protection, MAP_PRIVATE | placement | flags, descriptor, 0) : NULL;
  *mapping = data != MAP_FAILED ? (xgr_bytes){data, size} : *mapping;
  return data != MAP_FAILED;
}

bool xgr_file_map_open(const xgr_file* file, xgr_bytes* mapping) {
  return map(file->size, PROT_READ, 0, file->descriptor, mapping);
}

bool xgr_system_map_zeros(size_t size, xgr_bytes* mapping) {
  if (!map(size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_NORESERVE, -1, mapping)) {
    return false;
  }
  madvise((void*)mapping->data, size, MADV_NOHUGEPAGE);
  return true;
}

xgr_status xgr_file_map(const char* path, xgr_bytes* out_mapping, xgr_error* error) {
  *out_mapping = (xgr_bytes){0};
  xgr_file file;
  XGR_TRY(xgr_file_open(path, &file, error));
  const xgr_status status = xgr_file_map_open(&file, out_mapping) ? XGR_OK : io_failure("map", path, error);
  xgr_file_close(&file);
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
  return in_nanoseconds(now);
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

enum { HUGE_PAGE = 2 << 20 };

static void advise_whole_pages(xgr_bytes part, size_t page, int advice) {
  const size_t lead = -(uintptr_t)part.data % page;
  if (part.size >= lead + page) {
    madvise((void*)(part.data + lead), (part.size - lead) / page * page, advice);
  }
}

void xgr_system_drop_pages(xgr_bytes part) { advise_whole_pages(part, (size_t)sysconf(_SC_PAGESIZE), MADV_DONTNEED); }

void xgr_system_prefer_huge_pages(void* data, size_t size) {
  advise_whole_pages((xgr_bytes){data, size}, HUGE_PAGE, MADV_HUGEPAGE);
}

void xgr_system_drop_rest_of_huge_page(xgr_bytes unused) {
  const size_t rest = -(uintptr_t)unused.data % HUGE_PAGE;
  unused.size = rest < unused.size ? rest : unused.size;
  advise_whole_pages(unused, (size_t)sysconf(_SC_PAGESIZE), MADV_NOHUGEPAGE); /* Or the system would fill it again. */
  xgr_system_drop_pages(unused);
}

uint64_t xgr_system_entropy(void) {
  uint64_t bits = 0;
  return getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits ? bits : nanoseconds() ^ (uint64_t)getpid() << 40;
}

int xgr_system_process_id(void) { return getpid(); }

void xgr_system_pause(void) { nanosleep(&(struct timespec){.tv_nsec = 10000}, NULL); }
