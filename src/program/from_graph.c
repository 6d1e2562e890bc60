/* Programs made from a graph that the caller built. */
#include "program/create.h"

/* `source` points to the graph, and is cleared once the plan has taken that over. */
static xgr_status fill_from_graph(xgr_program* program, void* source, const xgr_program_options* options,
                                  xgr_error* error) {
  xgr_graph** owner = source;
  xgr_graph* graph = *owner;
  XGR_REQUIRE_POINTER(graph, error);
  if (options->data_count > 0) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "a program made from a graph takes no .ptd files");
  }
  XGR_TRY(xgr_program_allocate_methods(program, 1, error));
  program->methods[0].name = "forward";
  XGR_TRY(xgr_program_apply_options(program, options, error));
  *owner = NULL;
  return xgr_program_plan_method(program, &program->methods[0], graph, error);
}

xgr_status xgr_program_from_graph(xgr_graph* graph, const xgr_program_options* options, xgr_program** out_program,
                                  xgr_error* error) {
  const xgr_status status = xgr_program_create(fill_from_graph, &graph, options, out_program, error);
  xgr_graph_destroy(graph);
  return status;
}
