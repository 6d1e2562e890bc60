/* An observer that times the steps of a method's runs. */
#ifndef XGR_TOOL_RECORDER_H
#define XGR_TOOL_RECORDER_H

#include <stdio.h>

#include "xgr/inspect.h"

/* Deeper bodies count towards the step that holds them. */
enum { RECORDER_MAX_DEPTH = 64 };

typedef struct step_record {
  xgr_step_info info; /* Its `op` is NULL if the step has never run. */
  char* operands;     /* Of its first described execution, or NULL. */

  /* Sums over the described executions. */
  double described_count, bytes_touched, multiply_adds;

  /* In this run, and in the run where the step was fastest. The time leaves out the steps of its bodies. */
  struct step_time {
    size_t count;
    double seconds;
  } current, best;
} step_record;

/* Start from all zeros. */
typedef struct recorder {
  step_record* steps; /* By id. */
  size_t step_count;
  bool is_out_of_memory;
  double best_outside; /* The least time that a run has spent in no step. */
  FILE* trace;         /* If set, it gets the items of a JSON list: a Chrome trace event for each step, and the run. */
  double unrecorded;   /* Time spent here, which is taken off the clock. */
  struct open_step {
    double start, in_bodies;
  } open[RECORDER_MAX_DEPTH + 1]; /* The run, and then the step at each depth. */
} recorder;

xgr_observer recorder_observer(recorder* self);

/* Call these around each run. */
void recorder_start_run(recorder* self);
bool recorder_end_run(recorder* self);

void recorder_free(recorder* self);

#endif
