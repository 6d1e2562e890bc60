#include "planning/snapshot.h"

#include "ir/printer.h"
#include "operators/control/control.h"

void xgr_show_snapshot(const xgr_plan_options* options, const char* name, const xgr_graph* graph,
                       const xgr_plan* plan) {
  if (options->snapshots.show != NULL) {
    options->snapshots.show(options->snapshots.context, &(xgr_snapshot){options->method_name, name, graph, plan});
  }
}

const char* xgr_snapshot_method(const xgr_snapshot* snapshot) { return snapshot != NULL ? snapshot->method : ""; }
const char* xgr_snapshot_name(const xgr_snapshot* snapshot) { return snapshot != NULL ? snapshot->name : ""; }

/* NULL if the node has no such body. */
static const xgr_graph* body_of(const xgr_node* node, size_t index) {
  return (node->op->flags & XGR_OP_CONTROL) != 0 && index < 2 ? ((const xgr_control_params*)node->params)->bodies[index]
                                                              : NULL;
}

static void print_text(const xgr_graph* graph, xgr_writer writer) {
  xgr_print_sources(graph, writer);
  for (size_t n = 0; n < graph->nodes.count; n++) {
    const xgr_node* node = &graph->nodes.items[n];
    xgr_print_node(graph, node, writer);
    xgr_print(writer, "\n");
    for (size_t i = 0; body_of(node, i) != NULL; i++) {
      xgr_print(writer, "body {\n");
      print_text(body_of(node, i), writer);
      xgr_print(writer, "}\n");
    }
  }
  xgr_print_outputs(graph, writer);
}

/* Graphviz. A box is named after its graph's number and its first value. */

typedef struct drawing {
  xgr_writer writer;
  xgr_writer label; /* The same, within quotes. */
  uint32_t graph_count;
} drawing;

static void write_quoted(void* context, const char* text, size_t size) {
  const drawing* self = context;
  for (size_t i = 0; i < size; i++) {
    if (text[i] == '\n') {
      xgr_print(self->writer, "\\n");
    } else {
      xgr_print(self->writer, text[i] == '"' || text[i] == '\\' ? "\\%c" : "%c", text[i]);
    }
  }
}

static void draw_edge_from(const drawing* self, const xgr_graph* graph, uint32_t number, xgr_value_id value) {
  const xgr_node* producer = xgr_graph_producer(graph, value);
  xgr_print(self->writer, "g%u_%u -> ", number, producer != NULL ? producer->outputs[0] : value);
}

static void draw_sources(const drawing* self, const xgr_graph* graph, uint32_t number) {
  for (xgr_value_id id = 0; id < graph->values.count; id++) {
    const xgr_value_kind kind = graph->values.items[id].kind;
    if (kind != XGR_VALUE_COMPUTED) {
      xgr_print(self->writer, "g%u_%u [shape=%s, label=\"", number, id, kind == XGR_VALUE_CONSTANT ? "plain" : "oval");
      xgr_print_source(graph, id, self->label);
      xgr_print(self->writer, "\"];\n");
    }
  }
}

static void draw_results(const drawing* self, const xgr_graph* graph, uint32_t number) {
  xgr_print(self->writer, "g%u_results [shape=oval, label=\"", number);
  xgr_print_outputs(graph, self->label);
  xgr_print(self->writer, "\"];\n");
  for (size_t i = 0; i < xgr_graph_result_count(graph); i++) {
    if (*xgr_graph_result(graph, i) != XGR_NO_VALUE) {
      draw_edge_from(self, graph, number, *xgr_graph_result(graph, i));
      xgr_print(self->writer, "g%u_results;\n", number);
    }
  }
}

/* `step` may be NULL. */
static void draw_node(const drawing* self, const xgr_graph* graph, uint32_t number, const xgr_node* node,
                      const xgr_step* step) {
  xgr_print(self->writer, "g%u_%u [label=\"", number, node->outputs[0]);
  xgr_print_node(graph, node, self->label);
  if (step != NULL) {
    xgr_print(self->label, "\n%s: %s", step->kernel->name, step->reason);
  }
  const bool is_shaded = step != NULL && xgr_step_runner(step) != XGR_RUNNER_IN_TREE;
  xgr_print(self->writer, "\"%s];\n", is_shaded ? ", style=filled" : "");
  for (uint32_t i = 0; i < node->input_count; i++) {
    if (node->inputs[i] != XGR_NO_VALUE) {
      draw_edge_from(self, graph, number, node->inputs[i]);
      xgr_print(self->writer, "g%u_%u;\n", number, node->outputs[0]);
    }
  }
}

static void draw_graph(drawing* self, const xgr_graph* graph, const xgr_plan* plan) {
  const uint32_t number = self->graph_count++;
  draw_sources(self, graph, number);
  for (size_t n = 0; n < (plan != NULL ? plan->step_count : graph->nodes.count); n++) {
    const xgr_step* step = plan != NULL ? &plan->steps[n] : NULL;
    const xgr_node* node = step != NULL ? step->members[step->member_count - 1] : &graph->nodes.items[n];
    for (uint32_t m = 0; step != NULL && m + 1 < step->member_count; m++) {
      draw_node(self, graph, number, step->members[m], step);
    }
    draw_node(self, graph, number, node, step);
    for (size_t i = 0; body_of(node, i) != NULL; i++) {
      const uint32_t inner = self->graph_count;
      xgr_print(self->writer, "subgraph cluster_%u {\nlabel=\"body %zu\";\n", inner, i);
      draw_graph(self, body_of(node, i), step != NULL ? step->bodies[i] : NULL);
      xgr_print(self->writer, "}\ng%u_results -> g%u_%u [style=dashed];\n", inner, number, node->outputs[0]);
    }
  }
  draw_results(self, graph, number);
}

void xgr_snapshot_print(const xgr_snapshot* snapshot, xgr_graph_format format, xgr_writer writer) {
  if (snapshot == NULL) {
    return;
  }
  if (format == XGR_FORMAT_GRAPHVIZ) {
    drawing self = {.writer = writer, .label = {&self, write_quoted}};
    xgr_print(writer, "digraph {\nnode [shape=box];\n");
    draw_graph(&self, snapshot->graph, snapshot->plan);
    xgr_print(writer, "}\n");
  } else if (snapshot->plan != NULL) {
    xgr_plan_print(snapshot->plan, writer);
  } else {
    print_text(snapshot->graph, writer);
  }
}
