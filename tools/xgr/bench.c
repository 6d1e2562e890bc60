/* xgr bench: times one call, made over and over by one caller or by several at once. */
#include <stdlib.h>

#include "figures.h"
#include "inputs.h"
#include "outputs.h"
#include "report.h"

static const double warm_up_share = 0.1;

typedef struct caller {
  xgr_instance* instance;
  const xgr_method* method;
  input_set inputs;
  double start, end; /* Of the time that counts. */
  double first;
  double busy; /* The seconds of all timed runs. */
  timings times;
  bool ok;
} caller;

static bool time_run(const caller* self, double* out_seconds) {
  xgr_error error;
  const double start = now_in_seconds();
  const xgr_status status =
      xgr_instance_run(self->instance, self->method, self->inputs.tensors, self->inputs.count, &error);
  *out_seconds = now_in_seconds() - start;
  return succeeded(status, &error);
}

static void* time_runs(void* context) {
  caller* self = context;
  double seconds = 0;
  while (self->ok && now_in_seconds() < self->start) {
    self->ok = time_run(self, &seconds);
  }
  while (self->ok && (self->times.runs < FEWEST_RUNS || now_in_seconds() < self->end)) {
    self->ok = time_run(self, &seconds);
    self->busy += seconds;
    timings_add(&self->times, seconds);
  }
  return NULL;
}

/* The first caller has the instance that was opened, and runs on this thread. */
static bool prepare_callers(const session* opened, const xgr_method* method, const arguments* parsed, caller* callers) {
  bool ok = true;
  for (size_t i = 0; ok && i < parsed->caller_count; i++) {
    caller* each = &callers[i];
    *each = (caller){.instance = i == 0 ? opened->instance : NULL, .method = method, .times = NO_TIMINGS, .ok = true};
    ok = (i == 0 || create_instance(opened->program, parsed, &each->instance)) &&
         inputs_for_timing(each->instance, method, parsed, &each->inputs) && time_run(each, &each->first);
  }
  return ok;
}

static bool time_callers(const arguments* parsed, caller* callers) {
  const double start = now_in_seconds() + warm_up_share * parsed->seconds;
  for (size_t i = 0; i < parsed->caller_count; i++) {
    callers[i].start = start;
    callers[i].end = start + parsed->seconds;
  }
  bool ok = run_on_threads(time_runs, callers, sizeof *callers, parsed->caller_count) ||
            FAIL("cannot start %zu callers", parsed->caller_count);
  for (size_t i = 0; i < parsed->caller_count; i++) {
    ok = ok && callers[i].ok;
  }
  return ok;
}

/* The times of single runs are the first caller's. */
static bool print_results(const session* opened, const arguments* parsed, caller* callers) {
  double runs = 0;
  double runs_per_second = 0;
  for (size_t i = 0; i < parsed->caller_count; i++) {
    runs += (double)callers[i].times.runs;
    runs_per_second += (double)callers[i].times.runs / callers[i].busy;
  }
  const figure figures[] = {
      {"first_ms", "first run", " ms", 4, callers->first * 1e3},
      {"best_ms", "best run", " ms", 4, callers->times.best * 1e3},
      {"median_ms", "median run", " ms", 4, timings_median(&callers->times) * 1e3},
      {"runs", "timed runs", "", 0, runs},
      {"runs_per_second", "runs a second", "", 2, runs_per_second},
      {"held_inputs", "held inputs", "", 0,
       parsed->held_inputs != 0 ? (double)__builtin_popcountll(parsed->held_inputs) : NAN},
  };
  xgr_memory_info memory = {.struct_size = sizeof memory};
  xgr_error error;
  if (!succeeded(xgr_instance_memory(opened->instance, callers->method, &memory, &error), &error)) {
    return false;
  }
  print_figures(opened, &memory, figures, sizeof figures / sizeof figures[0], parsed->json);
  return true;
}

bool bench_command(const session* opened, const arguments* parsed) {
  if (asks_for_tokens(parsed)) {
    return bench_tokens_command(opened, parsed);
  }
  caller* callers = calloc(parsed->caller_count, sizeof *callers);
  if (callers == NULL) {
    return OUT_OF_MEMORY();
  }
  const call_arguments* call = &parsed->calls[0];
  const xgr_method* method = NULL;
  const bool ok = session_find_method(opened, call->method, &method) &&
                  prepare_callers(opened, method, parsed, callers) && time_callers(parsed, callers) &&
                  print_results(opened, parsed, callers) &&
                  (call->output_dir == NULL || outputs_write(opened->instance, method, call->output_dir));
  for (size_t i = 0; i < parsed->caller_count; i++) {
    xgr_instance_destroy(i > 0 ? callers[i].instance : NULL);
    inputs_free(&callers[i].inputs);
  }
  free(callers);
  return ok;
}
