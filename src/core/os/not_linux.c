/* For every system but Linux. A model's file is read there instead of mapped, and pages have one size. */
#include "core/os/system.h"

bool xgr_file_begin_lease(const xgr_file* file) {
  (void)file;
  return false;
}

bool xgr_file_lease_is_unchallenged(const xgr_file* file) {
  (void)file;
  return false;
}

void xgr_file_end_lease(const xgr_file* file) { (void)file; }

bool xgr_file_copy_aside(const xgr_file* file, xgr_file* out_copy) {
  (void)file;
  *out_copy = (xgr_file){0};
  return false;
}

void xgr_system_drop_zeros(xgr_bytes zeros) { (void)zeros; }

void xgr_system_prefer_huge_pages(void* data, size_t size) { (void)data, (void)size; }

void xgr_system_drop_rest_of_huge_page(xgr_bytes unused) { (void)unused; }
