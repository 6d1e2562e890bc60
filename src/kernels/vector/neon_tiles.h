/* The steps of a tile that fills NEON's 32 registers. Each is one instruction, in assembly that the compiler may not
 * reorder: left to itself it hoists the loads, and then spills the sums.
 *
 * The compiler does not know what these loads and stores touch, so xgr_order_memory must stand between them and its own
 * accesses to the same memory. */
#ifndef XGR_KERNELS_VECTOR_NEON_TILES_H
#define XGR_KERNELS_VECTOR_NEON_TILES_H

#include "kernels/vector/vector.h"

XGR_INLINE void xgr_order_memory(void) { __asm__ volatile("" ::: "memory"); }

/* These are macros, as the numbers must be constants at any level of optimisation. Both count bytes. */
#define XGR_LOAD_TWO_AT(first, second, pointer, offset) \
  __asm__ volatile("ldp %q0, %q1, [%2, %3]" : "=w"(first), "=w"(second) : "r"(pointer), "i"(offset))
#define XGR_LOAD_TWO_AND_STEP(first, second, pointer, step) \
  __asm__ volatile("ldp %q0, %q1, [%2], %3" : "=w"(first), "=w"(second), "+r"(pointer) : "i"(step))
#define XGR_LOAD_ONE_AND_STEP(first, pointer, step) \
  __asm__ volatile("ldr %q0, [%1], %2" : "=w"(first), "+r"(pointer) : "i"(step))

/* A row's address is then one step from the last. The compiler would rather work each out anew, for every vector. */
XGR_INLINE xgr_floats xgr_load_and_step(uintptr_t* address, size_t step) {
  xgr_floats values;
  __asm__ volatile("ld1 {%0.4s}, [%1], %2" : "=w"(values), "+r"(*address) : "r"(step));
  return values;
}

XGR_INLINE void xgr_store_and_step(uintptr_t* address, size_t step, xgr_floats values) {
  __asm__ volatile("st1 {%1.4s}, [%0], %2" : "+r"(*address) : "w"(values), "r"(step));
}

#define XGR_WITH_LANE(instruction, lane, sums, vector, lanes)                   \
  if ((lane) == 0) {                                                            \
    __asm__ volatile(instruction "[0]" : "+w"(sums) : "w"(vector), "w"(lanes)); \
  } else if ((lane) == 1) {                                                     \
    __asm__ volatile(instruction "[1]" : "+w"(sums) : "w"(vector), "w"(lanes)); \
  } else if ((lane) == 2) {                                                     \
    __asm__ volatile(instruction "[2]" : "+w"(sums) : "w"(vector), "w"(lanes)); \
  } else {                                                                      \
    __asm__ volatile(instruction "[3]" : "+w"(sums) : "w"(vector), "w"(lanes)); \
  }

/* sums + vector * lanes[lane]. */
XGR_INLINE xgr_floats xgr_add_lane_product(xgr_floats sums, xgr_floats vector, xgr_floats lanes, size_t lane) {
  XGR_WITH_LANE("fmla %0.4s, %1.4s, %2.s", lane, sums, vector, lanes)
  return sums;
}

#endif
