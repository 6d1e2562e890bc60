/* A program's life, and its list of methods. */
#include "program/program.h"

#include <stdio.h>
#include <string.h>

xgr_program* xgr_program_retain(const xgr_program* program) {
  xgr_program* counted = (xgr_program*)program;
  atomic_fetch_add(&counted->references, 1);
  return counted;
}

void xgr_program_destroy(xgr_program* program) {
  if (program == NULL || atomic_fetch_sub(&program->references, 1) > 1) {
    return;
  }
  for (size_t i = 0; i < program->method_count; i++) {
    xgr_plan_destroy(program->methods[i].plan);
    xgr_free(program->allocator, program->methods[i].delegates.items);
  }
  xgr_resource_release(program->weights);
  for (size_t i = 0; i < program->files.count; i++) {
    xgr_model_file_destroy(program->files.items[i]);
  }
  xgr_free(program->allocator, program->files.items);
  xgr_region_free(&program->region);
  xgr_free(program->allocator, program);
}

xgr_status xgr_program_common_settings(const xgr_program_options* options, xgr_settings* out_settings,
                                       xgr_error* error) {
  *out_settings = xgr_settings_of_process();
  out_settings->use_graph_runtime = true;
  for (size_t i = 0; i < options->option_count; i++) {
    if (options->options[i].method == NULL) {
      XGR_TRY(xgr_settings_apply(out_settings, &options->options[i], error));
    }
  }
  return XGR_OK;
}

size_t xgr_program_method_count(const xgr_program* program) { return program != NULL ? program->method_count : 0; }

const xgr_method* xgr_program_method(const xgr_program* program, size_t index) {
  return index < xgr_program_method_count(program) ? &program->methods[index] : NULL;
}

xgr_status xgr_program_find_method(const xgr_program* program, const char* name, const xgr_method** out_method,
                                   xgr_error* error) {
  XGR_REQUIRE_POINTER(out_method, error);
  *out_method = NULL;
  XGR_REQUIRE_POINTER(program, error);
  XGR_REQUIRE_POINTER(name, error);
  for (size_t i = 0; i < program->method_count; i++) {
    if (strcmp(program->methods[i].name, name) == 0) {
      *out_method = &program->methods[i];
      return XGR_OK;
    }
  }
  char names[XGR_ERROR_SIZE] = "";
  for (size_t i = 0, size = 0; i < program->method_count && size < sizeof names; i++) {
    size +=
        (size_t)snprintf(names + size, sizeof names - size, "%s%.200s", i > 0 ? ", " : "", program->methods[i].name);
  }
  return xgr_fail(error, XGR_NOT_FOUND, "the program has no method '%.200s'; it has: %s", name, names);
}
