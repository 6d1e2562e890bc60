/* The inside of an executor, shared by these files:
 *
 *   workspace.c holds the arena, and the flag that cancels a run
 *   lifetime.c  creates, trims and destroys an executor
 *   ports.c     binds the inputs, and delivers the outputs
 *   resolve.c   works out shapes, and runs the early steps
 *   control.c   runs the bodies of `if`, `loop` and `deferred`
 *   foreign.c   runs the steps of another engine
 *   states.c    binds the state, and writes it back
 *   holding.c   schedules anew around the inputs that are held
 *   tables.c    fetches the rows of tables that are left in their files
 *   observe.c   tells an observer or a visitor of each step
 *   blame.c     puts a failure in the caller's terms, with causes.c
 *   footprint.c counts the memory
 *   run.c       plans memory, and runs the other steps
 *
 * Changes are tracked with a clock that ticks once a run. A step is resolved again only if something that it depends on
 * has changed since it last was, which also holds across a run that failed half-way. */
#ifndef XGR_EXECUTOR_INTERNALS_H
#define XGR_EXECUTOR_INTERNALS_H

#include "core/parallel/cancel.h"
#include "executor/executor.h"
#include "memory/spans.h"
#include "planning/memory/memory_plan.h"
#include "runners/runners.h"

struct xgr_workspace {
  xgr_activity activity;
  xgr_arena arena;
  void* runner_states[XGR_RUNNER_STATE_COUNT];
  uint32_t depth;      /* Of the body that is running; 0 outside any. */
  uint32_t loop_turns; /* So far in this run. */
};

static inline xgr_status xgr_check_cancelled(xgr_workspace* workspace, xgr_error* error) {
  return xgr_activity_is_cancelled(&workspace->activity) ? xgr_fail(error, XGR_CANCELLED, "the run was cancelled")
                                                         : XGR_OK;
}

/* Lets kernels stop early, until the watch that it returns is set again. xgr_check_cancelled must follow that. */
static inline xgr_watch xgr_watch_for_cancel(xgr_workspace* workspace) {
  return xgr_set_watch((xgr_watch){&workspace->activity, .is_caller = true});
}

typedef struct xgr_value_times {
  uint64_t layout;   /* When its shape or strides last changed. */
  uint64_t contents; /* When its contents last did. Constants have 0. */
} xgr_value_times;

typedef struct xgr_step_state {
  xgr_invocation invocation;
  xgr_call* members;    /* One for each of the step's. */
  uint64_t resolved_at; /* 0: never, or it failed. */
  int64_t view_offset;  /* In bytes. */
  xgr_block scratch;    /* Of a step that does not run over the arena. */
} xgr_step_state;

typedef struct xgr_stage_state {
  xgr_memory_plan memory;
  bool is_planned;
} xgr_stage_state;

typedef struct xgr_output_state {
  xgr_buffer wanted; /* The caller's, or all zeros. */
  xgr_block own;
  bool is_lent; /* It is left where another engine has made it. */
  void* direct; /* Where the step that makes it writes, if its home is the output. */
  xgr_shape shape;
  uint8_t dim_order[XGR_MAX_RANK];
  xgr_array delivered; /* In memory order. */
} xgr_output_state;

typedef struct xgr_held_input {
  const void* data;
  xgr_shape shape;
  uint8_t dim_order[XGR_MAX_RANK];
  bool is_bound; /* A run has seen it. */
} xgr_held_input;

/* The arrays have one for each input. */
typedef struct xgr_holding {
  xgr_plan plan;
  bool* is_held;
  xgr_held_input* inputs;
} xgr_holding;

struct xgr_executor {
  const xgr_plan* plan;
  xgr_holding* holding; /* NULL until an input is held. From then on `plan` is its copy. */
  xgr_workspace* workspace;
  xgr_run_context context;
  xgr_region region;
  xgr_observation observation;
  size_t first_step_id;
  uint64_t clock;
  uint64_t step_reshapes;
  uint64_t states_stored_at; /* 0 if anything else may have written them since. */
  bool has_outputs;
  bool has_changed_state; /* In this run. */
  bool is_measuring;
  const xgr_block* const* states;
  int64_t* symbols;

  /* One for each value. A block holds a kept value, or the copy of an input. */
  xgr_array* arrays;
  xgr_value_times* times;
  xgr_home* homes;
  xgr_block* blocks;

  /* One for each step. */
  xgr_step_state* steps;
  xgr_step_needs* needs;

  xgr_stage_state* stages;
  xgr_output_state* outputs;
  xgr_spans output_spans; /* The memory that this run may write outputs to. There is room for two of each. */
  xgr_spans state_spans;  /* Empty until they are first needed. */
};

/* Leaves every step to be resolved again, and frees what was kept. */
void xgr_start_afresh(xgr_executor* executor);

/* With `shapes_only`, an input may have no data. */
xgr_status xgr_bind_inputs(xgr_executor* executor, const xgr_tensor* inputs, size_t count, bool shapes_only,
                           xgr_error* error);

/* Checks an input's type, shape and dim order, but not its data. */
xgr_status xgr_check_input(xgr_executor* executor, size_t index, const xgr_tensor* input, xgr_shape* out_logical,
                           xgr_error* error);

/* Sets `*out_held` to NULL if the input is not held. If it is, fails unless `input` is the tensor that was held. */
xgr_status xgr_match_held_input(const xgr_executor* executor, size_t index, const xgr_tensor* input,
                                const xgr_shape* logical, xgr_held_input** out_held, xgr_error* error);

/* Notes the caller's buffers, before the inputs are bound. */
xgr_status xgr_bind_outputs(xgr_executor* executor, const xgr_buffer* outputs, size_t count, xgr_error* error);

/* Checks the outputs' shapes, and finds them memory, before the last stage runs. */
xgr_status xgr_prepare_outputs(xgr_executor* executor, xgr_error* error);

/* Copies the outputs that were not written in their place. */
void xgr_deliver_outputs(xgr_executor* executor);

/* Brings the stage's shapes up to date, and clears `is_planned` if its memory plan may no longer hold. */
xgr_status xgr_resolve_stage(xgr_executor* executor, uint32_t stage, xgr_error* error);

/* Gives the value a block outside the arena, at its current size. */
xgr_status xgr_keep_value(xgr_executor* executor, xgr_value_id value, xgr_error* error);

/* Runs a step whose outputs and scratch have been given memory, or points its view at its input. */
xgr_status xgr_execute_step(xgr_executor* executor, uint32_t step, xgr_error* error);

/* For a step that has `fetched_inputs`, before it runs. */
xgr_status xgr_fetch_tables(const xgr_executor* executor, uint32_t step, xgr_error* error);

void xgr_bind_states(xgr_executor* executor);

/* Comes after the outputs are delivered, as they may be views of the old contents. A failure writes nothing. */
xgr_status xgr_store_states(xgr_executor* executor, xgr_error* error);

xgr_status xgr_prepare_control(xgr_executor* executor, uint32_t step, xgr_error* error);

/* Gives the step's outputs their shapes, their blocks and their contents. */
xgr_status xgr_run_control(xgr_executor* executor, uint32_t step, xgr_error* error);

void xgr_trim_control(xgr_executor* executor, uint32_t step);

/* NULL past the last. A `deferred` has those that it has built and kept. */
xgr_executor* xgr_control_body(const xgr_executor* executor, uint32_t step, size_t body);

/* As xgr_run_control, for an XGR_OP_FOREIGN. */
xgr_status xgr_run_foreign(xgr_executor* executor, uint32_t step, xgr_error* error);

/* Whether the value lies in the memory of such a step. */
bool xgr_is_lent(const xgr_executor* executor, xgr_value_id value);

/* What a node has failed on. */
typedef enum xgr_fault { XGR_FAULT_IN_SHAPES, XGR_FAULT_IN_CONTENTS } xgr_fault;

/* Names the node as it was exported, and the inputs that can have caused the failure. Returns `status`. */
xgr_status xgr_blame(const xgr_executor* executor, const xgr_node* node, xgr_fault fault, xgr_status status,
                     xgr_error* error);

/* The same for the step's leading node, or XGR_OK if `status` is that. */
xgr_status xgr_blame_step(const xgr_executor* executor, uint32_t step, xgr_fault fault, xgr_status status,
                          xgr_error* error);

typedef xgr_status xgr_step_action(xgr_executor* executor, uint32_t step, xgr_error* error);
xgr_status xgr_perform_observed(xgr_executor* executor, uint32_t step, xgr_step_action* action, xgr_error* error);

/* Calls `action`, and tells the observer if there is one. */
static inline xgr_status xgr_perform(xgr_executor* executor, uint32_t step, xgr_step_action* action, xgr_error* error) {
  const xgr_observer* observer = &executor->observation.observer;
  return observer->before_step == NULL && observer->after_step == NULL
             ? action(executor, step, error)
             : xgr_perform_observed(executor, step, action, error);
}

#endif
