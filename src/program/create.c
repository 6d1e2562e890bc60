#include "program/create.h"

#include <string.h>

#include "program/files.h"
#include "program/positions.h"

static xgr_status read_options(const xgr_program_options* theirs, xgr_program_options* options, xgr_error* error) {
  XGR_TRY(xgr_read_sized(theirs, options, sizeof *options, "xgr_program_options", error));
  if (options->data_count > 0) {
    XGR_REQUIRE_POINTER(options->data, error);
  }
  if (options->option_count > 0) {
    XGR_REQUIRE_POINTER(options->options, error);
  }
  for (size_t i = 0; i < options->option_count; i++) {
    XGR_REQUIRE_POINTER(options->options[i].key, error);
  }
  return XGR_OK;
}

xgr_status xgr_program_create(xgr_program_filler* fill, void* source, const xgr_program_options* options,
                              xgr_program** out_program, xgr_error* error) {
  XGR_REQUIRE_POINTER(out_program, error);
  *out_program = NULL;
  xgr_program_options ours;
  XGR_TRY(read_options(options, &ours, error));
  xgr_program* program = xgr_allocate(ours.allocator, 1, sizeof *program);
  if (program == NULL) {
    return xgr_out_of_memory(error);
  }
  program->allocator = program->region.allocator = ours.allocator;
  program->snapshots = ours.snapshots;
  program->progress = ours.progress;
  atomic_init(&program->references, 1);
  xgr_status status = fill(program, source, &ours, error);
  status = status == XGR_OK ? xgr_program_seal_files(program, error) : status;
  if (status != XGR_OK) {
    xgr_program_destroy(program);
    return status;
  }
  (void)xgr_weight_store_save(program->weights->weights, NULL); /* A cache that cannot be written fails no load. */
  if (ours.progress.report != NULL) {
    ours.progress.report(ours.progress.context, 1);
  }
  *out_program = program;
  return XGR_OK;
}

xgr_status xgr_program_allocate_methods(xgr_program* program, size_t count, xgr_error* error) {
  program->methods = xgr_region_allocate(&program->region, count, sizeof *program->methods);
  if (program->methods == NULL) {
    return xgr_out_of_memory(error);
  }
  program->method_count = count;
  for (size_t i = 0; i < count; i++) {
    program->methods[i].program = program;
  }
  return XGR_OK;
}

xgr_status xgr_program_apply_options(xgr_program* program, const xgr_program_options* options, xgr_error* error) {
  xgr_settings common;
  XGR_TRY(xgr_program_common_settings(options, &common, error));
  for (size_t i = 0; i < program->method_count; i++) {
    program->methods[i].settings = common;
  }
  for (size_t i = 0; i < options->option_count; i++) {
    const xgr_option* option = &options->options[i];
    if (option->method != NULL) {
      const xgr_method* method = NULL;
      XGR_TRY_IN(xgr_program_find_method(program, option->method, &method, error), error, "option %s", option->key);
      XGR_TRY(xgr_settings_apply(&program->methods[method - program->methods].settings, option, error));
      if (method->settings.weight_cache_enabled != common.weight_cache_enabled ||
          method->settings.trust_files != common.trust_files ||
          strcmp(method->settings.packed_cache_path, common.packed_cache_path) != 0) {
        return xgr_fail(error, XGR_INVALID_ARGUMENT, "option '%s' applies to a whole program, not to one method",
                        option->key);
      }
    }
  }
  return xgr_hold_weights(&common, program->allocator, &program->weights, error);
}

xgr_status xgr_program_plan_method(xgr_program* program, xgr_method* method, xgr_graph* graph, xgr_error* error) {
  xgr_plan_options options = xgr_settings_plan_options(&method->settings);
  options.weights = program->weights->weights;
  options.listener = xgr_program_file_listener(program);
  if (!xgr_digest_is_none(options.seed)) {
    xgr_digest_add_string(&options.seed, method->name);
  }
  options.snapshots = program->snapshots;
  options.method_name = method->name;
  method->position_limit = xgr_positions_in_tables(graph);
  return xgr_plan_create(graph, &options, &method->plan, error);
}
