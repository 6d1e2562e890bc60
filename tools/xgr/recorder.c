#define _POSIX_C_SOURCE 200809L

#include "recorder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "session.h"

static double clock_of(const recorder* self) { return now_in_seconds() - self->unrecorded; }

/* NULL if memory has run out. */
static step_record* find_record(recorder* self, size_t id) {
  if (id >= self->step_count) {
    const size_t count = 2 * id + 1;
    step_record* steps = realloc(self->steps, count * sizeof *steps);
    if (steps == NULL) {
      self->is_out_of_memory = true;
      return NULL;
    }
    memset(steps + self->step_count, 0, (count - self->step_count) * sizeof *steps);
    self->steps = steps;
    self->step_count = count;
  }
  return &self->steps[id];
}

static void note_description(recorder* self, step_record* record, const xgr_step_info* step) {
  if (record->operands == NULL) {
    record->operands = strdup(step->operands);
    self->is_out_of_memory |= record->operands == NULL;
  }
  record->described_count++;
  record->bytes_touched += (double)step->bytes_touched;
  record->multiply_adds += (double)step->multiply_adds;
}

static void write_event(const recorder* self, const step_record* record, double start, double seconds) {
  fputs("{\"name\": ", self->trace);
  write_json_string(self->trace, record->info.op);
  fprintf(self->trace, ", \"ph\": \"X\", \"pid\": 1, \"tid\": 1, \"ts\": %.3f, \"dur\": %.3f, \"args\": {\"step\": %zu",
          (start - self->open[0].start) * 1e6, seconds * 1e6, record->info.id);
  fputs(", \"kernel\": ", self->trace);
  write_json_string(self->trace, record->info.kernel);
  fputs(", \"operands\": ", self->trace);
  write_json_string(self->trace, record->operands != NULL ? record->operands : "");
  fputs("}},\n", self->trace);
}

static void before_step(void* context, const xgr_step_info* step) {
  recorder* self = context;
  if (step->depth < RECORDER_MAX_DEPTH) {
    self->open[step->depth + 1] = (struct open_step){.start = clock_of(self)};
  }
}

static void after_step(void* context, const xgr_step_info* step) {
  recorder* self = context;
  const double end = clock_of(self);
  step_record* record = step->depth < RECORDER_MAX_DEPTH ? find_record(self, step->id) : NULL;
  if (record == NULL) {
    return;
  }
  const struct open_step* open = &self->open[step->depth + 1];
  self->open[step->depth].in_bodies += end - open->start;
  record->info = *step;
  record->current.count++;
  record->current.seconds += end - open->start - open->in_bodies;
  if (step->operands[0] != '\0') {
    note_description(self, record, step);
  }
  if (self->trace != NULL) {
    write_event(self, record, open->start, end - open->start);
    self->unrecorded += clock_of(self) - end;
  }
}

xgr_observer recorder_observer(recorder* self) { return (xgr_observer){self, before_step, after_step}; }

void recorder_start_run(recorder* self) { self->open[0] = (struct open_step){.start = clock_of(self)}; }

bool recorder_end_run(recorder* self) {
  const double seconds = clock_of(self) - self->open[0].start;
  const double outside = seconds - self->open[0].in_bodies;
  self->best_outside = self->best_outside > 0 ? fmin(self->best_outside, outside) : outside;
  for (size_t id = 0; id < self->step_count; id++) {
    step_record* record = &self->steps[id];
    if (record->current.count > 0 && (record->best.count == 0 || record->current.seconds < record->best.seconds)) {
      record->best = record->current;
    }
    record->current = (struct step_time){0};
  }
  if (self->trace != NULL) {
    fprintf(self->trace, "{\"name\": \"run\", \"ph\": \"X\", \"pid\": 1, \"tid\": 1, \"ts\": 0, \"dur\": %.3f}\n",
            seconds * 1e6);
  }
  return !self->is_out_of_memory || OUT_OF_MEMORY();
}

void recorder_free(recorder* self) {
  for (size_t id = 0; id < self->step_count; id++) {
    free(self->steps[id].operands);
  }
  free(self->steps);
}
