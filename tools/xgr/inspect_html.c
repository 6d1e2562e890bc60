/* xgr inspect --html: page.html, with what it draws as JSON in place of its marker. */
#include <string.h>

#include "files.h"
#include "inspect.h"
#include "profile.h"
#include "report.h"

extern const unsigned char page_html[]; /* The build makes it from page.html, with a NUL. */
static const char marker[] = "@DATA@";

typedef struct page {
  const session* opened;
  const arguments* parsed;
  const xgr_method* only; /* NULL: every method. */
} page;

typedef struct plan_writer {
  FILE* file;
  const recorder* recorded;
} plan_writer;

static void write_member(FILE* file, const char* before, const char* key, const char* text) {
  fprintf(file, "%s\"%s\":", before, key);
  write_json_string(file, text);
}

/* Each item of the plan follows a comma, as the list starts with a null. */
static void write_step(void* context, const xgr_step_info* step) {
  const plan_writer* self = context;
  write_member(self->file, ",\n{", "op", step->op);
  write_member(self->file, ",", "kernel", step->kernel);
  write_member(self->file, ",", "runner", runner_name(step->runner));
  write_member(self->file, ",", "reason", step->reason);
  write_member(self->file, ",", "limit", step->limit);
  write_member(self->file, ",", "operands", step->operands);
  const step_record* ran = step->id < self->recorded->step_count ? &self->recorded->steps[step->id] : NULL;
  fprintf(self->file, ",\"multiplyAdds\":%.0f",
          ran != NULL && ran->described_count > 0 ? ran->multiply_adds / ran->described_count
                                                  : (double)step->multiply_adds);
  if (ran != NULL && ran->best.count > 0) {
    fprintf(self->file, ",\"seconds\":%.6g", ran->best.seconds);
  }
  fputc('}', self->file);
}

static void write_source(void* context, size_t step) {
  fprintf(((const plan_writer*)context)->file, ",{\"source\":%zu}", step);
}

static void write_slot(void* context, const xgr_arena_slot* slot) {
  fprintf(((const plan_writer*)context)->file,
          ",\n{\"offset\":%zu,\"size\":%zu,\"first\":%zu,\"last\":%zu,\"scratch\":%d}", slot->offset, slot->size,
          slot->first_step, slot->last_step, slot->is_scratch);
}

static void write_memory(FILE* file, const profile* call) {
  xgr_memory_info memory = {.struct_size = sizeof memory};
  xgr_error error;
  const xgr_status status = call->runs > 0 ? xgr_instance_memory(call->instance, call->method, &memory, &error)
                                           : xgr_instance_measure(call->instance, call->method, call->inputs.tensors,
                                                                  call->inputs.count, &memory, &error);
  if (status != XGR_OK) {
    write_member(file, ",", "refusal", error.message);
    return;
  }
  fprintf(file, ",\"arena\":%zu,\"lowerBound\":%zu,\"state\":%zu,\"weights\":%zu", memory.arena_size,
          memory.arena_lower_bound, memory.state_size,
          memory.packed_weights_size + memory.constant_size + memory.table_size);
}

static bool write_call(FILE* file, const profile* call) {
  write_member(file, "{", "name", xgr_method_name(call->method));
  write_memory(file, call);
  if (call->runs > 0) {
    fprintf(file, ",\"runs\":%zu,\"bestSeconds\":%.6g", call->runs, call->best_run);
  }
  fputs(",\"plan\":[null", file);
  plan_writer writer = {file, &call->recorded};
  const xgr_plan_visitor visitor = {sizeof visitor, &writer, write_step, write_source, write_slot};
  xgr_error error;
  const xgr_status status = xgr_instance_visit_plan(call->instance, call->method, &visitor, &error);
  fputs("]}", file);
  return succeeded(status, &error);
}

static bool write_method(FILE* file, const page* self, const xgr_method* method) {
  profile call = {.instance = self->opened->instance, .method = method};
  const bool ok = inputs_for_timing(call.instance, method, self->parsed, &call.inputs) &&
                  (!self->parsed->profile || profile_record(&call, self->parsed->seconds)) && write_call(file, &call);
  profile_free(&call);
  return ok;
}

static bool write_page(FILE* file, const void* context) {
  const page* self = context;
  const char* text = (const char*)page_html;
  const char* gap = strstr(text, marker);
  const char* slash = strrchr(self->parsed->model, '/');
  fwrite(text, 1, (size_t)(gap - text), file);
  write_member(file, "{", "model", slash != NULL ? slash + 1 : self->parsed->model);
  write_member(file, ",", "version", xgr_version());
  fputs(",\"methods\":[", file);
  bool ok = true;
  for (size_t i = 0; ok && i < (self->only != NULL ? 1 : xgr_program_method_count(self->opened->program)); i++) {
    fputs(i > 0 ? "," : "", file);
    ok = write_method(file, self, self->only != NULL ? self->only : xgr_program_method(self->opened->program, i));
  }
  fprintf(file, "]}%s", gap + strlen(marker));
  return ok;
}

bool write_html(const session* opened, const arguments* parsed, const xgr_method* only) {
  return replace_file(parsed->html, write_page, &(page){opened, parsed, only});
}
