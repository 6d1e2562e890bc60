#include "program/operators.h"

#include <string.h>

static xgr_status add_operator(xgr_program* program, const void* theirs, xgr_error* error) {
  xgr_operator* added = &program->operators[program->operator_count];
  XGR_TRY(xgr_read_sized(theirs, added, sizeof *added, "xgr_operator", error));
  if (added->name == NULL || added->kernel == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "it has no %s", added->name == NULL ? "name" : "kernel");
  }
  for (const xgr_operator* earlier = program->operators; earlier < added; earlier++) {
    if (strcmp(earlier->name, added->name) == 0) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "%.200s is registered twice", added->name);
    }
  }
  added->name = xgr_region_copy_string(&program->region, added->name, strlen(added->name));
  program->operator_count++;
  return added->name != NULL ? XGR_OK : xgr_out_of_memory(error);
}

/* The caller's structs may be of another version's size, so each says where the next begins. */
xgr_status xgr_program_register_operators(xgr_program* program, const xgr_program_options* options, xgr_error* error) {
  if (options->operator_count == 0) {
    return XGR_OK;
  }
  XGR_REQUIRE_POINTER(options->operators, error);
  program->operators = xgr_region_allocate(&program->region, options->operator_count, sizeof *program->operators);
  if (program->operators == NULL) {
    return xgr_out_of_memory(error);
  }
  const char* next = (const char*)options->operators;
  for (size_t i = 0; i < options->operator_count; i++) {
    XGR_TRY_IN(add_operator(program, next, error), error, "operator %zu", i);
    size_t size = 0;
    memcpy(&size, next, sizeof size);
    next += size;
  }
  return XGR_OK;
}
