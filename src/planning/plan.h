/* The execution plan: a graph made ready to run. It is immutable, and any number of executors share it. */
#ifndef XGR_PLANNING_PLAN_H
#define XGR_PLANNING_PLAN_H

#include "ir/runner.h"

typedef struct xgr_plan_options {
  xgr_weight_store* weights;
  xgr_target target;
  xgr_digest seed; /* As in xgr_run_context. */

  /* Optional, for tests: true keeps the node with this index in the rewritten graph away from XNNPACK. */
  bool (*keeps_in_tree)(void* context, size_t node);
  void* context;

  xgr_constant_listener listener;

  xgr_snapshot_observer snapshots; /* Optional. */
  const char* method_name;         /* For the snapshots. */
} xgr_plan_options;

/* When a step runs, from the latest to the earliest. */
typedef enum xgr_timing {
  XGR_TIMING_RUN,       /* In its turn, over the arena. */
  XGR_TIMING_EARLY,     /* While shapes are worked out, since they depend on it. */
  XGR_TIMING_PER_SHAPE, /* The same, but only when something that it depends on has changed. */
} xgr_timing;

/* One partition of the graph: a group of nodes that one kernel runs. */
typedef struct xgr_step {
  const xgr_work* work;
  const xgr_node* node;     /* The work's. */
  const xgr_kernel* kernel; /* Likewise. */
  const char* name;         /* Of its operators. */
  const char* reason;       /* Why it is with its runner. */
  const char* limit;        /* Why it ends where it does. */

  /* The nodes whose shapes it works out, in order: all of its claim's, but those that make another step's outputs. */
  const xgr_node** members;
  uint32_t member_count;

  uint32_t input_count;
  const xgr_value_id* inputs; /* The work's, and then the sizes that the members of a group read. */
  uint32_t packed_inputs;
  uint32_t fetched_inputs; /* Bit i: the listener must fetch the rows of input i that the step's indices name. */
  bool flushes;            /* Subnormal numbers count as zero in it. */
  xgr_timing timing;
  const void* shared;         /* From the kernel's `set_up`. For a `deferred`, the xgr_plan_options of its bodies. */
  struct xgr_plan* bodies[2]; /* Of an `if` or a `loop`. */
} xgr_step;

/* What the steps ask of one value. */
typedef struct xgr_value_use {
  uint32_t last_step; /* That reads its contents; the one that makes it, if none does. */
  uint32_t last_seen; /* The same, also through what may be views of it. */
  uint32_t reader_count;
  xgr_value_id becomes_state; /* The state that steps able to work in place turn it into, or XGR_NO_VALUE. */
  xgr_value_id part_of;       /* The concat along the last dim that it is written straight into, or XGR_NO_VALUE. */
  bool needs_dense;           /* Some reader cannot follow strides. */
  bool needs_rows;            /* Some reader is slow unless the innermost dim is contiguous. */
  bool is_over_read;          /* XNNPACK reads it, or a view of it. */
  bool is_kept;               /* It lives outside the arena: it is made early, or is read in a later stage. */
  xgr_value_id lender;        /* Whose block it is then in: its own, or that of an earlier value that is dead by now. */
  xgr_value_id heir;          /* The next value in the same block, or XGR_NO_VALUE. */
} xgr_value_use;

#define XGR_NO_STEP UINT32_MAX

typedef struct xgr_plan {
  xgr_graph* graph;
  xgr_cpu_features cpu;
  xgr_digest seed;
  xgr_constant_listener listener; /* Runs use only its `fetch`. */
  bool owns_graph;                /* False for a body. */
  xgr_region region;
  xgr_step* steps;
  uint32_t step_count;
  uint32_t* makers;    /* For each of the graph's values, the step whose output it is, or XGR_NO_STEP. */
  const bool* is_held; /* One for each input, or NULL. What is held counts as a constant. */
  xgr_value_use* uses; /* One for each of the graph's values. */

  /* A stage is a run of steps whose shapes can all be known before it starts. Most plans have one. Stage i is the steps
   * from stage_ends[i - 1] up to stage_ends[i]. */
  uint32_t* stage_ends;
  uint32_t stage_count;

  size_t constant_size, table_size; /* As in xgr_memory_info. */
} xgr_plan;

static inline uint32_t xgr_stage_start(const xgr_plan* plan, uint32_t stage) {
  return stage > 0 ? plan->stage_ends[stage - 1] : 0;
}

static inline xgr_runner xgr_step_runner(const xgr_step* step) {
  return step->kernel->runner != 0 ? step->kernel->runner : XGR_RUNNER_IN_TREE;
}

static inline bool xgr_step_is_plain(const xgr_step* step) { return step->kernel == step->node->op->plain; }

static inline bool xgr_step_is_control(const xgr_step* step) { return (step->node->op->flags & XGR_OP_CONTROL) != 0; }

static inline bool xgr_step_is_foreign(const xgr_step* step) { return (step->node->op->flags & XGR_OP_FOREIGN) != 0; }

/* Whether its shapes are known only once it has run. */
static inline bool xgr_step_sizes_itself(const xgr_step* step) {
  return xgr_step_is_control(step) || xgr_step_is_foreign(step);
}

/* Whether the step reads the contents of its input `index`, and not merely its shape. */
static inline bool xgr_step_reads(const xgr_step* step, uint32_t index) {
  return step->inputs[index] != XGR_NO_VALUE && !xgr_input_in_mask(step->work->described_inputs, index) &&
         (step->node->op->flags & XGR_OP_SHAPE_ONLY) == 0;
}

/* Whether the step's output shapes depend on the contents of its input `index`. */
static inline bool xgr_step_is_sized_by(const xgr_step* step, uint32_t index) {
  const xgr_op* op = step->node->op;
  return index >= step->node->input_count ||
         (step->member_count == 1 && xgr_op_is_sized_by(op, index) && step->inputs[index] != XGR_NO_VALUE);
}

/* Whether its output can be its input's memory, seen through other strides. */
static inline bool xgr_step_may_alias(const xgr_step* step) {
  return step->node->op->view != NULL && xgr_step_runner(step) == XGR_RUNNER_IN_TREE;
}

/* What the public API tells of a step. */
xgr_step_info xgr_plan_step_info(const xgr_plan* plan, uint32_t index);

/* Prints the nodes under their steps, each with its kernel, the reason for that, and why it ends where it does. */
void xgr_plan_print(const xgr_plan* plan, xgr_writer writer);

#endif
