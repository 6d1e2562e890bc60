/* WebAssembly, with Emscripten. Its memory has no pages to map or to give back. */
#include <emscripten.h>
#include <emscripten/threading.h>
#include <string.h>

#include "core/limits.h"
#include "core/os/cores.h"
#include "core/os/system.h"

bool xgr_file_map_open(const xgr_file* file, xgr_bytes* mapping) {
  (void)file, (void)mapping;
  return false;
}

bool xgr_system_map_zeros(size_t size, xgr_bytes* mapping) {
  void* data =
      mapping->data != NULL || size == 0 ? (void*)mapping->data : xgr_system_allocate_aligned(XGR_ALIGNMENT, size);
  if (data != NULL) {
    *mapping = (xgr_bytes){memset(data, 0, size), size};
  }
  return data != NULL || size == 0;
}

void xgr_file_unmap(xgr_bytes mapping) { xgr_system_free_aligned((void*)mapping.data); }

void xgr_system_drop_pages(xgr_bytes part) { (void)part; }

uint64_t xgr_system_entropy(void) {
  uint64_t bits = 0;
  for (int i = 0; i < 4; i++) {
    bits = bits << 16 | (uint16_t)(emscripten_random() * (float)UINT16_MAX);
  }
  return bits;
}

size_t xgr_system_core_count(void) {
  const int count = emscripten_has_threading_support() ? emscripten_num_logical_cores() : 1;
  return count > 1 ? (size_t)count : 1;
}

size_t xgr_system_big_core_count(void) { return xgr_system_core_count(); }
