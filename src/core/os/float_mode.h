/* A thread's floating-point mode: how it rounds, and whether it flushes subnormals to zero. */
#ifndef XGR_CORE_OS_FLOAT_MODE_H
#define XGR_CORE_OS_FLOAT_MODE_H

#include <stdint.h>

/* The control bits alone, without the flags of exceptions that have happened. */
typedef uint32_t xgr_float_mode;

#if defined(__x86_64__)

enum { XGR_FLUSHES_SUBNORMALS = 0x8040 }; /* Results and operands. */

static inline xgr_float_mode xgr_get_float_mode(void) { return __builtin_ia32_stmxcsr() & ~0x3FU; }
static inline void xgr_write_float_mode(xgr_float_mode mode) { __builtin_ia32_ldmxcsr(mode); }

#elif defined(__aarch64__)

enum { XGR_FLUSHES_SUBNORMALS = 0x1080000 }; /* Of float16 too. */

static inline xgr_float_mode xgr_get_float_mode(void) {
  uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return (xgr_float_mode)mode;
}

static inline void xgr_write_float_mode(xgr_float_mode mode) {
  __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)mode) : "memory");
}

#elif defined(__arm__) && defined(__ARM_FP)

enum { XGR_FLUSHES_SUBNORMALS = 0x1000000, XGR_FLOAT_CONTROL_BITS = 0x7C00000 };

static inline xgr_float_mode xgr_get_float_mode(void) {
  uint32_t mode = 0;
  __asm__ volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode & XGR_FLOAT_CONTROL_BITS;
}

static inline void xgr_write_float_mode(xgr_float_mode mode) {
  __asm__ volatile("vmsr fpscr, %0" : : "r"(mode) : "memory", "cc");
}

#else

enum { XGR_FLUSHES_SUBNORMALS = 0 };

static inline xgr_float_mode xgr_get_float_mode(void) { return 0; }
static inline void xgr_write_float_mode(xgr_float_mode mode) { (void)mode; }

#endif

/* Returns the mode that it replaces. Writing the register is slow, so it does that only for a change. */
static inline xgr_float_mode xgr_set_float_mode(xgr_float_mode mode) {
  const xgr_float_mode before = xgr_get_float_mode();
  if (before != mode) {
    xgr_write_float_mode(mode);
  }
  return before;
}

#endif
