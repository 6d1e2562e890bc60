#include "program/files.h"

enum { DROPPING_INTERVAL = 1 << 19 };

static xgr_status open_source(const xgr_file_source* source, const xgr_program_options* options,
                              xgr_model_file** out_file, xgr_error* error) {
  const xgr_data_source* given = &source->given;
  if (source->part == NULL && given->path == NULL) {
    return given->data != NULL
               ? xgr_model_file_borrow((xgr_bytes){given->data, given->size}, options->allocator, out_file, error)
               : xgr_fail(error, XGR_INVALID_ARGUMENT, "a file's path and data are NULL");
  }
  xgr_settings settings;
  XGR_TRY(xgr_program_common_settings(options, &settings, error));
  const xgr_file_guard guard = settings.trust_files              ? XGR_GUARD_NOTHING
                               : options->snapshots.show != NULL ? XGR_GUARD_BY_COPY
                                                                 : XGR_GUARD_BY_LEASE;
  return source->part != NULL ? xgr_model_file_open_part(source->part, guard, options->allocator, out_file, error)
                              : xgr_model_file_open(given->path, guard, options->allocator, out_file, error);
}

xgr_status xgr_program_open_file(xgr_program* program, const xgr_file_source* source,
                                 const xgr_program_options* options, xgr_bytes* out_bytes, xgr_error* error) {
  if (!XGR_VECTOR_PUSH(program->allocator, &program->files, NULL)) {
    return xgr_out_of_memory(error);
  }
  xgr_model_file** file = &program->files.items[program->files.count - 1];
  XGR_TRY(open_source(source, options, file, error));
  *out_bytes = xgr_model_file_bytes(*file);
  return XGR_OK;
}

/* A constant may be reported twice, or not at all, so this is an estimate. */
static void report_progress(xgr_program* program, size_t packed_size) {
  size_t total = 0;
  for (size_t i = 0; i < program->files.count; i++) {
    total += xgr_model_file_bytes(program->files.items[i]).size;
  }
  program->packed_size += packed_size;
  if (program->progress.report != NULL && packed_size > 0 && program->packed_size < total) {
    program->progress.report(program->progress.context, (double)program->packed_size / (double)total);
  }
}

/* The system maps the neighbours of each page that is read, up to 2 MiB of them, so dropping only the spent bytes
 * would leave much of a file resident. Every so often all of it is dropped; what is still needed comes back. */
static void drop_spent_pages(void* context, size_t size) {
  xgr_program* program = context;
  program->spent_size += size;
  for (size_t i = 0; program->spent_size >= DROPPING_INTERVAL && i < program->files.count; i++) {
    xgr_model_file_relax(program->files.items[i]);
  }
  program->spent_size *= program->spent_size < DROPPING_INTERVAL;
}

static void spend(void* program, xgr_bytes bytes) {
  report_progress(program, bytes.size);
  drop_spent_pages(program, bytes.size);
}

static void keep(const xgr_program* program, xgr_bytes bytes, bool is_read_sparsely) {
  for (size_t i = 0; i < program->files.count; i++) {
    xgr_model_file_keep(program->files.items[i], bytes, is_read_sparsely);
  }
}

static void keep_in_memory(void* program, xgr_bytes bytes) { keep(program, bytes, false); }

static void keep_in_file(void* program, xgr_bytes bytes) { keep(program, bytes, true); }

static xgr_status fetch(void* context, xgr_bytes row, xgr_error* error) {
  const xgr_program* program = context;
  for (size_t i = 0; i < program->files.count; i++) {
    XGR_TRY(xgr_model_file_fetch(program->files.items[i], row, error));
  }
  return XGR_OK;
}

xgr_constant_listener xgr_program_file_listener(xgr_program* program) {
  return (xgr_constant_listener){.context = program,
                                 .is_spent = spend,
                                 .is_partly_spent = drop_spent_pages,
                                 .is_needed = keep_in_memory,
                                 .is_indexed = keep_in_file,
                                 .fetch = fetch};
}

static void keep_what_the_plan_does_not_report(xgr_program* program, const xgr_method* method) {
  const xgr_graph* graph = method->plan->graph;
  for (size_t i = 0; i < graph->states.count; i++) {
    const xgr_state* state = &graph->states.items[i];
    const size_t size = state->initial.size > 0 ? xgr_array_size(xgr_graph_array(graph, state->value)) : 0;
    keep_in_memory(program, (xgr_bytes){state->initial.data, size});
  }
  for (size_t i = 0; i < method->delegates.count; i++) {
    keep_in_memory(program, method->delegates.items[i].mlx_payload);
  }
}

xgr_status xgr_program_seal_files(xgr_program* program, xgr_error* error) {
  bool has_state = false;
  for (size_t i = 0; i < program->method_count; i++) {
    keep_what_the_plan_does_not_report(program, &program->methods[i]);
    has_state = has_state || program->methods[i].plan->graph->states.count > 0;
  }
  for (size_t i = 0; i < program->files.count; i++) {
    XGR_TRY(xgr_model_file_seal(program->files.items[i], has_state, error));
  }
  return XGR_OK;
}

xgr_digest xgr_program_digest(const xgr_program* program) {
  xgr_digest sum = {0};
  for (size_t i = 0; i < program->files.count; i++) {
    const xgr_digest digest = xgr_model_file_digest(program->files.items[i]);
    sum = (xgr_digest){sum.low + digest.low, sum.high + digest.high};
  }
  return sum;
}
