/* What Linux and Apple's systems have in common about pages. */
#ifndef XGR_CORE_OS_MAPPING_H
#define XGR_CORE_OS_MAPPING_H

#include <sys/mman.h>
#include <unistd.h>

#include "core/os/system.h"

static inline size_t xgr_page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

/* Over the mapping in `*mapping`, if there is one. A NULL `file` maps writable zeros. */
static inline bool xgr_map_pages(const xgr_file* file, size_t size, xgr_bytes* mapping) {
  void* place = (void*)mapping->data;
  const int flags = MAP_PRIVATE | (place != NULL ? MAP_FIXED : 0);
  const void* data = size == 0 ? NULL
                     : file != NULL
                         ? mmap(place, size, PROT_READ, flags, (int)file->handle, (off_t)file->start)
                         : mmap(place, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  *mapping = data != MAP_FAILED ? (xgr_bytes){data, size} : *mapping;
  return data != MAP_FAILED;
}

static inline void xgr_unmap_pages(xgr_bytes mapping) {
  if (mapping.size > 0) {
    munmap((void*)mapping.data, mapping.size);
  }
}

static inline void xgr_advise_whole_pages(xgr_bytes part, size_t page, int advice) {
  const size_t lead = -(uintptr_t)part.data % page;
  if (part.size >= lead + page) {
    madvise((void*)(part.data + lead), (part.size - lead) / page * page, advice);
  }
}

#endif
