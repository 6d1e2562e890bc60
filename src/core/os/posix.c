/* Files, on every system but Windows. */
#define _POSIX_C_SOURCE 200809L
#define _DARWIN_C_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/limits.h"
#include "core/numbers.h"
#include "core/os/system.h"
#include "core/os/threads.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

enum { LARGEST_TRANSFER = 1 << 30 }; /* Some systems refuse 2 GiB. */

static xgr_status io_failure(const char* verb, const char* path, xgr_error* error) {
  char cause[128] = "";
  (void)strerror_r(errno, cause, sizeof cause);
  return xgr_fail(error, XGR_IO_ERROR, "cannot %s %s: %s", verb, path, cause);
}

static xgr_status examine(xgr_file* file, const char* path, xgr_error* error) {
  struct stat facts;
  if (fstat((int)file->handle, &facts) != 0) {
    return io_failure("examine", path, error);
  }
  file->whole_size = (uint64_t)facts.st_size;
  file->size = file->whole_size < SIZE_MAX ? (size_t)file->whole_size : SIZE_MAX;
  file->modified = (uint64_t)facts.st_mtim.tv_sec * 1000000000U + (uint64_t)facts.st_mtim.tv_nsec;
  return S_ISREG(facts.st_mode) ? XGR_OK
                                : xgr_fail(error, XGR_IO_ERROR, "cannot read %s: it is not a regular file", path);
}

static xgr_status take(int descriptor, const char* name, xgr_file* out_file, xgr_error* error) {
  *out_file = (xgr_file){.is_open = descriptor >= 0, .handle = descriptor};
  const xgr_status status = descriptor >= 0 ? examine(out_file, name, error) : io_failure("open", name, error);
  if (status != XGR_OK) {
    xgr_file_close(out_file);
  }
  return status;
}

xgr_status xgr_file_open(const char* path, xgr_file* out_file, xgr_error* error) {
#ifdef __EMSCRIPTEN__
  return take(open(path, O_RDONLY), path, out_file, error);
#else
  return take(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path, out_file, error); /* Opening a pipe would block. */
#endif
}

xgr_status xgr_file_duplicate(int descriptor, const char* name, xgr_file* out_file, xgr_error* error) {
  return take(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), name, out_file, error);
}

void xgr_file_close(xgr_file* file) {
  if (file->is_open) {
    close((int)file->handle);
  }
  *file = (xgr_file){0};
}

bool xgr_file_read(const xgr_file* file, size_t offset, size_t size, void* out_data) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = pread((int)file->handle, (char*)out_data + done, xgr_min_size(size - done, LARGEST_TRANSFER),
                                (off_t)(file->start + offset + done));
    if (count == 0 || (count < 0 && errno != EINTR)) {
      return false;
    }
    done += count > 0 ? (size_t)count : 0;
  }
  return true;
}

bool xgr_file_seems_unchanged(const xgr_file* file) {
  xgr_file now = *file;
  return examine(&now, "", NULL) == XGR_OK && now.whole_size == file->whole_size && now.modified == file->modified;
}

bool xgr_file_exists(const char* path) {
  struct stat facts;
  return lstat(path, &facts) == 0 || errno != ENOENT;
}

static bool write_all(int file, xgr_bytes bytes) {
  while (bytes.size > 0) {
    const ssize_t written = write(file, bytes.data, xgr_min_size(bytes.size, LARGEST_TRANSFER));
    if (written < 0 && errno != EINTR) {
      return false;
    }
    bytes = written > 0 ? (xgr_bytes){bytes.data + written, bytes.size - (size_t)written} : bytes;
  }
  return true;
}

xgr_status xgr_file_replace(const char* path, const xgr_bytes* pieces, size_t count, xgr_error* error) {
  char temporary[XGR_MAX_PATH + 64];
  (void)snprintf(temporary, sizeof temporary, "%s.%ld-%llx.part", path, (long)getpid(), (unsigned long long)xgr_now());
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

void* xgr_system_allocate_aligned(size_t alignment, size_t size) {
  void* block = NULL;
  return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

void xgr_system_free_aligned(void* block) { free(block); }

int xgr_system_process_id(void) { return getpid(); }

void xgr_system_pause(void) { nanosleep(&(struct timespec){.tv_nsec = 10000}, NULL); }
