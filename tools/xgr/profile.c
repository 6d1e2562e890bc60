/* xgr profile: shows where the time of one call goes. */
#include "profile.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "outputs.h"
#include "report.h"
#include "session.h"

enum { FEWEST_RUNS = 3 };

/* The steps of one operator and kernel are heavy from this time on, if that is also this share of the run's. */
static const double heavy_seconds = 50e-6, heavy_share = 0.1;

static bool observe(profile* self, bool describes_work) {
  const xgr_observation observation = {sizeof observation, describes_work, recorder_observer(&self->recorded)};
  xgr_error error;
  return succeeded(xgr_instance_observe(self->instance, &observation, &error), &error);
}

static bool record_run(profile* self) {
  xgr_error error;
  recorder_start_run(&self->recorded);
  const double start = now_in_seconds();
  const xgr_status status =
      xgr_instance_run(self->instance, self->method, self->inputs.tensors, self->inputs.count, &error);
  self->best_run = fmin(self->best_run, now_in_seconds() - start);
  self->runs++;
  return succeeded(status, &error) && recorder_end_run(&self->recorded);
}

/* Only the first run is described, as that takes time. Its own times are dropped: it alone runs the steps that depend
 * on shapes only. */
bool profile_record(profile* self, double duration) {
  bool ok = observe(self, true) && record_run(self) && observe(self, false);
  for (size_t id = 0; id < self->recorded.step_count; id++) {
    self->recorded.steps[id].best.count = 0;
  }
  self->runs = 0;
  self->best_run = self->recorded.best_outside = INFINITY;
  for (const double end = now_in_seconds() + duration; ok && (self->runs < FEWEST_RUNS || now_in_seconds() < end);) {
    ok = record_run(self);
  }
  return ok;
}

void profile_free(profile* self) {
  (void)xgr_instance_observe(self->instance, NULL, NULL);
  recorder_free(&self->recorded);
  inputs_free(&self->inputs);
}

static bool write_trace(profile* self, const char* path) {
  FILE* file = self->recorded.trace = fopen(path, "w");
  if (file == NULL) {
    return FAIL("cannot write %s: %s", path, strerror(errno));
  }
  fputs("{\"traceEvents\": [\n", file);
  const bool has_run = record_run(self);
  fputs("]}\n", file);
  const bool is_written = !ferror(file);
  return ((fclose(file) == 0 && is_written) || FAIL("cannot write %s: %s", path, strerror(errno))) && has_run;
}

/* One step, or all the steps of one operator and kernel, over one run. */
typedef struct row {
  const step_record* step;
  size_t count;
  double seconds, bytes_touched, multiply_adds;
} row;

static row row_of(const step_record* step) {
  const double scale = step->described_count > 0 ? (double)step->best.count / step->described_count : 0;
  return (row){step, step->best.count, step->best.seconds, step->bytes_touched * scale, step->multiply_adds * scale};
}

static int slowest_first(const void* a, const void* b) {
  return (((const row*)a)->seconds < ((const row*)b)->seconds) - (((const row*)a)->seconds > ((const row*)b)->seconds);
}

static bool have_one_kernel(const row* a, const row* b) {
  return strcmp(a->step->info.op, b->step->info.op) == 0 && strcmp(a->step->info.kernel, b->step->info.kernel) == 0;
}

/* Returns how many rows are left. */
static size_t merge_by_kernel(row* rows, size_t count) {
  size_t merged = 0;
  for (size_t i = 0; i < count; i++) {
    size_t at = 0;
    while (at < merged && !have_one_kernel(&rows[at], &rows[i])) {
      at++;
    }
    if (at == merged) {
      rows[merged++] = rows[i];
    } else {
      rows[at].count += rows[i].count;
      rows[at].seconds += rows[i].seconds;
      rows[at].bytes_touched += rows[i].bytes_touched;
      rows[at].multiply_adds += rows[i].multiply_adds;
    }
  }
  return merged;
}

static void print_rate(double amount, double seconds) {
  if (amount > 0 && seconds > 0) {
    printf(" %8.2f", amount / seconds * 1e-9);
  } else {
    printf(" %8s", "-");
  }
}

static void print_table(row* rows, size_t count, double total, bool is_of_steps) {
  qsort(rows, count, sizeof *rows, slowest_first);
  printf("%10s %6s %6s %8s %8s  %s\n", "ms", "%", "count", "GFLOP/s", "GB/s",
         is_of_steps ? "step: operator (kernel) operands" : "operator (kernel)");
  for (const row* each = rows; each < rows + count; each++) {
    printf("%10.4f %6.1f %6zu", each->seconds * 1e3, 100 * each->seconds / total, each->count);
    print_rate(2 * each->multiply_adds, each->seconds);
    print_rate(each->bytes_touched, each->seconds);
    fputs("  ", stdout);
    if (is_of_steps) {
      printf("%zu: ", each->step->info.id);
    }
    print_string(each->step->info.op);
    fputs(" (", stdout);
    print_string(each->step->info.kernel);
    const bool has_operands = is_of_steps && each->step->operands != NULL;
    fputs(has_operands ? ") " : ")", stdout);
    print_string(has_operands ? each->step->operands : "");
    if (is_of_steps && strstr(each->step->info.op, each->step->info.exported) == NULL) {
      fputs("  ", stdout);
      print_string(each->step->info.exported);
    }
    putchar('\n');
  }
  putchar('\n');
}

static void print_hints(const row* rows, size_t count, double total) {
  for (const row* each = rows; each < rows + count; each++) {
    if (each->step->info.is_plain && each->seconds >= heavy_seconds && each->seconds >= heavy_share * total) {
      printf("\nslow: %s takes %.0f%% of the time, in a plain kernel, as in step %zu: %s\n  because ",
             each->step->info.op, 100 * each->seconds / total, each->step->info.id,
             each->step->operands != NULL ? each->step->operands : "");
      print_string(each->step->info.reason);
      putchar('\n');
    }
  }
}

static bool print_profile(const profile* self) {
  const recorder* recorded = &self->recorded;
  row* rows = calloc(recorded->step_count + 1, sizeof *rows);
  if (rows == NULL) {
    return OUT_OF_MEMORY();
  }
  size_t count = 0;
  double in_steps = 0;
  for (size_t id = 0; id < recorded->step_count; id++) {
    if (recorded->steps[id].best.count > 0) {
      rows[count++] = row_of(&recorded->steps[id]);
      in_steps += recorded->steps[id].best.seconds;
    }
  }
  const double total = in_steps + recorded->best_outside;
  print_table(rows, count, total, true);
  count = merge_by_kernel(rows, count);
  print_table(rows, count, total, false);
  printf("%10.4f %6.1f  in steps\n", in_steps * 1e3, 100 * in_steps / total);
  printf("%10.4f %6.1f  outside steps\n", recorded->best_outside * 1e3, 100 * recorded->best_outside / total);
  printf("%10.4f %6s  best of %zu whole runs\n", self->best_run * 1e3, "", self->runs);
  print_hints(rows, count, total);
  free(rows);
  return true;
}

bool profile_command(const session* opened, const arguments* parsed) {
  const call_arguments* call = &parsed->calls[0];
  profile self = {.instance = opened->instance};
  const bool ok = session_find_method(opened, call->method, &self.method) &&
                  inputs_for_timing(opened->instance, self.method, parsed, &self.inputs) &&
                  profile_record(&self, parsed->seconds) && print_profile(&self) &&
                  (parsed->trace == NULL || write_trace(&self, parsed->trace)) &&
                  (call->output_dir == NULL || outputs_write(opened->instance, self.method, call->output_dir));
  profile_free(&self);
  return ok;
}
