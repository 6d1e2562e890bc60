/* Linux and Android, with glibc, musl or Bionic. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "core/os/mapping.h"
#include "core/os/threads.h"

enum { HUGE_PAGE = 2 << 20, FUSE_SYSTEM = 0x65735546, PLAN_9_SYSTEM = 0x01021997, RANDOM_WITHOUT_BLOCKING = 1 };

/* Some file systems grant leases that their other side knows nothing of. A writer raises a signal in the holder's
 * process until that disowns the descriptor, so for that moment it is one that is ignored by default. */
bool xgr_file_begin_lease(const xgr_file* file) {
  const int descriptor = (int)file->handle;
  struct statfs system;
  if (fstatfs(descriptor, &system) != 0 || system.f_type == FUSE_SYSTEM || system.f_type == PLAN_9_SYSTEM ||
      fcntl(descriptor, F_SETSIG, SIGURG) != 0 || fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0) {
    return false;
  }
  (void)fcntl(descriptor, F_SETOWN, 0);
  return true;
}

bool xgr_file_lease_is_unchallenged(const xgr_file* file) { return fcntl((int)file->handle, F_GETLEASE) == F_RDLCK; }

void xgr_file_end_lease(const xgr_file* file) { (void)fcntl((int)file->handle, F_SETLEASE, F_UNLCK); }

bool xgr_file_copy_aside(const xgr_file* file, xgr_file* out_copy) {
  struct rlimit limit; /* Writing past it kills the process. */
  const bool may_write = getrlimit(RLIMIT_FSIZE, &limit) == 0 && file->size <= limit.rlim_cur;
  const int copy = may_write ? open("/var/tmp", O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600) : -1;
  *out_copy = (xgr_file){.is_open = copy >= 0, .handle = copy, .size = file->size};
  const off_t end = (off_t)(file->start + file->size);
  for (off_t at = (off_t)file->start; out_copy->is_open && at < end;) {
    const ssize_t count = sendfile(copy, (int)file->handle, &at, (size_t)(end - at));
    if (count == 0 || (count < 0 && errno != EINTR)) {
      xgr_file_close(out_copy);
    }
  }
  return out_copy->is_open;
}

bool xgr_file_map_open(const xgr_file* file, xgr_bytes* mapping) { return xgr_map_pages(file, file->size, mapping); }

bool xgr_system_map_zeros(size_t size, xgr_bytes* mapping) {
  if (!xgr_map_pages(NULL, size, mapping)) {
    return false;
  }
  madvise((void*)mapping->data, size, MADV_NOHUGEPAGE);
  return true;
}

void xgr_file_unmap(xgr_bytes mapping) { xgr_unmap_pages(mapping); }

void xgr_system_drop_pages(xgr_bytes part) { xgr_advise_whole_pages(part, xgr_page_size(), MADV_DONTNEED); }

void xgr_system_drop_zeros(xgr_bytes zeros) { xgr_system_drop_pages(zeros); }

void xgr_system_prefer_huge_pages(void* data, size_t size) {
  xgr_advise_whole_pages((xgr_bytes){data, size}, HUGE_PAGE, MADV_HUGEPAGE);
}

void xgr_system_drop_rest_of_huge_page(xgr_bytes unused) {
  const size_t rest = -(uintptr_t)unused.data % HUGE_PAGE;
  unused.size = rest < unused.size ? rest : unused.size;
  xgr_advise_whole_pages(unused, xgr_page_size(), MADV_NOHUGEPAGE); /* Or the system would fill it again. */
  xgr_system_drop_pages(unused);
}

/* Older versions of Android have the system call, but no function for it. */
uint64_t xgr_system_entropy(void) {
  uint64_t bits = 0;
  return syscall(SYS_getrandom, &bits, sizeof bits, RANDOM_WITHOUT_BLOCKING) == sizeof bits
             ? bits
             : (uint64_t)xgr_now() ^ (uint64_t)getpid() << 40;
}
