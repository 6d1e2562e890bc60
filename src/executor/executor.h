/* Runs plans. A workspace is the memory that executors take turns to use; an executor is one plan's private side. */
#ifndef XGR_EXECUTOR_EXECUTOR_H
#define XGR_EXECUTOR_EXECUTOR_H

#include "memory/arena.h"
#include "planning/pipeline.h"

/* The arena, and the runners' own scratch. Executors that share one must not be created, run or destroyed at once. */
typedef struct xgr_workspace xgr_workspace;

xgr_status xgr_workspace_create(xgr_allocator allocator, xgr_workspace** out_workspace, xgr_error* error);

/* Accepts NULL. Its executors must be destroyed first. */
void xgr_workspace_destroy(xgr_workspace* workspace);

xgr_arena* xgr_workspace_arena(xgr_workspace* workspace);

/* Optional: marks the workspace as serving one call. False if it is already. */
bool xgr_workspace_take(xgr_workspace* workspace);
void xgr_workspace_give_back(xgr_workspace* workspace);

/* Makes steps fail until it is given back. Does nothing unless it is taken. Lock-free. */
void xgr_workspace_cancel(xgr_workspace* workspace);

/* As xgr_instance_cancel_when, from the next time that it is taken. */
void xgr_workspace_cancel_when(xgr_workspace* workspace, bool (*condition)(void* context), void* context);

/* Frees the arena. The runners' scratch goes once each executor has been trimmed after this. */
xgr_status xgr_workspace_trim(xgr_workspace* workspace, xgr_error* error);

typedef struct xgr_executor xgr_executor;

typedef struct xgr_executor_options {
  xgr_workspace* workspace;
  pthreadpool_t pool;             /* May be NULL. A run leaves its workers spinning: see xgr_pool_rest. */
  const xgr_block* const* states; /* The memory of each of the graph's states. The array must outlive the executor. */
} xgr_executor_options;

/* The plan, the workspace and the pool must outlive the executor. */
xgr_status xgr_executor_create(const xgr_plan* plan, const xgr_executor_options* options, xgr_executor** out_executor,
                               xgr_error* error);

/* Accepts NULL. */
void xgr_executor_destroy(xgr_executor* executor);

/* Checks everything about its arguments, which are in logical order and may have any dim order. `outputs` is NULL, or
 * has one buffer for each output. An input that is a quantised value is given as its plain integers. */
xgr_status xgr_executor_run(xgr_executor* executor, const xgr_tensor* inputs, size_t input_count,
                            const xgr_buffer* outputs, size_t output_count, xgr_error* error);

/* As xgr_instance_hold_input. NULL releases the input. */
xgr_status xgr_executor_hold(xgr_executor* executor, size_t index, const xgr_tensor* input, xgr_error* error);

/* Frees what its runs have left, and leaves every step to be resolved again. */
void xgr_executor_trim(xgr_executor* executor);

/* Whether its last run has changed any state in place. */
bool xgr_executor_has_changed_state(const xgr_executor* executor);

/* The first must be called before anything else reads the memory of its states, and the second after anything else has
 * written to it. With `only_shared`, that touches only the states that other methods may share. */
xgr_status xgr_executor_recall_states(xgr_executor* executor, bool only_shared, xgr_error* error);
void xgr_executor_distrust_states(xgr_executor* executor, bool only_shared);

/* Later runs tell the observer of their steps. All zeros: no one. */
void xgr_executor_observe(xgr_executor* executor, const xgr_observation* observation);

/* As xgr_instance_visit_plan. */
void xgr_executor_visit(const xgr_executor* executor, const xgr_plan_visitor* visitor);

/* An output of the last run, valid until the next run or measurement. Fails unless that run succeeded. */
xgr_status xgr_executor_output(const xgr_executor* executor, size_t index, xgr_tensor* out_tensor, xgr_error* error);

/* Works out the shapes and the memory plan for these inputs, as xgr_instance_measure describes. */
xgr_status xgr_executor_measure(xgr_executor* executor, const xgr_tensor* inputs, size_t input_count, xgr_error* error);

/* Of the last run or measurement. Leaves the state, the packed weights and the total at 0. */
xgr_memory_info xgr_executor_memory(const xgr_executor* executor);

/* How much work beyond running the steps it has done since it was created. */
typedef struct xgr_executor_counters {
  uint64_t step_reshapes;
  uint64_t memory_plans;
} xgr_executor_counters;
xgr_executor_counters xgr_executor_count(const xgr_executor* executor);

#endif
