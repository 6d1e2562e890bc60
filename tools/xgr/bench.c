/* xgr bench: times one call, made over and over. */
#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "inputs.h"
#include "outputs.h"
#include "report.h"
#include "session.h"

static const double warm_up_share = 0.1;

enum { FEWEST_RUNS = 3, MOST_SAMPLES = 4096 };

/* Keeps the time of every `stride`-th run, so that a fast model's many runs do not count in its peak memory. */
typedef struct timings {
  double first, best;
  size_t runs;
  size_t stride;
  size_t sample_count;
  double samples[MOST_SAMPLES];
} timings;

static void record(timings* times, double seconds) {
  times->best = fmin(times->best, seconds);
  if (times->runs++ % times->stride != 0) {
    return;
  }
  times->samples[times->sample_count++] = seconds;
  if (times->sample_count == MOST_SAMPLES) {
    times->sample_count /= 2;
    times->stride *= 2;
    for (size_t i = 0; i < times->sample_count; i++) {
      times->samples[i] = times->samples[2 * i];
    }
  }
}

static int compare_times(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median(timings* times) {
  qsort(times->samples, times->sample_count, sizeof times->samples[0], compare_times);
  return (times->samples[(times->sample_count - 1) / 2] + times->samples[times->sample_count / 2]) / 2;
}

/* Linux carries getrusage's peak over from the process that started us, so /proc comes first. */
static double peak_rss_mib(void) {
  static const char label[] = "VmHWM:";
  double kib = 0;
  FILE* status = fopen("/proc/self/status", "r");
  if (status != NULL) {
    for (char line[256]; kib == 0 && fgets(line, sizeof line, status) != NULL;) {
      kib = strncmp(line, label, strlen(label)) == 0 ? strtod(line + strlen(label), NULL) : 0;
    }
    fclose(status);
  }
  struct rusage usage;
  if (kib == 0 && getrusage(RUSAGE_SELF, &usage) == 0) {
    kib = (double)usage.ru_maxrss;
  }
  return kib / 1024;
}

static bool time_run(xgr_instance* instance, const xgr_method* method, const input_set* inputs, double* out_seconds) {
  xgr_error error;
  const double start = now_in_seconds();
  const xgr_status status = xgr_instance_run(instance, method, inputs->tensors, inputs->count, &error);
  *out_seconds = now_in_seconds() - start;
  return succeeded(status, &error);
}

static bool time_runs(xgr_instance* instance, const xgr_method* method, const input_set* inputs, double duration,
                      timings* times) {
  bool ok = time_run(instance, method, inputs, &times->first);
  double seconds = 0;
  for (const double end = now_in_seconds() + warm_up_share * duration; ok && now_in_seconds() < end;) {
    ok = time_run(instance, method, inputs, &seconds);
  }
  for (const double end = now_in_seconds() + duration; ok && (times->runs < FEWEST_RUNS || now_in_seconds() < end);) {
    ok = time_run(instance, method, inputs, &seconds);
    record(times, seconds);
  }
  return ok;
}

static bool print_results(const session* opened, const xgr_method* method, timings* times, bool json) {
  xgr_memory_info memory = {.struct_size = sizeof memory};
  xgr_error error;
  if (!succeeded(xgr_instance_memory(opened->instance, method, &memory, &error), &error)) {
    return false;
  }
  const struct {
    const char *key, *label, *unit;
    int decimals;
    double value;
  } rows[] = {
      {"load_ms", "load", " ms", 3, opened->load_seconds * 1e3},
      {"first_ms", "first run", " ms", 4, times->first * 1e3},
      {"best_ms", "best run", " ms", 4, times->best * 1e3},
      {"median_ms", "median run", " ms", 4, median(times) * 1e3},
      {"runs", "timed runs", "", 0, (double)times->runs},
      {"peak_rss_mb", "peak resident memory", " MiB", 1, peak_rss_mib()},
      {"arena_bytes", "arena", " bytes", 0, (double)memory.arena_size},
      {"arena_lower_bound_bytes", "arena's lower bound", " bytes", 0, (double)memory.arena_lower_bound},
  };
  for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++) {
    if (json) {
      printf("%s\"%s\": %.12g", i == 0 ? "{" : ", ", rows[i].key, round(rows[i].value * 1e6) / 1e6);
    } else {
      printf("%-20s %12.*f%s\n", rows[i].label, rows[i].decimals, rows[i].value, rows[i].unit);
    }
  }
  fputs(json ? "}\n" : "", stdout);
  return true;
}

bool bench_command(const session* opened, const arguments* parsed) {
  const call_arguments* call = &parsed->calls[0];
  const xgr_method* method = NULL;
  input_set inputs = {0};
  timings times = {.best = INFINITY, .stride = 1};
  const bool ok = session_find_method(opened, call->method, &method) &&
                  (call->input_count > 0 ? inputs_read(method, call, &inputs) : inputs_make_up(method, &inputs)) &&
                  time_runs(opened->instance, method, &inputs, parsed->seconds, &times) &&
                  print_results(opened, method, &times, parsed->json) &&
                  (call->output_dir == NULL || outputs_write(opened->instance, method, call->output_dir));
  inputs_free(&inputs);
  return ok;
}
