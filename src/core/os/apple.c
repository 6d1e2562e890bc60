/* macOS and iOS. */
#define _DARWIN_C_SOURCE
#include <stdlib.h>
#include <sys/sysctl.h>

#include "core/os/cores.h"
#include "core/os/mapping.h"

bool xgr_file_map_open(const xgr_file* file, xgr_bytes* mapping) { return xgr_map_pages(file, file->size, mapping); }

bool xgr_system_map_zeros(size_t size, xgr_bytes* mapping) { return xgr_map_pages(NULL, size, mapping); }

void xgr_file_unmap(xgr_bytes mapping) { xgr_unmap_pages(mapping); }

void xgr_system_drop_pages(xgr_bytes part) { xgr_advise_whole_pages(part, xgr_page_size(), MADV_FREE); }

uint64_t xgr_system_entropy(void) {
  uint64_t bits = 0;
  arc4random_buf(&bits, sizeof bits);
  return bits;
}

/* 0 if the system has no such name. */
static size_t count_named(const char* name) {
  int count = 0;
  size_t size = sizeof count;
  return sysctlbyname(name, &count, &size, NULL, 0) == 0 && count > 0 ? (size_t)count : 0;
}

size_t xgr_system_core_count(void) {
  const size_t count = count_named("hw.activecpu");
  return count > 0 ? count : 1;
}

size_t xgr_system_big_core_count(void) {
  const size_t count = count_named("hw.perflevel0.logicalcpu");
  return count > 1 ? count : xgr_system_core_count();
}
