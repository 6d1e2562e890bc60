/* What is told of a plan. */
#include "planning/plan.h"

#include "ir/printer.h"

xgr_step_info xgr_plan_step_info(const xgr_plan* plan, uint32_t index) {
  const xgr_step* step = &plan->steps[index];
  return (xgr_step_info){.struct_size = sizeof(xgr_step_info),
                         .op = step->name,
                         .kernel = step->kernel->name,
                         .runner = xgr_step_runner(step),
                         .reason = step->reason,
                         .partition = index,
                         .index = index,
                         .id = index,
                         .operands = "",
                         .limit = step->limit,
                         .node_count = step->member_count,
                         .is_plain = xgr_step_is_plain(step) && !xgr_step_is_control(step),
                         .exported = step->node->provenance.exported};
}

void xgr_plan_print(const xgr_plan* plan, xgr_writer writer) {
  static const char* const runners[] = {[XGR_RUNNER_IN_TREE] = "in tree",
                                        [XGR_RUNNER_XNNPACK] = "XNNPACK",
                                        [XGR_RUNNER_DELEGATE] = "delegate",
                                        [XGR_RUNNER_USER] = "user"};
  static const char* const timings[] = {
      [XGR_TIMING_RUN] = "", [XGR_TIMING_EARLY] = ", early", [XGR_TIMING_PER_SHAPE] = ", once per shape"};
  xgr_print_sources(plan->graph, writer);
  for (uint32_t s = 0; s < plan->step_count; s++) {
    const xgr_step* step = &plan->steps[s];
    xgr_print(writer, "partition %u: %s, %s%s  # %s; it ends as %s\n", s, runners[xgr_step_runner(step)],
              step->kernel->name, timings[step->timing], step->reason, step->limit);
    for (uint32_t m = 0; m < step->member_count; m++) {
      xgr_print(writer, "  ");
      xgr_print_node(plan->graph, step->members[m], writer);
      xgr_print(writer, "\n");
    }
    for (size_t i = 0; i < 2 && step->bodies[i] != NULL; i++) {
      xgr_print(writer, "body {\n");
      xgr_plan_print(step->bodies[i], writer);
      xgr_print(writer, "}\n");
    }
  }
  xgr_print_outputs(plan->graph, writer);
}
