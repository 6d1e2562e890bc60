#define _DEFAULT_SOURCE
#include "support/guard.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "core/numbers.h"

xgr_guarded xgr_guarded_create(size_t size, xgr_guard_side side) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  const size_t usable = xgr_round_up(size, page);
  xgr_guarded guarded = {.mapping_size = usable + 2 * page};
  guarded.mapping = mmap(NULL, guarded.mapping_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_true(guarded.mapping != MAP_FAILED);
  uint8_t* first = (uint8_t*)guarded.mapping + page;
  assert_true(usable == 0 || mprotect(first, usable, PROT_READ | PROT_WRITE) == 0);
  guarded.data = side == XGR_GUARD_START ? first : first + usable - size;
  return guarded;
}

void xgr_guarded_destroy(xgr_guarded guarded) { assert_int_equal(munmap(guarded.mapping, guarded.mapping_size), 0); }
