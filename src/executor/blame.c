/* Puts a node's failure in the caller's terms. It names the inputs only if it can get the memory to find them. */
#include <inttypes.h>
#include <stdio.h>

#include "executor/causes.h"
#include "executor/internals.h"
#include "ir/shapes.h"
#include "operators/control/control.h"

enum { MOST_NAMED_INPUTS = 4 };

typedef struct input_list {
  char text[XGR_ERROR_SIZE / 4];
  size_t size;
} input_list;

static void append(input_list* list, const char* text) {
  if (list->size < sizeof list->text) {
    list->size += (size_t)snprintf(list->text + list->size, sizeof list->text - list->size, "%s", text);
  }
}

/* Each with its shape, if that may be what is wrong. */
static input_list list_inputs(const xgr_executor* executor, const uint8_t* marks, uint8_t wanted) {
  const xgr_graph* graph = executor->plan->graph;
  input_list list = {0};
  for (size_t i = 0, listed = 0; i < graph->inputs.count; i++) {
    const xgr_port* port = &graph->inputs.items[i];
    const uint8_t mark = marks[port->value] & wanted;
    if (mark != 0 && listed++ == MOST_NAMED_INPUTS) {
      append(&list, " and more");
      break;
    }
    if (mark != 0) {
      append(&list, list.size > 0 ? " and " : "");
      append(&list, xgr_input_text(graph, i).text);
    }
    if ((mark & XGR_SHAPE_MATTERS) != 0) {
      const xgr_shape given = xgr_port_logical_shape(port, &executor->arrays[port->value].shape);
      append(&list, " of shape ");
      append(&list, xgr_shape_text(&given).text);
    }
  }
  return list;
}

static void name_causes(const xgr_executor* executor, const xgr_node* node, xgr_fault fault, uint8_t* marks,
                        xgr_error* error) {
  const xgr_graph* graph = executor->plan->graph;
  const bool has_run = fault == XGR_FAULT_IN_CONTENTS;
  (has_run ? xgr_trace_contents : xgr_trace_shapes)(graph, node, marks);
  input_list inputs = list_inputs(executor, marks, XGR_CONTENTS_MATTER | (has_run ? 0 : XGR_SHAPE_MATTERS));
  xgr_overrun overrun;
  if (xgr_find_full_cache(graph, executor->arrays, node, has_run, marks, &overrun)) {
    inputs = list_inputs(executor, marks, XGR_CONTENTS_MATTER);
    const xgr_error cause = *error; /* After a slice that was cut short, it would only mislead. */
    xgr_error_set(error,
                  "the cache is full: the call needs position %" PRId64 ", but the capacity is %" PRId64 " (in %s)",
                  overrun.position, overrun.capacity, has_run ? cause.message : overrun.node->provenance.exported);
  }
  if (inputs.size > 0) {
    xgr_error_prefix(error, "%s", inputs.text);
  }
}

xgr_status xgr_blame(const xgr_executor* executor, const xgr_node* node, xgr_fault fault, xgr_status status,
                     xgr_error* error) {
  if (node->op != &xgr_op_deferred) { /* Its body has given the name. */
    xgr_error_prefix(error, "%s", node->provenance.exported);
  }
  const bool is_callers = status == XGR_INVALID_ARGUMENT && executor->workspace->depth == 0 && error != NULL;
  uint8_t* marks =
      is_callers ? xgr_allocate(executor->context.allocator, executor->plan->graph->values.count, 1) : NULL;
  if (marks != NULL) {
    name_causes(executor, node, fault, marks, error);
    xgr_free(executor->context.allocator, marks);
  }
  return status;
}

xgr_status xgr_blame_step(const xgr_executor* executor, uint32_t step, xgr_fault fault, xgr_status status,
                          xgr_error* error) {
  const xgr_step* failed = &executor->plan->steps[step];
  uint32_t leader = failed->member_count - 1;
  for (uint32_t m = failed->member_count; status != XGR_OK && m-- > 0;) {
    leader = failed->members[m]->op == failed->node->op ? m : leader;
  }
  return status == XGR_OK ? XGR_OK : xgr_blame(executor, failed->members[leader], fault, status, error);
}
