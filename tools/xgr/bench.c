/* xgr bench: times one call, made over and over. */
#include "figures.h"
#include "inputs.h"
#include "outputs.h"
#include "report.h"

static const double warm_up_share = 0.1;

static bool time_run(xgr_instance* instance, const xgr_method* method, const input_set* inputs, double* out_seconds) {
  xgr_error error;
  const double start = now_in_seconds();
  const xgr_status status = xgr_instance_run(instance, method, inputs->tensors, inputs->count, &error);
  *out_seconds = now_in_seconds() - start;
  return succeeded(status, &error);
}

static bool time_runs(xgr_instance* instance, const xgr_method* method, const input_set* inputs, double duration,
                      double* out_first, timings* times) {
  bool ok = time_run(instance, method, inputs, out_first);
  double seconds = 0;
  for (const double end = now_in_seconds() + warm_up_share * duration; ok && now_in_seconds() < end;) {
    ok = time_run(instance, method, inputs, &seconds);
  }
  for (const double end = now_in_seconds() + duration; ok && (times->runs < FEWEST_RUNS || now_in_seconds() < end);) {
    ok = time_run(instance, method, inputs, &seconds);
    timings_add(times, seconds);
  }
  return ok;
}

static bool print_results(const session* opened, const xgr_method* method, const arguments* parsed, double first,
                          timings* times) {
  const figure figures[] = {
      {"first_ms", "first run", " ms", 4, first * 1e3},
      {"best_ms", "best run", " ms", 4, times->best * 1e3},
      {"median_ms", "median run", " ms", 4, timings_median(times) * 1e3},
      {"runs", "timed runs", "", 0, (double)times->runs},
      {"held_inputs", "held inputs", "", 0,
       parsed->held_inputs != 0 ? (double)__builtin_popcountll(parsed->held_inputs) : NAN},
  };
  return print_figures(opened, method, figures, sizeof figures / sizeof figures[0], parsed->json);
}

bool bench_command(const session* opened, const arguments* parsed) {
  if (asks_for_tokens(parsed)) {
    return bench_tokens_command(opened, parsed);
  }
  const call_arguments* call = &parsed->calls[0];
  const xgr_method* method = NULL;
  input_set inputs = {0};
  timings times = NO_TIMINGS;
  double first = 0;
  const bool ok = session_find_method(opened, call->method, &method) &&
                  inputs_for_timing(opened->instance, method, parsed, &inputs) &&
                  time_runs(opened->instance, method, &inputs, parsed->seconds, &first, &times) &&
                  print_results(opened, method, parsed, first, &times) &&
                  (call->output_dir == NULL || outputs_write(opened->instance, method, call->output_dir));
  inputs_free(&inputs);
  return ok;
}
