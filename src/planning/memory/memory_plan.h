/* Decides where each value of one stage lives, once the stage's shapes are known: lifetimes, aliases, and offsets. */
#ifndef XGR_PLANNING_MEMORY_MEMORY_PLAN_H
#define XGR_PLANNING_MEMORY_MEMORY_PLAN_H

#include "memory/placement.h"
#include "planning/plan.h"

typedef enum xgr_home_kind {
  XGR_HOME_NONE,   /* It is empty, or is not made by a step. */
  XGR_HOME_ARENA,  /* At the offset of interval `index`. */
  XGR_HOME_STATE,  /* It is a state, whose interval `index` only tracks its readers. */
  XGR_HOME_KEPT,   /* Outside the arena, in the block of its lender. */
  XGR_HOME_OUTPUT, /* Where output `index` goes. */
  XGR_HOME_VIEW,   /* Among the elements of its step's input 0. */
  XGR_HOME_PART,   /* In the rows of its root, from column `index`. */
  XGR_HOME_INPUT   /* On top of its step's input `index`. */
} xgr_home_kind;

typedef struct xgr_home {
  xgr_home_kind kind;
  uint32_t index;
  xgr_value_id root; /* The value in the arena, an output or a state, whose memory it uses; else XGR_NO_VALUE. */
  bool is_over_read; /* Of a root: XNNPACK reads or writes some value in it. */
} xgr_home;

/* What one step needs at the current shapes. */
typedef struct xgr_step_needs {
  bool is_idle;
  bool is_view; /* It is not executed: its output is its input's memory. */
  size_t scratch_size;
  uint32_t scratch_interval; /* Set by planning. */
} xgr_step_needs;

/* All zeros is an empty one. */
typedef struct xgr_memory_plan {
  XGR_VECTOR(xgr_interval) intervals; /* In order of their first steps, with the sizes that were placed. */
  XGR_VECTOR(xgr_interval) wanted;
  xgr_placement placement;
  uint64_t placement_count;
} xgr_memory_plan;

/* One instance's view of a plan. The arrays are indexed by value, and `needs` by step. */
typedef struct xgr_memory_subject {
  const xgr_plan* plan;
  const xgr_array* arrays;
  xgr_step_needs* needs;
  xgr_home* homes;
} xgr_memory_subject;

/* Sets the homes of the values that the stage's steps make in their turn. It keeps the offsets that it has, unless a
 * lifetime has changed or something has outgrown its slot. `before` is the plan of the stage before, or NULL.
 * If there are states, this one holds only as long as that does. */
xgr_status xgr_plan_memory(const xgr_memory_subject* subject, uint32_t stage, const xgr_memory_plan* before,
                           xgr_memory_plan* memory, xgr_error* error);

void xgr_memory_plan_free(xgr_allocator allocator, xgr_memory_plan* memory);

#endif
